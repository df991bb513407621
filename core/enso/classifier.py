"""The default ENSO classifier: it scores each storm and classifies a period by the mean score.

The score is a ridge regression of the phase (+1 warm, -1 cold) on the storm's statistics, expressed as
anomalies from the climatology for its day of the year. Each anomaly is signed so that El Niño raises it, and
the weights are non-negative. The mean score of n storms is normal about its phase's centre with variance
`between_variance + within_variance / n`, so a small sample gives low confidence.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from ..arrays import DAYS_PER_YEAR, Floats, Ints, Times
from .statistics import compute_day_of_year

_PENALTIES = np.array([0.01, 0.1, 1, 10])
PHASE_SIGNS = (1, 0, -1)  # in the order of `episodes.PHASES`


@dataclass(frozen=True, eq=False)
class Climatology:
    """The annual cycle of each statistic (a mean and two harmonics), and its residual standard deviation."""

    cycle_coefficients: Floats
    residual_std: Floats

    def compute_anomalies(self, statistics: Floats, genesis: Times) -> Floats:
        """Standardise `statistics` (storms, statistics) against the cycle at `genesis`. NaN becomes 0."""
        return np.nan_to_num(
            (statistics - _build_harmonic_basis(genesis) @ self.cycle_coefficients) / self.residual_std
        )


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted classifier. `centres`, the three phases' mean scores, and the variances are out-of-sample."""

    weights: Floats
    penalty: float
    centres: Floats
    between_variance: float
    within_variance: float

    @property
    def boundary(self) -> float:
        """The mean score at which El Niño and La Niña are equally likely."""
        return float(self.centres[0] + self.centres[-1]) / 2

    def compute_score_std(self, storm_count: int) -> float:
        """Return the standard deviation of the mean score of `storm_count` storms, or 1 if it is zero."""
        # With no signal every weight is zero, and so is every score and centre.
        return float(np.sqrt(self.between_variance + self.within_variance / storm_count)) or 1.0

    def predict_probabilities(self, anomalies: Floats) -> Floats:
        """Return P(El Niño, neutral, La Niña) for `anomalies` (storms, statistics), with equal priors.

        P is proportional to exp(-z² / 2), where z = (mean score - centre) / `compute_score_std`.
        """
        squared_z = (
            ((anomalies @ self.weights).mean() - self.centres) / self.compute_score_std(len(anomalies))
        ) ** 2
        likelihood = np.exp((squared_z.min() - squared_z) / 2)
        return np.asarray(likelihood / likelihood.sum())


def fit_climatology(statistics: Floats, genesis: Times) -> Climatology:
    """Fit the annual cycle to `statistics` (storms, statistics) by least squares, ignoring NaN.

    x = a0 + Σ (a_k cos kθ + b_k sin kθ) for k = 1, 2, where θ is the angle of `genesis` in the year.
    """
    basis = _build_harmonic_basis(genesis)
    cycle = np.column_stack(
        [
            np.linalg.lstsq(basis[np.isfinite(column)], column[np.isfinite(column)])[0]
            for column in statistics.T
        ]
    )
    return Climatology(cycle, np.nanstd(statistics - basis @ cycle, axis=0))


def fit_classifier(anomalies: Floats, spell_index: Ints, sign: Ints) -> Classifier:
    """Fit the classifier to `anomalies` (storms, statistics), in standard deviations.

    `spell_index` is each storm's spell, and `sign` its phase (+1, 0 or -1). Neutral storms are excluded from
    the regression; they only set the neutral centre. The centres and variances are those of held-out scores.
    """
    is_labelled = sign != 0
    weights, penalty, held_out_scores = _fit_cross_validated_ridge(
        anomalies[is_labelled], sign[is_labelled], pd.factorize(spell_index[is_labelled])[0]
    )
    scores = anomalies @ weights
    scores[is_labelled] = held_out_scores
    centres = np.array([scores[sign == value].mean() for value in PHASE_SIGNS])
    residuals = scores - centres[PHASE_SIGNS[0] - sign]
    return Classifier(weights, penalty, centres, *_estimate_variance_components(residuals, spell_index))


