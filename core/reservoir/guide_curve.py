"""The guide curve: the maximum storage in each hour that leaves flood storage for the forecast inflow.

`inflow_cms` is (members, hours), and member 0 is the central forecast. Storage is in m³/s × hours above the
floor, at the end of the hour. The margins were tuned on floods that `verify release` does not score.
"""

import numpy as np

from ..arrays import Floats
from .flood_storage import compute_remaining_volume, compute_required_storage

RESERVE_H = 1.5  # storage for this many hours of a large flood's inflow stays empty
LARGE_FLOOD_RELEASE_FRACTION = 0.3  # of the safe release, at which a large flood must be able to pass
DRAWDOWN_RATE_FACTOR = 2  # the drawdown is this many times faster than at that release, so it starts later
REFILL_QUANTILE = 0.2  # this quantile of the remaining inflow volume must refill the reserved storage


def compute_guide_storage(
    inflow_cms: Floats, full_storage: float, target_storage: float, safe_cms: float, flood_quantile: float
) -> Floats:
    """Compute the guide curve, as (hours,) between 0 and `target_storage`.

        usable = full_storage - RESERVE_H × the large flood's inflow
        guide = min(usable - central, max(usable - large, target_storage - refill))

    It always reserves the storage that the central flood needs at the safe release `safe_cms`. It reserves
    more for a large flood, at `flood_quantile`, but only as much as a small flood would refill.
    """
    usable = full_storage - RESERVE_H * compute_large_flood_quantile(inflow_cms, flood_quantile)
    central = compute_required_storage(inflow_cms[:1] - safe_cms, full_storage)[0]
    large = compute_large_flood_storage(inflow_cms, full_storage, safe_cms, flood_quantile)
    refill = compute_refill_volume(inflow_cms)
    guide = np.minimum(usable - central, np.maximum(usable - large, target_storage - refill))
    return np.asarray(np.clip(guide, 0, target_storage))


def compute_large_flood_storage(
    inflow_cms: Floats, full_storage: float, safe_cms: float, flood_quantile: float
) -> Floats:
    """Compute the empty storage, as (hours,), that passes the flood at `flood_quantile` at a low release.

        surplus = inflow - LARGE_FLOOD_RELEASE_FRACTION × safe_cms

    A negative surplus is a drawdown, and is multiplied by `DRAWDOWN_RATE_FACTOR`.
    """
    surplus_cms = inflow_cms - LARGE_FLOOD_RELEASE_FRACTION * safe_cms
    surplus_cms = np.where(surplus_cms < 0, DRAWDOWN_RATE_FACTOR * surplus_cms, surplus_cms)
    return compute_large_flood_quantile(compute_required_storage(surplus_cms, full_storage), flood_quantile)


def compute_refill_volume(inflow_cms: Floats) -> Floats:
    """Compute the inflow volume after each hour, as (hours,), that even a small flood provides.

    refill = min(REFILL_QUANTILE of the members' remaining volumes, the central forecast's)
    """
    remaining = compute_remaining_volume(inflow_cms)
    return np.asarray(np.minimum(np.quantile(remaining, REFILL_QUANTILE, axis=0), remaining[0]))


def compute_large_flood_quantile(by_member: Floats, flood_quantile: float) -> Floats:
    """Reduce `by_member` (members, ...) to its `flood_quantile`, or to member 0 where that is higher."""
    return np.asarray(np.maximum(np.quantile(by_member, flood_quantile, axis=0), by_member[0]))
