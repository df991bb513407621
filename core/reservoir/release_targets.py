"""The constant releases from which the release rule computes an order.

Flows are hourly means in m³/s, and `inflow_cms` (hours,) is the central forecast from the hour of the
decision on. Storage is in m³/s × hours above the floor, and `storage` is its value at the decision. In the
formulas, V(n) is the inflow volume of the first n hours.
"""

import numpy as np

from ..arrays import Floats

RECOVERY_H = 6  # excess storage is released over at least this time
REFILL_H = 24  # the remaining flood storage refills at a constant release over this time

# Margins for forecast error, tuned on floods that `verify release` does not score.
EXCESS_INFLOW_RELEASE_FRACTION = 0.5  # of the inflow above the safe release
# The fraction of the flood pool in use maps linearly to the fraction of the required peak release.
HEDGING_POOL_FRACTIONS, HEDGING_RELEASE_FRACTIONS = (0, 0.5), (0.85, 1)


def compute_guide_release_cms(inflow_cms: Floats, storage: float, guide_storage: Floats) -> float:
    """Compute the minimum constant release that holds the storage below `guide_storage` (hours,).

        release = max over n ≥ RECOVERY_H of (storage + V(n) - guide_storage(n)) / n

    It is negative if no release is needed.
    """
    return float(_compute_mean_flows_cms(storage + inflow_cms.cumsum() - guide_storage, RECOVERY_H).max())


def compute_recession_release_cms(inflow_cms: Floats, storage: float, full_storage: float) -> float:
    """Compute the minimum constant release for which the next `REFILL_H` hours of recession can be stored.

        release = max over RECOVERY_H ≤ n ≤ REFILL_H of (storage + V(n) - full_storage) / n

    V is of the running minimum of the inflow, which excludes any later rise.
    """
    recession_cms = np.minimum.accumulate(inflow_cms[:REFILL_H])
    return float(_compute_mean_flows_cms(storage + recession_cms.cumsum() - full_storage, RECOVERY_H).max())


def compute_sustainable_release_cms(
    inflow_cms: Floats, storage: float, min_storage: float, min_duration_h: int
) -> float:
    """Compute the maximum constant release that does not draw below `min_storage` before the flood.

        release = min over n ≥ min_duration_h of (max(storage - min_storage, 0) + V(n)) / n

    V is of the running maximum of the inflow, which excludes the recession.
    """
    rising_limb_cms = np.maximum.accumulate(inflow_cms)
    spare_storage = max(storage - min_storage, 0)
    return float(_compute_mean_flows_cms(spare_storage + rising_limb_cms.cumsum(), min_duration_h).min())


def compute_no_spill_release_cms(inflow_cms: Floats, empty_storage: float) -> float:
    """Compute the minimum constant release for which `inflow_cms` never overfills `empty_storage`.

        release = max over n ≥ 1 of (V(n) - empty_storage) / n

    It is negative if no release is needed.
    """
    return float(_compute_mean_flows_cms(inflow_cms.cumsum() - empty_storage, 1).max())


def hedge_peak_release_cms(required_cms: float, pool_fraction: float) -> float:
    """Reduce the peak release `required_cms` while `pool_fraction`, the flood pool in use, is small.

        release = required_cms × interp(pool_fraction, HEDGING_POOL_FRACTIONS, HEDGING_RELEASE_FRACTIONS)

    The forecast may still fall, whereas a peak release is irreversible.
    """
    return float(required_cms * np.interp(pool_fraction, HEDGING_POOL_FRACTIONS, HEDGING_RELEASE_FRACTIONS))


def compute_inflow_following_release_cms(inflow_cms: Floats, safe_cms: float) -> float:
    """Compute the release that passes part of the mean of `inflow_cms` above the safe release `safe_cms`.

    release = safe_cms + EXCESS_INFLOW_RELEASE_FRACTION × (mean inflow - safe_cms)
    """
    return float(safe_cms + EXCESS_INFLOW_RELEASE_FRACTION * (inflow_cms.mean() - safe_cms))


def _compute_mean_flows_cms(volumes: Floats, min_duration_h: int) -> Floats:
    """Return volumes(n) / n for n ≥ `min_duration_h` hours, or only for the last n if there are fewer."""
    flows_cms = volumes / np.arange(1, len(volumes) + 1)
    return np.asarray(flows_cms[min(min_duration_h, len(flows_cms)) - 1 :])
