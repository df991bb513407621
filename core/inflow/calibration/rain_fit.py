"""Fitting of the rain maps to hourly and daily rain readings, including those of dry storms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...arrays import Bools, Floats, Ints, Times
from ...records.passages import OFFSETS_H, Passage
from ...tracks.approach import MAX_RAIN_DISTANCE_KM
from ..parameters import (
    AMOUNT_MAP_DAY_WEIGHT,
    AMOUNT_MAP_RIDGE,
    AMOUNT_MAP_STORM_PRIOR_MM,
    BACKGROUND_RAIN_MM_H,
    COARSE_RIDGE_FACTOR,
    RAIN_FIT_LOG_TOLERANCE,
    RAIN_FIT_MAX_ITERATIONS,
    RAIN_FIT_MAX_LOG_STEP,
    TIMING_MAP_DAY_WEIGHT,
    TIMING_MAP_RIDGE,
    TIMING_MAP_STORM_PRIOR_MM,
)
from ..rain.rain_map import AMOUNT_MAP, COARSE_MAP_SLICE, TIMING_MAP, MapForm, build_design_matrix
from ..rain.storm_state import StormState


@dataclass(frozen=True)
class MapFitConfig:
    """Hyperparameters of one rain map's fit. The coarse maps' penalty is `COARSE_RIDGE_FACTOR` × `ridge`.

    A daily total has `day_weight` times the likelihood weight of its hours. Each storm's rate has a
    multiplicative random effect, with a gamma prior equivalent to `storm_prior_mm` of rain; a very large
    value fixes the effect at 1.
    """

    form: MapForm
    ridge: float
    day_weight: float
    storm_prior_mm: float


AMOUNT_FIT_CONFIG = MapFitConfig(
    AMOUNT_MAP, AMOUNT_MAP_RIDGE, AMOUNT_MAP_DAY_WEIGHT, AMOUNT_MAP_STORM_PRIOR_MM
)
TIMING_FIT_CONFIG = MapFitConfig(
    TIMING_MAP, TIMING_MAP_RIDGE, TIMING_MAP_DAY_WEIGHT, TIMING_MAP_STORM_PRIOR_MM
)


@dataclass(frozen=True, eq=False)
class RainSample:
    """The training data of one rain map.

    `design` is (storm hours, terms). The sparse `aggregation` (readings, storm hours) sums hours into hourly
    or daily readings. `rain_mm`, `time` and `storm_index` have one value per reading.
    """

    config: MapFitConfig
    design: Floats
    aggregation: sparse.csr_array
    rain_mm: Floats
    time: Times
    storm_index: Ints


class _Reading(NamedTuple):
    """A rain reading over `hours` of one passage, during which its storm was within `distance_km`."""

    storm_index: int
    hours: range
    start_time: np.datetime64
    distance_km: float
    rain_mm: float


def build_rain_sample(
    config: MapFitConfig, passages: Sequence[Passage], states: Sequence[StormState]
) -> RainSample:
    """Build the training data from `passages` and their `states`, with each reading used once."""
    readings = _assign_readings_to_storms(passages, states)
    design = np.concatenate([build_design_matrix(config.form, state) for state in states])
    rows = [reading.storm_index * len(OFFSETS_H) + hour for reading in readings for hour in reading.hours]
    row_offsets = np.cumsum([0, *(len(reading.hours) for reading in readings)])
    return RainSample(
        config=config,
        design=design[rows],
        aggregation=sparse.csr_array((np.ones(len(rows)), np.arange(len(rows)), row_offsets)),
        rain_mm=np.array([reading.rain_mm for reading in readings]),
        time=np.array([reading.start_time for reading in readings]),
        storm_index=np.array([reading.storm_index for reading in readings]),
    )


def fit_weights(sample: RainSample, is_included: Bools, initial_weights: Floats | None = None) -> Floats:
    """Fit a ridge-penalised Poisson regression to the readings in the mask `is_included`, by Fisher scoring.

        E[reading in mm] = storm factor × Σ (exp(design @ weights) + BACKGROUND_RAIN_MM_H)

    The sum runs over the reading's hours. The storm factors are profiled out at each iteration, and the
    information matrix accounts for their dependence on the weights. `initial_weights` only speeds up
    convergence. Returns the weights, of shape (terms,).
    """
    config, hour_counts = sample.config, np.diff(sample.aggregation.indptr)
    reading_weights = is_included * np.where(hour_counts > 1, config.day_weight, 1)
    by_storm = sparse.csr_array((reading_weights, (sample.storm_index, np.arange(len(reading_weights)))))
    ridge = np.full(config.form.term_count, float(config.ridge))
    ridge[COARSE_MAP_SLICE] *= COARSE_RIDGE_FACTOR
    weights = np.zeros(len(ridge)) if initial_weights is None else initial_weights
    for _ in range(RAIN_FIT_MAX_ITERATIONS):
        rate = np.exp(sample.design @ weights)
        expected_mm = sample.aggregation @ rate + BACKGROUND_RAIN_MM_H * hour_counts
        jacobian = (sample.aggregation * rate).tocsr() @ sample.design
        storm_mm = by_storm @ expected_mm + config.storm_prior_mm
        storm_factors = (by_storm @ sample.rain_mm + config.storm_prior_mm) / storm_mm
        reading_factors = storm_factors[sample.storm_index]

        residuals = reading_weights * (sample.rain_mm / expected_mm - reading_factors)
        gradient = jacobian.T @ residuals - ridge * weights
        reading_terms = jacobian * np.sqrt(reading_weights * reading_factors / expected_mm)[:, None]
        storm_terms = (by_storm @ jacobian) * np.sqrt(storm_factors / storm_mm)[:, None]
        information = reading_terms.T @ reading_terms - storm_terms.T @ storm_terms + np.diag(ridge)

        step = np.linalg.solve(information, gradient)
        max_log_change = abs(sample.design @ step).max()
        weights = weights + step / max(1, max_log_change / RAIN_FIT_MAX_LOG_STEP)
        if max_log_change < RAIN_FIT_LOG_TOLERANCE:
            break
    return weights


def _assign_readings_to_storms(passages: Sequence[Passage], states: Sequence[StormState]) -> list[_Reading]:
    """Return the readings of `passages`. One that lies in several passages goes to the nearest storm."""
    nearest_by_period: dict[tuple[np.datetime64, int], _Reading] = {}
    for storm_index, (passage, state) in enumerate(zip(passages, states, strict=True)):
        for reading in _iter_readings(storm_index, passage, state):
            period = reading.start_time, len(reading.hours)
            if period not in nearest_by_period or reading.distance_km < nearest_by_period[period].distance_km:
                nearest_by_period[period] = reading
    return list(nearest_by_period.values())


def _iter_readings(storm_index: int, passage: Passage, state: StormState) -> Iterator[_Reading]:
    """Yield the readings of `passage` throughout which its storm existed within `MAX_RAIN_DISTANCE_KM`.

    A daily total is used only if none of its hours has an hourly reading.
    """
    times, distances_km = passage.time, np.where(state.presence == 1, state.distance_km, np.inf)
    is_measured = np.isfinite(passage.rain_mm)
    hourly_values = [(slice(hour, hour + 1), passage.rain_mm[hour]) for hour in np.flatnonzero(is_measured)]
    daily_values = [(span, rain_mm) for span, rain_mm in passage.rain_days if not is_measured[span].any()]
    for span, rain_mm in hourly_values + daily_values:
        if (distance_km := distances_km[span].max()) < MAX_RAIN_DISTANCE_KM:
            yield _Reading(storm_index, range(span.start, span.stop), times[span.start], distance_km, rain_mm)
