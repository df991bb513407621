"""Units and factors in headers, volumes per period, and missing-value codes of flows."""

import numpy as np
import pytest

from core.errors import InputError
from core.io.gauges.columns import RAIN_UNITS
from core.io.gauges.options import GaugeOptions
from tests.io.gauges.files import build_csv, capture_ambiguity_error, parse_gauge_content
from tests.io.tracks.files import get_report_text


def parse_first_value(header, cell, **options):
    return parse_gauge_content(build_csv(f'"{header}"', [1, 2], [cell] * 2), **options).table.iloc[0, 0]


# 500 m³/s, which is 17,657 cfs, 1.8 million m³ an hour and 43.2 million m³ a day.
FLOW_CELLS = {
    500: [
        *(
            "inflow (m3 s-1)",
            "inflow_m3s",
            "inflowm3s",
            "inflow (m³/sec)",
            "Q / m3 s-1",
            "進流量(每秒立方公尺)",
        ),
        *(
            "進流量(秒立方公尺)",
            "進流量(立方公尺/秒)",
            "inflow (cubic metres per second)",
            "inflow (observed)",
        ),
        *(
            "萬大水庫進流量(cms)",
            "inflow_10201",
            "inflow 100",
            "inflow (Shihmen) (m3/s)",
            "inflow (mean, m3/s)",
        ),
        *("inflow_2024_cms", "inflow (cu.m/s)", "inflow (m3/s) (m3/s)"),
    ],
    17657: [
        "inflow (cusecs)",
        "inflowcfs",
        "inflow (ft³/s)",
        "release (cubic feet per second)",
        "flow_cusecs",
    ],
    17.657: ["inflow (kcfs)", "inflow_kcfs", "flow_kcfs", "inflow (1,000 cfs)", "inflow (thousand cusecs)"],
    0.5: [
        *("inflow (10³ m³/s)", "inflow (m3/s x 1000)", "inflow (x1000 cms)", "inflow (m3/s) (×1000)"),
        *("inflow_1000m3s", "inflow ('000 m3/s)", "inflow thousand m3/s", "進流量(千立方公尺/秒)"),
    ],
    5: ["inflow (100 m3/s)", "inflow (10² m³/s)"],
    5000: ["inflow (0.1 m3/s)", "inflow (10⁻¹ m³/s)"],
    43.2: [
        *("inflow (10^6 m3/day)", "inflow (10⁶ m³ d⁻¹)", "inflow (million m3 per day)", "inflow (hm3/d)"),
        *("inflow (MCM/day)", "inflow (Mm³/day)", "inflow_million_m3_per_day", "進流量(百萬立方公尺/日)"),
        *("inflow (1e6 m3/24h)", "inflow (M m3/day)", "inflow (millions of m3/day)"),
    ],
    4320: [
        "進流量(萬噸/日)",
        "進流量(每日萬噸)",
        "inflow (104 m3/day)",
        "inflow (10,000 m3/day)",
        "出流量(萬CMD)",
    ],
    0.432: ["入库流量(亿m3/天)"],
    30000: ["inflow (m3/min)"],
    1.8: ["inflow (hm3)", "inflow (10^6 m3/h)"],
    180: ["進水量萬噸", "Inflow(10000m^3)"],
}
STORAGE_CELLS = {
    185: ["storage (hm3)", "storage_hm3", "storage (Mm3)", "storage (millions)", "storage (m3 x 10^6)"],
    1.85: ["蓄水量(億m3)", "蓄水量億噸", "蓄水量(10^8 m3)"],
    18.5: ["蓄水量(千萬立方公尺)"],
    18500: ["蓄水量(萬)", "有效蓄水量(萬立方公尺)", "storage_1e4m3"],
    185000: ["storage (dam3)", "storage_thousand_m3"],
    149982: ["storage (acre-ft)"],
}
LEVEL_CELLS = {
    240: ["level (m a.s.l.)", "水位(EL.m)", "level (masl)", "水位(公尺)", "水位(EL.)"],
    24000: ["level (cm)", "level_cm", "水位(公分)", "level (0.01 m)"],
    240000: ["level (mm)"],
    787.4: ["level (ft)"],
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "cell", "expected"),
    [
        (header, cell, expected)
        for cells, expected in ((FLOW_CELLS, 500), (STORAGE_CELLS, 185e6), (LEVEL_CELLS, 240))
        for cell, headers in cells.items()
        for header in headers
    ],
)
def test_header_unit_and_factor_are_applied(header, cell, expected):
    assert parse_first_value(header, cell) == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "field"),
    [
        *(
            (f"inflow{unit}", "flow_unit")
            for unit in (
                *(
                    " (buckets)",
                    " (l/s)",
                    "_lps",
                    "_mgd",
                    " (m3/week)",
                    " (dozen m3/s)",
                    " (25 m3/s)",
                    " (mm)",
                ),
                *(
                    " (thousands)",
                    "_x1000",
                    " (cfs/day)",
                    " (10e6 m3)",
                    "_cms (cfs)",
                    " (m3/s/km2)",
                    " (km3)",
                ),
                *("_m3_per_month", " (m3/s / 1000)", " (兆m3)", " (m3/0s)", " (0 m3/s)"),
            )
        ),
        *((f"storage ({unit})", "storage_unit") for unit in ("%", "TMC", "m3/s", "GL")),
        *((f"level ({unit})", "level_unit") for unit in ("fathoms", "m3", "尺")),
        *(
            (f"rain{unit}", "rain_unit")
            for unit in (" (mm x 10)", "_mm_x10", " (0.01 mm)", " (0.5mm)", " (hundredths mm)", " (10^-2 mm)")
        ),
    ],
)
def test_unknown_unit_or_factor_is_rejected_by_name(header, field):
    error = capture_ambiguity_error(build_csv(header, [1, 2], [5, 4]))
    assert (error.field, header in str(error)) == (field, True)
    assert parse_first_value(header, 5, **{field: next(iter(error.choices))}) > 0


