"""The track paper's training recipe: its hyperparameters, input states and training pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from ...geo import unwrap_lon
from ...tracks.intensity import fill_missing_pressure_hpa, fill_missing_wind_ms
from ...tracks.track import Track

ANALOG_COUNTS = (50, 100, 250, 500, 750)
PUBLISHED_EPOCHS = 150
TRAINING_FRACTION = 0.8
MIN_TRAINING_PAIRS = 5
# A best-track fix with neither pressure nor wind is usually a depression.
_DEPRESSION_HPA, _DEPRESSION_MS = 1004.0, 12.0


@dataclass(frozen=True)
class Hyperparameters:
    """The LSTM's six hyperparameters. The defaults are the published values."""

    batch: int = 26
    units: int = 42
    layers: int = 2
    learning_rate: float = 0.007
    dropout: float = 0.09
    weight_decay: float = 0.0004


PUBLISHED_HYPERPARAMETERS = Hyperparameters()


def build_states(track: Track) -> Floats:
    """Return the network's input, (fixes, 4): latitude and longitude (°), pressure (hPa) and wind (m/s)."""
    pressure = np.nan_to_num(fill_missing_pressure_hpa(track), nan=_DEPRESSION_HPA)
    wind = np.nan_to_num(fill_missing_wind_ms(track), nan=_DEPRESSION_MS)
    return np.column_stack([track.lat, unwrap_lon(track.lon), pressure, wind])


def build_training_pairs(analogs: Sequence[Track], steps: int) -> tuple[Floats, Floats]:
    """Return states (pairs, 4), and the positions (pairs, `steps`, 2) that followed each in the same storm.

    Storms are sorted by date, as in the paper, so that a split holds out the latest. Raises `InputError` if
    there are fewer than `MIN_TRAINING_PAIRS`.
    """
    storms = [build_states(track) for track in sorted(analogs, key=lambda track: track.time[0])]
    states = np.concatenate(storms)
    remaining_fix_counts = np.concatenate([np.arange(len(storm))[::-1] for storm in storms])
    rows = np.flatnonzero(remaining_fix_counts >= steps)
    if len(rows) < MIN_TRAINING_PAIRS:
        raise InputError(
            "These {count} analogs are too short to train on. Use more of them.", count=len(analogs)
        )
    target_rows = rows[:, None] + np.arange(1, steps + 1)
    return states[rows], states[target_rows, :2]
