"""Scores of hydrographs and ensembles, and alignment of a forecast to a recorded passage for scoring."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..inflow.forecast import BAND_PERCENTILES, InflowForecast
from ..records.passages import Passage

_CONSTANT_TOLERANCE_CMS = 1e-9  # a series with a smaller range is constant


def score_hydrograph(predicted: Floats, measured: Floats) -> dict[str, float]:
    """Score `predicted` against `measured`, both (steps,) in m³/s, at the steps where `measured` is finite.

        nse = 1 - MSE / var(measured)  (Nash and Sutcliffe 1970)
        kge = 1 - sqrt((r - 1)² + (std ratio - 1)² + (mean ratio - 1)²)  (Gupta et al. 2009)

    Both are 1 for a perfect match; `measured` must not be constant, and r is 0 if `predicted` is.
    `peak_error` and `volume_error` are predicted / measured - 1. `timing_error_h` is the delay of the
    predicted peak in steps, which are hours for hourly series.
    """
    valid_indices = np.flatnonzero(np.isfinite(measured))
    simulated, observed = predicted[valid_indices], measured[valid_indices]
    mse = ((simulated - observed) ** 2).mean()
    correlation = np.corrcoef(simulated, observed)[0, 1] if np.ptp(simulated) > _CONSTANT_TOLERANCE_CMS else 0
    kge_terms = (correlation, simulated.std() / observed.std(), simulated.mean() / observed.mean())
    return {
        "nse": 1 - mse / observed.var(),
        "kge": 1 - float(np.linalg.norm(np.subtract(kge_terms, 1))),
        "rmse_cms": float(np.sqrt(mse)),
        "peak_error": simulated.max() / observed.max() - 1,
        "timing_error_h": float(valid_indices[simulated.argmax()] - valid_indices[observed.argmax()]),
        "volume_error": simulated.sum() / observed.sum() - 1,
    }


def compute_band_coverage(low: Floats, high: Floats, measured: Floats) -> float:
    """Return the fraction of the finite values of `measured` that lie within [`low`, `high`]."""
    return float(_is_in_band(low, high, measured)[np.isfinite(measured)].mean())


def count_covered_values(members: Floats, measured: Floats | float) -> int:
    """Count the values of `measured` that lie within the `BAND_PERCENTILES` of `members` (members, ...)."""
    low, high = np.percentile(members, BAND_PERCENTILES, axis=0)
    return int(_is_in_band(low, high, measured).sum())


def compute_crps(members: Floats, measured: float) -> float:
    """Compute the continuous ranked probability score of `members` (n,) for the observation `measured`.

        CRPS = E|X - y| - E|X - X'| / 2  (Gneiting and Raftery 2007)

    It has the unit of the values, and 0 is perfect. For a single member it is the absolute error.
    """
    member_count = len(members)
    mean_difference = (
        2 * (np.sort(members) * (2 * np.arange(member_count) - member_count + 1)).sum() / member_count**2
    )
    return float(abs(members - measured).mean() - mean_difference / 2)


def compute_brier_score(probabilities: Floats, outcomes: Floats) -> float:
    """Compute mean((probabilities - outcomes)²) for outcomes of 0 or 1 (Brier 1950). 0 is perfect."""
    return float(((probabilities - outcomes) ** 2).mean())


def align_forecast_cms(forecast: InflowForecast, passage: Passage) -> Floats:
    """Return the central, low and high inflow of `forecast` at `passage.time`, of shape (3, hours)."""
    return np.array([forecast.inflow_cms, *forecast.band_cms])[:, _find_hour_indices(passage, forecast)]


def compute_daily_means_cms(forecast: InflowForecast, passage: Passage) -> Floats:
    """Return each member's mean inflow on the scored days of `passage`, of shape (members, days)."""
    inflow = forecast.ensemble.inflow_cms[:, _find_hour_indices(passage, forecast)]
    return np.array([inflow[:, hours].mean(axis=1) for hours, _ in passage.scored_days]).T


def get_measured_means_cms(passage: Passage) -> Floats:
    """Return the measured mean inflow on each scored day of `passage`."""
    return np.array([mean for _, mean in passage.scored_days])


def _is_in_band(low: Floats, high: Floats, measured: Floats | float) -> Bools:
    return np.asarray((low <= measured) & (measured <= high))


def _find_hour_indices(passage: Passage, forecast: InflowForecast) -> Ints:
    """Return the index into `forecast.time` of each hour of `passage`, clamped to the forecast's ends."""
    return np.searchsorted(forecast.time, passage.time).clip(0, len(forecast.time) - 1)
