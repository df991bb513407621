"""A log-linear model of the catchment rain rate from a storm's position, size, depth, motion and season.

    log(rate in mm/h) = scalar terms in distance, depth, filling and size
                        + a fine map of the storm's position
                        + four coarse maps, times log depth, eastward speed, northward speed and autumn
                        + for the timing map only, a core map of the 200 km around the catchment

Each map is a weighted sum of Gaussian radial basis functions on a square lattice. Distance is scaled by size,
so a large storm is effectively nearer. Each feature has a scale factor, which sets how strongly the ridge
penalty constrains its weight.

Two such models are fitted. The amount map predicts a storm's rain total. The timing map predicts its
distribution in time, and is fitted conditional on each storm's total, so that differences between wet and dry
storms do not blur it.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...tracks.approach import MAX_RAIN_DISTANCE_KM
from ..parameters import (
    AMOUNT_MAP_SIZE_EXPONENT,
    AUTUMN_MAP_SCALE,
    AUTUMN_MIDPOINT_DAY,
    AUTUMN_TRANSITION_DAYS,
    BASIS_WIDTH_FRACTION,
    COARSE_MAP_SIDE_COUNT,
    CORE_MAP_HALF_WIDTH_KM,
    CORE_MAP_SIDE_COUNT,
    DEPTH_MAP_SCALE,
    DISTANCE_TERM_SCALE_PER_KM,
    FILLING_TERM_SCALE,
    FINE_MAP_SIDE_COUNT,
    MAP_HALF_WIDTH,
    MAP_REFERENCE_DEPTH_HPA,
    MAP_REFERENCE_SIZE_KM,
    MAX_STORM_SPEED_KMH,
    PROXIMITY_DECAY_KM,
    RADIAL_COMPRESSION_KM,
    REACH_TAPER_KM,
    SPEED_MAP_SCALE_PER_KMH,
    TIMING_MAP_SIZE_EXPONENT,
    WEAK_PENALTY_SCALE,
)
from .storm_state import StormState
from .totals import scale_to_total_mm, sum_hours

FINE_MAP_CENTRES = np.linspace(-MAP_HALF_WIDTH, MAP_HALF_WIDTH, FINE_MAP_SIDE_COUNT)
COARSE_MAP_CENTRES = np.linspace(-MAP_HALF_WIDTH, MAP_HALF_WIDTH, COARSE_MAP_SIDE_COUNT)
# Not scaled by storm size, because the terrain is fixed.
CORE_MAP_CENTRES_KM = np.linspace(-CORE_MAP_HALF_WIDTH_KM, CORE_MAP_HALF_WIDTH_KM, CORE_MAP_SIDE_COUNT)
MIN_DISTANCE_KM = 1e-6  # avoids 0 / 0 directly over the catchment centre
MAX_SQUARED_BASIS_OFFSET = 50  # avoids denormal numbers, which are very slow

# Layout of the weight vector: scalar terms, fine map, coarse maps, size terms, core map.
SCALAR_TERM_COUNT, COARSE_MAP_COUNT, SIZE_TERM_COUNT = 5, 4, 2
FINE_MAP_SLICE = slice(SCALAR_TERM_COUNT, SCALAR_TERM_COUNT + len(FINE_MAP_CENTRES) ** 2)
COARSE_MAP_SLICE = slice(
    FINE_MAP_SLICE.stop, FINE_MAP_SLICE.stop + COARSE_MAP_COUNT * len(COARSE_MAP_CENTRES) ** 2
)
SIZE_TERM_SLICE = slice(COARSE_MAP_SLICE.stop, COARSE_MAP_SLICE.stop + SIZE_TERM_COUNT)
CORE_MAP_SLICE = slice(SIZE_TERM_SLICE.stop, SIZE_TERM_SLICE.stop + len(CORE_MAP_CENTRES_KM) ** 2)


@dataclass(frozen=True)
class MapForm:
    """The structure of a rain map, which uses the first `term_count` weights.

    Distances are multiplied by (`MAP_REFERENCE_SIZE_KM` / size) ^ `size_exponent`.
    """

    size_exponent: float
    term_count: int


AMOUNT_MAP = MapForm(AMOUNT_MAP_SIZE_EXPONENT, SIZE_TERM_SLICE.stop)
TIMING_MAP = MapForm(TIMING_MAP_SIZE_EXPONENT, CORE_MAP_SLICE.stop)
FORMAT_1_MAP = MapForm(0, COARSE_MAP_SLICE.stop)


@dataclass(frozen=True, eq=False)
class _Features:
    """Scaled regression features. `fine` and `coarse` are the basis values along the east and north axes."""

    scalar_terms: list[Floats]
    fine: tuple[Floats, Floats]
    coarse: tuple[Floats, Floats]
    coarse_factors: list[Floats]
    size_terms: list[Floats]


def predict_rain_rate_mm_h(form: MapForm, weights: Floats, state: StormState) -> Floats:
    """Predict the mean catchment rain rate in mm/h, in the broadcast shape of the fields of `state`.

        rate = exp(features · weights) × state.presence × taper

    `weights` has shape (form.term_count,). The taper falls linearly from 1 to 0 over the last
    `REACH_TAPER_KM` of the maximum distance at which a storm brings rain.
    """
    features = _compute_features(state, form.size_exponent)
    log_rate = _evaluate_map(weights[FINE_MAP_SLICE], *features.fine)
    coarse_maps = weights[COARSE_MAP_SLICE].reshape(COARSE_MAP_COUNT, -1)
    for factor, coarse_map in zip(features.coarse_factors, coarse_maps, strict=True):
        log_rate = log_rate + factor * _evaluate_map(coarse_map, *features.coarse)
    scalar_weights = [*weights[:SCALAR_TERM_COUNT], *weights[SIZE_TERM_SLICE]]
    for weight, term in zip(scalar_weights, features.scalar_terms + features.size_terms, strict=False):
        log_rate = log_rate + weight * term
    if form.term_count > CORE_MAP_SLICE.start:
        log_rate = log_rate + _evaluate_map(weights[CORE_MAP_SLICE], *_evaluate_core_basis(state))
    reach_taper = np.clip((MAX_RAIN_DISTANCE_KM - state.distance_km) / REACH_TAPER_KM, 0, 1)
    return np.asarray(np.exp(log_rate) * state.presence * reach_taper)


def build_design_matrix(form: MapForm, state: StormState) -> Floats:
    """Return the features X of a one-dimensional `state` as (hours, form.term_count), for fitting.

    X @ weights is the log of the rate in mm/h, before the presence factor and the distance taper.
    """
    features = _compute_features(state, form.size_exponent)
    coarse_maps = [factor * _build_lattice_basis(*features.coarse) for factor in features.coarse_factors]
    rows = [
        *features.scalar_terms,
        _build_lattice_basis(*features.fine),
        *coarse_maps,
        *features.size_terms,
        _build_lattice_basis(*_evaluate_core_basis(state)),
    ]
    return np.vstack(rows)[: form.term_count].T.copy()


def predict_hourly_rain_mm(
    amount_weights: Floats, timing_weights: Floats | None, state: StormState
) -> Floats:
    """Predict hourly rain in mm: the amount map's total, distributed in time by the timing map.

        rain(t) = Σ amount × timing(t) / Σ timing

    The sums run over the last axis of `state`, which must be hourly and span the passage. `timing_weights` is
    None for a model file of format 1, whose single map ignores the storm's size.
    """
    if timing_weights is None:
        return predict_rain_rate_mm_h(FORMAT_1_MAP, amount_weights, state)
    total_mm = sum_hours(predict_rain_rate_mm_h(AMOUNT_MAP, amount_weights, state))
    return scale_to_total_mm(predict_rain_rate_mm_h(TIMING_MAP, timing_weights, state), total_mm)


def _compute_features(state: StormState, size_exponent: float) -> _Features:
    distance_km = state.distance_km + MIN_DISTANCE_KM
    log_size = np.log(state.size_km / MAP_REFERENCE_SIZE_KM)
    effective_km = distance_km * np.exp(-size_exponent * log_size)
    compression = np.arcsinh(effective_km / RADIAL_COMPRESSION_KM) / distance_km
    east, north = (np.asarray(km * compression, dtype="float32") for km in (state.east_km, state.north_km))

    proximity = np.exp(-effective_km / PROXIMITY_DECAY_KM)
    log_depth = np.log(state.depth_hpa / MAP_REFERENCE_DEPTH_HPA)
    filling = np.log(state.earlier_depth_hpa / state.depth_hpa)
    autumn = 1 / (1 + np.exp((AUTUMN_MIDPOINT_DAY - state.day_of_year) / AUTUMN_TRANSITION_DAYS))
    return _Features(
        scalar_terms=[
            np.full_like(proximity, WEAK_PENALTY_SCALE),
            DISTANCE_TERM_SCALE_PER_KM * effective_km,
            WEAK_PENALTY_SCALE * log_depth,
            WEAK_PENALTY_SCALE * log_depth * proximity,
            FILLING_TERM_SCALE * filling * proximity,
        ],
        fine=(_evaluate_basis(east, FINE_MAP_CENTRES), _evaluate_basis(north, FINE_MAP_CENTRES)),
        coarse=(_evaluate_basis(east, COARSE_MAP_CENTRES), _evaluate_basis(north, COARSE_MAP_CENTRES)),
        coarse_factors=[
            DEPTH_MAP_SCALE * log_depth,
            SPEED_MAP_SCALE_PER_KMH * state.east_kmh.clip(-MAX_STORM_SPEED_KMH, MAX_STORM_SPEED_KMH),
            SPEED_MAP_SCALE_PER_KMH * state.north_kmh.clip(-MAX_STORM_SPEED_KMH, MAX_STORM_SPEED_KMH),
            AUTUMN_MAP_SCALE * autumn,
        ],
        size_terms=[
            WEAK_PENALTY_SCALE * log_size,
            WEAK_PENALTY_SCALE * log_size * np.exp(-distance_km / PROXIMITY_DECAY_KM),
        ],
    )


def _evaluate_core_basis(state: StormState) -> tuple[Floats, Floats]:
    east_km, north_km = (np.asarray(km, dtype="float32") for km in (state.east_km, state.north_km))
    return _evaluate_basis(east_km, CORE_MAP_CENTRES_KM), _evaluate_basis(north_km, CORE_MAP_CENTRES_KM)


def _evaluate_basis(coordinates: Floats, centres: Floats) -> Floats:
    """Evaluate a Gaussian at `coordinates` for each of `centres`, along a new first axis."""
    width = float(BASIS_WIDTH_FRACTION * (centres[1] - centres[0]))
    offsets = np.subtract.outer(centres.astype(coordinates.dtype), coordinates) / width
    return np.asarray(np.exp(-0.5 * np.minimum(offsets * offsets, MAX_SQUARED_BASIS_OFFSET)))


def _build_lattice_basis(east_basis: Floats, north_basis: Floats) -> Floats:
    """Return the outer product of the east and north bases, of shape (lattice points, hours)."""
    return (east_basis[:, None] * north_basis).reshape(len(east_basis) ** 2, -1)


def _evaluate_map(weights: Floats, east_basis: Floats, north_basis: Floats) -> Floats:
    """Compute `weights @ _build_lattice_basis(...)` without allocating the outer product."""
    weight_grid = weights.reshape(len(east_basis), -1).astype(east_basis.dtype)
    return np.asarray((np.tensordot(weight_grid, north_basis, 1) * east_basis).sum(axis=0))
