"""Level-pool routing: the hourly water balance of the reservoir."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from .limits import Limits
from .storage import StorageCurve

HOUR_S = 3600


@dataclass(frozen=True, eq=False)
class RoutingResult:
    """Arrays of shape (members, hours): flows are hourly means, and storage is at the end of the hour.

    `excess_cms` is the forced spill, which a full reservoir must pass in addition to the scheduled release.
    """

    release_cms: Floats
    excess_cms: Floats
    storage_m3: Floats

    @property
    def outflow_cms(self) -> Floats:
        """The release plus the forced spill."""
        return self.release_cms + self.excess_cms


@dataclass(frozen=True, eq=False)
class Dam:
    """A storage curve and operating limits. Limits outside the curve's range raise `InputError`."""

    base_curve: StorageCurve
    limits: Limits

    def __post_init__(self) -> None:
        if self.limits.full_level_m > self.max_level_m or self.limits.floor_m < self.min_level_m:
            raise InputError(
                "Storage can be estimated from {lowest_m:g} m to {highest_m:g} m. "
                "Keep the lowest level allowed and the full level within that.",
                lowest_m=self.min_level_m,
                highest_m=self.max_level_m,
            )

    @cached_property
    def curve(self) -> StorageCurve:
        """`base_curve`, extrapolated upwards by `MAX_EXTRAPOLATION_M`."""
        return self.base_curve.extrapolate()

    @property
    def min_level_m(self) -> float:
        """The lowest valid level: the dead level or the bottom of the curve, whichever is higher."""
        return max(self.limits.dead_level_m, float(self.curve.levels_m[0]))

    @property
    def max_level_m(self) -> float:
        """The highest valid level: the top of the extrapolated curve."""
        return float(self.curve.levels_m[-1])

    @cached_property
    def floor_m3(self) -> float:
        """The storage at the floor, the lowest level allowed."""
        return float(self.curve.to_volume_m3(self.limits.floor_m))

    @cached_property
    def full_m3(self) -> float:
        """The storage at the full level."""
        return float(self.curve.to_volume_m3(self.limits.full_level_m))

    @cached_property
    def full_storage(self) -> float:
        """The flood pool: the storage between the floor and the full level, in m³/s × hours."""
        return self.to_pool_storage(self.limits.full_level_m)

    def to_pool_storage(self, level_m: float) -> float:
        """Convert `level_m` to the storage above the floor, in m³/s × hours; negative below the floor."""
        return (float(self.curve.to_volume_m3(level_m)) - self.floor_m3) / HOUR_S

    def compute_percent_full(self, level_m: float) -> float:
        """Return the storage at `level_m` as a percentage of the storage at the full level."""
        return 100 * float(self.curve.to_volume_m3(level_m)) / self.full_m3

    def compute_max_release_cms(self, available_m3: Floats | float) -> Floats:
        """Compute the maximum mean release in an hour; `available_m3` is the storage plus that hour's inflow.

        It is the lesser of the water above the floor and the outlet capacity at the hour's final level.
        """
        above_floor_cms = np.maximum(available_m3 - self.floor_m3, 0) / HOUR_S
        return np.asarray(
            np.minimum(np.interp(available_m3, *self._storage_indication_curve), above_floor_cms)
        )

    def route(self, start_level_m: float, inflow_cms: Floats, schedule_cms: Floats) -> RoutingResult:
        """Route `inflow_cms` (members, hours) from `start_level_m`, under `schedule_cms` (hours,).

            S(t) = S(t - 1) + (inflow - release - excess) × 3600 s

        The release is the schedule, limited by `compute_max_release_cms`. Water that would raise the level
        above full is excess. A level that starts above full cannot rise until it has returned to full.
        """
        release, excess, storage = np.empty((3, *inflow_cms.shape))
        current_m3 = self.curve.to_volume_m3(start_level_m)
        for hour, requested_cms in enumerate(schedule_cms):
            available_m3 = current_m3 + inflow_cms[:, hour] * HOUR_S
            release[:, hour] = np.minimum(requested_cms, self.compute_max_release_cms(available_m3))
            remaining_m3 = available_m3 - release[:, hour] * HOUR_S
            storage[:, hour] = current_m3 = np.minimum(remaining_m3, np.maximum(current_m3, self.full_m3))
            excess[:, hour] = (remaining_m3 - current_m3) / HOUR_S
        return RoutingResult(release, excess, storage)

    @cached_property
    def _storage_indication_curve(self) -> tuple[Floats, Floats]:
        """The pairs (S + capacity × 1 h, capacity) at every breakpoint of the storage and capacity curves."""
        outlet_levels = np.array(self.limits.outlet_capacity)[:, 0]
        below_lowest_outlet_m = outlet_levels[0] - 1e-6
        levels = np.union1d(self.curve.levels_m, [below_lowest_outlet_m, *outlet_levels])
        capacity = self.limits.interpolate_capacity_cms(levels)
        return self.curve.to_volume_m3(levels) + capacity * HOUR_S, capacity
