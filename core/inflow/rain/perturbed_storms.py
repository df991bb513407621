"""Mapped rain for a sample of storms with perturbed track, depth and size."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats, Times, compute_hours_between
from ...geo import compute_offset_km
from ...records.site import Site
from ...track_forecast.cone import sample_offsets_km
from ...tracks.intensity import MAX_SIZE_KM, get_size_log_sd, predict_size_log_sd
from ...tracks.track import Track
from ..forcing_track import ForcingTrack
from ..model import Fit
from ..noise import sample_stratified_normal, shift_rows
from ..parameters import (
    DEPTH_ERROR_SATURATION_H,
    DEPTH_LOG_SD,
    HALF_VARIANCE_RUN_COUNT,
    MAX_DEPTH_HPA,
    PERTURBED_STORM_COUNT,
    PERTURBED_STORM_SEED,
)
from .storm_state import StormState

PATTERN_OFFSET_MM = 1  # added to a pattern's total, so that a nearly dry pattern has little weight
MIN_TOTAL_MM = 1e-12  # avoids 0 / 0 if every storm is dry


def predict_perturbed_rain_mm(fit: Fit, site: Site, forcing_track: ForcingTrack, times: Times) -> Floats:
    """Predict hourly rain in mm for perturbed storms, of shape (1 + PERTURBED_STORM_COUNT, hours).

    Positions are drawn from the error cone. Depth and size have lognormal errors that depend on the lead
    time. Row 0 is the central forecast: the unperturbed storm in observed hours, and the sample's median
    total in forecast hours. It is the only row if the track is fully observed and the size has no
    uncertainty.
    """
    state = forcing_track.compute_state(times, site)
    track = forcing_track.track
    lead_h = np.maximum(compute_hours_between(track.last_observed_time, times), 0) * track.is_forecast.any()
    size_log_sd = predict_size_log_sd(get_size_log_sd(track.get_history()), lead_h)
    if not size_log_sd.any():
        return fit.predict_rain_mm(state)[None]

    track_errors_km = _sample_track_errors_km(forcing_track, times, lead_h)
    rain_mm = fit.predict_rain_mm(_perturb_state(state, track_errors_km, lead_h, size_log_sd))
    if (is_future := lead_h > 0).any():
        rain_mm[0, is_future] = _compute_central_rain_mm(rain_mm[:, is_future])
    return rain_mm


def _perturb_state(
    state: StormState, track_errors_km: Floats, lead_h: Floats, size_log_sd: Floats
) -> StormState:
    """Return `state` as (storms, hours), with `track_errors_km` and lognormal errors of depth and size.

        SD of ln(depth) = DEPTH_LOG_SD × sqrt(min(lead_h / DEPTH_ERROR_SATURATION_H, 1))

    Each storm has one deviate for depth and one for size, which apply to all of its hours.
    """
    rng = np.random.default_rng(PERTURBED_STORM_SEED)
    depth_log_sd = DEPTH_LOG_SD * np.sqrt(np.minimum(lead_h / DEPTH_ERROR_SATURATION_H, 1))
    depth_factor = np.exp(depth_log_sd * sample_stratified_normal(rng, PERTURBED_STORM_COUNT + 1))
    size_factor = np.exp(size_log_sd * sample_stratified_normal(rng, PERTURBED_STORM_COUNT + 1))
    east_error_km, north_error_km = track_errors_km
    return replace(
        state,
        east_km=state.east_km + east_error_km,
        north_km=state.north_km + north_error_km,
        depth_hpa=np.minimum(state.depth_hpa * depth_factor, MAX_DEPTH_HPA),
        earlier_depth_hpa=np.minimum(state.earlier_depth_hpa * depth_factor, MAX_DEPTH_HPA),
        size_km=np.minimum(state.size_km * size_factor, np.maximum(state.size_km, MAX_SIZE_KM)),
    )


def _compute_central_rain_mm(rain_mm: Floats) -> Floats:
    """Distribute the sample's median total by the average of the central and the mean rain pattern.

    With a wide cone, the central track's total would be an extreme of the sample. The storms' peak hours are
    aligned before averaging, because the plain mean would be flatter than any real storm.
    """
    central_track_mm, perturbed_mm = rain_mm[0], rain_mm[1:]
    peak_hours = perturbed_mm.argmax(axis=1, keepdims=True)
    mean_peak_hour = np.average(peak_hours[:, 0], weights=perturbed_mm.sum(axis=1) + MIN_TOTAL_MM)
    mean_mm = shift_rows(perturbed_mm, mean_peak_hour - peak_hours).mean(axis=0)
    central_pattern = central_track_mm / (central_track_mm.sum() + PATTERN_OFFSET_MM)
    pattern = central_pattern + mean_mm / (mean_mm.sum() + PATTERN_OFFSET_MM)
    return np.asarray(np.median(perturbed_mm.sum(axis=1)) * pattern / (pattern.sum() + MIN_TOTAL_MM))


def _sample_track_errors_km(forcing_track: ForcingTrack, times: Times, lead_h: Floats) -> Floats:
    """Return east and north errors as (2, storms, hours): cone draws, added to any agency ensemble runs."""
    errors_km = np.zeros((2, PERTURBED_STORM_COUNT + 1, len(times)))
    radius_km = forcing_track.interpolate_radius70_km(times)
    is_future = (radius_km > 0) & (lead_h > 0)
    if not is_future.any():
        return errors_km
    if runs := forcing_track.members:
        radius_km = _compute_residual_radius_km(forcing_track, times)
        run_offsets_km = np.stack(
            [_compute_run_offsets_km(forcing_track, run, times) for run in runs], axis=1
        )
        run_indices = np.arange(PERTURBED_STORM_COUNT) * len(runs) // PERTURBED_STORM_COUNT
        errors_km[:, 1:] = run_offsets_km[:, run_indices]
    # Antithetic pairs centre the sample on the forecast track.
    half_sample_km = np.array(
        sample_offsets_km(
            lead_h[is_future], radius_km[is_future], PERTURBED_STORM_COUNT // 2, PERTURBED_STORM_SEED
        )
    )
    errors_km[:, 1:, is_future] += np.concatenate([half_sample_km, -half_sample_km], axis=1)
    return errors_km


def _compute_residual_radius_km(forcing_track: ForcingTrack, times: Times) -> Floats:
    """Return the part of the 70% radius at `times` that an agency's n ensemble runs do not represent.

        residual² = radius(t)² - radius(min(t, end of the runs))² × n / (n + HALF_VARIANCE_RUN_COUNT)

    The runs supply most of the spread until they end. After that, the cone's further growth is added.
    """
    runs = forcing_track.members
    end_time = max(run.time[-1] for run in runs)
    radius_km = forcing_track.interpolate_radius70_km(times)
    covered_km = forcing_track.interpolate_radius70_km(np.minimum(times, end_time))
    covered_km2 = covered_km**2 * len(runs) / (len(runs) + HALF_VARIANCE_RUN_COUNT)
    return np.sqrt(np.maximum(radius_km**2 - covered_km2, 0))


def _compute_run_offsets_km(forcing_track: ForcingTrack, run: Track, times: Times) -> Floats:
    """Return the east and north offsets of `run` from the central track at `times`, as (2, hours).

    They are 0 at the last observed fix, and constant after the run ends.
    """
    start_time = forcing_track.track.last_observed_time
    run = run.take((run.time > start_time) & np.isfinite(run.lat))
    central = forcing_track.track.interpolate_fixes(run.time)
    run_h, target_h = compute_hours_between(start_time, run.time), compute_hours_between(start_time, times)
    offsets_km = compute_offset_km(central.lat, central.lon, run.lat, run.lon)
    return np.array([np.interp(target_h, [0, *run_h], [0, *km]) for km in offsets_km])
