"""Calibration of the rain maps, the storage function and their error models on a subset of the records."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from ...arrays import Bools, Floats, Times
from ...records.passages import OFFSETS_H, TOTALS_MASK, Passage
from ...records.site import Site
from ..ensemble import simulate_ensemble
from ..event import build_standard_event
from ..forcing_track import ForcingTrack
from ..forecast import BAND_PERCENTILES
from ..inputs import HydrologicInputs, build_hourly_inputs
from ..model import Fit
from ..parameters import (
    MAX_BASE_LOG_SD,
    MAX_NO_FLOOD_DISTANCE_KM,
    MIN_WET_GROUP_SIZE,
    SPREAD_CANDIDATES,
    SPREAD_FIT_MEMBER_COUNT,
    TOTAL_ERROR_MIN_MAPPED_MM,
    WET_GROUP_DIVISOR,
)
from ..rain.members import distribute_total_mm
from ..rain.rain_map import predict_hourly_rain_mm
from ..rain.storm_state import compute_storm_state, stack_states
from ..rain.totals import NORMAL_P90, TotalError
from ..runoff.updating import MIN_FLOW_CMS
from .rain_fit import AMOUNT_FIT_CONFIG, TIMING_FIT_CONFIG, build_rain_sample, fit_weights
from .runoff_fit import fit_storage_function, fit_wetness_slope
from .updating_fit import fit_gauge_updating

TimeFilter = Callable[[Times], Bools]


class Calibration:
    """Precomputed storm states, design matrices and initial weights, reused by every cross-validation fit."""

    def __init__(self, site: Site, passages: Sequence[Passage]) -> None:
        self.site, self.passages = site, passages
        self._states = {
            passage: compute_storm_state(passage.track, passage.time, site) for passage in passages
        }
        self._samples = [
            build_rain_sample(config, passages, list(self._states.values()))
            for config in (AMOUNT_FIT_CONFIG, TIMING_FIT_CONFIG)
        ]
        self._initial_weights = [
            fit_weights(sample, np.ones(len(sample.time), dtype=bool)) for sample in self._samples
        ]

    def fit(self, is_included: TimeFilter, include_updating: bool = True) -> Fit:
        """Calibrate one `Fit` on the times for which `is_included` returns true.

        The rain maps use every included reading. The other parameters use only passages whose hours are all
        included. Unless `include_updating` is true, the parameters that apply only to gauge readings retain
        their defaults. So do those that require hourly floods, if there are none.
        """
        amount_weights, timing_weights = (
            fit_weights(sample, is_included(sample.time), initial_weights)
            for sample, initial_weights in zip(self._samples, self._initial_weights, strict=True)
        )
        passages = [passage for passage in self.passages if is_included(passage.time).all()]
        states = stack_states([self._states[passage] for passage in passages])
        mapped_mm = predict_hourly_rain_mm(amount_weights, timing_weights, states)
        mapped_by_passage = dict(zip(passages, mapped_mm, strict=True))

        storms = [passage for passage in passages if _is_runoff_training_storm(passage)]
        hourly_floods = [storm for storm in storms if storm.is_hourly and storm.is_flood]
        base_cms, base_log_sd = fit_base_flow(passages)
        scaled_mm = np.array(
            [_scale_to_measured_total_mm(storm, mapped_by_passage[storm]) for storm in storms]
        )
        storage = gauged_storage = fit_storage_function(self.site, storms, scaled_mm, base_cms)
        if hourly_floods:
            measured_mm = np.nan_to_num(
                [flood.disaggregate_rain_mm(mapped_by_passage[flood]) for flood in hourly_floods]
            )
            gauged_storage = fit_storage_function(self.site, hourly_floods, measured_mm, base_cms)
        fit = Fit(
            rain_weights=amount_weights,
            timing_weights=timing_weights,
            total_error=fit_total_error(mapped_by_passage),
            max_rain_total_mm=round(float(np.nanmax([passage.rain_total_mm for passage in passages]))),
            storage=storage,
            gauged_storage=gauged_storage,
            base_cms=base_cms,
            base_log_sd=base_log_sd,
            spread=1,
        )

        # The remaining parameters are fitted by running the model so far.
        if hourly_floods:
            fit = structs.replace(fit, spread=fit_spread(fit, self.site, hourly_floods))
        if include_updating:
            wetness_slope = fit_wetness_slope(fit, self.site, storms, scaled_mm)
            fit = structs.replace(fit, wetness_per_log_flow=wetness_slope)
        if include_updating and hourly_floods:
            mapped_by_hourly_storm = {storm: mapped_by_passage[storm] for storm in storms if storm.is_hourly}
            fit = fit_gauge_updating(fit, self.site, mapped_by_hourly_storm)
        return fit


def fit_base_flow(passages: Sequence[Passage]) -> tuple[float, float]:
    """Return the median antecedent flow of `passages` in m³/s, and the standard deviation of its log.

    The latter is estimated from the 10th and 90th percentiles, and limited to `MAX_BASE_LOG_SD`.
    """
    flows_cms = np.array([passage.antecedent_flow_cms for passage in passages])
    log_flows = np.log(np.maximum(flows_cms[np.isfinite(flows_cms)], MIN_FLOW_CMS))
    low, high = np.percentile(log_flows, [10, 90])
    log_sd = min((high - low) / (2 * NORMAL_P90), MAX_BASE_LOG_SD)
    return float(np.exp(np.median(log_flows))), float(log_sd)


def fit_total_error(mapped_by_passage: Mapping[Passage, Floats]) -> TotalError:
    """Fit the error of mapped totals, with one knot for the drier half of the storms and one for the wettest.

    The groups are separate because the relative error of dry storms is much larger.
    """
    mapped_mm = np.array([rain_mm[TOTALS_MASK].sum() for rain_mm in mapped_by_passage.values()])
    measured_mm = np.array([passage.rain_total_mm for passage in mapped_by_passage])
    valid_indices = np.flatnonzero(np.isfinite(measured_mm) & (mapped_mm > TOTAL_ERROR_MIN_MAPPED_MM))
    ascending_indices = valid_indices[mapped_mm[valid_indices].argsort()]
    dry_group = ascending_indices[: len(valid_indices) // 2 + 1]
    wet_group = ascending_indices[-max(len(valid_indices) // WET_GROUP_DIVISOR, MIN_WET_GROUP_SIZE) :]
    knots = [_fit_error_knot(mapped_mm[group], measured_mm[group]) for group in (dry_group, wet_group)]
    return TotalError(*zip(*knots, strict=True))


def fit_spread(fit: Fit, site: Site, floods: Sequence[Passage]) -> float:
    """Interpolate the spread at which the band has its nominal coverage of the measured hours of `floods`."""
    fits = [structs.replace(fit, spread=spread) for spread in SPREAD_CANDIDATES]
    is_covered = np.concatenate([_find_covered_hours(fits, site, flood) for flood in floods], axis=1)
    coverage = np.maximum.accumulate(is_covered.mean(axis=1))  # np.interp needs a non-decreasing sequence
    nominal_coverage = (BAND_PERCENTILES[1] - BAND_PERCENTILES[0]) / 100
    return round(float(np.interp(nominal_coverage, coverage, SPREAD_CANDIDATES)), 3)


def _is_runoff_training_storm(passage: Passage) -> bool:
    """Return whether `passage` has both rain and inflow records, and they are attributable to its storm.

    Beyond `MAX_NO_FLOOD_DISTANCE_KM`, the rain during a storm with no flood mostly has other causes.
    """
    if not passage.has_inflow or not np.isfinite(passage.rain_total_mm) or passage.is_overshadowed:
        return False
    return passage.is_flood or passage.approach.distance_km < MAX_NO_FLOOD_DISTANCE_KM


def _scale_to_measured_total_mm(passage: Passage, mapped_mm: Floats) -> Floats:
    """Distribute the measured total of `passage` by `mapped_mm`, as a forecast does with a stated total."""
    return distribute_total_mm(passage.rain_total_mm, mapped_mm, OFFSETS_H.astype(float), TOTALS_MASK)


def _fit_error_knot(mapped_mm: Floats, measured_mm: Floats) -> tuple[float, float, float]:
    """Return the fields of `TotalError` at one knot, from the percentiles of measured / mapped totals.

        log_sd = 3 × (∛(p90 / p50) - ∛(p10 / p50)) / (2 × NORMAL_P90)

    This inverts `compute_gamma_factor`. 1 mm is added to `measured_mm`, so that every ratio is positive.
    """
    low, median, high = np.percentile((measured_mm + 1) / mapped_mm, [10, 50, 90])
    log_sd = 3 * (np.cbrt(high / median) - np.cbrt(low / median)) / (2 * NORMAL_P90)
    return float(np.median(mapped_mm)), float(np.log(median)), float(log_sd)


def _find_covered_hours(fits: Sequence[Fit], site: Site, flood: Passage) -> Bools:
    """Return a mask (fits, measured hours) of the inflow readings of `flood` that lie inside each fit's band.

    The flood is simulated from its best track and measured rain total.
    """
    best_track = replace(flood.track, radius70_km=np.zeros(len(flood.track)))
    forcing_track = ForcingTrack(best_track, flood.approach, flood.time[0])
    event = build_standard_event(forcing_track)
    inputs = build_hourly_inputs(event, forcing_track, HydrologicInputs(flood.rain_total_mm))
    measured_cms, masks = flood.scored_cms, []
    for fit in fits:
        ensemble = simulate_ensemble(fit, site, forcing_track, inputs, SPREAD_FIT_MEMBER_COUNT, seed=0)
        low_cms, high_cms = np.percentile(ensemble.inflow_cms, BAND_PERCENTILES, axis=0)
        masks.append((measured_cms >= low_cms) & (measured_cms <= high_cms))
    return np.array(masks)[:, np.isfinite(measured_cms)]
