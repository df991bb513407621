"""Scores of an experiment's runs against the baselines, and a test of the analog count's effect.

Methods have the score table's codes: `paper_100` or `default_100` for a count, or one of `BASELINES`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...track_forecast.cases import LEAD_H, ForecastCases, Prediction
from .runs import Experiment, TrainingRun

UNTUNED = "default"
BASELINES = (UNTUNED, "persistence", "cliper", "analog_mean")
TRACK_METRICS = ["error_km", "rmse_lat_deg", "rmse_lon_deg", "mae_lat_deg", "mae_lon_deg"]
SIGNIFICANCE_LEVEL = 0.05
_MIN_RESIDUAL = 1e-30  # Prevents division by zero when the effects explain all variance.


def parse_analog_count(method: str) -> int:
    """Return the analog count in a `method` code such as `paper_100`."""
    return int(method.rpartition("_")[2])


def score_by_lead(cases: ForecastCases, prediction: Prediction) -> pd.DataFrame:
    """Return `lead_h`, the count of `cases` and `TRACK_METRICS` by lead. Leads with no case are omitted.

    `error_km` is the mean great-circle error, and the others are each axis's RMSE and MAE in degrees.
    Only cases with a verifying position count.
    """
    error_km = pd.DataFrame(cases.compute_error_km(prediction))
    lat, lon = map(pd.DataFrame, cases.compute_error_degrees(prediction))
    scores = pd.DataFrame(
        {
            "lead_h": LEAD_H[: prediction.lead_count],
            "cases": error_km.count(),
            "error_km": error_km.mean(),
            "rmse_lat_deg": (lat**2).mean() ** 0.5,
            "rmse_lon_deg": (lon**2).mean() ** 0.5,
            "mae_lat_deg": lat.abs().mean(),
            "mae_lon_deg": lon.abs().mean(),
        }
    )
    return scores[scores["cases"] > 0]


def compute_anova_p_value(errors: Floats) -> float:
    """Return the p-value for equal treatment means, by two-way ANOVA of `errors` (blocks, treatments).

    F = treatment mean square / residual mean square, with k - 1 and (n - 1)(k - 1) degrees of freedom for n
    blocks and k treatments. Both must be at least 2.
    """
    from scipy.special import fdtrc

    block_count, treatment_count = errors.shape
    within_block = errors - errors.mean(axis=1, keepdims=True)
    effects = within_block.mean(axis=0)
    scaled_residual = ((within_block - effects) ** 2).sum() / (block_count - 1)
    f_statistic = block_count * (effects**2).sum() / max(scaled_residual, _MIN_RESIDUAL)
    return float(fdtrc(treatment_count - 1, (block_count - 1) * (treatment_count - 1), f_statistic))


@dataclass(frozen=True)
class AnalogCountEffect:
    """The effect of the analog count. `error_km` is each method's mean over all leads and seeds.

    `seed_spread_km` is the range of a count's error across seeds, averaged over counts; None unless two seeds
    have finished two counts or more. `is_significant` requires that the range across counts exceeds it, and
    that the F test passes.
    """

    error_km: Mapping[str, float]
    best: str
    worst: str
    best_baseline: str
    seed_spread_km: float | None = None
    is_significant: bool = False


@dataclass(frozen=True, eq=False)
class RunComparison:
    """An experiment's runs and baselines. Unfinished `runs`, as after a cancellation, are not scored."""

    experiment: Experiment
    baselines: Mapping[str, Prediction]
    runs: Sequence[TrainingRun]

    @cached_property
    def predictions(self) -> dict[str, dict[int, Prediction]]:
        """Predictions by method and seed: each count, the untuned networks, and the other baselines."""
        plan, model = self.experiment.plan, self.experiment.model
        by_method: dict[str, dict[int, Prediction]] = {}
        for run in self.runs:
            if run.prediction is not None:
                by_method.setdefault(plan.get_method_code(run.count), {})[run.seed] = run.prediction
        by_method[UNTUNED] = {
            seed: model.select_member(seed).predict(self.experiment.cases).truncate_leads(plan.steps)
            for seed in plan.seed_range
        }
        for method, prediction in self.baselines.items():
            by_method[method] = {plan.seed: prediction.truncate_leads(plan.steps)}
        return by_method

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each method, seed and lead. Empty when the track ends at the issue time."""
        tables = {
            (method, seed): score_by_lead(self.experiment.cases, prediction)
            for method, seeds in self.predictions.items()
            for seed, prediction in seeds.items()
        }
        keys = ["method", "seed"]
        return pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True)

    def summarize_scores(self) -> pd.DataFrame:
        """Return the mean scores over seeds by method and lead, with the minimum and maximum seed error."""
        means = {metric: (metric, "mean") for metric in TRACK_METRICS}
        spread = {"lowest_km": ("error_km", "min"), "highest_km": ("error_km", "max")}
        groups = self.scores.groupby(["method", "lead_h"], sort=False, as_index=False)
        return groups.agg(cases=("cases", "first"), **means, **spread)

    def evaluate_count_effect(self) -> AnalogCountEffect | None:
        """Test the analog count's effect. Returns None if no run has finished or no case can be scored."""
        count_methods = [method for method in self.predictions if method not in BASELINES]
        if self.scores.empty or not count_methods:
            return None
        by_seed = self.scores.pivot_table("error_km", "seed", "method")
        mean_km = by_seed.mean()
        best, worst = mean_km[count_methods].idxmin(), mean_km[count_methods].idxmax()
        best_baseline = mean_km[list(BASELINES)].idxmin()
        complete_seed_errors = by_seed[count_methods].dropna().to_numpy()
        if min(complete_seed_errors.shape) < 2:
            return AnalogCountEffect(mean_km.to_dict(), best, worst, best_baseline)
        spread_km = float(np.ptp(complete_seed_errors, axis=0).mean())
        gap_km = float(np.ptp(complete_seed_errors.mean(axis=0)))
        is_significant = (
            gap_km > spread_km and compute_anova_p_value(complete_seed_errors) < SIGNIFICANCE_LEVEL
        )
        return AnalogCountEffect(mean_km.to_dict(), best, worst, best_baseline, spread_km, is_significant)
