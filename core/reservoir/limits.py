"""The operating and physical limits of a dam."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from msgspec import Meta, Struct, structs

from ..arrays import Floats, Times
from ..errors import InputError

Points = Annotated[tuple[tuple[float, float], ...], Meta(min_length=1)]
EditableLimit = Literal["full_level_m", "floor_m", "safe_release_cms", "ramp_cms_per_h", "outlet_capacity"]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """A dam's level, release and ramp rate limits. Inconsistent values raise `InputError`.

    `outlet_capacity` has rows of (level m, m³/s), and `rule_curve` rows of (day of year, level m). `sources`
    maps field names to citations. `assumed` lists the fields with no published source, or is None if the file
    does not specify them. `changed` lists the fields that the user has edited.
    """

    full_level_m: float
    dead_level_m: float
    floor_m: float
    safe_release_cms: float
    ramp_cms_per_h: float
    outlet_capacity: Points
    rule_curve: tuple[tuple[float, float], ...] = ()
    sources: dict[str, str] = {}
    assumed: tuple[EditableLimit, ...] | None = None
    changed: tuple[EditableLimit, ...] = ()

    def __post_init__(self) -> None:
        if not self.dead_level_m <= self.floor_m < self.full_level_m:
            raise InputError(
                "The lowest level allowed, {floor_m:g} m, must be at or above the dead level, {dead_m:g} m, "
                "and below the full level, {full_m:g} m.",
                floor_m=self.floor_m,
                dead_m=self.dead_level_m,
                full_m=self.full_level_m,
            )
        if not (0 < self.safe_release_cms < 1e7 and 0 < self.ramp_cms_per_h < 1e7):
            raise InputError("The safe release and the maximum ramp rate must be above 0.")
        levels, flows = np.array(self.outlet_capacity, dtype=float).reshape(-1, 2).T
        is_monotonic = (np.diff(levels) > 0).all() and (np.diff(flows, prepend=0) >= 0).all()
        if not (len(levels) and np.isfinite([levels, flows]).all() and is_monotonic):
            raise InputError(
                "Each row of the outlet capacity needs a level and a flow. Levels must rise from row to row, "
                "and flows may not fall or be negative."
            )

    def apply_edits(self, **changes: Any) -> Self:
        """Return a copy with `changes`. Altered fields move from `sources` and `assumed` to `changed`."""
        new_values = {
            name: value for name, value in changes.items() if not np.array_equal(value, getattr(self, name))
        }
        return structs.replace(
            self,
            **new_values,
            sources={name: source for name, source in self.sources.items() if name not in new_values},
            assumed=self.assumed and tuple(name for name in self.assumed if name not in new_values),
            changed=tuple(dict.fromkeys([*self.changed, *new_values])),
        )

    @property
    def step_cms(self) -> float:
        """The rounding step of orders: 10 for a safe release in the thousands, 1 for one in the hundreds.

        It is a power of ten, and at most the maximum ramp rate.
        """
        return 10.0 ** math.floor(math.log10(min(self.safe_release_cms / 100, self.ramp_cms_per_h)))

    def interpolate_capacity_cms(self, level_m: Floats) -> Floats:
        """Interpolate the outlet capacity at `level_m`: 0 below the table, and constant above it."""
        levels, flows = np.array(self.outlet_capacity).T
        return np.asarray(np.interp(level_m, levels, flows, left=0))

    def interpolate_rule_level_m(self, times: Times) -> Floats:
        """Interpolate `rule_curve`, which must not be empty, at the day of year of each of `times`."""
        return np.asarray(np.interp(pd.DatetimeIndex(times).day_of_year, *np.array(self.rule_curve).T))
