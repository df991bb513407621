"""The recommended release schedule, and the risks of it and of alternative schedules."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import HOUR, Floats
from ..errors import InputError
from ..inflow.forecast import InflowForecast
from ..language import WARNING, Message
from .limits import Limits
from .orders import compute_violations, merge_orders
from .planning_inputs import Operation, PlanningInputs, Schedule
from .routing import HOUR_S, Dam
from .rule import DECISION_INTERVAL_H, FloodMargins, compute_ceiling_cms, compute_releases_cms
from .storage import StorageCurve

MIN_PLAN_HORIZON_H = 6
NEGLIGIBLE_M3, NEGLIGIBLE_CMS = 1e3, 0.5  # smaller values are rounding error
SHORTAGE_TOLERANCE_M = 0.5  # ending further below the target level is a supply shortage
TRIGGER_INFLOW_FRACTION = 0.25
# Minimum trigger margins. Smaller forecast errors can wait for the next scheduled decision.
TRIGGER_SAFE_RELEASE_FRACTION, TRIGGER_LEVEL_MARGIN_M = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class Outcome:
    """A release schedule routed on the central forecast, and its risks over the ensemble.

    The arrays are (hours,): flows are hourly means, and storage and level are at the end of the hour.
    `excess_cms` is the forced spill. Each risk is a fraction of the members, when all follow the schedule to
    its end without revision:

    - `overflow_risk`: the reservoir fills and forces a spill.
    - `unsafe_risk`: the outflow, including spill, exceeds the safe release.
    - `shortage_risk`: the level ends more than `SHORTAGE_TOLERANCE_M` below `PlanningInputs.min_end_level_m`.
    """

    release_cms: Floats
    excess_cms: Floats
    storage_m3: Floats
    level_m: Floats
    overflow_risk: float
    unsafe_risk: float
    shortage_risk: float

    @property
    def excess_m3(self) -> float:
        """The total volume of forced spill."""
        return float(self.excess_cms.sum() * HOUR_S)

    @property
    def outflow_cms(self) -> Floats:
        """The release plus the forced spill in each hour."""
        return self.release_cms + self.excess_cms


@dataclass(frozen=True)
class Triggers:
    """Thresholds for replanning, and the sensitivity of the current order to the flood's size.

    An inflow above `inflow_cms` or a level above `level_m` before the next decision means that the forecast
    is too low. The two releases would be ordered by then if the flood were `TRIGGER_INFLOW_FRACTION` larger
    or smaller.
    """

    inflow_cms: float
    level_m: float
    release_if_larger_cms: float
    release_if_smaller_cms: float


@dataclass(frozen=True, eq=False, repr=False)
class ReleasePlan:
    """A recommended release schedule (`outcome`), with its inputs and warnings (`messages`).

    `ceiling_cms` is the hourly release to prepare for if the flood reaches the planning quantile.
    """

    planning_inputs: PlanningInputs
    outcome: Outcome
    ceiling_cms: Floats
    messages: tuple[Message, ...] = ()

    def __repr__(self) -> str:
        return f"<ReleasePlan: peak {self.outcome.release_cms.max():,.0f} m³/s>"

    @property
    def is_spill_free(self) -> bool:
        """Whether the central forecast passes with no forced spill."""
        return self.outcome.excess_m3 < NEGLIGIBLE_M3

    @property
    def percent_full(self) -> float:
        """The current storage, as a percentage of the storage at the full level."""
        return self.planning_inputs.dam.compute_percent_full(self.planning_inputs.operation.level_m)

    @property
    def next_decision(self) -> np.datetime64:
        """The time at which to plan again, `DECISION_INTERVAL_H` from now."""
        return self.planning_inputs.now + DECISION_INTERVAL_H * HOUR

    def table(self) -> pd.DataFrame:
        """Return the plan on the central forecast as a DataFrame with one row per hour.

        The columns are `time` (UTC, hour ending); the hourly means `inflow_cms` and `release_cms`; `level_m`
        and `storage_m3` at the end of the hour; `excess_cms` (forced spill); and `ceiling_cms` (the release
        to prepare for in a large flood).
        """
        columns = {
            "inflow_cms": self.planning_inputs.central_inflow_cms.round(2),
            "release_cms": self.outcome.release_cms.round(2),
            "level_m": self.outcome.level_m.round(3),
            "storage_m3": self.outcome.storage_m3.round(),
            "excess_cms": self.outcome.excess_cms.round(2),
            "ceiling_cms": self.ceiling_cms.round(2),
        }
        return pd.DataFrame({"time": self.planning_inputs.time} | columns)

    def orders(self) -> pd.DataFrame:
        """Return the gate orders as a DataFrame, with one row for now and one for each change of release.

        The columns are `time` (UTC, the start of the order); `release_cms`; `inflow_cms` (the central
        forecast for its first hour); and `level_m` and `percent_full` at its start.
        """
        planning_inputs, release = self.planning_inputs, self.outcome.release_cms.round(2)
        levels = np.append(planning_inputs.operation.level_m, self.outcome.level_m[:-1])
        percent_full = [round(planning_inputs.dam.compute_percent_full(level), 1) for level in levels]
        hourly_table = pd.DataFrame(
            {
                "time": planning_inputs.time - HOUR,
                "release_cms": release,
                "inflow_cms": planning_inputs.central_inflow_cms.round(2),
                "level_m": levels.round(3),
                "percent_full": percent_full,
            }
        )
        return hourly_table[np.diff(release, prepend=-1) != 0].reset_index(drop=True)

    def compute_triggers(self) -> Triggers:
        """Compute the inflow and level that call for replanning before the next decision. See `Triggers`."""
        planning_inputs, limits = self.planning_inputs, self.planning_inputs.limits
        inflow = planning_inputs.inflow_cms[:, :DECISION_INTERVAL_H].max(axis=1)
        high_cms = max(
            float(np.quantile(inflow, planning_inputs.operation.share)),
            inflow[0] * (1 + TRIGGER_INFLOW_FRACTION),
            inflow[0] + TRIGGER_SAFE_RELEASE_FRACTION * limits.safe_release_cms,
        )
        level_m = max(planning_inputs.operation.level_m, self.outcome.level_m[:DECISION_INTERVAL_H].max())
        return Triggers(
            inflow_cms=limits.step_cms * math.ceil(high_cms / limits.step_cms),
            level_m=level_m + TRIGGER_LEVEL_MARGIN_M,
            release_if_larger_cms=_compute_scaled_release_cms(planning_inputs, 1 + TRIGGER_INFLOW_FRACTION),
            release_if_smaller_cms=_compute_scaled_release_cms(planning_inputs, 1 - TRIGGER_INFLOW_FRACTION),
        )

    def evaluate_schedule(self, schedule: Schedule) -> Outcome:
        """Route `schedule`, rows of (UTC start time, m³/s), and compute its risks as for the plan."""
        return _compute_outcome(self.planning_inputs, self.planning_inputs.resample_schedule(schedule))

    def list_schedule_warnings(self, schedule: Schedule) -> tuple[Message, ...]:
        """Return warnings if `schedule` overruns the forecast, is curtailed, or exceeds the ramp rate."""
        planning_inputs, warnings = self.planning_inputs, []
        requested_cms = planning_inputs.resample_schedule(schedule)
        released_cms = self.evaluate_schedule(schedule).release_cms
        if any(time >= planning_inputs.time[-1] for time, _ in schedule):
            warnings.append(
                Message(
                    "The forecast ends at {time}. Later rows of your schedule are not used.",
                    "schedule_past_end",
                    WARNING,
                    time=planning_inputs.time[-1],
                )
            )
        if (is_curtailed := requested_cms - released_cms > NEGLIGIBLE_CMS).any():
            warnings.append(
                Message(
                    "At {time}, the level becomes too low for your schedule. The release is lower than the "
                    "value you entered.",
                    "schedule_cut",
                    WARNING,
                    time=planning_inputs.time[is_curtailed][0] - HOUR,
                )
            )
        exceeds_ramp = compute_violations(planning_inputs, requested_cms).ramp_rate > NEGLIGIBLE_CMS
        if exceeds_ramp.any():
            ramp_cms = planning_inputs.limits.ramp_cms_per_h
            warnings.append(
                Message(
                    "At {time}, your schedule changes by more than {ramp_cms:,g} m³/s in an hour. It is "
                    "used as entered.",
                    "schedule_too_fast",
                    WARNING,
                    time=planning_inputs.time[exceeds_ramp][0] - HOUR,
                    ramp_cms=ramp_cms,
                )
            )
        return tuple(warnings)


def plan_release(
    curve: StorageCurve, limits: Limits, forecast: InflowForecast, operation: Operation
) -> ReleasePlan:
    """Plan the release for the future hours of `forecast`, starting from `operation`.

    Raises `InputError` if fewer than `MIN_PLAN_HORIZON_H` hours remain, or a level is out of range.
    """
    is_future = forecast.is_future
    if is_future.sum() < MIN_PLAN_HORIZON_H:
        raise InputError(
            "The storm had passed by then, so there is no flood to plan for. Choose an earlier time."
        )
    member_inflow_cms = forecast.ensemble.inflow_cms
    return build_plan(
        PlanningInputs(
            Dam(curve, limits),
            operation,
            forecast.time[is_future],
            member_inflow_cms[:, is_future],
            member_inflow_cms[0, ~is_future],
        )
    )


def build_plan(planning_inputs: PlanningInputs) -> ReleasePlan:
    """Apply the release rule to `planning_inputs`, merge its steps into orders, and evaluate the risks."""
    margins = FloodMargins(planning_inputs)
    release_cms = merge_orders(planning_inputs, compute_releases_cms(planning_inputs, margins))
    outcome = _compute_outcome(planning_inputs, release_cms)
    ceiling_cms = np.maximum(compute_ceiling_cms(planning_inputs, margins), outcome.release_cms)
    warnings = _list_plan_warnings(planning_inputs, outcome)
    return ReleasePlan(planning_inputs, outcome, ceiling_cms, tuple(warnings))


def _compute_scaled_release_cms(planning_inputs: PlanningInputs, inflow_factor: float) -> float:
    """Compute the last release before the next decision, with all inflow multiplied by `inflow_factor`."""
    scaled = replace(planning_inputs, inflow_cms=planning_inputs.inflow_cms * inflow_factor)
    return float(compute_releases_cms(scaled, FloodMargins(scaled), DECISION_INTERVAL_H)[-1])


def _compute_outcome(planning_inputs: PlanningInputs, schedule_cms: Floats) -> Outcome:
    routing = planning_inputs.route(schedule_cms)
    level_m = planning_inputs.dam.curve.to_level_m(routing.storage_m3)
    has_spill = routing.excess_cms.sum(axis=1) * HOUR_S > NEGLIGIBLE_M3
    is_unsafe = routing.outflow_cms.max(axis=1).round(2) > planning_inputs.limits.safe_release_cms
    has_shortage = level_m[:, -1] < planning_inputs.min_end_level_m - SHORTAGE_TOLERANCE_M
    return Outcome(
        routing.release_cms[0],
        routing.excess_cms[0],
        routing.storage_m3[0],
        level_m[0],
        overflow_risk=float(has_spill.mean()),
        unsafe_risk=float(is_unsafe.mean()),
        shortage_risk=float(has_shortage.mean()),
    )


def _list_plan_warnings(planning_inputs: PlanningInputs, outcome: Outcome) -> list[Message]:
    warnings, operation, limits = [], planning_inputs.operation, planning_inputs.limits
    curve_top_m = float(planning_inputs.dam.base_curve.levels_m[-1])
    if operation.level_m > limits.full_level_m:
        warnings.append(
            Message(
                "The level is {above_m:.2f} m above the full level. The plan brings it back down.",
                "above_full",
                WARNING,
                above_m=operation.level_m - limits.full_level_m,
            )
        )
    if max(operation.level_m, limits.full_level_m) > curve_top_m:
        warnings.append(
            Message(
                "Storage is known only up to {curve_top_m:g} m. Above that level it is extrapolated.",
                "storage_extrapolated",
                WARNING,
                curve_top_m=curve_top_m,
            )
        )
    if operation.notice_h and operation.release_now_cms:
        warnings.append(
            Message(
                "The notice period is not used, because the gates are already open.", "notice_unused", WARNING
            )
        )
    if (
        operation.release_now_cms is None
        and not planning_inputs.closed_h
        and outcome.release_cms[0] > limits.ramp_cms_per_h
    ):
        warnings.append(
            Message(
                "The release now is not known, so the first order may be too large a step. Enter the "
                "release now.",
                "release_now_unknown",
                WARNING,
            )
        )
    end_m, requested_m = float(outcome.level_m[-1]), operation.end_level_m
    if requested_m is not None and abs(end_m - requested_m) > SHORTAGE_TOLERANCE_M:
        warnings.append(
            Message(
                "The end level of {requested_m:g} m is not reached: the central forecast ends at "
                "{end_m:.1f} m.",
                "end_level_missed",
                WARNING,
                end_m=end_m,
                requested_m=requested_m,
            )
        )
    if not planning_inputs.has_ensemble:
        warnings.append(
            Message(
                "This inflow method gives a single hydrograph, so the plan has no margin for a larger "
                "flood and no probabilities are given.",
                "plan_without_ensemble",
                WARNING,
            )
        )
    return warnings
