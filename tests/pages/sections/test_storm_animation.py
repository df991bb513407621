import numpy as np

from core.times import UTC_DISPLAY_ZONE
from core.workspace.comparisons import list_successive_scenarios
from core.workspace.scenario import Scenario
from pages.sections.storm.animation import build_animation_chart
from tests.charts import assert_table_matches_traces


def test_animation_has_one_frame_per_issue_time(soudelor):
    scenario = Scenario(soudelor, at=np.datetime64("2015-08-06T00:00", "s"), reveal=True)
    chart = build_animation_chart(scenario, list_successive_scenarios(scenario)[:2], UTC_DISPLAY_ZONE)
    assert_table_matches_traces(chart)
    assert len(chart.figure.frames) == chart.table["issue_time"].nunique() == 2
