"""The dam's current state and the operator's targets."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import HOUR, Floats, Times
from ..errors import InputError
from .limits import Limits
from .routing import Dam, RoutingResult

DEFAULT_FLOOD_QUANTILE = 0.8
FLOOD_ONSET_FRACTION = 0.3  # assumed: a flood starts at this fraction of the safe release
Schedule = tuple[tuple[np.datetime64, float], ...]  # rows of (UTC start time, release in m³/s)


@dataclass(frozen=True)
class Operation:
    """The dam's current level and release, and the operator's targets.

    The plan reserves flood storage for the quantile `share` of the ensemble. If `end_level_m` is None, it
    stores as much water as is safe. If `release_now_cms` is None, the first order may take any value up to
    the safe release or the inflow. `notice_h` is the warning time that people downstream get before closed
    gates first open.
    """

    level_m: float
    release_now_cms: float | None = None
    end_level_m: float | None = None
    notice_h: float | None = None
    share: float = DEFAULT_FLOOD_QUANTILE


def validate_levels(dam: Dam, level_m: float | None, end_level_m: float | None = None) -> None:
    """Raise `InputError` if `level_m` is off the storage curve, or `end_level_m` is outside the limits."""
    limits = dam.limits
    if level_m is not None and not dam.min_level_m <= level_m <= dam.max_level_m:
        raise InputError(
            "The level must be between {lowest_m:g} m and {highest_m:g} m, not {level_m:g}.",
            lowest_m=dam.min_level_m,
            highest_m=dam.max_level_m,
            level_m=level_m,
        )
    if end_level_m is not None and not limits.floor_m <= end_level_m <= limits.full_level_m:
        raise InputError(
            "The end level must be between the lowest level allowed, {floor_m:g} m, and the full level, "
            "{full_m:g} m, not {end_m:g}.",
            floor_m=limits.floor_m,
            full_m=limits.full_level_m,
            end_m=end_level_m,
        )


@dataclass(frozen=True, eq=False)
class PlanningInputs:
    """A dam, its operating state and the inflow to plan for. A level out of range raises `InputError`.

    `inflow_cms` is (members, future hours), at the hour-ending times in `time`; member 0 is the central
    forecast. `past_inflow_cms` is this flood's hourly inflow up to now.
    """

    dam: Dam
    operation: Operation
    time: Times
    inflow_cms: Floats
    past_inflow_cms: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        validate_levels(self.dam, self.operation.level_m, self.operation.end_level_m)

    @property
    def limits(self) -> Limits:
        """The dam's limits."""
        return self.dam.limits

    @property
    def now(self) -> np.datetime64:
        """The start of the first planned hour."""
        return np.datetime64(self.time[0] - HOUR, "s")

    @cached_property
    def central_inflow_cms(self) -> Floats:
        """The central forecast, as (future hours,)."""
        return np.asarray(self.inflow_cms[0])

    @property
    def has_ensemble(self) -> bool:
        """Whether the inflow has more than one member."""
        return len(self.inflow_cms) > 1

    @property
    def closed_h(self) -> int:
        """The whole hours for which closed gates must stay closed, as notice to people downstream."""
        return 0 if self.operation.release_now_cms else math.ceil(self.operation.notice_h or 0)

    @property
    def target_level_m(self) -> float:
        """The requested end level, or else the full level."""
        requested_m = self.operation.end_level_m
        return self.limits.full_level_m if requested_m is None else requested_m

    @cached_property
    def initial_storage(self) -> float:
        """The storage at the current level, in m³/s × hours above the floor."""
        return self.dam.to_pool_storage(self.operation.level_m)

    @cached_property
    def target_storage(self) -> float:
        """The storage at `target_level_m`, in m³/s × hours above the floor."""
        return self.dam.to_pool_storage(self.target_level_m)

    @property
    def min_end_level_m(self) -> float:
        """The end level below which supply is lost: as requested, else the current level, at most full."""
        requested_m = self.operation.end_level_m
        return min(self.operation.level_m, self.limits.full_level_m) if requested_m is None else requested_m

    @cached_property
    def running_peak_cms(self) -> Floats:
        """The running maximum of the central inflow in each planned hour, including `past_inflow_cms`."""
        past_peak = self.past_inflow_cms.max(initial=0)
        return np.asarray(np.maximum(np.maximum.accumulate(self.central_inflow_cms), past_peak))

    @cached_property
    def statutory_rise_cms(self) -> Floats:
        """The maximum increase of the release in each planned hour, while the level is rising.

        Once the inflow has reached `FLOOD_ONSET_FRACTION` of the safe release, it is the largest hourly rise
        of the inflow so far. Before that, it is the maximum ramp rate.
        """
        inflow = np.append(self.past_inflow_cms, self.central_inflow_cms)
        max_rise_cms = np.maximum.accumulate(np.diff(inflow, prepend=inflow[0]))[-len(self.time) :]
        is_flood = self.running_peak_cms >= FLOOD_ONSET_FRACTION * self.limits.safe_release_cms
        return np.where(is_flood, max_rise_cms, self.limits.ramp_cms_per_h)

    def route(self, schedule_cms: Floats) -> RoutingResult:
        """Route every member from the current level under the hourly releases `schedule_cms`."""
        return self.dam.route(self.operation.level_m, self.inflow_cms, schedule_cms)

    def resample_schedule(self, schedule: Schedule) -> Floats:
        """Convert `schedule` to the mean release in each planned hour, in m³/s.

        Each release applies from its time until the next. The current release, or 0, applies before the
        first.
        """
        starts_h = np.clip([0, *((time - self.now) / HOUR for time, _ in sorted(schedule))], 0, None)
        releases = [self.operation.release_now_cms or 0, *(release for _, release in sorted(schedule))]
        hour_fractions = np.clip(np.arange(1, len(self.time) + 1)[:, None] - starts_h, 0, 1)
        return np.asarray(np.maximum(hour_fractions @ np.diff(releases, prepend=0), 0).round(6))
