"""The charts of the Past events and Compare storms pages."""

import pandas as pd
import pytest

from core.reporting.text.events import EVENT_AXES, load_event_data
from core.times import TAIWAN_DISPLAY_ZONE
from core.workspace.comparisons import build_comparison_scenario
from core.workspace.scenario import Scenario
from pages.sections.compare.charts import build_comparison_chart
from pages.sections.compare.text import format_comparison_table
from pages.sections.events.charts import build_events_scatter_chart, build_frequency_chart
from tests.charts import assert_table_matches_traces


@pytest.mark.slow
@pytest.mark.parametrize("axis", EVENT_AXES)
def test_event_scatter_supports_every_axis(shihmen, soudelor, axis):
    events = load_event_data(shihmen.model, TAIWAN_DISPLAY_ZONE)
    chart = build_events_scatter_chart(events, axis, "peak_cms", [soudelor.storm_id], shihmen.model)
    assert_table_matches_traces(chart)
    assert chart.table["storm_id"].nunique() == len(events.dropna(subset=[axis, "peak_cms"])) > 50


def test_frequency_chart_has_one_point_per_year(shihmen):
    chart = build_frequency_chart(shihmen.model, "gev")
    assert_table_matches_traces(chart)
    assert chart.table["storm_id"].count() == 41


def test_comparison_chart_includes_measured_inflow_and_warning_periods(records, archive, soudelor):
    replay = Scenario(soudelor, rain_mm="measured")
    chart = build_comparison_chart([replay, build_comparison_scenario(replay, archive.find("Herb 1996"))])
    assert_table_matches_traces(chart)
    peaks = chart.table.groupby("series")["inflow_cms"].max().round()
    assert peaks[["Soudelor 2015, measured", "Herb 1996, measured daily means"]].tolist() == [5634, 2240]
    hours = chart.table.query("series == 'Soudelor 2015, sea warning'")["hours_from_closest"]
    times = pd.Timestamp(replay.forcing_track.approach.time) + pd.to_timedelta(hours + 8, "h")
    assert times.astype(str).tolist() == ["2015-08-06 11:30:00", "2015-08-09 08:30:00"]


def test_comparison_hides_observations_after_issue_time(records, archive, soudelor):
    forecast = Scenario(soudelor, at="2015-08-06T06:00")
    scenarios = [forecast, build_comparison_scenario(forecast, archive.find("Megi 2016"))]
    series_names = set(build_comparison_chart(scenarios).table["series"])
    assert {name for name in series_names if "Soudelor" in name} == {
        "Soudelor 2015, predicted",
        "Soudelor 2015, sea warning",
    }
    assert "Megi 2016, measured" in series_names
    forecast_row, past_storm_row = (
        format_comparison_table(scenarios, TAIWAN_DISPLAY_ZONE).iloc[:, -2:].to_numpy().tolist()
    )
    assert forecast_row == ["not shown in a forecast", "since 6 Aug 11:30"]
    assert "4,268" in past_storm_row[0]
