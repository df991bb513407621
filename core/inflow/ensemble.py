"""The default method: an ensemble of track-based rainfall, routed through the storage function.

Member 0 is the unperturbed central forecast. The other members sample the track, the storm's size and depth,
the total, timing and burstiness of the rain, the soil wetness, the base flow and the routing error.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..records.site import Site
from .forcing_track import ForcingTrack
from .inputs import HourlyInputs
from .model import Fit
from .noise import compute_error_growth, sample_red_noise, sample_stratified_normal
from .parameters import (
    MAX_ANTECEDENT_FLOW_LOG_RATIO,
    MAX_READING_ERROR_FRACTION,
    MIN_HOURLY_RAIN_FRACTION,
    READING_ERROR_FLOOD_FRACTION,
    ROUTING_LOG_SD,
    WETNESS_LOG_ODDS_SD,
)
from .rain.members import sample_member_rain_mm
from .rain.perturbed_storms import predict_perturbed_rain_mm
from .runoff.storage_function import StorageFunction, simulate_runoff_mm_h
from .runoff.updating import MIN_FLOW_CMS, estimate_antecedent_flow, simulate_updated_runoff_mm_h


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Simulated members: `rain_mm` and `inflow_cms` are (members, hours); `rain_total_mm` is (members,)."""

    rain_mm: Floats
    inflow_cms: Floats
    rain_total_mm: Floats


def simulate_ensemble(
    fit: Fit, site: Site, forcing_track: ForcingTrack, inputs: HourlyInputs, member_count: int, seed: int
) -> Ensemble:
    """Simulate hourly rain (mm) and inflow (m³/s) at `inputs.time` for `member_count` members.

    Member 0 does not depend on `seed`. `rain_total_mm` sums the event's hours if `inputs` has a stated total,
    and all hours otherwise.
    """
    rng = np.random.default_rng(seed)
    mapped_mm = predict_perturbed_rain_mm(fit, site, forcing_track, inputs.time)
    is_forecast = forcing_track.is_uncertain or not forcing_track.is_replay
    rain_mm = sample_member_rain_mm(fit, mapped_mm, inputs, is_forecast, member_count, rng)
    inflow_cms = _simulate_inflow_cms(fit, site, rain_mm, inputs, rng)
    is_in_total = inputs.in_event | (inputs.stated_total is None)
    return Ensemble(rain_mm, inflow_cms, rain_mm[:, is_in_total].sum(axis=1))


def compute_antecedent_wetness(fit: Fit, antecedent_cms: Floats | float) -> Floats:
    """Compute the soil wetness, in log-odds, from the flow before the rain (m³/s).

        wetness = fit.wetness_per_log_flow × ln(antecedent_cms / fit.base_cms)

    The logarithm is clipped to ±`MAX_ANTECEDENT_FLOW_LOG_RATIO`. The result has the shape of
    `antecedent_cms`, and is 0 where that is NaN.
    """
    log_ratio = np.log(np.maximum(antecedent_cms, MIN_FLOW_CMS) / fit.base_cms)
    log_ratio = np.nan_to_num(log_ratio).clip(-MAX_ANTECEDENT_FLOW_LOG_RATIO, MAX_ANTECEDENT_FLOW_LOG_RATIO)
    return np.asarray(fit.wetness_per_log_flow * log_ratio)


