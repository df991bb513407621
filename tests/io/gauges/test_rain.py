"""Parsing of rain as amounts over periods. Hours are numbered from 2030-08-07 00:00 Taiwan time."""

import numpy as np
import pandas as pd
import pytest

from core.cli.data import build_output_table
from core.errors import InputError
from core.io.gauges.reader import to_hourly_measurements, to_hourly_rain
from core.reporting.exports.tables import encode_csv
from tests.io.gauges.files import (
    HOUR,
    MIDNIGHT,
    build_csv,
    capture_ambiguity_error,
    format_hour,
    index_by_hour,
    parse_gauge_content,
    parse_hourly_rain,
)
from tests.io.tracks.files import get_report_text, make_workbook


def build_period_csv(header, *periods):
    """Build a CSV with a row for each of `periods`, which are (start hour, end hour, mm)."""
    return "\n".join(
        [header, *(f"{format_hour(start)},{format_hour(end)},{mm}" for start, end, mm in periods)]
    )


SIX_HOURLY = range(6, 37, 6)
TEN_MM_PER_HOUR_LAYOUTS = {
    "hourly then 6-hourly": build_csv("rain_mm", [*range(1, 13), 18, 24, 30, 36], [10] * 12 + [60] * 4),
    "intermediate step": build_csv(
        "rain_mm", [1, 2, 3, 4, 6, 12, 18, 24, 30, 36], [10] * 4 + [20] + [60] * 5
    ),
    "increasing steps": build_csv("rain_mm", [1, 2, 3, 6, 12, 24, 36], [10, 10, 10, 30, 60, 120, 120]),
    "decreasing steps": build_csv(
        "rain_mm", [*range(6, 25, 6), 27, 30, 33, 34, 35, 36], [60] * 4 + [30] * 3 + [10] * 3
    ),
    **{
        header: build_csv(header, SIX_HOURLY, [value] * 6)
        for header, value in {
            "rain (mm/h)": 10,
            "rain_mm_per_hr": 10,
            "rain_mmh": 10,
            "Precipitation [mm h-1]": 10,
            "雨量(毫米/小時)": 10,
            "rain (mm/day)": 240,
            "rain (mm/6h)": 60,
            "rain_6h_mm": 60,
            "6-hour rain (mm)": 60,
            "6小時累積雨量": 60,
            "total_precipitation (m)": 0.06,
            "rain_m": 0.06,
            "APCP (kg m**-2)": 60,
            "pr (kg m-2 s-1)": 10 / 3600,
            "prate (kg/m^2/s)": 10 / 3600,
            "rain (in/hr)": 10 / 25.4,
            "rain_in": 60 / 25.4,
        }.items()
    },
    "running total": build_csv("accumulated rain (mm)", SIX_HOURLY, range(60, 361, 60)),
    "running total from zero row": build_csv("cum_rain", range(0, 37, 6), range(0, 361, 60)),
    "running total with daily reset": build_csv("累積雨量", SIX_HOURLY, [60, 120, 180, 240, 60, 120]),
    "running total with spike": build_csv("cum_rain", SIX_HOURLY, [60, 120, 9000, 240, 300, 360]),
    "period length column": build_csv("period_h,rain", [6, 7, 36], ["6,60", "1,10", "29,290"]),
    "unit column": build_csv("rain,unit", SIX_HOURLY, ["6,cm"] * 6),
    "unit in title": "單位:公分\n" + build_csv("rain", SIX_HOURLY, [6] * 6),
    "moving sums": build_csv("rain_6h", range(6, 37), [60] * 31),
    "common start time": build_period_csv("start,end,rain", *((0, hour, 10 * hour) for hour in SIX_HOURLY)),
    "start column only": build_csv("rain", range(0, 31, 6), [60] * 6).replace("time", "start_time"),
    "time and end columns": build_period_csv("time,end,rain", (0, 6, 60), (6, 36, 300)),
    "total row": build_period_csv("from,to,rain", (0, 6, 60), (6, 36, 300), (0, 36, 360)),
    "ISO intervals": "time,rain\n2030-08-06T16:00Z/2030-08-07T04:00Z,120\n"
    "2030-08-07T04:00Z/2030-08-08T04:00Z,240",
    "hour ranges": "日期,時段,雨量\n2030/8/7,00-18,180\n2030/8/7,18-24,60\n2030/8/8,00-12,120",
    "ranges over midnight": "time,rain\n2030-08-07 00:00~20:00,200\n2030-08-07 20:00~08:00,120\n"
    "2030-08-08 08:00~12:00,40",
    "dashed ranges": "time,rain\n2030-08-07 00:00-12:00,120\n2030-08-07 12:00-24:00,120\n"
    "2030-08-08 00:00-12:00,120",
    "HHMM ranges": "date,time,rain\n2030/8/7,0000-1200,120\n2030/8/7,1200-2400,120\n2030/8/8,0000-1200,120",
    "split start and end columns": "start_date,start_time,end_date,end_time,rain\n"
    "2030/8/7,00:00,2030/8/8,12:00,360",
    "hour beginning": build_csv("rain", range(36), [10] * 36).replace("time", "hour beginning"),
    "date, start and end columns": "date,start,end,rain\n2030/8/7,00:00,23:59,240\n2030/8/8,00:00,11:59,120",
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", TEN_MM_PER_HOUR_LAYOUTS)
def test_each_layout_gives_10_mm_per_hour_for_36_hours(layout):
    assert parse_hourly_rain(TEN_MM_PER_HOUR_LAYOUTS[layout]) == index_by_hour(*[10] * 36)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_hourly_rain_is_invariant_to_step_unit_timestamp_and_layout(seed):
    rng = np.random.default_rng(seed)
    steps = np.repeat(rng.permutation([1, 3, 6, 12])[: rng.integers(1, 4)], rng.integers(4, 7))
    rates = rng.uniform(5, 20, len(steps)).round(1) * np.resize([1, 0.2], len(steps))
    ends = np.cumsum(steps)
    unit, factor_mm = [("mm", 1), ("cm", 10), ("m", 1000), ("inches", 25.4), ("kg/m2", 1)][rng.integers(5)]
    timestamp_style = rng.choice(["end", "start", "both", "range"])
    values_by_header = {
        f"rain {{}} ({unit})": rates * steps,
        f"rain {{}} ({unit}/h)": rates,
        f"rain {{}} ({unit}/s)": rates / 3600,
        f"rain {{}} ({unit}/day)": rates * 24,
    }
    if timestamp_style != "start":
        values_by_header[f"cumulative rain {{}} ({unit})"] = np.cumsum(rates * steps)
    header = str(rng.choice(list(values_by_header)))
    values = values_by_header[header] / factor_mm
    offsets_by_format = {
        "%Y-%m-%d %H:%M": 0,
        "%Y/%m/%d %I:%M %p": 0,
        "%Y-%m-%dT%H:%MZ": -8,
        "%Y年%m月%d日 %H時": 0,
    }
    time_format = str(rng.choice(list(offsets_by_format)))
    start, end = (
        pd.Series(MIDNIGHT + (hours + offsets_by_format[time_format]) * HOUR).dt.strftime(time_format)
        for hours in (ends - steps, ends)
    )
    times = {"end": {"time": end}, "start": {"start": start}, "both": {"start": start, "end": end}}
    frame = pd.DataFrame(times.get(timestamp_style, {"time": start + " ~ " + end}))
    frame = {
        "single": frame.assign(**{header.format(""): values}),
        "wide": frame.assign(**{header.format("A"): values / 2, header.format("B"): values * 1.5}),
        "long": pd.concat(
            frame.assign(site=scale, **{header.format(""): values * scale}) for scale in (0.5, 1.5)
        ),
    }[rng.choice(["single", "wide", "long"])]
    text = frame.sample(frac=1, random_state=seed).to_csv(
        index=False, sep=",;\t"[rng.integers(3)], quoting=int(rng.integers(2))
    )
    options = {"rain_kind": "running"} if "cumulative" in header else {}
    assert parse_hourly_rain(text, **options) == pytest.approx(index_by_hour(*np.repeat(rates, steps)))


def test_daily_rain_at_0800_follows_and_reports_time_marks():
    text = build_csv("rain_mm", [8, 32, 56], [48, 240, 24])
    assert parse_hourly_rain(text) == index_by_hour(*[2] * 24, *[10] * 24, *[1] * 24, first_hour=-15)
    assert "each time is the end of its period (--time-marks)" in get_report_text(parse_gauge_content(text))
    assert parse_hourly_rain(text, time_marks="start") == index_by_hour(
        *[2] * 24, *[10] * 24, *[1] * 24, first_hour=9
    )


def test_day_end_comes_from_header_or_option():
    text = "date,{}\n2030-08-08,24\n2030-08-09,48"
    expected = index_by_hour(*[1] * 24, *[2] * 24, first_hour=9)
    assert parse_hourly_rain(text.format("rain"), day_end="08:00") == expected
    assert parse_hourly_rain(text.format("rain to 08:00 (mm)")) == expected
    assert capture_ambiguity_error(text.format("雨量(08-08時)")).field == "time_marks"
    assert parse_hourly_rain(text.format("雨量(08-08時)"), time_marks="end") == expected


def test_date_range_includes_last_day():
    text = "from,to,rain\n2030-08-07,2030-08-08,48\n2030-08-09,2030-08-09,48"
    assert parse_hourly_rain(text) == index_by_hour(*[1] * 48, *[2] * 24)


def test_hour_columns_are_rejected():
    with pytest.raises(InputError, match="hours of each day are in columns"):
        parse_gauge_content(
            "date," + ",".join(f"{hour}時(mm)" for hour in range(1, 25)) + "\n2030-08-07" + ",5" * 24
        )


def test_utc_offset_is_not_parsed_as_range():
    text = "time,rain\n2030-08-06 12:00-05:00,4\n2030-08-06 13:00-05:00,6"
    assert parse_hourly_rain(text) == index_by_hour(4, 6)


def test_missing_rows_do_not_lengthen_period():
    text = build_csv("rain", [1, 2, 3, 6, 7, 8], [5, 4, 5, 9, 4, 5])
    assert parse_hourly_rain(text) == index_by_hour(5, 4, 5) | index_by_hour(9, 4, 5, first_hour=6)
    assert "row 5: rows are missing" in get_report_text(parse_gauge_content(text))
    assert parse_hourly_rain(text, rain_period="previous") == index_by_hour(5, 4, 5, 3, 3, 3, 4, 5)


SPECIAL_REPORTS_CSV = build_csv(
    "rain", np.array([51, 111, 136, 171, 231, 291, 351]) / 60, [2, 4, 3, 9, 5, 1, 0]
)
AMBIGUOUS_CASES = {
    "single row": (build_csv("rain_mm", [6], [60]), "rain_period", "6", [10] * 6),
    "long last step": (
        build_csv("rain", [1, 2, 3, 9], [10, 10, 10, 60]),
        "rain_period",
        "previous",
        [10] * 9,
    ),
    "special report included in next row": (SPECIAL_REPORTS_CSV, "rain_period", "1", [2, 4, 9, 5, 1, 0]),
    "special report added to next row": (SPECIAL_REPORTS_CSV, "rain_period", "previous", [2, 4, 12, 5, 1, 0]),
    "increasing values as running total": (
        build_csv("rain", range(1, 5), [10, 30, 60, 90]),
        "rain_kind",
        "running",
        [10, 20, 30, 30],
    ),
    "increasing values as amounts": (
        build_csv("rain", range(1, 5), [10, 30, 60, 90]),
        "rain_kind",
        "amount",
        [10, 30, 60, 90],
    ),
    "daily reset": (
        build_csv("rain", SIX_HOURLY, [6, 12, 18, 24, 6, 12]),
        "rain_kind",
        "running",
        [1] * 36,
    ),
    "counter with initial offset": (
        build_csv("cum_rain", range(3), [54, 60, 69]),
        "rain_kind",
        "counter",
        [6, 9],
    ),
    "daily rows at midnight": (
        build_csv("rain", [24, 48], [24, 48]),
        "time_marks",
        "end",
        [1] * 24 + [2] * 24,
    ),
    "unknown unit": (build_csv("rain (ft)", [1, 2], [1, 2]), "rain_unit", "cm", [10, 20]),
    "unit with multiplier": (build_csv("rain (x10 mm)", [1, 2], [1, 2]), "rain_unit", "cm", [10, 20]),
    "unknown rate unit": (build_csv("rain (mm/week)", [1, 2], [1, 2]), "rain_unit", "mm", [1, 2]),
    "model variable name": (build_csv("tp", [1, 2], [0.01, 0.02]), "rain_unit", "m", [10, 20]),
    "low and high variants": (
        build_csv("rain_low,rain_high", [1, 2], ["1,5", "2,6"]),
        "rain",
        "rain_high",
        [5, 6],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", AMBIGUOUS_CASES)
def test_ambiguous_input_raises_and_offered_choice_resolves_it(case):
    text, field, choice, expected_mm = AMBIGUOUS_CASES[case]
    error = capture_ambiguity_error(text)
    assert (error.field, choice in error.choices) == (field, True)
    assert parse_hourly_rain(text, **{field: choice}) == index_by_hour(*expected_mm)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "other_cells"),
    [
        ("precipitation_sum (mm),precipitation_hours (h)", "24"),
        ("rain_1h,rain_24h", "54"),
        ("rain_hour,rain_day,rain_week", "54,99"),
        ("Past1hr (mm),Past10Min (mm),Past24hr (mm)", "1,54"),
        ("時雨量,日雨量,累積雨量", "54,99"),
        ("precipitation (mm),rain (mm),showers (mm)", "1,3"),
        ("total_precipitation,convective_precipitation", "1"),
        ("Precp,PrecpHour,PrecpMax60", "1,3"),
        ("集水區平均(mm),甲(mm),乙(mm)", "1,30"),
        ("甲(mm),et0_fao_evapotranspiration (mm),runoff (mm),rain_probability", "1,2,90"),
    ],
)
def test_other_quantities_are_excluded_from_gauge_mean(header, other_cells):
    parse_result = parse_gauge_content(build_csv(header, [1, 2], [f"4,{other_cells}", f"6,{other_cells}"]))
    assert parse_result.table["rain_mm"].tolist() == [4, 6]
    assert header.split(",")[-1] in parse_result.report.format_facts()["Not used"]


def build_long_format_csv(column, *series):
    rows = (
        f"{name},{format_hour(hour)},{mm}"
        for name, values in zip("ABC", series, strict=False)
        for hour, mm in values.items()
    )
    return "\n".join([f"{column},time,rain", *rows])


@pytest.mark.slow
def test_long_format_stations_are_averaged_or_selected():
    text = build_long_format_csv("測站", index_by_hour(60, 0), index_by_hour(30, 0), index_by_hour(3, 0))
    assert parse_hourly_rain(text) == index_by_hour(31, 0)
    assert parse_hourly_rain(text, station="b") == index_by_hour(30, 0)
    mixed_steps = build_long_format_csv("site", index_by_hour(4, 2, 4, 2), {2: 10, 4: 2})
    assert parse_hourly_rain(mixed_steps) == index_by_hour(4.5, 3.5, 2.5, 1.5)
    with pytest.raises(InputError, match="--group-column"):
        parse_gauge_content(text.replace("測站", "where"))
    assert parse_hourly_rain(text.replace("測站", "where"), group="where") == index_by_hour(31, 0)
    assert capture_ambiguity_error(text.replace("rain", "inflow")).field == "station"


def test_overlapping_sheets_require_sheet_option():
    sheets = {
        name: [["time", "rain"], [format_hour(1), mm], [format_hour(2), 0]]
        for name, mm in (("A", 5), ("B", 7))
    }
    assert list(capture_ambiguity_error(make_workbook(**sheets)).choices) == ["A", "B"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        build_csv("rain_member01 (mm),rain_member02 (mm),rain_member03 (mm)", [6, 12], ["0,30,300"] * 2),
        build_csv("ens1,ens2,ens3", [6, 12], ["0,30,300"] * 2),
        build_csv("rain_ecmwf,rain_gfs,rain_icon,rain_mean", [6, 12], ["0,30,300,110"] * 2),
        build_long_format_csv("member", *({6: mm, 12: mm} for mm in (0, 30, 300))),
    ],
)
def test_ensemble_members_are_preserved_and_round_trip(text):
    original = parse_gauge_content(text)
    reloaded = parse_gauge_content(encode_csv(build_output_table(original)))
    for parse_result in (original, reloaded):
        assert to_hourly_rain(parse_result).to_numpy().tolist() == [[0, 5, 50]] * 12
        with pytest.raises(InputError, match="ensemble"):
            to_hourly_measurements(parse_result)


