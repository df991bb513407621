"""Tests of the perfect-foresight benchmark and the closed-loop release hindcasts."""

from dataclasses import replace

import numpy as np
import pytest

from core.reservoir.flood_run import FloodRun, build_dam
from core.reservoir.flood_storage import find_min_peak_release_cms
from core.reservoir.foresight import solve_foresight_release_cms
from core.reservoir.gauge_records import load_reservoir_records
from core.reservoir.limits import Limits
from core.reservoir.routing import Dam
from core.reservoir.storage import StorageCurve
from core.scores import build_score_table, load_bundled_scores
from core.verify.release import list_past_storms, score_release_plans, simulate_plan
from pages.sections.skill import release as release_skill
from pages.sections.skill.release import build_peak_release_chart
from tests.charts import assert_table_matches_traces
from tests.reservoir.synthetic_floods import make_flood_ensemble


@pytest.fixture(scope="module")
def floods(records, shihmen):
    storms = list_past_storms(shihmen, load_reservoir_records(shihmen))
    return {storm.track.label: storm for storm in storms if storm.kind == "flood"}


def test_foresight_matches_analytic_solution_for_rectangular_flood():
    # 10 h of inflow at 2,000 m³/s, with storage for 10 h at 1,200 m³/s, requires a release of 800 m³/s.
    curve = StorageCurve(np.array([0.0, 10]), np.array([0, 12000 * 3600]))
    dam = Dam(curve, Limits(10, 0, 0, 500, 5000, ((0, 9000),)))
    run = FloodRun(dam, 10, np.repeat([0.0, 2000, 0], [30, 10, 5])).rerun_with_foresight()
    assert run.outflow_cms.max() == pytest.approx(800)
    assert run.outflow_cms[:30].max() <= 500 + 1e-6
    assert (run.level_m.min(), run.level_m[-1]) == pytest.approx((0, 10), abs=1e-6)


@pytest.mark.parametrize(
    ("peak_cms", "peak_h", "level_m"), [(4000, 40, 244), (3000, 12, 245), (5000, 30, 235)]
)
def test_linear_programme_and_bisection_find_same_peak(shihmen, peak_cms, peak_h, level_m):
    dam = Dam(shihmen.curve, shihmen.limits.apply_edits(ramp_cms_per_h=9000))
    inflow = make_flood_ensemble(peak_cms, peak_h, 7)[:1]
    initial_storage, full_storage = (dam.curve.to_volume_m3([level_m, 245]) - dam.floor_m3) / 3600
    allowed_cms = np.maximum(np.maximum.accumulate(inflow, axis=1), 1000)
    expected = find_min_peak_release_cms(inflow, allowed_cms, initial_storage, full_storage)[0]
    assert solve_foresight_release_cms(dam, level_m, inflow[0]).max() == pytest.approx(expected, abs=2)


def test_foresight_raises_when_solver_fails(shihmen, monkeypatch):
    monkeypatch.setattr("core.reservoir.foresight.PEAK_COST", -1)  # makes the objective unbounded
    with pytest.raises(ArithmeticError, match="not solved"):
        solve_foresight_release_cms(build_dam(shihmen), 244, np.full(12, 500.0))


def test_water_lost_is_relative_to_closed_gates(shihmen):
    run = FloodRun(build_dam(shihmen), 243, np.full(10, 50.0)).append_releases(np.full(10, 200))
    assert run.water_lost_m3 == pytest.approx(200 * 10 * 3600)


def test_water_lost_is_zero_before_first_hour(shihmen):
    assert FloodRun(build_dam(shihmen), 243, np.full(10, 50.0)).water_lost_m3 == 0


@pytest.mark.slow
def test_past_floods_and_operator_peaks_match_protocol(floods):
    assert len(floods) == 11
    large_floods = ["Soudelor 2015", "Dujuan 2015", "Megi 2016", "In-fa 2021"]
    assert np.mean([np.nanmax(floods[name].operator_release_cms) for name in large_floods]) == pytest.approx(
        3578, abs=1
    )
    assert all(np.isfinite(flood.inflow_cms).sum() == 96 for flood in floods.values())


@pytest.mark.slow
def test_release_decisions_ignore_later_data(floods, shihmen):
    megi = replace(floods["Megi 2016"], inflow_cms=floods["Megi 2016"].inflow_cms[:54])
    changed_from = megi.start + np.timedelta64(42, "h")
    track, is_future = megi.track, megi.track.time > changed_from
    perturbed = replace(
        megi,
        track=replace(track, lat=track.lat + 3 * is_future),
        gauges=megi.gauges.mul(np.where(megi.gauges.index > changed_from, 0.2, 1), axis=0),
    )
    baseline_cms, perturbed_cms = (
        simulate_plan(shihmen, storm, 6)[0].ordered_cms for storm in (megi, perturbed)
    )
    assert baseline_cms[:48].any()
    assert baseline_cms[:48].tolist() == perturbed_cms[:48].tolist()
    assert baseline_cms[48:].tolist() != perturbed_cms[48:].tolist()


@pytest.mark.slow
def test_bundled_release_scores_match_recomputed_scores(floods, shihmen):
    recomputed = build_score_table(score_release_plans(shihmen, [floods["Soudelor 2015"]]))
    merged = recomputed[recomputed["case"].str.contains("/")].merge(
        load_bundled_scores("release"), on=["method", "case", "metric"]
    )
    assert len(merged) > 20
    np.testing.assert_allclose(merged["value_x"], merged["value_y"], rtol=0.01, atol=0.02)


def test_release_skill_chart_and_tables_show_bundled_scores():
    scores = load_bundled_scores("release")
    assert_table_matches_traces(build_peak_release_chart(scores))
    assert release_skill.format_flood_release_table(scores).loc["Soudelor 2015", "Operators' peak"] == 5013
    assert "3,578" in release_skill.format_release_skill_summary(scores)
    no_flood_count = len(release_skill.pivot_scores_by_storm(scores, "no-flood"))
    assert 0 < len(release_skill.format_false_alarm_table(scores)) < no_flood_count


def test_verify_release_without_records_suggests_download(cli_error, no_records):
    assert "data download shihmen" in cli_error("verify", "release")
