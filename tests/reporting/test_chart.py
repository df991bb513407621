import numpy as np
import pytest

from core.reporting.charts import theme
from core.reporting.charts.chart import (
    BACKDROP,
    build_chart,
    build_series,
    plot_band,
    plot_grid,
    plot_line,
    plot_markers,
)
from core.reporting.charts.map_charts import plot_bundle
from core.times import TAIWAN_DISPLAY_ZONE
from tests.charts import assert_table_matches_traces

TIME = np.array(["2015-08-07T16:00", "2015-08-07T17:00"], dtype="datetime64[s]")


def test_times_are_utc_in_table_and_local_in_figure():
    rows = build_series("Inflow", time=TIME, inflow_cms=[1.234, 5.678])
    line = plot_line(rows, "time", "inflow_cms", theme.FORECAST)
    chart = build_chart([line], {}, "Title", "Credit", time_zone=TAIWAN_DISPLAY_ZONE)
    assert chart.table.equals(rows)
    assert list(chart.figure.data[0].x) == list(TIME + np.timedelta64(8, "h"))
    assert list(chart.figure.data[0].y) == [1.23, 5.68]


def test_name_and_text_columns_are_escaped_in_figure_but_not_in_table():
    rows = build_series("<b>A & B</b>", storm=["<i>%{x}"], rain_mm=[1.0])
    markers = plot_markers(rows, "rain_mm", "storm").with_properties(text=rows["storm"])
    chart = build_chart([markers], {}, "Title", "Credit")
    trace = chart.figure.data[0]
    assert trace.name == "&lt;b&gt;A &amp; B&lt;/b&gt;"
    assert list(trace.y) == list(trace.text) == ["&lt;i&gt;%&#123;x}"]
    assert chart.table.iloc[0].tolist() == ["<b>A & B</b>", "<i>%{x}", 1.0]


def test_backdrop_and_empty_series_add_traces_but_no_rows():
    rows = build_series("Storm", lat=[20.0], lon=[130.0])
    backdrop = {"type": "scatter", "x": [0], "y": [0], "meta": BACKDROP}
    series = [backdrop, plot_markers(rows, "lon", "lat"), plot_markers(rows[:0], "lon", "lat")]
    chart = build_chart(series, {}, "Title", "Credit")
    assert chart.table.equals(rows)
    assert len(chart.figure.data) == 3


def test_band_fills_from_low_to_high_with_one_legend_entry():
    low_rows = build_series("Low", time=TIME, inflow_cms=[1.0, 2.0])
    high_rows = build_series("Band", time=TIME, inflow_cms=[3.0, 4.0])
    low, high = (item.to_trace() for item in plot_band(low_rows, high_rows, "time", "inflow_cms"))
    assert (list(low["y"]), low["showlegend"]) == ([1, 2], False)
    assert (list(high["y"]), high["name"], high["fill"]) == ([3, 4], "Band", "tonexty")


def test_grid_has_one_matrix_row_per_y_value():
    rows = build_series("Rain", lat=[20, 20, 20, 21, 21, 21], lon=[120, 121, 122] * 2, rain_mm=range(6))
    trace = plot_grid(rows, "lon", "lat", "rain_mm", x_count=3).to_trace()
    assert (list(trace["x"]), list(trace["y"])) == ([120, 121, 122], [20, 21])
    assert trace["z"].tolist() == [[0, 1, 2], [3, 4, 5]]


def test_bundle_has_gap_between_tracks():
    rows = build_series("Analogs", storm=["A", "A", "B"], lat=[20, 21, 22], lon=[130, 129, 140])
    trace = plot_bundle(rows, "storm", theme.ANALOG).to_trace()
    np.testing.assert_array_equal(trace["x"], [130, 129, np.nan, 140])


def test_table_assertion_detects_values_missing_from_table():
    rows = build_series("Inflow", time=TIME, inflow_cms=[1.0, 2.0])
    markers = plot_markers(rows, "time", "inflow_cms").with_properties(y=[1.0, 3.0])
    with pytest.raises(AssertionError, match="no column holds the y values"):
        assert_table_matches_traces(build_chart([markers], {}, "Title", "Credit"))
