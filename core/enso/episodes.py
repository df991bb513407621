"""The bundled ENSO calendars, by the ONI and by the Relative ONI.

A spell is a run of months in one phase: an El Niño or La Niña episode, or the neutral period between two.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Ints, Times
from ..paths import ASSETS

# These are codes; the reporting layer translates them for display.
PHASES = ("El Niño", "Neutral", "La Niña")
EL_NINO, NEUTRAL, LA_NINA = PHASES
UNKNOWN = "Unknown"
ENSO_INDICES = ("oni", "roni")
ONI, RELATIVE_ONI = ENSO_INDICES


@dataclass(frozen=True)
class Episode:
    """A spell from `first_month` to `last_month` inclusive. `peak_c` is the index's peak, NaN if neutral."""

    phase: str
    first_month: np.datetime64
    last_month: np.datetime64
    peak_c: float

    @property
    def years(self) -> str:
        """The span of years, such as "1997-98"."""
        first, last = str(self.first_month)[:4], str(self.last_month)[:4]
        if first == last:
            return first
        same_century = first[:2] == last[:2]
        return f"{first}-{last[2:] if same_century else last}"

    @property
    def label(self) -> str:
        """The identifier in URLs and files, such as "El Niño 1997-98"."""
        return f"{self.phase} {self.years}"


def get_episodes_path(enso_index: str = ONI) -> Path:
    """Return the path of the bundled episode table for `enso_index`."""
    return ASSETS / "enso" / ("episodes.csv" if enso_index == ONI else f"episodes_{enso_index}.csv")


def load_episodes(enso_index: str = ONI) -> tuple[Episode, ...]:
    """Return all spells of `enso_index`, in chronological order and without gaps."""
    return _read_episodes(get_episodes_path(enso_index))


def find_spell_indices(times: Times, enso_index: str = ONI) -> Ints:
    """Return each time's index in `load_episodes(enso_index)`, or -1 outside the calendar."""
    spells = load_episodes(enso_index)
    edges = np.array(
        [*(spell.first_month for spell in spells), spells[-1].last_month + np.timedelta64(1, "M")]
    )
    spell_index = np.searchsorted(edges, times.astype("datetime64[M]"), side="right") - 1
    return np.where(spell_index < len(spells), spell_index, -1)


def get_phases(times: Times, enso_index: str = ONI) -> NDArray[np.str_]:
    """Return one of `PHASES` for each of `times`, or `UNKNOWN` outside the calendar."""
    phases = np.array([*(spell.phase for spell in load_episodes(enso_index)), UNKNOWN])
    return phases[find_spell_indices(times, enso_index)]


@cache
def _read_episodes(file: Path) -> tuple[Episode, ...]:
    return tuple(
        Episode(phase, np.datetime64(first, "M"), np.datetime64(last, "M"), peak)
        for phase, first, last, peak in pd.read_csv(file).itertuples(index=False)
    )
