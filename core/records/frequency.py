"""Flood frequency analysis of annual maximum flows.

A return period of T years is an annual exceedance probability of 1/T. SciPy is imported inside the functions
that use it, because every forecast calls `compute_return_period_y` and must start fast.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from ..arrays import Floats

MIN_RECORD_YEARS = 10  # The minimum that US Bulletin 17 accepts.
# By convention, a record supports return periods up to this multiple of its length.
MAX_EXTRAPOLATION_FACTOR = 2
CONFIDENCE_LEVEL = 0.9
DEFAULT_DISTRIBUTION = "gumbel"
_GRINGORTEN_ALPHA = 0.44
_RESAMPLE_COUNT = 2000
_MIN_FLOW_CMS = 0.1  # Avoids log(0) in a dry year.


def fit_gumbel_parameters(maxima_cms: Floats) -> tuple[Floats, Floats]:
    """Fit the Gumbel (location u, scale a), in m³/s, over the last axis of `maxima_cms` by moments.

    a = s √6 / π and u = mean - 0.5772 a, where s is the sample standard deviation. Requires at least 2 years.
    """
    scale = maxima_cms.std(axis=-1, ddof=1) * np.sqrt(6) / np.pi
    return maxima_cms.mean(axis=-1) - np.euler_gamma * scale, scale


def compute_return_period_y(maxima_cms: Floats, peak_cms: Floats | float) -> Floats:
    """Return the return period of `peak_cms` in years, from a Gumbel fit to the annual `maxima_cms`.

    T = 1 / (1 - F(peak)), where F(q) = exp(-exp(-(q - u) / a))
    """
    location, scale = fit_gumbel_parameters(maxima_cms)
    with np.errstate(over="ignore", divide="ignore"):
        return np.asarray(-1 / np.expm1(-np.exp((location - peak_cms) / scale)))


def compute_plotting_periods_y(maxima_cms: Floats) -> Floats:
    """Return the empirical return period in years of each of `maxima_cms`, by Gringorten's plotting position.

    T = (n + 0.12) / (m - 0.44), where m is the descending rank among n maxima.
    """
    from scipy.stats.mstats import plotting_positions

    return np.asarray(1 / (1 - plotting_positions(maxima_cms, _GRINGORTEN_ALPHA, _GRINGORTEN_ALPHA)))


def compute_design_floods(maxima_cms: Floats, periods_y: Floats, distribution: str) -> pd.DataFrame:
    """Fit `distribution`, one of `DISTRIBUTIONS`, to the annual `maxima_cms` and tabulate its quantiles.

    Return one row per return period in `periods_y` (> 1): `return_period_y`, `peak_cms`, and `low_cms` and
    `high_cms`, a percentile bootstrap interval at `CONFIDENCE_LEVEL` from resampled years. Flows are clipped
    at 0.
    """
    from scipy.stats import bootstrap

    compute_quantiles = partial(_QUANTILE_FUNCTIONS[distribution], probabilities=1 / np.asarray(periods_y))
    interval = bootstrap(
        (maxima_cms,),
        lambda sample, axis: np.moveaxis(compute_quantiles(sample), -1, 0),
        vectorized=True,
        n_resamples=_RESAMPLE_COUNT,
        confidence_level=CONFIDENCE_LEVEL,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    flows = {"peak_cms": compute_quantiles(maxima_cms), "low_cms": interval.low, "high_cms": interval.high}
    return pd.DataFrame({"return_period_y": periods_y, **{name: cms.clip(0) for name, cms in flows.items()}})


# Each function below fits `samples` along the last axis, and returns on that axis the flows with the
# exceedance `probabilities`.


def _compute_gumbel_quantiles(samples: Floats, probabilities: Floats) -> Floats:
    from scipy.stats import gumbel_r

    location, scale = fit_gumbel_parameters(samples)
    return np.asarray(gumbel_r.isf(probabilities, location[..., None], scale[..., None]))


def _compute_gev_quantiles(samples: Floats, probabilities: Floats) -> Floats:
    """Fit by L-moments, with the shape approximation of Hosking, Wallis and Wood (1985)."""
    from scipy.special import gamma
    from scipy.stats import genextreme, lmoment

    mean, l_scale, l_skewness = lmoment(samples, [1, 2, 3], axis=-1, keepdims=True)
    c = 2 / (3 + l_skewness) - np.log(2) / np.log(3)
    shape = 7.8590 * c + 2.9554 * c**2
    scale = l_scale * shape / ((1 - 2**-shape) * gamma(1 + shape))
    location = mean - scale * (1 - gamma(1 + shape)) / shape
    return np.asarray(genextreme.isf(probabilities, shape, location, scale))


def _compute_pearson3_quantiles(samples: Floats, probabilities: Floats) -> Floats:
    """Fit by the mean, the standard deviation and the bias-corrected skewness."""
    from scipy.stats import pearson3, skew

    skews = skew(samples, axis=-1, bias=False, keepdims=True)
    mean, deviation = samples.mean(axis=-1, keepdims=True), samples.std(axis=-1, ddof=1, keepdims=True)
    return np.asarray(pearson3.isf(probabilities, skews, mean, deviation))


def _compute_log_pearson3_quantiles(samples: Floats, probabilities: Floats) -> Floats:
    return np.exp(_compute_pearson3_quantiles(np.log(samples.clip(_MIN_FLOW_CMS)), probabilities))


_QUANTILE_FUNCTIONS: dict[str, Callable[..., Floats]] = {
    DEFAULT_DISTRIBUTION: _compute_gumbel_quantiles,
    "gev": _compute_gev_quantiles,
    "pearson3": _compute_pearson3_quantiles,
    "log-pearson3": _compute_log_pearson3_quantiles,
}
DISTRIBUTIONS = tuple(_QUANTILE_FUNCTIONS)
