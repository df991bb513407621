"""Cross-validation of the smooth SVM on an Isomap: the paper's ten folds, and leave-one-episode-out."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...enso.groups import PARTS_PER_EPISODE
from .ssvm import fit_ssvm

# The paper's best numbers of neighbours, for its two distances.
MARKOV_NEIGHBOURS = 4
TRIPLOT_NEIGHBOURS = 6
_RANDOM_FOLD_COUNT = 10
_TIE_DECIMALS = 9


def compute_majority_error(is_warm: Bools) -> float:
    """Return the error rate of always predicting the more frequent phase."""
    return float(min(is_warm.mean(), 1 - is_warm.mean()))


def compute_protocol_errors(points: Floats, is_warm: Bools) -> Floats:
    """Return error rates: rows are ten-fold and leave-one-episode-out, columns are training and test.

    `points` (parts, dimensions) has five consecutive rows for each episode in `is_warm`.
    """
    ten_fold = np.random.default_rng(0).permutation(len(points)) % _RANDOM_FOLD_COUNT
    episode_out = np.arange(len(points)) // PARTS_PER_EPISODE
    return np.array(
        [cross_validate(points, is_warm.repeat(PARTS_PER_EPISODE), fold) for fold in (ten_fold, episode_out)]
    )


def cross_validate(points: Floats, is_warm: Bools, fold: Ints) -> tuple[float, float]:
    """Return the SSVM's mean training error rate and its held-out error rate, each from 0 to 1.

    `points` is (items, dimensions). `is_warm` is each item's label, and `fold` its fold.
    """
    training_errors, error_count = [], 0
    for fold_id in np.unique(fold):
        is_training = fold != fold_id
        is_misclassified = _find_misclassified(points, is_warm, is_training)
        training_errors.append(is_misclassified[is_training].mean())
        error_count += is_misclassified[~is_training].sum()
    return float(np.mean(training_errors)), float(error_count / len(points))


def compute_leave_pair_out_errors(points: Floats, is_warm: Bools) -> Floats:
    """Return `[a, b]`: the error rate on episode b with episodes a and b held out (only one on the diagonal).

    `points` has the same number of consecutive rows for each episode in `is_warm`.
    """
    part_count = len(points) // len(is_warm)
    episode, labels = np.arange(len(points)) // part_count, is_warm.repeat(part_count)
    errors = np.empty((len(is_warm), len(is_warm)))
    for a, b in combinations_with_replacement(range(len(is_warm)), 2):
        is_misclassified = _find_misclassified(points, labels, is_training=(episode != a) & (episode != b))
        errors[a, b] = is_misclassified[episode == b].mean()
        errors[b, a] = is_misclassified[episode == a].mean()
    return errors


def compute_nested_errors(errors_by_setting: Sequence[Floats]) -> tuple[Floats, Ints]:
    """Return each episode's error under the setting that is best on the others, and that setting's index.

    `errors_by_setting` holds `compute_leave_pair_out_errors` for each setting. No fit that selects an
    episode's setting is trained on that episode. The earlier setting wins a tie.
    """
    errors = np.array(errors_by_setting)
    outer_errors = np.diagonal(errors, axis1=1, axis2=2)
    inner_errors = errors.sum(axis=2) - outer_errors
    selected = inner_errors.round(_TIE_DECIMALS).argmin(axis=0)
    return outer_errors[selected, np.arange(len(selected))], selected


def _find_misclassified(points: Floats, is_warm: Bools, is_training: Bools) -> Bools:
    """Fit to the points where `is_training`, and return which of all `points` are misclassified."""
    svm = fit_ssvm(points[is_training], is_warm[is_training])
    return np.asarray((svm.compute_decision_values(points) > 0) != is_warm)
