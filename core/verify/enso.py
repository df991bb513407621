"""Leave-one-episode-out scores of the default ENSO classifier."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Bools, Floats
from ..enso.classification import UNCLEAR, classify_storms, select_phase
from ..enso.episodes import NEUTRAL, ONI, Episode, load_episodes
from ..enso.folds import Fold, build_fold_excluding, get_spell_signs
from ..enso.groups import (
    PARTS_PER_EPISODE,
    StormGroup,
    is_warm,
    list_episode_groups,
    list_spell_groups,
    split_into_parts,
)
from ..enso.statistics import STATISTICS
from ..published.enso_triplots.validation import compute_majority_error
from ..tracks.archive import Archive
from .parallel import map_parallel
from .score_rows import Score

DEFAULT_PERMUTATION_COUNT = 99
# The conventional seasonal statistics: a baseline for the value of the others.
BASIC_STATISTICS = ("genesis_lat", "genesis_lon", "life", "peak_wind", "energy")
ABLATIONS = {
    "without_lulls": tuple(name for name in STATISTICS if name != "lull"),
    "five_statistics": BASIC_STATISTICS,
}
# Permutations go to the workers in this many batches, so that the folds are serialised only a few times.
_BATCH_COUNT = 10
_TIE_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class _HeldOutEpisode:
    """A held-out episode: its training fold, and the anomalies of each part and then of the episode."""

    episode: Episode
    fold: Fold
    test_anomalies: list[Floats]

    def select_statistics(self, names: Sequence[str]) -> "_HeldOutEpisode":
        """Restrict to the statistics in `names`. Each statistic's anomalies are independent of the others."""
        columns = [STATISTICS.index(name) for name in names]
        fold = replace(self.fold, statistics=self.fold.statistics[list(names)])
        return _HeldOutEpisode(
            self.episode, fold, [anomalies[:, columns] for anomalies in self.test_anomalies]
        )


def score_classifier(
    archive: Archive, permutation_count: int = DEFAULT_PERMUTATION_COUNT, enso_index: str = ONI
) -> Iterator[Score]:
    """Yield (method, case, metric, value) for the classifier, two ablations and the majority baseline."""
    groups = list_episode_groups(archive, enso_index)
    warm = is_warm(groups)
    held_out_episodes = [_hold_out_episode(group, archive, enso_index) for group in groups]
    yield from _score_default_method(held_out_episodes, warm, permutation_count, enso_index)

    neutral = [group for group in list_spell_groups(archive, enso_index) if group.episode.phase == NEUTRAL]
    predicted_phases = np.array(
        [classify_storms(group.tracks, archive, True, enso_index).predicted_phase for group in neutral]
    )
    yield "default", "neutral_spells", "cases", len(neutral)
    yield "default", "neutral_spells", "unclear", float((predicted_phases == UNCLEAR).mean())

    for method, statistic_names in ABLATIONS.items():
        ablated_episodes = [held_out.select_statistics(statistic_names) for held_out in held_out_episodes]
        for case, probabilities in _predict_held_out(ablated_episodes, warm, enso_index).items():
            yield method, case, "error", float(_is_misclassified(probabilities, warm).mean())
    for case, part_count in (("fifths", PARTS_PER_EPISODE), ("episodes", 1)):
        yield "majority", case, "error", compute_majority_error(warm)
        yield "majority", case, "cases", part_count * len(groups)


def compute_standard_error(by_episode: Floats) -> float:
    """Return the standard error of the mean of `by_episode`."""
    return float(by_episode.std(ddof=1) / np.sqrt(len(by_episode)))


def compute_permutation_p_values(
    compute_errors: Callable[[Bools], Floats], warm: Bools, permutation_count: int
) -> Floats:
    """Return a p-value for each error rate of `compute_errors`, by permuting the episode labels `warm`.

    p = (1 + permutations with an error no larger than the observed one) / (1 + `permutation_count`).
    """
    rng = np.random.default_rng(0)
    labelings = np.array([warm, *(rng.permutation(warm) for _ in range(permutation_count))])
    batches = np.array_split(labelings, min(_BATCH_COUNT, len(labelings)))
    observed, *permuted = np.concatenate(
        list(map_parallel(_compute_batch_errors, [(compute_errors, batch) for batch in batches]))
    )
    no_worse_count = (np.array(permuted) <= observed + _TIE_TOLERANCE).sum(axis=0)
    return np.asarray((1 + no_worse_count) / (1 + permutation_count))


def _compute_batch_errors(compute_errors: Callable[[Bools], Floats], labelings: Bools) -> Floats:
    return np.array([compute_errors(labels) for labels in labelings])


def _score_default_method(
    held_out_episodes: Sequence[_HeldOutEpisode], warm: Bools, permutation_count: int, enso_index: str
) -> Iterator[Score]:
    by_case = _predict_held_out(held_out_episodes, warm, enso_index)
    p_values = compute_permutation_p_values(
        partial(_compute_error_rates, held_out_episodes, enso_index), warm, permutation_count
    )
    true_phases = np.array([held_out.episode.phase for held_out in held_out_episodes])
    for (case, probabilities), p_value in zip(by_case.items(), p_values, strict=True):
        by_episode = _is_misclassified(probabilities, warm).mean(axis=1)
        predicted_phases = np.array([[select_phase(part) for part in parts] for parts in probabilities])
        is_correct = predicted_phases == true_phases[:, None]
        yield "default", case, "error", float(by_episode.mean())
        yield "default", case, "standard_error", compute_standard_error(by_episode)
        yield "default", case, "p_value", float(p_value)
        yield "default", case, "unclear", float((predicted_phases == UNCLEAR).mean())
        yield "default", case, "wrong_phase", float((~is_correct & (predicted_phases != UNCLEAR)).mean())


def _hold_out_episode(group: StormGroup, archive: Archive, enso_index: str) -> _HeldOutEpisode:
    fold = build_fold_excluding(group.tracks, archive, STATISTICS, enso_index)
    return _HeldOutEpisode(
        group.episode,
        fold,
        [fold.compute_anomalies(part.tracks) for part in (*split_into_parts([group]), group)],
    )


def _compute_error_rates(
    held_out_episodes: Sequence[_HeldOutEpisode], enso_index: str, warm: Bools
) -> Floats:
    """Return the error rate of each case."""
    by_case = _predict_held_out(held_out_episodes, warm, enso_index)
    return np.array([_is_misclassified(probabilities, warm).mean() for probabilities in by_case.values()])


def _predict_held_out(
    held_out_episodes: Sequence[_HeldOutEpisode], warm: Bools, enso_index: str
) -> dict[str, Floats]:
    """Return probabilities (episode, part, phase) by case, after training with the labels `warm`."""
    signs = get_spell_signs(enso_index)
    episode_indices = [load_episodes(enso_index).index(held_out.episode) for held_out in held_out_episodes]
    signs[episode_indices] = np.where(warm, 1, -1)
    models = [held_out.fold.fit(signs) for held_out in held_out_episodes]
    probabilities = np.array(
        [
            [model.predict_probabilities(part) for part in held_out.test_anomalies]
            for model, held_out in zip(models, held_out_episodes, strict=True)
        ]
    )
    return {"fifths": probabilities[:, :PARTS_PER_EPISODE], "episodes": probabilities[:, PARTS_PER_EPISODE:]}


def _is_misclassified(probabilities: Floats, warm: Bools) -> Bools:
    """Force a choice between El Niño and La Niña, as in the paper; there is no "unclear" class."""
    return np.asarray((probabilities[..., 0] > probabilities[..., -1]) != warm[:, None])
