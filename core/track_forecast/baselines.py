"""Baseline track forecasts: persistence, CLIPER and the analog mean."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import Floats
from ..geo import apply_offset_km, compute_offset_km
from ..tracks.track import Track
from .cases import LEAD_H, STEP_H, ForecastCases, Prediction
from .network import LON_SCALE, PRESSURE_SCALE_HPA, STEP_SCALE_KM, TYPICAL_HPA, TYPICAL_LAT, TYPICAL_LON

RIDGE_PENALTY = 10.0
ANALOG_MEAN_COUNT = 50
_LAT_SCALE = 10
_MOTION_STEP_COUNTS = (1, 2, 4)  # CLIPER reads the mean movement over the last 6, 12 and 24 h.
_MAX_PREDICTOR = 4  # A quadratic diverges outside the range of its training data.


def predict_persistence(cases: ForecastCases) -> Prediction:
    """Extrapolate the last 6 h of movement: offset = last step × lead / 6 h, for each of `LEAD_H`."""
    east, north = (steps[:, -1:] * LEAD_H / STEP_H for steps in cases.compute_past_steps_km())
    return Prediction.from_positions(*apply_offset_km(cases.lat, cases.lon, east, north))


def predict_cliper(cases: ForecastCases, coefficients: Floats) -> Prediction:
    """Predict positions (cases, leads) by climatology and persistence (CLIPER).

    The east and north offsets in km are quadratic in the recent motion, position, pressure and season.
    `coefficients` is the result of `fit_cliper`.
    """
    east, north = _build_cliper_terms(cases) @ coefficients
    return Prediction.from_positions(*apply_offset_km(cases.lat, cases.lon, east, north * cases.hemisphere))


def fit_cliper(cases: ForecastCases) -> Floats:
    """Fit CLIPER's coefficients (2, terms, leads), which give the east and north offsets in km.

    Each lead is a ridge regression on the cases where `cases.is_tropical`:
    β = (XᵀX + `RIDGE_PENALTY` I)⁻¹ Xᵀy.
    """
    terms = _build_cliper_terms(cases)
    east, north = cases.compute_future_offsets_km()
    offsets = np.stack([east, north * cases.hemisphere])
    penalty = RIDGE_PENALTY * np.eye(terms.shape[1])
    coefficients = np.empty((2, terms.shape[1], len(LEAD_H)))
    for lead, rows in enumerate(cases.is_tropical.T):
        scored_terms = terms[rows]
        coefficients[..., lead] = np.linalg.solve(
            scored_terms.T @ scored_terms + penalty, (offsets[:, rows, lead] @ scored_terms).T
        ).T
    return coefficients


def predict_analog_mean(cases: ForecastCases, continuations: Iterable[Sequence[Track]]) -> Prediction:
    """Accumulate the mean 6-hourly movement of each case's `continuations`: its analogs after their match.

    Each step averages the analogs that have not ended. After all have ended, the forecast is stationary.
    """
    steps_km = np.zeros((2, len(cases), len(LEAD_H)))
    for row, tracks in enumerate(continuations):
        lat, lon = np.full((2, len(tracks), len(LEAD_H) + 1), np.nan)
        for i, track in enumerate(tracks):
            fixes = slice(min(len(track), lat.shape[1]))
            lat[i, fixes], lon[i, fixes] = track.lat[fixes], track.lon[fixes]
        analog_steps_km = np.array(compute_offset_km(lat[:, :-1], lon[:, :-1], lat[:, 1:], lon[:, 1:]))
        analog_count = np.isfinite(analog_steps_km).sum(axis=1)
        steps_km[:, row] = np.nansum(analog_steps_km, axis=1) / np.maximum(analog_count, 1)
    return Prediction.from_positions(*apply_offset_km(cases.lat, cases.lon, *steps_km.cumsum(axis=-1)))


def _build_cliper_terms(cases: ForecastCases) -> Floats:
    """Return all pairwise products of the predictors, which include a constant, as (cases, terms)."""
    east, north = cases.compute_past_steps_km()
    motion = [
        np.nanmean(steps[:, -count:], axis=1) / STEP_SCALE_KM
        for steps in (east, north * cases.hemisphere)
        for count in _MOTION_STEP_COUNTS
    ]
    location = [(np.abs(cases.lat) - TYPICAL_LAT) / _LAT_SCALE, (cases.lon % 360 - TYPICAL_LON) / LON_SCALE]
    depth = np.nan_to_num((TYPICAL_HPA - cases.past_hpa[:, -1]) / PRESSURE_SCALE_HPA)
    season = [np.sin(cases.season_angle), np.cos(cases.season_angle)]
    predictors = np.column_stack([np.ones(len(cases)), *motion, *location, depth, *season])
    predictors = predictors.clip(-_MAX_PREDICTOR, _MAX_PREDICTOR)
    first, second = np.triu_indices(predictors.shape[1])
    return np.asarray(predictors[:, first] * predictors[:, second])
