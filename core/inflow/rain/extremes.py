"""The range of the recorded storms, used to flag a forecast as an extrapolation."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field

from ...language import WARNING, Message
from ..parameters import DEPTH_DATUM_HPA
from .storm_state import StormState

EXTREMES_RADIUS_KM = 300


class Extremes(Struct, frozen=True, forbid_unknown_fields=True):
    """Minimum pressure, maximum duration and day-of-year range of storms within `EXTREMES_RADIUS_KM`."""

    min_pressure_hpa: float = field(name="lowest_hpa")
    max_duration_h: int = field(name="longest_h")
    first_day: float
    last_day: float


def compute_extremes(states: Sequence[StormState]) -> Extremes:
    """Compute the extremes of `states` over the on-track hours within `EXTREMES_RADIUS_KM`."""
    masked_states = [
        (state, (state.distance_km < EXTREMES_RADIUS_KM) & (state.presence == 1)) for state in states
    ]
    days = np.concatenate([state.day_of_year[is_near] for state, is_near in masked_states])
    max_depth_hpa = max(state.depth_hpa[is_near].max(initial=0) for state, is_near in masked_states)
    return Extremes(
        min_pressure_hpa=round(DEPTH_DATUM_HPA - max_depth_hpa),
        max_duration_h=int(max(is_near.sum() for _, is_near in masked_states)),
        first_day=round(days.min(initial=366)),
        last_day=round(days.max(initial=0)),
    )


def list_extrapolation_warnings(recorded: Extremes, state: StormState) -> list[Message]:
    """Return a warning for each of depth, duration and season in which `state` is outside `recorded`."""
    current, warnings = compute_extremes([state]), []
    if current.min_pressure_hpa < recorded.min_pressure_hpa:
        warnings.append(
            Message(
                "Near the catchment, this storm is deeper than any in the records ({storm_hpa:.0f} hPa, "
                "against {recorded_hpa:.0f}). The result is an extrapolation.",
                "deeper_than_records",
                WARNING,
                storm_hpa=current.min_pressure_hpa,
                recorded_hpa=recorded.min_pressure_hpa,
            )
        )
    if current.max_duration_h > recorded.max_duration_h:
        warnings.append(
            Message(
                "This storm stays longer near the catchment than any in the records ({storm_h} h, against "
                "{recorded_h}). The result is an extrapolation.",
                "longer_than_records",
                WARNING,
                storm_h=current.max_duration_h,
                recorded_h=recorded.max_duration_h,
            )
        )
    if current.first_day < recorded.first_day or current.last_day > recorded.last_day:
        warnings.append(
            Message(
                "This storm comes earlier or later in the year than any in the records. The result is an "
                "extrapolation.",
                "out_of_season",
                WARNING,
            )
        )
    return warnings
