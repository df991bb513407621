"""Exported tracks round-trip, and corrupt input raises only `InputError`."""

import json
from contextlib import suppress

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from core.arrays import HOUR
from core.errors import InputError
from core.io.gauges.reader import GAUGE_TEMPLATE, read_gauge
from core.io.tables.files import is_zip
from core.io.tracks.editing import build_editable_fixes, parse_edited_track
from core.reporting.exports.geojson import build_polygon_feature, encode_tracks_geojson
from core.reporting.exports.tables import encode_csv
from core.reporting.exports.workbook import _encode_sheets
from core.times import TAIWAN_DISPLAY_ZONE
from core.tracks.table import build_track_export_table
from core.tracks.track import FIX_FIELDS, Track
from tests.io.tracks import files

pytestmark = pytest.mark.slow

WRITERS = {
    "csv": lambda tracks: encode_csv(build_track_export_table(tracks)),
    "geojson": encode_tracks_geojson,
}
NAMES = [
    "Alba",
    "",
    "蘇迪勒",
    "=1+1",
    "-x",
    "@a",
    "<bulletin>x</bulletin>",
    "**x**",
    'a, "b"; c',
    "NA",
    "O'Hara",
    "#7",
    "1513",
]


@st.composite
def generate_tracks(draw):
    def draw_array(values):
        return np.array(draw(st.lists(values, min_size=count, max_size=count)))

    tracks = []
    for number in range(draw(st.integers(1, 3))):
        count, name = draw(st.integers(1, 6)), draw(st.sampled_from(NAMES))
        start = np.datetime64("1950-01-01T00:00:00") + np.timedelta64(draw(st.integers(0, 3 * 10**9)), "s")
        tracks.append(
            Track.from_arrays(
                f"{name}-{number}",
                start + np.cumsum(draw_array(st.integers(1, 48))) * HOUR,
                draw(st.sampled_from([-30, 20])) + np.cumsum(draw_array(st.floats(-1, 1))),
                (
                    (draw(st.sampled_from([0, 125, 180])) + np.cumsum(draw_array(st.floats(-1, 1)))) % 360
                ).round(6),
                pressure_hpa=draw_array(st.floats(870, 1020) | st.just(np.nan)),
                wind_ms=draw_array(st.floats(1, 90) | st.just(np.nan)),
                grade=draw_array(st.sampled_from([0, 6, np.nan])),
                radius70_km=draw_array(st.floats(0, 500) | st.just(np.nan)),
                gale_radius_km=draw_array(st.floats(1, 900)),
                radius_agency=draw(st.sampled_from(["", "JMA", "CMA-single"])),
                is_forecast=np.arange(count) >= draw(st.integers(1, 6)),
                name=name,
                name_zh=draw(st.sampled_from(["", "艾芭"])) if name else "",
                number=draw(st.sampled_from(["", "0513"])),
                wind_period_min=draw(st.sampled_from([None, 1, 10])),
            )
        )
    return tracks


METADATA_FIELDS = ("storm_id", "name", "name_zh", "number", "wind_period_min", "ended_at")


def assert_metadata_equal(actual, expected, fields):
    for field in fields:
        assert getattr(actual, field) == getattr(expected, field), field


def assert_tracks_equal(actual, expected, metadata_fields=METADATA_FIELDS):
    for actual_track, expected_track in zip(actual, expected, strict=True):
        assert_metadata_equal(actual_track, expected_track, metadata_fields)
    for field in FIX_FIELDS:
        actual_values = np.concatenate([getattr(track, field) for track in actual])
        expected_values = np.concatenate([getattr(track, field) for track in expected])
        np.testing.assert_array_equal(actual_values, expected_values, err_msg=field)


@pytest.mark.parametrize("file_format", WRITERS)
@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(tracks=generate_tracks())
def test_exported_tracks_round_trip(file_format, tracks):
    assert_tracks_equal(
        files.parse_content(WRITERS[file_format](tracks)).tracks, tracks, (*METADATA_FIELDS, "radius_agency")
    )


def test_embedded_archive_round_trips_through_csv(archive):
    assert_tracks_equal(files.parse_content(WRITERS["csv"](archive.tracks)).tracks, archive.tracks)


def test_geojson_splits_lines_and_cones_at_date_line():
    track = files.parse_single_track("time,lat,lon\n2030080100,10,179\n2030080106,12,-179")
    cone = build_polygon_feature(np.array([10.0, 12, 10]), np.array([179.0, 180, 181]), {"name": "cone"})
    *_, line, outline = json.loads(encode_tracks_geojson([track], [cone]))["features"]
    assert line["geometry"]["coordinates"] == [[[179, 10], [180, 11]], [[-180, 11], [-179, 12]]]
    shape = shapely.geometry.shape(outline["geometry"])
    assert sorted(part.bounds for part in shape.geoms) == [(-180, 10, -179, 12), (179, 10, 180, 12)]
    assert [(part.area, part.exterior.is_ccw) for part in shape.geoms] == [(1, True)] * 2
    assert_tracks_equal(files.parse_content(encode_tracks_geojson([track], [cone])).tracks, [track])


