from dataclasses import replace

import numpy as np
import pytest

from core.errors import InputError
from core.workspace.exercise import (
    TURN_COUNT,
    Exercise,
    find_exercise_case,
    generate_case_code,
    load_exercise_cases,
)
from pages.sections.exercise.charts import build_debrief_chart, build_turn_chart, build_turn_map_chart
from pages.sections.exercise.text import format_exercise_result, format_last_turn_warning
from tests.charts import assert_table_matches_traces


@pytest.fixture
def megi_case(no_records):
    return load_exercise_cases()["Megi 2016"]


def test_case_codes_are_salted_and_resolve_to_their_case():
    assert len(load_exercise_cases()) == 10
    for label in load_exercise_cases():
        codes = {generate_case_code(label) for _ in range(5)}
        assert len(codes) > 1
        assert {find_exercise_case(code).label for code in codes} == {label}
    with pytest.raises(InputError, match="copied completely"):
        find_exercise_case(generate_case_code()[:-1])


@pytest.mark.slow
def test_every_case_has_forecast_at_first_and_last_turn(no_records):
    for case in load_exercise_cases().values():
        for releases in ((), (0,) * (TURN_COUNT - 1)):
            assert Exercise(case, releases).build_view().forecast_cms.shape[1] >= 6


def test_blind_view_is_independent_of_future_inflow(megi_case):
    class DoubledFutureCurve:
        def compute_inflow_cms(self, hours):
            return megi_case.flood.curve.compute_inflow_cms(hours) * np.where(hours > -24, 2, 1)

    doubled_case = replace(
        megi_case, flood=replace(megi_case.flood, curve=DoubledFutureCurve()), measured_peak_cms=1
    )
    original, modified = (Exercise(case, (100, 200, 300, 400)) for case in (megi_case, doubled_case))
    assert build_turn_chart(original.build_view()).table.equals(build_turn_chart(modified.build_view()).table)
    assert len(original.build_view().run.inflow_cms) == 24
    assert not build_turn_chart(original.commit_release(0).build_view()).table.equals(
        build_turn_chart(modified.commit_release(0).build_view()).table
    )
    with pytest.raises(InputError, match="after the last decision"):
        original.compute_scores()


def test_commit_release_applies_ramp_rate_and_conserves_volume(megi_case):
    run = Exercise(megi_case).commit_release(1500).commit_release(0).run
    assert run.outflow_cms.tolist() == [600, 1200, 1500, 1500, 1500, 1500, 900, 300, 0, 0, 0, 0]
    start_m3, end_m3 = run.dam.curve.to_volume_m3(run.level_m[[0, -1]])
    assert end_m3 - start_m3 == pytest.approx((run.inflow_cms[:12].sum() - 9000) * 3600)
    assert run.level_m[0] == 244.02


def test_turn_warning_explains_outflow_that_differs_from_order(megi_case):
    assert format_last_turn_warning(Exercise(megi_case).build_view()) is None
    assert "too low" in format_last_turn_warning(Exercise(megi_case, (5000, 5000)).build_view())
    assert "was spilled" in format_last_turn_warning(Exercise(megi_case, (0,) * 9).build_view())


@pytest.mark.slow
def test_closed_gates_spill_full_peak_and_score_below_plan(megi_case):
    exercise = Exercise(megi_case, (0,) * TURN_COUNT)
    scores = exercise.compute_scores().set_index("who")
    peaks = scores["peak_release_cms"]
    assert peaks["student"] == pytest.approx(exercise.run.inflow_cms.max(), abs=0.01)
    assert peaks["foresight"] < peaks["plan"] < peaks["student"]
    assert peaks["operators"] == 3985.4
    assert scores.at["student", "forced_spill_m3"] > 1e8
    assert scores.at["student", "percent_full"] == 100
    assert "Megi 2016" in format_exercise_result(exercise)
    assert len(exercise.build_decision_table()) == TURN_COUNT
    assert_table_matches_traces(build_debrief_chart(exercise))
    with pytest.raises(InputError, match="is over"):
        exercise.commit_release(0)


@pytest.mark.parametrize("releases", [(), (300, 300)])
def test_blind_chart_tables_contain_all_series_and_no_dates(megi_case, releases):
    view = Exercise(megi_case, releases).build_view()
    for chart in (build_turn_chart(view), build_turn_map_chart(view)):
        assert_table_matches_traces(chart)
        assert chart.table.select_dtypes("datetime").columns.empty


@pytest.mark.parametrize("release", [-1, 20_000, float("nan")])
def test_commit_release_rejects_out_of_range_value(megi_case, release):
    with pytest.raises(InputError, match="between 0 and 11,400"):
        Exercise(megi_case).commit_release(release)
