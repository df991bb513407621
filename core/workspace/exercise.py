"""The gate exercise: a student operates the reservoir through an unidentified past flood.

A case is a recorded flood. Its code, which a link carries, does not reveal the storm.
"""

import secrets
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd

from ..arrays import HOUR, Floats, compute_hours_between
from ..digest import compute_digest
from ..errors import InputError
from ..geo import compute_distance_km
from ..inflow.model import Flood
from ..reservoir.flood_run import FloodRun, build_dam
from ..reservoir.plan import plan_release
from ..reservoir.reservoir import load_bundled_reservoir
from ..reservoir.routing import HOUR_S
from ..scores import load_bundled_scores
from .scenario import Scenario

TURN_H, TURN_COUNT = 6, 16
START_H = -48  # relative to the closest approach
READINGS_BEFORE_START_H = 24
SALT_DIGITS, CHECK_DIGITS = 4, 6  # hexadecimal digits of a case's code


@dataclass(frozen=True, eq=False)
class ExerciseCase:
    """A flood's fitted hydrograph, with its start level and the operators' actual results."""

    flood: Flood
    start_level_m: float
    measured_peak_cms: float
    operators_peak_cms: float
    operators_end_level_m: float

    @property
    def label(self) -> str:
        """The storm's name and season."""
        return self.flood.record.track.label


@dataclass(frozen=True, eq=False)
class BlindView:
    """The data shown to the student. It holds no name, no date and nothing from after `hour`.

    Hours count from the start. Tracks are rows of (latitude, longitude). `run` ends at `hour`.
    """

    hour: int
    run: FloodRun
    inflow_now_cms: float
    forecast_h: Floats
    forecast_cms: Floats  # (members, hours)
    track: Floats
    forecast_track: Floats
    distance_km: float
    pressure_hpa: float
    closest_in_h: float
    closest_km: float

    @property
    def available_storage_m3(self) -> float:
        """The volume between the current level and the full level."""
        dam = self.run.dam
        return max(dam.full_m3 - float(dam.curve.to_volume_m3(float(self.run.level_m[-1]))), 0)

    @property
    def excess_outflow_m3(self) -> float:
        """The last turn's outflow minus its ordered release: positive in a forced spill."""
        return float((self.run.outflow_cms - self.run.ordered_cms)[-TURN_H:].sum() * HOUR_S)


@dataclass(frozen=True, eq=False)
class Exercise:
    """The state of an exercise. `releases_cms` are the student's decisions, one for each `TURN_H` hours."""

    case: ExerciseCase
    releases_cms: tuple[float, ...] = ()

    @property
    def is_over(self) -> bool:
        """Whether all `TURN_COUNT` decisions have been made."""
        return len(self.releases_cms) == TURN_COUNT

    @property
    def max_release_cms(self) -> float:
        """The outlet capacity at the highest level of its rating."""
        return float(self.run.dam.limits.outlet_capacity[-1][1])

    def commit_release(self, release_cms: float) -> Self:
        """Return a copy with `release_cms` as the next decision.

        Raise `InputError` if the exercise is over, or `release_cms` is outside 0 to `max_release_cms`.
        """
        if self.is_over:
            raise InputError("The exercise is over. Start again to make other decisions.")
        if not 0 <= release_cms <= self.max_release_cms:
            raise InputError(
                "The release must be between 0 and {maximum:,.0f} m³/s.", maximum=self.max_release_cms
            )
        return replace(self, releases_cms=(*self.releases_cms, float(release_cms)))

    @cached_property
    def run(self) -> FloodRun:
        """The flood, routed through the decisions so far."""
        run = _start_run(self.case)
        for release_cms in self.releases_cms:
            run = _advance_run(run, release_cms)
        return run

    def build_view(self) -> BlindView:
        """Return the data that the student may see at the current hour."""
        hour = self.run.elapsed_h
        scenario = _build_turn_scenario(self.case, hour)
        forecast, history, reservoir = scenario.inflow(), scenario.history, scenario.reservoir
        track, approach = forecast.forcing_track.track, forecast.forcing_track.approach
        is_future = forecast.time > scenario.now
        distances_km = compute_distance_km(history.lat, history.lon, reservoir.lat, reservoir.lon)
        return BlindView(
            hour=hour,
            run=replace(self.run, inflow_cms=self.run.inflow_cms[:hour]),
            inflow_now_cms=float(_compute_inflow_cms(self.case, hour, hour)[0]),
            forecast_h=hour + compute_hours_between(scenario.now, forecast.time[is_future]),
            forecast_cms=forecast.ensemble.inflow_cms[:, is_future],
            track=np.column_stack([history.lat, history.lon]),
            forecast_track=np.column_stack([track.lat, track.lon])[track.time >= history.time[-1]],
            distance_km=float(distances_km[-1]),
            pressure_hpa=float(history.pressure_hpa[-1]),
            closest_in_h=float(compute_hours_between(scenario.now, approach.time)),
            closest_km=approach.distance_km,
        )

    def get_runs(self) -> dict[str, FloodRun]:
        """Return the runs "student", "plan" and "foresight". Raise `InputError` before the last decision."""
        if not self.is_over:
            raise InputError("The results are shown after the last decision.")
        return {"student": self.run} | _compute_reference_runs(self.case)

    def compute_scores(self) -> pd.DataFrame:
        """Return the peak release, forced spill and end storage of each run and of the real operators.

        The operators faced the measured flood, not its fitted hydrograph, and their forced spill is not
        recorded. Raise `InputError` before the last decision.
        """
        dam, case = self.run.dam, self.case
        rows = {
            participant: (run.outflow_cms.max(), run.spill_m3, run.level_m[-1])
            for participant, run in self.get_runs().items()
        }
        rows["operators"] = (case.operators_peak_cms, np.nan, case.operators_end_level_m)
        table = pd.DataFrame(rows, index=["peak_release_cms", "forced_spill_m3", "end_level_m"]).T
        table["water_kept_m3"] = dam.curve.to_volume_m3(table["end_level_m"])
        table["percent_full"] = table["end_level_m"].map(dam.compute_percent_full)
        table["flood"] = np.where(table.index == "operators", "measured", "fitted curve")
        return table.loc[["student", "plan", "operators", "foresight"]].round(2).reset_index(names="who")

    def build_decision_table(self) -> pd.DataFrame:
        """Return a row for each decision so far, with its turn's peak inflow, peak outflow and end level."""
        shape = (len(self.releases_cms), TURN_H)
        return pd.DataFrame(
            {
                "hour": TURN_H * np.arange(len(self.releases_cms)),
                "ordered_cms": self.releases_cms,
                "peak_inflow_cms": self.run.inflow_cms[: self.run.elapsed_h].reshape(shape).max(axis=1),
                "peak_outflow_cms": self.run.outflow_cms.reshape(shape).max(axis=1),
                "level_after_m": self.run.level_m[TURN_H::TURN_H],
            }
        ).round(2)


