"""Simulation of the reservoir through an observed flood, one release decision at a time."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .foresight import solve_foresight_release_cms
from .planning_inputs import Operation
from .reservoir import Reservoir
from .routing import HOUR_S, Dam, RoutingResult


def build_dam(reservoir: Reservoir) -> Dam:
    """Return the `Dam` of `reservoir`. Raises `InputError` if it has no storage curve or no limits."""
    if reservoir.curve is None or reservoir.limits is None:
        raise InputError(
            "This reservoir has no storage curve or limits. Add [limits] to its file and fit again."
        )
    return Dam(reservoir.curve, reservoir.limits)


@dataclass(frozen=True, eq=False)
class FloodRun:
    """An immutable simulation state: the flood's hourly `inflow_cms`, and the releases ordered so far."""

    dam: Dam
    start_level_m: float
    inflow_cms: Floats
    ordered_cms: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def elapsed_h(self) -> int:
        """The number of hours simulated so far."""
        return len(self.ordered_cms)

    @property
    def is_finished(self) -> bool:
        """Whether every hour of the flood has been simulated."""
        return self.elapsed_h == len(self.inflow_cms)

    def append_releases(self, release_cms: Floats) -> Self:
        """Return a copy with the hourly `release_cms` appended, truncated at the end of the flood."""
        return replace(self, ordered_cms=np.append(self.ordered_cms, release_cms)[: len(self.inflow_cms)])

    def ramp_towards(self, release_cms: float) -> Self:
        """Return a copy advanced by one hour, as near to `release_cms` as the ramp rate allows."""
        previous_cms, ramp_cms = self.operation.release_now_cms, self.dam.limits.ramp_cms_per_h
        if previous_cms is not None:
            release_cms = min(max(release_cms, previous_cms - ramp_cms), previous_cms + ramp_cms)
        return self.append_releases(np.array([release_cms]))

    def rerun_with_foresight(self) -> Self:
        """Return the complete run of the same flood with the perfect-foresight releases."""
        return replace(
            self, ordered_cms=solve_foresight_release_cms(self.dam, self.start_level_m, self.inflow_cms)
        )

    @property
    def outflow_cms(self) -> Floats:
        """The outflow in each elapsed hour, including forced spill."""
        return np.asarray(self._routing.outflow_cms[0])

    @property
    def level_m(self) -> Floats:
        """The level at the start and at the end of each elapsed hour, of shape (elapsed_h + 1,)."""
        return np.append(self.start_level_m, self.dam.curve.to_level_m(self._routing.storage_m3[0]))

    @property
    def spill_m3(self) -> float:
        """The volume of forced spill so far."""
        return float(self._routing.excess_cms.sum() * HOUR_S)

    @property
    def operation(self) -> Operation:
        """The current level and release, from which the next decision starts."""
        return Operation(float(self.level_m[-1]), float(self.outflow_cms[-1]) if self.elapsed_h else None)

    @property
    def water_lost_m3(self) -> float:
        """The storage deficit relative to a run with the gates closed throughout."""
        if not self.elapsed_h:
            return 0.0
        closed_run = replace(self, ordered_cms=np.zeros(self.elapsed_h))
        return float(closed_run._routing.storage_m3[0, -1] - self._routing.storage_m3[0, -1])

    @cached_property
    def _routing(self) -> RoutingResult:
        return self.dam.route(self.start_level_m, self.inflow_cms[None, : self.elapsed_h], self.ordered_cms)
