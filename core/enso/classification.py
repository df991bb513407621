"""Classification of any set of storms, by a model trained without their period."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import InputError
from ..tracks.archive import Archive
from ..tracks.track import Track
from .classifier import Classifier
from .episodes import EL_NINO, LA_NINA, NEUTRAL, ONI, PHASES, get_phases
from .folds import build_fold_excluding, get_spell_signs
from .statistics import compute_storm_statistics, get_statistic_signs

UNCLEAR = "Neutral or unclear"
MIN_PHASE_PROBABILITY = 0.6
MAX_CLASSIFIED_STORMS = 5000
_BASIN_LON = (100, 180)


@dataclass(frozen=True, eq=False)
class PhaseClassification:
    """The result of `classify_storms`.

    By statistic, `contributions` is its contribution to the mean score (positive towards El Niño), and
    `mean_anomalies` the storms' mean anomaly in standard deviations (positive above climatology). `scores`
    has one value per track. `index` names the ENSO index, "oni" or "roni".
    """

    tracks: tuple[Track, ...]
    skipped_count: int
    model: Classifier
    training_storm_count: int
    probabilities: dict[str, float]
    scores: Floats
    contributions: dict[str, float]
    mean_anomalies: dict[str, float]
    index: str

    @property
    def predicted_phase(self) -> str:
        """`EL_NINO`, `LA_NINA` or `UNCLEAR`."""
        return select_phase(np.array(list(self.probabilities.values())))

    def to_table(self) -> pd.DataFrame:
        """Return a row per storm, with the phase that its score favours (`leans`) and that at genesis."""
        genesis = np.array([track.time[0] for track in self.tracks])
        return pd.DataFrame(
            {
                "storm_id": [track.storm_id for track in self.tracks],
                "name": [track.name for track in self.tracks],
                "genesis": genesis,
                "score": self.scores.round(3),
                "leans": np.where(self.scores > self.model.boundary, EL_NINO, LA_NINA),
                f"{self.index}_phase": get_phases(genesis, self.index),
            }
        )


def select_phase(probabilities: Floats) -> str:
    """Return the most probable phase, or `UNCLEAR` if it is neutral or below `MIN_PHASE_PROBABILITY`."""
    phase = PHASES[probabilities.argmax()]
    return phase if phase != NEUTRAL and probabilities.max() >= MIN_PHASE_PROBABILITY else UNCLEAR


def classify_storms(
    tracks: Sequence[Track], archive: Archive, complete: bool = False, enso_index: str = ONI
) -> PhaseClassification:
    """Classify the ENSO phase from the observed fixes of `tracks`, skipping storms outside the west Pacific.

    The intervals between storms are used only if `complete`, meaning that `tracks` are all of the archive's
    storms of their period. Statistics that need an intensity are used only if the tracks have one. Raises
    `InputError` if there are too many storms, no usable one, or too few episodes left for training.
    """
    if len(tracks) > MAX_CLASSIFIED_STORMS:
        raise InputError(
            "{count:,} storms exceed the limit of {max_count:,}. Give one season.",
            count=len(tracks),
            max_count=MAX_CLASSIFIED_STORMS,
        )
    observed = [track.take(~track.is_forecast) for track in tracks]
    usable = tuple(track for track in observed if _has_fix_in_basin(track))
    if not usable:
        raise InputError(
            "There is no storm to classify: none was observed in the west Pacific (north of the equator, "
            "100-180° E). Choose a longer period or other tracks."
        )
    statistic_names = list(compute_storm_statistics(usable).dropna(axis="columns"))
    if complete:
        statistic_names.append("lull")
    fold = build_fold_excluding(usable, archive, statistic_names, enso_index)
    anomalies = fold.compute_anomalies(usable)
    model = fold.fit(get_spell_signs(enso_index))
    means = anomalies.mean(axis=0)
    return PhaseClassification(
        tracks=usable,
        skipped_count=len(tracks) - len(usable),
        model=model,
        training_storm_count=len(fold.spell_index),
        probabilities=dict(zip(PHASES, model.predict_probabilities(anomalies).tolist(), strict=True)),
        scores=anomalies @ model.weights,
        contributions=dict(zip(statistic_names, (means * model.weights).tolist(), strict=True)),
        mean_anomalies=dict(
            zip(statistic_names, (means * get_statistic_signs(statistic_names)).tolist(), strict=True)
        ),
        index=enso_index,
    )


def _has_fix_in_basin(track: Track) -> bool:
    west, east = _BASIN_LON
    return bool(((track.lat > 0) & (track.lon >= west) & (track.lon <= east)).any())
