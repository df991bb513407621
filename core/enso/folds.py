"""Training folds for the ENSO classifier: the archive without the period being classified."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Times
from ..errors import InputError
from ..tracks.archive import Archive
from ..tracks.track import Track
from .classifier import PHASE_SIGNS, Classifier, Climatology, fit_classifier, fit_climatology
from .episodes import ONI, PHASES, find_spell_indices, load_episodes
from .groups import FIRST_SATELLITE_SEASON
from .statistics import STATISTICS, compute_lulls, compute_storm_statistics, get_statistic_signs

MIN_SPELLS_PER_PHASE = 3


@dataclass(frozen=True, eq=False)
class Fold:
    """The training storms, one per row. The climatology and the weights are fitted on these alone."""

    statistics: pd.DataFrame
    genesis: Times
    spell_index: Ints

    def fit(self, signs: Ints) -> Classifier:
        """Fit a classifier. `signs` is `get_spell_signs()`, or a permutation of it for a permutation test."""
        return fit_classifier(self._training_anomalies, self.spell_index, signs[self.spell_index])

    def compute_anomalies(self, tracks: Sequence[Track]) -> Floats:
        """Return the anomalies (storms, statistics) of `tracks`, signed so that El Niño raises each."""
        genesis = np.array([track.time[0] for track in tracks])
        return self._compute_signed_anomalies(
            compute_storm_statistics(tracks).assign(lull=compute_lulls(genesis, self.genesis)), genesis
        )

    @cached_property
    def _climatology(self) -> Climatology:
        return fit_climatology(self.statistics.to_numpy(), self.genesis)

    @cached_property
    def _training_anomalies(self) -> Floats:
        return self._compute_signed_anomalies(self.statistics, self.genesis)

    def _compute_signed_anomalies(self, statistics: pd.DataFrame, genesis: Times) -> Floats:
        names = self.statistics.columns
        return get_statistic_signs(names) * self._climatology.compute_anomalies(
            statistics[names].to_numpy(), genesis
        )


def get_spell_signs(enso_index: str = ONI) -> Ints:
    """Return +1 (El Niño), 0 or -1 (La Niña) for each of `load_episodes(enso_index)`."""
    return np.array([PHASE_SIGNS[PHASES.index(spell.phase)] for spell in load_episodes(enso_index)])


def build_fold_excluding(
    tracks: Sequence[Track],
    archive: Archive,
    statistic_names: Sequence[str] = STATISTICS,
    enso_index: str = ONI,
) -> Fold:
    """Build a fold without the spells in which `tracks` formed, or any storm alive within five days of one.

    Raises `InputError` if a phase has fewer than `MIN_SPELLS_PER_PHASE` spells left.
    """
    spell_index = find_spell_indices(archive.start_times, enso_index)
    held_out_spells = find_spell_indices(np.array([track.time[0] for track in tracks]), enso_index)
    is_training = (
        (archive.seasons >= FIRST_SATELLITE_SEASON)
        & (spell_index >= 0)
        & ~np.isin(spell_index, held_out_spells)
    )
    for track in tracks:
        is_training &= ~archive.mask_concurrent_storms(track)
    signs = get_spell_signs(enso_index)[np.unique(spell_index[is_training])]
    if min((signs == sign).sum() for sign in PHASE_SIGNS) < MIN_SPELLS_PER_PHASE:
        raise InputError(
            "These storms span so many years that too few episodes remain for training. Choose one season, "
            "or a few."
        )
    genesis = archive.start_times[is_training]
    # A lull is measured within its spell, so that none spans a held-out spell.
    is_first_of_spell = genesis == pd.Series(genesis).groupby(spell_index[is_training]).transform("min")
    lull = np.where(is_first_of_spell, np.nan, compute_lulls(genesis, genesis))
    return Fold(
        _compute_archive_statistics(archive)[is_training].assign(lull=lull)[list(statistic_names)],
        genesis,
        spell_index[is_training],
    )


@lru_cache(maxsize=4)
def _compute_archive_statistics(archive: Archive) -> pd.DataFrame:
    return compute_storm_statistics(archive.tracks)
