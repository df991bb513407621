"""A storm's intensity and size.

Missing wind is estimated from pressure and vice versa; these estimates are used only for models and colours.
Size is the mean radius of gale-force wind, converted to JMA's scale for all agencies.
"""

import numpy as np

from ..arrays import Floats, Ints
from .track import Track

AMBIENT_HPA = 1010.0
MIN_PRESSURE_DEFICIT_HPA = 4
# Atkinson and Holliday (1977), west Pacific: wind = 3.447 (1010 - p)^0.644 in m/s, a 1-minute mean.
# The factor 0.88 converts it to the archive's 10-minute mean.
_WIND_FACTOR, _WIND_EXPONENT = 0.88 * 3.447, 0.644

CLASS_NAMES = ("Unknown", "Depression", "Tropical storm", "Severe storm", "Typhoon", "Intense typhoon")
DEPRESSION_CLASS = 1  # An index into CLASS_NAMES.
_CLASS_THRESHOLDS_MS = (17.2, 24.5, 32.7, 51.0)

# The ratio of JMA's mean radius of 30 kt winds to each agency's radius, on the same fixes. "CMA" is the mean
# of four quadrants, and "CMA-single" the single radius of 2004-2010. CMA's is 1.5 times CWA's.
TO_JMA_SCALE = {"JMA": 1.0, "CMA-single": 1.0, "CMA": 1.3, "JTWC": 1.6, "CWA": 1.3 * 1.5}
CONVERTED_SIZE_LOG_SD = 0.35  # the standard deviation of the log of that ratio, for CMA's quadrants
MIN_SIZE_KM, MAX_SIZE_KM = 100, 900
# The parameters of `estimate_size_km`. These and the constants below come from
# `python -m assets.recipes.inflow_constants`.
REFERENCE_SIZE_KM, REFERENCE_DEFICIT_HPA, SIZE_EXPONENT = 357, 40, 0.46
UNKNOWN_SIZE_LOG_SD = 0.4  # The standard deviation of log radius about `estimate_size_km`.
# Log size relaxes with this e-folding time towards the typical size of storms near Taiwan.
SIZE_RELAXATION_H, CLIMATOLOGICAL_SIZE_KM = 110, 380


def fill_missing_wind_ms(track: Track) -> Floats:
    """Return each fix's wind in m/s, estimated from pressure where it is missing; NaN if both are missing.

    wind = 0.88 * 3.447 * max(1010 - p, 0)^0.644, a 10-minute mean, after Atkinson and Holliday (1977).
    """
    estimate = _WIND_FACTOR * np.maximum(AMBIENT_HPA - track.pressure_hpa, 0) ** _WIND_EXPONENT
    return np.where(np.isnan(track.wind_ms), estimate, track.wind_ms)


def fill_missing_pressure_hpa(track: Track) -> Floats:
    """Return each fix's central pressure in hPa, estimated from wind where it is missing; NaN if both are.

    The estimate inverts the formula of `fill_missing_wind_ms`.
    """
    estimate = AMBIENT_HPA - (track.wind_ms / _WIND_FACTOR) ** (1 / _WIND_EXPONENT)
    return np.where(np.isnan(track.pressure_hpa), estimate, track.pressure_hpa)


def classify_intensity(track: Track) -> Ints:
    """Return each fix's index into `CLASS_NAMES`, by its reported or estimated wind; 0 if it has neither."""
    wind = fill_missing_wind_ms(track)
    return np.where(np.isnan(wind), 0, 1 + np.digitize(wind, _CLASS_THRESHOLDS_MS))


def estimate_size_km(pressure_hpa: Floats) -> Floats:
    """Return the median gale radius in km, on JMA's scale, of storms with central pressure `pressure_hpa`.

    REFERENCE_SIZE_KM * (max(1010 - p, 4) / REFERENCE_DEFICIT_HPA) ^ SIZE_EXPONENT
    """
    deficit_hpa = np.maximum(AMBIENT_HPA - pressure_hpa, MIN_PRESSURE_DEFICIT_HPA)
    return np.asarray(REFERENCE_SIZE_KM * (deficit_hpa / REFERENCE_DEFICIT_HPA) ** SIZE_EXPONENT)


def compute_size_km(track: Track) -> Floats:
    """Return each fix's gale radius in km on JMA's scale, clipped to 100-900 km; NaN where it is missing.

    The radius of an agency that is not in `TO_JMA_SCALE` is assumed to be on that scale already.
    """
    radius_km = np.where(track.gale_radius_km > 0, track.gale_radius_km, np.nan)
    return np.asarray(np.clip(radius_km * TO_JMA_SCALE.get(track.radius_agency, 1), MIN_SIZE_KM, MAX_SIZE_KM))


def get_size_log_sd(track: Track) -> float:
    """Return the standard deviation of log size: 0 for JMA's radii, more for converted or missing ones."""
    if np.isnan(compute_size_km(track)).all():
        return UNKNOWN_SIZE_LOG_SD
    return 0 if track.radius_agency == "JMA" else CONVERTED_SIZE_LOG_SD


def predict_size_km(current_size_km: float, lead_h: Floats) -> Floats:
    """Return the median size in km after `lead_h` hours. Small storms tend to grow, and large ones to shrink.

    log(size / CLIMATOLOGICAL_SIZE_KM) decays as exp(-lead_h / SIZE_RELAXATION_H), a first-order
    autoregression.
    """
    return np.asarray(
        CLIMATOLOGICAL_SIZE_KM
        * (current_size_km / CLIMATOLOGICAL_SIZE_KM) ** np.exp(-lead_h / SIZE_RELAXATION_H)
    )


def predict_size_log_sd(current_log_sd: float, lead_h: Floats) -> Floats:
    """Return the standard deviation of log size after `lead_h` hours, by `predict_size_km`'s autoregression.

    sd² = r * current_log_sd² + (1 - r) * UNKNOWN_SIZE_LOG_SD², where r = exp(-2 lead_h / SIZE_RELAXATION_H)
    """
    retained_fraction = np.exp(-2 * lead_h / SIZE_RELAXATION_H)
    return np.asarray(
        np.sqrt(retained_fraction * current_log_sd**2 + (1 - retained_fraction) * UNKNOWN_SIZE_LOG_SD**2)
    )
