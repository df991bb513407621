"""Updating of the runoff stores and the soil wetness from measured inflow."""

import numpy as np
from msgspec import Struct, field

from ...arrays import Bools, Floats
from ..parameters import (
    ANTECEDENT_FLOW_WINDOW_H,
    MAX_WETNESS_UPDATE_LOG_ODDS,
    RAIN_ONSET_MM,
    RAIN_ONSET_WINDOW_H,
    RUNOFF_RATIO_OFFSET_MM,
    WETNESS_UPDATING_PRIORS,
)
from .storage_function import StorageFunction, simulate_runoff_mm_h

MIN_FLOW_CMS = 0.01  # replaces a lower flow before its logarithm is taken


class WetnessUpdating(Struct, frozen=True, forbid_unknown_fields=True):
    """The gain and the e-folding time of the soil wetness update in `simulate_updated_runoff_mm_h`.

    The defaults are the fit's initial values, and apply to model files of format 1.
    """

    wetness_gain: float = WETNESS_UPDATING_PRIORS["wetness_gain"].initial
    decay_h: float = field(default=WETNESS_UPDATING_PRIORS["decay_h"].initial, name="memory_h")


def simulate_updated_runoff_mm_h(
    storage: StorageFunction,
    updating: WetnessUpdating,
    rain_mm: Floats,
    measured_mm_h: Floats,
    is_gauged: Bools,
    wetness: Floats | float = 0,
) -> Floats:
    """Simulate runoff above base flow in mm/h, of shape (rows, hours), assimilating `measured_mm_h`.

    The stores are reset at every hour where `measured_mm_h` is not NaN. `wetness` is updated only from hours
    that also have measured rain (`is_gauged`), because in other hours the error may be in the rain rather
    than the soil.
    """
    is_compared = np.isfinite(measured_mm_h) & is_gauged
    if is_compared.any():
        past_indices = np.arange(np.flatnonzero(is_compared.any(axis=0))[-1] + 1)
        simulated_mm_h = simulate_runoff_mm_h(storage, rain_mm[:, past_indices], wetness)
        wetness = wetness + _compute_wetness_update(
            updating, measured_mm_h[:, past_indices], simulated_mm_h, is_compared[:, : len(past_indices)]
        )
    return simulate_runoff_mm_h(storage, rain_mm, wetness, measured_mm_h)


def estimate_antecedent_flow(measured_cms: Floats, rain_mm: Floats) -> tuple[float, float]:
    """Return the mean of `measured_cms` over `ANTECEDENT_FLOW_WINDOW_H` to its last reading, and a weight.

    The weight falls linearly from 1 to 0 as the rain of the last `RAIN_ONSET_WINDOW_H` reaches
    `RAIN_ONSET_MM`; after that, storm runoff is the better indicator of soil wetness. Both arrays are
    (hours,), and `measured_cms` must have at least one finite value.
    """
    end = np.flatnonzero(np.isfinite(measured_cms))[-1] + 1
    mean_cms = float(np.nanmean(measured_cms[max(end - ANTECEDENT_FLOW_WINDOW_H, 0) : end]))
    recent_rain_mm = rain_mm[max(end - RAIN_ONSET_WINDOW_H, 0) : end].sum()
    return mean_cms, max(1 - recent_rain_mm / RAIN_ONSET_MM, 0)


def _compute_wetness_update(
    updating: WetnessUpdating, measured_mm_h: Floats, simulated_mm_h: Floats, is_compared: Bools
) -> Floats:
    """Compute the change of soil wetness in log-odds, of shape (rows,), from arrays of (rows, hours).

        update = wetness_gain × ln((measured + c) / (simulated + c)),  c = RUNOFF_RATIO_OFFSET_MM

    Both runoff depths are sums in mm over the hours in `is_compared`, with weights exp(-age / decay_h). The
    update is clipped to ±`MAX_WETNESS_UPDATE_LOG_ODDS`.
    """
    hour_indices = np.arange(is_compared.shape[1])
    age_h = np.where(is_compared, hour_indices, 0).max(axis=1, keepdims=True) - hour_indices
    weights = is_compared * np.exp(-abs(age_h) / updating.decay_h)
    simulated_mm = (weights * simulated_mm_h).sum(axis=1)
    measured_mm = np.maximum((weights * np.nan_to_num(measured_mm_h)).sum(axis=1), 0)
    ratio = (measured_mm + RUNOFF_RATIO_OFFSET_MM) / (simulated_mm + RUNOFF_RATIO_OFFSET_MM)
    update = updating.wetness_gain * np.log(ratio)
    return np.asarray(np.clip(update, -MAX_WETNESS_UPDATE_LOG_ODDS, MAX_WETNESS_UPDATE_LOG_ODDS))