def test_editable_fixes_round_trip(soudelor):
    rows = build_editable_fixes(soudelor, TAIWAN_DISPLAY_ZONE)
    assert rows["time"].iloc[0] == str(soudelor.time[0] + 8 * HOUR)[:16].replace("T", " ")
    assert_tracks_equal(
        [parse_edited_track(rows, "Soudelor", TAIWAN_DISPLAY_ZONE)], [soudelor], metadata_fields=["name"]
    )


@pytest.mark.parametrize(
    ("column", "value"), [("lat", "95"), ("lon", ""), ("time", "noon"), ("pressure_hpa", "95")]
)
def test_parse_edited_track_rejects_invalid_fix_with_row_number(soudelor, column, value):
    rows = build_editable_fixes(soudelor, TAIWAN_DISPLAY_ZONE).drop(index=2)
    rows.loc[5, column] = value
    with pytest.raises(InputError, match="row 5: "):
        parse_edited_track(rows, "", TAIWAN_DISPLAY_ZONE)


MUTATION_COUNT = 20
FUZZ_INPUTS = {
    "csv": files.CSV.encode(),
    "cma": files.CMA.encode(),
    "jma": files.JMA.encode(),
    "atcf": files.ATCF.encode(),
    "ibtracs": files.IBTRACS.encode(),
    "cwa": files.make_cwa_file("cwa"),
    "geojson": encode_tracks_geojson(files.parse_content(files.CSV).tracks).encode(),
    "zip": files.make_zip({"a.csv": files.CSV}),
    "workbook": files.make_workbook(A=[row.split(",") for row in files.CSV.splitlines()]),
    "gauge": GAUGE_TEMPLATE.encode(),
}
FUZZ_TOKENS = [
    *',;"\n\t \0-.:/e{}[]0N',
    "",
    "9" * 25,
    "1e999",
    "null",
    "\\ud800",
    "٣",
    "²",
    "年",
    "24:00",
    "+99",
]


def mutate_bytes(data, rng):
    for _ in range(rng.integers(1, 5)):
        start = rng.integers(len(data) + 1)
        stop = start + rng.choice([0, 1, 1, 3, 20, len(data)], p=[0.3, 0.2, 0.2, 0.15, 0.1, 0.05])
        token = rng.bytes(1) if rng.random() < 0.1 else FUZZ_TOKENS[rng.integers(len(FUZZ_TOKENS))].encode()
        data = data[:start] + token + data[stop:]
    return data


def assert_parses_to_valid_result(data, file_format):
    if file_format == "gauge":
        table = read_gauge(data).table
        assert table.index.is_monotonic_increasing and table.index.is_unique
        assert not (table < 0).any(axis=None)
        return
    for track in files.parse_content(data).tracks:
        assert (np.diff(track.time) > 0 * HOUR).all()
        assert (abs(track.lat) <= 90).all() and ((track.lon >= 0) & (track.lon < 360)).all()


@pytest.mark.parametrize("file_format", FUZZ_INPUTS)
def test_mutated_file_gives_valid_result_or_input_error(file_format):
    original = FUZZ_INPUTS[file_format]
    assert_parses_to_valid_result(original, file_format)
    parsed_count = 0
    for seed in range(MUTATION_COUNT):
        with suppress(InputError):
            assert_parses_to_valid_result(mutate_bytes(original, np.random.default_rng(seed)), file_format)
            parsed_count += 1
    assert parsed_count < MUTATION_COUNT, "no mutated file was rejected"
    # Checksums reject almost any change to a zip file or a workbook.
    assert parsed_count > 0 or is_zip(original), "every mutated file was rejected"


@pytest.mark.parametrize("content", [files.JMA, files.make_cwa_file("cwa")], ids=["best track", "forecast"])
def test_workbook_track_sheet_round_trips(content):
    track = files.parse_content(content).tracks[-1]
    reloaded = files.parse_single_track(_encode_sheets({"Track": build_track_export_table([track])}))
    assert_metadata_equal(reloaded, track, (*METADATA_FIELDS, "radius_agency"))
    np.testing.assert_allclose(reloaded.gale_radius_km, track.gale_radius_km)
    assert [bulletin.agency for bulletin in reloaded.bulletins] == [
        bulletin.agency for bulletin in track.bulletins
    ]
