"""Correction of future mapped rain by the recent ratio of measured to mapped rain."""

import numpy as np
from msgspec import Struct, field

from ...arrays import Floats
from ..parameters import GAUGE_CORRECTION_PRIORS, SHOWER_RATIO_WINDOW_H, STORM_RATIO_WINDOW_H

_INITIAL = {name: prior.initial for name, prior in GAUGE_CORRECTION_PRIORS.items()}


class GaugeCorrection(Struct, frozen=True, forbid_unknown_fields=True):
    """Parameters of `correct_mapped_rain_mm`: a gain and an e-folding time for each of its two time scales.

    `regularisation_mm_h` is added to both terms of a ratio, so that drizzle cannot produce an extreme one. So
    is `regularisation_fraction` of the rate being corrected, because the light rain ahead of a storm is a
    weak predictor of its core. The defaults are the fit's initial values, and apply to model files of
    format 1.
    """

    shower_gain: float = _INITIAL["shower_gain"]
    shower_decay_h: float = field(default=_INITIAL["shower_decay_h"], name="shower_fade_h")
    storm_gain: float = _INITIAL["storm_gain"]
    storm_decay_h: float = field(default=_INITIAL["storm_decay_h"], name="storm_fade_h")
    regularisation_mm_h: float = field(default=_INITIAL["regularisation_mm_h"], name="steadying_mm_h")
    regularisation_fraction: float = field(
        default=_INITIAL["regularisation_fraction"], name="steadying_share"
    )


def correct_mapped_rain_mm(correction: GaugeCorrection, mapped_mm: Floats, measured_mm: Floats) -> Floats:
    """Correct `mapped_mm` by the ratio of measured to mapped rain at the shower and storm time scales.

        corrected + s = (mapped + s) × Π ratio ^ (gain × exp(-t / decay_h))
        ratio = (mean measured + d) / (mean mapped + d),  d = s + regularisation_fraction × mapped

    s is `regularisation_mm_h`, and t is the number of hours from the last reading. The means are
    exponentially weighted over the measured hours, with time constants `SHOWER_RATIO_WINDOW_H` and
    `STORM_RATIO_WINDOW_H`. Both arrays are mm per hour and broadcast to (rows, hours); `measured_mm` is NaN
    where there is no reading. The result is at least 0.
    """
    is_measured = np.isfinite(measured_mm)
    hour_indices = np.arange(mapped_mm.shape[-1])
    from_last_h = abs(hour_indices - np.where(is_measured, hour_indices, 0).max(axis=-1, keepdims=True))
    offset_mm = correction.regularisation_mm_h
    regularisation_mm = offset_mm + correction.regularisation_fraction * mapped_mm

    def compute_log_factor(gain: float, decay_h: float, window_h: float) -> Floats:
        weights = is_measured * np.exp(-from_last_h / window_h) * -np.expm1(-1 / window_h)
        mean_measured_mm = (weights * np.nan_to_num(measured_mm)).sum(axis=-1, keepdims=True)
        mean_mapped_mm = (weights * mapped_mm).sum(axis=-1, keepdims=True)
        ratio = (mean_measured_mm + regularisation_mm) / (mean_mapped_mm + regularisation_mm)
        return np.asarray(gain * np.exp(-from_last_h / decay_h) * np.log(ratio))

    shower_term = compute_log_factor(correction.shower_gain, correction.shower_decay_h, SHOWER_RATIO_WINDOW_H)
    storm_term = compute_log_factor(correction.storm_gain, correction.storm_decay_h, STORM_RATIO_WINDOW_H)
    return np.asarray(np.maximum((mapped_mm + offset_mm) * np.exp(shower_term + storm_term) - offset_mm, 0))
