"""Calibration of the gauge corrections on rolling hindcasts of the training storms."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace
from scipy.optimize import least_squares

from ...arrays import Floats
from ...records.passages import OFFSETS_H, Passage
from ...records.site import Site
from ..model import Fit
from ..parameters import (
    FIRST_ISSUE_OFFSET_H,
    GAUGE_CORRECTION_PRIORS,
    ISSUE_INTERVAL_H,
    LAST_ISSUE_OFFSET_H,
    UPDATING_FIT_TOLERANCE,
    UPDATING_LEADS_H,
    UPDATING_MIN_LOG_FACTOR,
    UPDATING_PRIOR_WEIGHT,
    WETNESS_UPDATING_PRIORS,
)
from ..rain.gauge_correction import GaugeCorrection, correct_mapped_rain_mm
from ..runoff.updating import WetnessUpdating, simulate_updated_runoff_mm_h

ISSUE_OFFSETS_H = np.arange(FIRST_ISSUE_OFFSET_H, LAST_ISSUE_OFFSET_H + 1, ISSUE_INTERVAL_H)
ISSUE_HOUR_INDICES = np.searchsorted(OFFSETS_H, ISSUE_OFFSETS_H)
_PRIORS = GAUGE_CORRECTION_PRIORS | WETNESS_UPDATING_PRIORS
_INITIAL_VALUES, _UPPER_BOUNDS = np.array(list(_PRIORS.values())).T


def fit_gauge_updating(fit: Fit, site: Site, mapped_by_passage: Mapping[Passage, Floats]) -> Fit:
    """Return `fit` with `gauge_correction` and `updating` fitted by least squares on rolling hindcasts.

        residual = (predicted - measured inflow) / (sqrt(lead in h) × site.flood_cms)

    There is one hindcast for each storm and issue hour with measured inflow, evaluated at `UPDATING_LEADS_H`.
    `mapped_by_passage` gives each storm's mapped hourly rain in mm.
    """
    issues = [
        (storm, hour)
        for storm in mapped_by_passage
        for hour in ISSUE_HOUR_INDICES
        if np.isfinite(storm.inflow_cms[hour])
    ]
    issue_indices = np.array([[hour] for _, hour in issues])
    mapped_mm = np.array([mapped_by_passage[storm] for storm, _ in issues])
    inflow_cms = np.array([storm.inflow_cms for storm, _ in issues])
    is_available = np.arange(len(OFFSETS_H)) <= issue_indices
    measured_mm = np.where(is_available, [storm.rain_mm for storm, _ in issues], np.nan)
    measured_cms = np.where(is_available, inflow_cms, np.nan)
    target_indices = issue_indices + np.array(UPDATING_LEADS_H)
    observed_cms = np.take_along_axis(inflow_cms, target_indices, axis=1)

    is_gauged = np.isfinite(measured_mm)
    base_cms = np.minimum(fit.base_cms, np.take_along_axis(inflow_cms, issue_indices, axis=1))
    measured_mm_h = (measured_cms - base_cms) / site.cms_per_mm_h
    median_factor = fit.total_error.compute_factor(mapped_mm.sum(axis=1, keepdims=True), 0)

    def compute_residuals(log_factors: Floats) -> Floats:
        correction, updating = _unpack_parameters(log_factors)
        corrected_mm = median_factor * correct_mapped_rain_mm(correction, mapped_mm, measured_mm)
        rain_mm = np.where(is_gauged, measured_mm, corrected_mm)
        runoff_mm_h = simulate_updated_runoff_mm_h(
            fit.gauged_storage, updating, rain_mm, measured_mm_h, is_gauged
        )
        predicted_cms = np.take_along_axis(base_cms + runoff_mm_h * site.cms_per_mm_h, target_indices, axis=1)
        errors = (predicted_cms - observed_cms) / np.sqrt(UPDATING_LEADS_H) / site.flood_cms
        return np.concatenate([UPDATING_PRIOR_WEIGHT * log_factors, errors[np.isfinite(observed_cms)]])

    solution = least_squares(
        compute_residuals,
        np.zeros(len(_PRIORS)),
        bounds=(UPDATING_MIN_LOG_FACTOR, np.log(_UPPER_BOUNDS / _INITIAL_VALUES)),
        ftol=UPDATING_FIT_TOLERANCE,
    )
    correction, updating = _unpack_parameters(solution.x)
    return replace(fit, gauge_correction=correction, updating=updating)


def _unpack_parameters(log_factors: Floats) -> tuple[GaugeCorrection, WetnessUpdating]:
    """Convert the optimiser's vector, ln(value / initial value) in the order of `_PRIORS`, to parameters."""
    values = dict(zip(_PRIORS, (_INITIAL_VALUES * np.exp(log_factors)).tolist(), strict=True))
    return (
        GaugeCorrection(**{name: values[name] for name in GAUGE_CORRECTION_PRIORS}),
        WetnessUpdating(**{name: values[name] for name in WETNESS_UPDATING_PRIORS}),
    )
