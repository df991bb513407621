"""Random perturbations for the ensemble. Member 0, the central forecast, is never perturbed."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from ..arrays import Floats
from .parameters import NOISE_CORRELATION_H


def sample_stratified_normal(rng: np.random.Generator, member_count: int) -> Floats:
    """Return standard normal deviates of shape (member_count, 1), with 0 for member 0.

    The other members get equally spaced quantiles in random order, so the band depends little on the seed.
    """
    return np.concatenate([[0], rng.permutation(_compute_normal_quantiles(member_count - 1))])[:, None]


def sample_red_noise(rng: np.random.Generator, member_count: int, hour_count: int) -> Floats:
    """Return stationary AR(1) noise of unit variance and shape (member_count, hour_count), with 0 in row 0.

    x(t) = r x(t - 1) + sqrt(1 - r²) e(t),  r = exp(-1 / NOISE_CORRELATION_H),  e ~ N(0, 1)
    """
    autocorrelation = np.exp(-1 / NOISE_CORRELATION_H)
    noise = rng.standard_normal((hour_count, member_count))
    noise[:, 0] = 0
    noise[1:] *= np.sqrt(1 - autocorrelation**2)
    for hour in range(1, hour_count):
        noise[hour] += autocorrelation * noise[hour - 1]
    return noise.T


def compute_gamma_factor(error: Floats | float) -> Floats:
    """Convert a normal `error` to a non-negative rain multiplier, max(1 + error / 3, 0)³, of the same shape.

    It approximates exp(error) for small errors. Its cube root is normal, as is approximately true of a gamma
    distribution (Wilson and Hilferty 1931). Unlike a lognormal factor, it produces dry spells and has no
    physically impossible upper tail.
    """
    cube_root = np.maximum(1 + np.divide(error, 3), 0)
    return np.asarray(cube_root * cube_root * cube_root)


def compute_error_growth(measured: Floats) -> Floats:
    """Return the standard deviation of unit red noise in each hour, conditional on the last measurement.

        std = sqrt(1 - exp(-2 t / NOISE_CORRELATION_H))

    t is the number of hours since the last finite value of `measured` (hours,). The result is 0 at a
    measurement, and 1 before the first.
    """
    hour_indices = np.arange(len(measured))
    since_h = hour_indices - np.maximum.accumulate(np.where(np.isfinite(measured), hour_indices, -np.inf))
    return np.asarray(np.sqrt(-np.expm1(-2 * since_h / NOISE_CORRELATION_H)))


def shift_rows(values: Floats, delay_h: Floats) -> Floats:
    """Delay each row of `values` (rows, hours) by `delay_h` (rows, 1), rounded to whole hours.

    Edge values are repeated. Hours that were not positive before the shift are 0 after it.
    """
    hour_count = values.shape[-1]
    source_indices = np.clip(np.arange(hour_count) - np.rint(delay_h).astype(int), 0, hour_count - 1)
    return np.asarray(np.take_along_axis(values, source_indices, axis=1) * (values > 0))


@lru_cache(maxsize=8)
def _compute_normal_quantiles(count: int) -> Floats:
    return np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])
