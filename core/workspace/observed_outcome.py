"""The observed outcome of a storm: for display and scoring, never an input of a forecast."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ..arrays import Times
from ..errors import InputError
from ..inflow.model import StormRecord
from ..records.passages import Passage
from ..reservoir.gauge_records import load_measured_passage, load_operator_release_cms
from ..reservoir.reservoir import Reservoir
from ..tracks.track import Track


@dataclass(frozen=True, eq=False)
class ObservedOutcome:
    """The full track and records of `storm`. A forecast had only its first `available_fix_count` fixes."""

    storm: Track
    reservoir: Reservoir
    available_fix_count: int

    @property
    def future_track(self) -> Track:
        """The observed fixes from the last available one on."""
        return self.storm.get_history().take(slice(self.available_fix_count - 1, None))

    @cached_property
    def record(self) -> StormRecord | None:
        """The storm's peak inflow and rain total, which are bundled with the model."""
        return self.reservoir.model.find_record(self.storm.get_history())

    @cached_property
    def passage(self) -> Passage | None:
        """The hourly and daily measurements, or `None` without the gauge records."""
        try:
            return load_measured_passage(self.reservoir, self.storm.get_history())
        except InputError:
            return None

    def get_operated_release_cms(self, times: Times) -> pd.Series | None:
        """Return the operators' recorded release at `times`, or `None` without the gauge records."""
        return None if self.passage is None else load_operator_release_cms(self.reservoir, times)