@cache
def load_exercise_cases() -> dict[str, ExerciseCase]:
    """Return each flood of `verify release` that has a bundled hydrograph, by label.

    It needs no gauge records.
    """
    scores = load_bundled_scores("release")
    operators = scores[scores["method"] == "operators"].pivot(index="case", columns="metric", values="value")
    metrics = ["start_level_m", "peak_inflow_cms", "peak_release_cms", "end_level_m"]
    floods = {flood.record.track.label: flood for flood in load_bundled_reservoir().model.floods}
    return {
        label: ExerciseCase(flood, *operators.loc[f"flood/{label}", metrics])
        for label, flood in floods.items()
        if f"flood/{label}" in operators.index
    }


def generate_case_code(label: str | None = None) -> str:
    """Return a code for the flood `label`, or for a random one.

    The code has a random salt, so that one class's codes do not identify the floods for the next.
    """
    cases = load_exercise_cases()
    case = secrets.choice(list(cases.values())) if label is None else cases[label]
    return _compute_case_code(secrets.token_hex(SALT_DIGITS // 2), case)


def find_exercise_case(code: str) -> ExerciseCase:
    """Return the case of a `code` from `generate_case_code`. Raise `InputError` if there is none."""
    for case in load_exercise_cases().values():
        if _compute_case_code(code[:SALT_DIGITS], case) == code:
            return case
    raise InputError("This link names no exercise. Check that it was copied completely, or start a new one.")


def _compute_case_code(salt: str, case: ExerciseCase) -> str:
    return salt + compute_digest(f"{salt} {case.flood.record.storm_id}".encode(), CHECK_DIGITS)


def _compute_inflow_cms(case: ExerciseCase, first_h: int, last_h: int) -> Floats:
    """Return the fitted hydrograph from `first_h` to `last_h` inclusive, in hours from the start."""
    return case.flood.curve.compute_inflow_cms(START_H + np.arange(first_h, last_h + 1))


def _start_run(case: ExerciseCase) -> FloodRun:
    return FloodRun(
        build_dam(load_bundled_reservoir()),
        case.start_level_m,
        _compute_inflow_cms(case, 1, TURN_COUNT * TURN_H),
    )


def _advance_run(run: FloodRun, release_cms: float) -> FloodRun:
    """Advance `run` by one turn, moving toward `release_cms` at the maximum ramp rate."""
    previous_cms = run.operation.release_now_cms or 0
    max_change_cms = run.dam.limits.ramp_cms_per_h * np.arange(1, TURN_H + 1)
    return run.append_releases(
        np.clip(release_cms, previous_cms - max_change_cms, previous_cms + max_change_cms)
    )


@lru_cache(maxsize=2 * TURN_COUNT)
def _build_turn_scenario(case: ExerciseCase, hour: int) -> Scenario:
    """Return the forecast scenario from the fixes and inflow up to `hour`. All students share the cache."""
    times = case.flood.record.closest_time + (START_H + np.arange(-READINGS_BEFORE_START_H, hour + 1)) * HOUR
    readings = pd.DataFrame(
        {"inflow_cms": _compute_inflow_cms(case, -READINGS_BEFORE_START_H, hour)}, pd.DatetimeIndex(times)
    )
    return Scenario(
        case.flood.record.track,
        at=times[-1],
        mode="forecast",
        reservoir=load_bundled_reservoir(),
        readings=readings,
    )


@cache
def _compute_reference_runs(case: ExerciseCase) -> dict[str, FloodRun]:
    """Return the runs "plan" and "foresight". The plan commits its mean release of each turn."""
    run = _start_run(case)
    while not run.is_finished:
        forecast = _build_turn_scenario(case, run.elapsed_h).inflow()
        plan = plan_release(run.dam.base_curve, run.dam.limits, forecast, run.operation)
        run = _advance_run(run, float(plan.outcome.release_cms[:TURN_H].mean()))
    return {"plan": run, "foresight": run.rerun_with_foresight()}
