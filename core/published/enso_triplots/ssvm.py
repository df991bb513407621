"""The smooth support vector machine of Lee and Mangasarian (2001), with a Gaussian kernel.

It minimises  ν/2 ‖p(1 - y (K u + b))‖² + ½ (u·u + b²),  where p(x) = log(1 + exp(s x)) / s is a smooth
max(x, 0), by Newton's method with Armijo steps.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit

from ...arrays import Bools, Floats

SSVM_NU = 100.0
SHARPNESS = 20.0
_MAX_NEWTON_STEPS = 100
_RELATIVE_TOLERANCE = 1e-9  # Stop when the predicted decrease is below this fraction of the cost.
_ARMIJO_FRACTION = 1e-4  # The fraction of the predicted decrease that a step must achieve.


@dataclass(frozen=True, eq=False)
class Ssvm:
    """A fitted smooth SVM. `weights` holds u, one per training point, and then b."""

    points: Floats
    gamma: float
    weights: Floats

    def compute_decision_values(self, points: Floats) -> Floats:
        """Return K u + b for `points` (items, dimensions); it is positive for the positive class."""
        return compute_kernel_features(points, self.points, self.gamma) @ self.weights


def compute_kernel_features(points: Floats, centres: Floats, gamma: float) -> Floats:
    """Return exp(-γ ‖x - c‖²) as (points, centres), with a final column of ones."""
    return np.column_stack([np.exp(-gamma * cdist(points, centres, "sqeuclidean")), np.ones(len(points))])


def fit_ssvm(points: Floats, is_positive: Bools, nu: float = SSVM_NU, sharpness: float = SHARPNESS) -> Ssvm:
    """Fit to `points` (items, dimensions). `nu` is ν, and `sharpness` is s in the module's formula.

    γ is the reciprocal of the median squared distance between the points.
    """
    gamma = 1 / (float(np.median(pdist(points, "sqeuclidean"))) or 1)
    signed_features = compute_kernel_features(points, points, gamma) * np.where(is_positive, 1, -1)[:, None]

    def compute_slack_and_cost(weights: Floats) -> tuple[Floats, float]:
        slack = np.logaddexp(0, sharpness * (1 - signed_features @ weights)) / sharpness
        return slack, float(nu * slack @ slack + weights @ weights) / 2

    weights = np.zeros(signed_features.shape[1])
    slack, cost = compute_slack_and_cost(weights)
    for _ in range(_MAX_NEWTON_STEPS):
        slope = expit(sharpness * (1 - signed_features @ weights))
        gradient = weights - nu * (slack * slope) @ signed_features
        curvature = slope**2 + sharpness * slack * slope * (1 - slope)
        step = -np.linalg.solve(
            np.eye(len(weights)) + nu * (signed_features.T * curvature) @ signed_features, gradient
        )
        if -gradient @ step <= _RELATIVE_TOLERANCE * cost:
            break
        slack, new_cost = compute_slack_and_cost(weights + step)
        while new_cost > cost + _ARMIJO_FRACTION * gradient @ step:
            step /= 2
            slack, new_cost = compute_slack_and_cost(weights + step)
        weights, cost = weights + step, new_cost
    return Ssvm(points, gamma, weights)
