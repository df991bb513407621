"""The statutory, ramp rate and outlet limits on the release, as the release rule applies them.

Flows are hourly means in m³/s, and storage is in m³/s × hours. `previous_cms` is the release in the hour
before. A limit is rounded inwards to `step_cms`, so that the limited release is a round order too.
"""

import math

import numpy as np

from ..arrays import Floats, Ints
from .limits import Limits
from .release_targets import compute_no_spill_release_cms

RAMP_LOOK_AHEAD_H = 6  # the gates start to open at most this long before the reservoir would spill
_STEP_DECIMALS = 6  # a smaller fraction of a step is floating-point error


def compute_allowed_release_cms(
    running_peak_cms: Floats, limits: Limits, previous_cms: float | None, open_h: Ints
) -> Floats:
    """Compute the maximum release in each hour, in the shape of `running_peak_cms` (members, hours).

        allowed = min(max(running peak inflow, safe release), previous_cms + ramp rate × open_h)

    `open_h` (hours,) is the time for which the gates can have been opening. If `previous_cms` is None, the
    ramp rate does not apply.
    """
    statutory_max_cms = np.maximum(running_peak_cms, limits.safe_release_cms)
    if previous_cms is None:
        return np.asarray(statutory_max_cms)
    return np.asarray(np.minimum(statutory_max_cms, previous_cms + limits.ramp_cms_per_h * open_h))


def compute_emergency_release_cms(
    inflow_cms: Floats, empty_storage: float, ramp_cms_per_h: float, statutory_max_cms: float
) -> float:
    """Compute the minimum release now that avoids a forced spill; `inflow_cms` (hours,) starts now.

        release = max(inflow(0) - empty_storage, min(ramp_start, statutory_max_cms), 0)

    The first term is this hour's overflow, for which the statutory maximum is waived. From `ramp_start`,
    opening the gates at `ramp_cms_per_h` avoids a spill for `RAMP_LOOK_AHEAD_H` hours.
    """
    upcoming_cms = inflow_cms[:RAMP_LOOK_AHEAD_H]
    ramp_increase_cms = ramp_cms_per_h * np.arange(len(upcoming_cms))
    ramp_start_cms = compute_no_spill_release_cms(upcoming_cms - ramp_increase_cms, empty_storage)
    return float(max(inflow_cms[0] - empty_storage, min(ramp_start_cms, statutory_max_cms), 0))


def limit_ramp_rate(release_cms: float, previous_cms: float, ramp_cms_per_h: float, step_cms: float) -> float:
    """Clip `release_cms` to `previous_cms` ± `ramp_cms_per_h`, and at 0."""
    min_cms = round_up_to_step(max(previous_cms - ramp_cms_per_h, 0), step_cms)
    max_cms = round_down_to_step(previous_cms + ramp_cms_per_h, step_cms)
    return max(min(release_cms, max_cms), min_cms)


def limit_statutory_rise(
    release_cms: float, previous_cms: float, max_rise_cms: float, step_cms: float
) -> float:
    """Limit `release_cms` to `previous_cms` + `max_rise_cms`. The rounding never forces a decrease."""
    return min(release_cms, max(round_down_to_step(previous_cms + max_rise_cms, step_cms), previous_cms))


def limit_to_capacity(release_cms: float, capacity_cms: float, step_cms: float) -> float:
    """Return `release_cms`, or `capacity_cms` rounded down if the outlets cannot pass it."""
    return release_cms if release_cms <= capacity_cms else round_down_to_step(capacity_cms, step_cms)


def round_down_to_step(flow_cms: float, step_cms: float) -> float:
    """Round `flow_cms` down to a multiple of `step_cms`, ignoring floating-point error."""
    return step_cms * math.floor(round(flow_cms / step_cms, _STEP_DECIMALS))


def round_up_to_step(flow_cms: float, step_cms: float) -> float:
    """Round `flow_cms` up to a multiple of `step_cms`, ignoring floating-point error."""
    return step_cms * math.ceil(round(flow_cms / step_cms, _STEP_DECIMALS))