def _simulate_inflow_cms(
    fit: Fit, site: Site, rain_mm: Floats, inputs: HourlyInputs, rng: np.random.Generator
) -> Floats:
    """Route `rain_mm` (members, hours) to inflow, with perturbed wetness, base flow and routing."""
    member_count, hour_count = rain_mm.shape
    wetness = fit.spread * WETNESS_LOG_ODDS_SD * sample_stratified_normal(rng, member_count)[:, 0]
    base_cms = fit.base_cms * np.exp(fit.base_log_sd * sample_stratified_normal(rng, member_count))
    noise = sample_red_noise(rng, member_count, hour_count)
    routing_log_error = fit.spread * ROUTING_LOG_SD * noise

    is_measured = np.isfinite(inputs.measured_cms)
    if not is_measured.any():
        inflow_cms = _route_rain_cms(fit, site, rain_mm, inputs, base_cms, wetness)
        return _perturb_conserving_volume(inflow_cms, routing_log_error)

    inflow_cms = _route_with_updating_cms(fit, site, rain_mm, inputs, base_cms, wetness)
    inflow_cms = inflow_cms * np.exp(routing_log_error * compute_error_growth(inputs.measured_cms))
    inflow_cms += _compute_reading_sd_cms(inflow_cms, site.flood_cms) * noise
    return np.where(is_measured, inputs.measured_cms, np.maximum(inflow_cms, 0))


def _select_storage_function(fit: Fit, central_rain_mm: Floats, inputs: HourlyInputs) -> StorageFunction:
    """Return `fit.gauged_storage` if enough of `central_rain_mm` is given by the hour, else `fit.storage`.

    Mapped rain is smoother than real rain, so each has a separate calibration.
    """
    has_hourly_value = np.isfinite(inputs.measured_rain_mm) | np.isfinite(inputs.forecast_rain_mm)
    is_hourly = central_rain_mm[has_hourly_value].sum() > MIN_HOURLY_RAIN_FRACTION * central_rain_mm.sum()
    return fit.gauged_storage if is_hourly else fit.storage


def _route_rain_cms(
    fit: Fit, site: Site, rain_mm: Floats, inputs: HourlyInputs, base_cms: Floats, wetness: Floats
) -> Floats:
    """Route `rain_mm` with no inflow readings. `base_cms` (members, 1) stands in for the antecedent flow."""
    storage = _select_storage_function(fit, rain_mm[0], inputs)
    wetness = wetness + compute_antecedent_wetness(fit, base_cms[:, 0])
    return base_cms + simulate_runoff_mm_h(storage, rain_mm, wetness) * site.cms_per_mm_h


def _route_with_updating_cms(
    fit: Fit, site: Site, rain_mm: Floats, inputs: HourlyInputs, base_cms: Floats, wetness: Floats
) -> Floats:
    """Route `rain_mm`, updating the stores and `wetness` (members,) from the inflow readings of `inputs`.

    `base_cms` (members, 1) is limited to the last reading.
    """
    storage = _select_storage_function(fit, rain_mm[0], inputs)
    base_cms = np.minimum(base_cms, inputs.measured_cms[np.isfinite(inputs.measured_cms)][-1])
    measured_mm_h = (inputs.measured_cms - base_cms) / site.cms_per_mm_h
    antecedent_cms, antecedent_weight = estimate_antecedent_flow(inputs.measured_cms, rain_mm[0])
    wetness = wetness + antecedent_weight * compute_antecedent_wetness(fit, antecedent_cms)
    runoff_mm_h = simulate_updated_runoff_mm_h(
        storage, fit.updating, rain_mm, measured_mm_h, np.isfinite(inputs.measured_rain_mm), wetness
    )
    return np.asarray(base_cms + runoff_mm_h * site.cms_per_mm_h)


def _perturb_conserving_volume(inflow_cms: Floats, log_error: Floats) -> Floats:
    """Multiply `inflow_cms` (members, hours) by exp(`log_error`), and restore each member's volume."""
    perturbed_cms = inflow_cms * np.exp(log_error)
    return np.asarray(perturbed_cms * (inflow_cms.sum(axis=1) / perturbed_cms.sum(axis=1))[:, None])


def _compute_reading_sd_cms(inflow_cms: Floats, flood_cms: float) -> Floats:
    """Return the standard deviation of an inflow reading, which is derived from coarsely quantised levels."""
    return np.minimum(READING_ERROR_FLOOD_FRACTION * flood_cms, MAX_READING_ERROR_FRACTION * inflow_cms)
