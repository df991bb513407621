"""A complete release plan, compared with one linear programme for the central forecast only."""

from core.reservoir.foresight import solve_foresight_release_cms
from core.reservoir.plan import build_plan
from core.workspace.scenario import Scenario
from tests.benchmarks.timing import measure_min_seconds


def run_benchmarks():
    planning_inputs = (
        Scenario("Soudelor 2015", at="2015-08-06T00:00", rain_mm=464, level_m=243).release().planning_inputs
    )
    yield (
        "Release plan with orders and risks, on the whole ensemble",
        "SciPy's HiGHS on the central flood alone",
        measure_min_seconds(lambda: build_plan(planning_inputs)),
        measure_min_seconds(
            lambda: solve_foresight_release_cms(planning_inputs.dam, 243, planning_inputs.inflow_cms[0])
        ),
    )
