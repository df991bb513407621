import numpy as np
import pytest

from core.analogs.alignment import compute_warpings
from core.times import UTC_DISPLAY_ZONE
from core.workspace.analogs import list_analog_impacts
from core.workspace.scenario import Scenario
from pages.sections.analogs.charts import (
    build_analog_floods_chart,
    build_analog_rain_chart,
    build_warping_chart,
)
from tests.charts import assert_table_matches_traces


@pytest.fixture(scope="module")
def scenario(soudelor):
    return Scenario(soudelor, at=np.datetime64("2015-08-06T00:00", "s"), reveal=True, analog_method="ahead")


def test_flood_and_rain_chart_tables_match_traces(scenario):
    impacts = list_analog_impacts(scenario)
    assert_table_matches_traces(build_analog_floods_chart(scenario, impacts, 0, UTC_DISPLAY_ZONE))
    assert_table_matches_traces(build_analog_rain_chart(scenario, impacts))


@pytest.mark.parametrize("analog_method", ["ahead", "paper"])
def test_warping_chart_draws_cost_matrix(scenario, analog_method):
    search = scenario.but(analog_method=analog_method).analogs()
    warpings = compute_warpings(search, search.analogs[0])
    assert warpings
    for warping in warpings:
        chart = build_warping_chart(warping, search, search.analogs[0])
        assert_table_matches_traces(chart)
        np.testing.assert_array_equal(chart.figure.data[0].z, warping.cost.round(2))
