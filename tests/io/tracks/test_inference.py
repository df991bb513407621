"""Inference of wind units and time zones, and the errors when they are ambiguous."""

import json
from contextlib import suppress

import numpy as np
import pytest

from core.arrays import HOUR
from core.io.archives import load_archive
from core.io.tables.options import AmbiguousInputError
from core.io.tracks.inference import EARLY_ERA_END, WIND_UNITS, infer_time_zone, infer_wind_unit
from tests.io.tracks import files
from tests.io.tracks.files import (
    format_timestamps,
    make_track_csv,
    make_zip,
    parse_content,
    parse_single_track,
)


@pytest.mark.parametrize(
    ("winds", "pressures", "unit"),
    [
        ((25, 30, 30, 35, 35), (1006, 1005, 1006, 1004, 1005), "kt"),
        ((20, 25, 30, 30), (992, 989, 986, 985), "kt"),
        ((15, 16, 18, 18, 18), (1006, 1006, 1005, 1004, 1005), "m/s"),
    ],
)
def test_weak_storm_without_wind_unit_raises_ambiguous_input(winds, pressures, unit):
    text = make_track_csv(
        "lat,lon,wind,pressure",
        *(f"20,130,{wind},{pressure}" for wind, pressure in zip(winds, pressures, strict=True)),
    )
    with pytest.raises(AmbiguousInputError, match="--wind-unit") as raised:
        parse_content(text)
    assert unit in raised.value.choices
    track = parse_single_track(text, **{raised.value.field: unit})
    assert track.wind_ms[0] == winds[0] * WIND_UNITS[unit].factor


@pytest.mark.slow
@pytest.mark.usefixtures("records")
@pytest.mark.parametrize(("key", "unit"), [("cma", "m/s"), ("jma", "kt")])
def test_infer_wind_unit_has_no_errors_on_archives(key, unit):
    inferred_units = []
    for storm in load_archive(key).tracks:
        for track in (storm.take(slice(8)), storm):
            has_wind = track.wind_ms > 0
            if not has_wind.any():
                continue
            winds = np.round(track.wind_ms[has_wind] / WIND_UNITS[unit].factor)
            if inferred := infer_wind_unit(
                winds, track.pressure_hpa[has_wind], track.time[0] < EARLY_ERA_END
            ):
                inferred_units.append(inferred[0])
    assert set(inferred_units) == {unit}
    assert len(inferred_units) > 500


def make_csv_at_hours(*hours, header="time"):
    times = np.datetime64("2030-08-06T00:00") + np.array(hours) * HOUR
    return "\n".join([f"{header},lat,lon", *(f"{time},20,130" for time in times)])


@pytest.mark.parametrize(
    ("hours", "header", "expected_first_time"),
    [
        ((8, 14, 20, 26, 32, 33, 34, 35, 36, 39, 44), "time", "00:00"),
        ((8, 14, 20), "Local time", "00:00"),
        ((6, 12, 15, 18, 19, 24), "time", "06:00"),
        ((6,), "time", "06:00"),
    ],
)
def test_time_zone_is_inferred_from_synoptic_hours(hours, header, expected_first_time):
    track = parse_single_track(make_csv_at_hours(*hours, header=header))
    assert format_timestamps(track.time)[0] == f"2030-08-06T{expected_first_time}"


@pytest.mark.parametrize(
    ("hours", "header"),
    [(range(30), "time"), ((3, 9, 15, 21), "time"), ((8,), "time"), ((0, 6, 12, 18), "Local time")],
)
def test_ambiguous_time_zone_raises_inside_zip(hours, header):
    text = make_csv_at_hours(*hours, header=header)
    with pytest.raises(AmbiguousInputError, match="--time-zone"):
        parse_content(make_zip({"a.csv": files.CSV, "b.csv": text}))
    track = parse_single_track(text, time_zone="+09:00")
    assert track.time[0] == np.datetime64("2030-08-05T15") + hours[0] * HOUR


def test_infer_time_zone_never_reads_beijing_time_as_utc(records):
    offsets = []
    for file in (records / "forecasts").iterdir():
        times = np.array([point["time"] for point in json.loads(file.read_bytes())[0]["points"]], "M8[s]")
        for segment in (times, times[:8], times[-8:]):
            with suppress(AmbiguousInputError):
                offsets.append(infer_time_zone(segment)[0].utcoffset(None).seconds / 3600)
    assert set(offsets) == {8}
    assert len(offsets) > 100