def _fit_cross_validated_ridge(
    anomalies: Floats, target: Ints, episode: Ints
) -> tuple[Floats, float, Floats]:
    """Regress `target` (±1) on `anomalies`, with the penalty of minimum leave-one-episode-out squared error.

    `episode` numbers each storm's episode from 0. Return the weights, the penalty, and each storm's score
    by the fit without its episode.
    """
    design = np.column_stack([anomalies, np.ones(len(target))])
    # Both phases have the same total weight, regardless of their storm counts.
    storm_weight = 0.5 / np.where(target > 0, (target > 0).sum(), (target < 0).sum())
    grams, moments = _build_normal_equations(design, target, storm_weight, episode)
    total_gram, total_moment = grams.sum(axis=0, keepdims=True), moments.sum(axis=0, keepdims=True)

    # Subtracting an episode's term from the normal equations holds that episode out.
    held_out_fits = _solve_nonnegative_ridge(total_gram - grams, total_moment - moments)
    predictions = (held_out_fits[:, episode] * design).sum(axis=-1)  # (penalties, storms)
    penalty_index = ((predictions - target) ** 2 @ storm_weight).argmin()
    weights = _solve_nonnegative_ridge(total_gram, total_moment)[penalty_index, 0, :-1]
    # Scores exclude the intercept, which is biased away from the phase of the held-out episode.
    held_out_scores = predictions[penalty_index] - held_out_fits[penalty_index, episode, -1]
    return weights, float(_PENALTIES[penalty_index]), held_out_scores


def _build_normal_equations(
    design: Floats, target: Ints, storm_weight: Floats, episode: Ints
) -> tuple[Floats, Floats]:
    """Return each episode's XᵀWX (episodes, terms, terms) and XᵀWy (episodes, terms)."""
    masks = [episode == number for number in range(episode.max() + 1)]
    grams = np.array([(design[mask].T * storm_weight[mask]) @ design[mask] for mask in masks])
    moments = np.array([(storm_weight * target)[mask] @ design[mask] for mask in masks])
    return grams, moments


def _solve_nonnegative_ridge(grams: Floats, moments: Floats) -> Floats:
    """Return non-negative ridge weights and an unconstrained intercept (last), as (penalty, fit, term).

    Each fit is given by its normal equations: XᵀWX in `grams` and XᵀWy in `moments`, where the last column of
    X is ones. Centring eliminates the intercept. With L Lᵀ = XᵀWX + penalty I, the weights are the
    non-negative least-squares solution of Lᵀ w = L⁻¹ XᵀWy.
    """
    total_weight, feature_sums, target_sum = grams[:, -1:, -1], grams[:, -1, :-1], moments[:, -1:]
    feature_means = feature_sums / total_weight
    centred_grams = grams[:, :-1, :-1] - feature_sums[:, :, None] * feature_means[:, None, :]
    centred_moments = moments[:, :-1] - feature_means * target_sum
    ridges = _PENALTIES[:, None, None, None] * np.eye(feature_sums.shape[1])
    cholesky_factors = np.linalg.cholesky(centred_grams + ridges)
    right_hand_sides = np.linalg.solve(cholesky_factors, centred_moments[..., None])[..., 0]
    weights = np.empty_like(right_hand_sides)
    for fit in np.ndindex(right_hand_sides.shape[:2]):
        weights[fit] = nnls(cholesky_factors[fit].T, right_hand_sides[fit])[0]
    intercepts = target_sum / total_weight - (weights * feature_means).sum(axis=-1, keepdims=True)
    return np.concatenate([weights, intercepts], axis=-1)


def _estimate_variance_components(residuals: Floats, spell_index: Ints) -> tuple[float, float]:
    """Return the between-spell and within-spell variances, by one-way ANOVA with unequal group sizes."""
    group = pd.factorize(spell_index)[0]
    counts = np.bincount(group)
    means = np.bincount(group, residuals) / counts
    within = ((residuals - means[group]) ** 2).sum() / (len(group) - len(counts))
    mean_square = counts @ means**2 / (len(counts) - len(PHASE_SIGNS))
    effective_group_size = (len(group) - counts @ counts / len(group)) / (len(counts) - 1)
    return float(max(mean_square - within, 0) / effective_group_size), float(within)


def _build_harmonic_basis(times: Times) -> Floats:
    """Return (times, 5): a constant, and the cosine and sine of the first two annual harmonics."""
    angle = 2 * np.pi * compute_day_of_year(times) / DAYS_PER_YEAR
    harmonics = (function(order * angle) for order in (1, 2) for function in (np.cos, np.sin))
    return np.column_stack([np.ones(len(angle)), *harmonics])
