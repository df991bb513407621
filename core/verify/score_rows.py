"""The rows that every verification protocol yields, and the bootstrap interval of a mean score."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..arrays import Floats, Ints

BOOTSTRAP_SAMPLE_COUNT = 2000
INTERVAL_QUANTILES = (0.025, 0.975)

Score = tuple[str, str, str, float]  # method, case, metric and value
Row = dict[str, Any]  # one hindcast's results by column, before aggregation into scores


def iter_score_rows(method: str, case: str, summary: Mapping[str, float]) -> Iterator[Score]:
    """Yield a (method, case, metric, value) row for each item of `summary`."""
    return ((method, case, metric, value) for metric, value in summary.items())


def bootstrap_mean_rows(
    method: str, case: str, metric: str, values: Floats, storm_index: Ints
) -> list[Score]:
    """Return score rows for the mean of the finite `values` and its 95% interval, by resampling storms.

    Errors within a storm are correlated, so resampling single cases would make the interval far too narrow.
    """
    is_valid = np.isfinite(values)
    if not is_valid.any():
        return []
    _, group = np.unique(storm_index[is_valid], return_inverse=True)
    totals, counts = np.bincount(group, values[is_valid]), np.bincount(group)
    samples = np.random.default_rng(0).integers(len(counts), size=(BOOTSTRAP_SAMPLE_COUNT, len(counts)))
    low, high = np.quantile(totals[samples].sum(axis=1) / counts[samples].sum(axis=1), INTERVAL_QUANTILES)
    estimates = {metric: values[is_valid].mean(), f"{metric}_low": low, f"{metric}_high": high}
    return [(method, case, name, float(value)) for name, value in estimates.items()]
