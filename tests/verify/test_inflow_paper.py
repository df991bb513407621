"""Tests of the reproduction of the inflow paper, and of its charts."""

import numpy as np
import pytest

from core.published.inflow_fcc.forecast import FCC_VARIANTS
from core.published.inflow_fcc.reported_values import REPORTED_STORMS, REPORTED_VALUES
from core.verify.inflow_paper import build_case_study, get_flood_rmse_cms, reproduce_reported_values
from pages.sections.inflow_study.charts import build_flood_rmse_chart, build_test_storm_chart
from pages.sections.inflow_study.text import build_storm_score_table
from tests.charts import assert_table_matches_traces


def test_reproduced_values_cover_all_keys_and_match_reported_drawdown(shihmen):
    reproduced = reproduce_reported_values(shihmen)
    assert {key: len(values) for key, values in reproduced.items()} == {
        key: len(values) for key, values in REPORTED_VALUES.items()
    }
    for key in ("drawdown_1000_h", "drawdown_300_h", "capacity_million_m3"):
        assert reproduced[key] == pytest.approx(REPORTED_VALUES[key], rel=0.15)


@pytest.mark.parametrize("key", ["soulik", "dujuan"])
def test_best_match_equals_reported_match(shihmen, key):
    reported = REPORTED_STORMS[key]
    assert (
        build_case_study(shihmen, reported.label).map_view.match.floods[0].record.track.name
        == reported.best_match
    )


def test_mean_flood_rmse_matches_bundled_scores(shihmen):
    means = get_flood_rmse_cms(shihmen).mean()
    for method in (*FCC_VARIANTS, "default"):
        assert means[method] == pytest.approx(
            shihmen.skill.get_metrics("replay", method)["mean_rmse_cms"], abs=0.01
        )


def test_plotted_hydrograph_matches_tabulated_rmse(shihmen, records):
    storm = build_case_study(shihmen, "Dujuan 2015")
    plotted = build_test_storm_chart(storm, "best").table.pivot(index="from_closest_h", columns="series")[
        "inflow_cms"
    ]
    rmse = np.sqrt(((plotted["Scheme 3"] - plotted["Measured inflow"]) ** 2).mean())
    assert rmse == pytest.approx(
        build_storm_score_table(storm).set_index("method").at["fcc-best-3", "rmse_cms"], abs=1
    )


def test_inflow_study_chart_tables_contain_all_series(shihmen):
    assert_table_matches_traces(build_flood_rmse_chart(shihmen))
    assert_table_matches_traces(build_test_storm_chart(build_case_study(shihmen, "Aere 2004"), "mean"))