@pytest.mark.parametrize("other_header", ["inflow_p10_cms", "q_spillway_m3s", "storage_capacity_m3"])
def test_unit_suffix_does_not_extend_to_other_quantities(other_header):
    table = parse_gauge_content(build_csv(f"inflow_cms,{other_header}", [1], ["80,5"])).table
    assert table.iloc[0].to_dict() == {"inflow_cms": 80}


@pytest.mark.parametrize("unit", RAIN_UNITS)
def test_every_offered_rain_unit_is_accepted(unit):
    assert parse_first_value("rain", 0.001, rain_unit=unit) > 0


def test_unit_option_accepts_factor_and_rejects_unknown_one():
    assert parse_first_value("inflow", 43.2, flow_unit="1e6 m3/day") == pytest.approx(500)
    with pytest.raises(InputError, match="Unknown unit 'dozen m3/s'"):
        parse_first_value("inflow", 1, flow_unit="dozen m3/s")


def test_flow_unit_is_read_from_title_or_unit_column():
    for text in (
        "單位:萬立方公尺 資料來源:水利署\n" + build_csv("進水量", [1, 2], [180, 180]),
        build_csv("inflow,unit", [1, 2], ["17.657,kcfs"] * 2),
    ):
        assert parse_gauge_content(text).table["inflow_cms"].tolist() == pytest.approx([500] * 2, rel=1e-4)
    assert parse_gauge_content("製表單位:水利署\n" + build_csv("inflow", [1], [7])).table.iloc[0, 0] == 7
    assert (
        capture_ambiguity_error("Units: 0.01 mm\n" + build_csv("rain", [1, 2], [5, 4])).field == "rain_unit"
    )
    assert capture_ambiguity_error(build_csv("inflow,unit", [1, 2], ["5,cms", "5,cfs"])).field == "flow_unit"


@pytest.mark.parametrize(
    ("hours", "lengths_h", "options"),
    [
        ([1, 2, 3, 4, 5, 6, 9, 12, 15], [1] * 6 + [3] * 3, {}),
        ([6, 12, 18, 19, 20, 21], [6] * 3 + [1] * 3, {}),
        ([1, 2, 3, 6, 7, 8], [1] * 6, {}),  # Rows are missing.
        ([0, 1, 2, 3, 6, 9], [1] * 3 + [3] * 3, {"time_marks": "start"}),
        ([1, 2, 3, 9], [1, 1, 1, 6], {"rain_period": "previous"}),
    ],
)
def test_volume_is_divided_by_its_own_period(hours, lengths_h, options):
    text = build_csv("inflow (m3),release_cms", hours, [f"{1_800_000 * length},7" for length in lengths_h])
    assert parse_gauge_content(text, **options).table.to_numpy().tolist() == [[500, 7]] * len(hours)


def test_volume_with_ambiguous_period_is_asked_about():
    text = build_csv("inflow (m3)", [1, 2, 3, 9], [1e6, 1e6, 1e6, 6e6])
    assert capture_ambiguity_error(text).field == "rain_period"


@pytest.mark.parametrize(
    ("header", "values", "is_real"),
    [
        ("inflow", [7000, 8600, 9999, 10900, 11200], True),
        ("inflow", [7000, 8600, 9999], True),
        ("inflow", [800, 900, 999, 1100], True),
        ("level (cm)", [9995, 9998, 9999, 9999, 10001], True),
        ("inflow", [700, 860, 9999, 1090], False),
        ("inflow", [7000, 8600, 9999, 9999, 9999, 9999, 6000], False),
        ("storage", [11000, 11010, 9999, 11030], False),
        ("inflow", [80, 9999], False),
    ],
)
def test_value_equal_to_missing_code_is_real_only_in_smooth_series(header, values, is_real):
    order = [*range(0, len(values), 2), *range(1, len(values), 2)]
    parse_result = parse_gauge_content(build_csv(header, order, np.take(values, order)))
    expected_missing = [value == 9999 and not is_real for value in values]
    assert parse_result.table.iloc[:, 0].isna().tolist() == expected_missing
    assert ("means missing" in get_report_text(parse_result)) != is_real


def test_stored_options_with_catchment_area_still_open():
    assert GaugeOptions.from_stored({"reservoir": "Shihmen", "area_km2": 763.4}) == GaugeOptions(
        reservoir="Shihmen"
    )


@pytest.mark.slow
def test_real_morakot_inflow_at_zengwen_is_read(records):
    table = parse_gauge_content((records / "regional/zengwen-2003-2021.csv").read_bytes()).table
    assert table.loc["2009-08", "inflow_cms"].max() == pytest.approx(6910, abs=5)