def test_traces_and_small_negatives_become_zero_without_repairs():
    parse_result = parse_gauge_content(build_csv("rain", range(1, 5), [1.5, "T", -0.01, 2]))
    assert (parse_result.table["rain_mm"].tolist(), parse_result.report.repairs) == ([1.5, 0, 0, 2], [])


def test_impossible_rain_is_missing_and_reported():
    text = build_csv("rain,inflow", [1, 2, 3], ["10,80", "900,90", "10,25000"])
    parse_result = parse_gauge_content(text)
    np.testing.assert_array_equal(parse_result.table, [[80, 10], [90, np.nan], [25000, 10]])
    assert "row 3: 900 mm in 1 h is impossible" in get_report_text(parse_result)
    inches = parse_gauge_content("date,PRCP (in)\n2030-08-06,1\n2030-08-07,99.99\n2030-08-08,2")
    np.testing.assert_array_equal(inches.table["rain_mm"], [25.4, np.nan, 50.8])
    with pytest.raises(InputError, match=r"Most of the rain is impossible.*--rain-unit"):
        parse_gauge_content(build_csv("rain (m)", [1, 2], [10, 10]))


def test_measurements_are_resampled_to_hours():
    hourly_table = to_hourly_measurements(
        parse_gauge_content(build_csv("rain,inflow", [3, 6], ["30,80", "6,200"]))
    )
    np.testing.assert_array_equal(hourly_table["rain_mm"], [10, 10, 10, 2, 2, 2])
    np.testing.assert_array_equal(hourly_table["inflow_cms"], [np.nan, np.nan, 80, np.nan, np.nan, 200])
    with pytest.raises(InputError, match="dates but no hours"):
        to_hourly_measurements(parse_gauge_content("date,inflow\n2030-08-07,80\n2030-08-08,90"))


@pytest.mark.parametrize("layout", ["increasing steps", "rain (mm/h)", "running total with daily reset"])
def test_printed_periods_round_trip(layout):
    printed_csv = encode_csv(build_output_table(parse_gauge_content(TEN_MM_PER_HOUR_LAYOUTS[layout])))
    assert parse_hourly_rain(printed_csv) == index_by_hour(*[10] * 36)
