"""The chart and the summary of an uploaded rain file."""

from core.times import TAIWAN_DISPLAY_ZONE
from pages.common.widgets.gauge_upload import build_rain_file_chart, format_rain_file_summary
from tests.charts import assert_table_matches_traces
from tests.io.gauges.files import (
    build_csv,
    parse_gauge_content,
)


def test_rain_chart_shows_periods_and_summary_shows_total():
    rain = parse_gauge_content(build_csv("rain_member01,rain_member02", [6, 12], ["6,18", "0,60"])).rain
    chart = build_rain_file_chart(rain, TAIWAN_DISPLAY_ZONE, "rain.csv")
    assert_table_matches_traces(chart)
    assert chart.table["rain_mm_per_h"].tolist() == [3, 10, 2, 5]
    summary = format_rain_file_summary(rain, TAIWAN_DISPLAY_ZONE)
    assert "6 to 78 mm of rain (mean 42) from 2030-08-07 00:00 to 2030-08-07 12:00" in summary


def test_rain_chart_aggregates_long_file_to_days():
    rain = parse_gauge_content(build_csv("rain", range(1, 1201), [1] * 1200)).rain
    assert build_rain_file_chart(rain, TAIWAN_DISPLAY_ZONE, "rain.csv").table["rain_mm"].tolist() == [24] * 50
