"""The results of quality control."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

Check = Literal[
    "marked", "date", "range", "spike", "rate", "dropout", "flat", "balance", "dry_rise", "unverified"
]  # fmt: skip
ReadingKey = tuple[np.datetime64, str]  # the UTC hour ending, and the column


@dataclass(frozen=True)
class Flag:
    """A reading that failed `check`.

    As in QARTOD, it has one of two grades. A rejected reading is not used. A suspect one is used, because the
    gauges do not show which reading is wrong. `estimate` is what the water balance gives, if it gives any.
    """

    time: np.datetime64
    column: str
    value: float
    check: Check
    is_rejected: bool = True
    estimate: float | None = None

    @property
    def key(self) -> ReadingKey:
        """The time and the column."""
        return self.time, self.column


@dataclass(frozen=True, eq=False)
class Screening:
    """Screened readings. Both tables are indexed by UTC hour ending.

    Attributes:
        accepted: The readings that were not rejected.
        estimates: The inflow and release from the water balance, in hours where `accepted` has none.
        flags: The readings that failed a check, by time.
        stopped_gauges: The time of the last reading of each column that has ended before the others.
        now: The last hour that was checked.
    """

    accepted: pd.DataFrame
    estimates: pd.DataFrame
    flags: tuple[Flag, ...]
    stopped_gauges: dict[str, np.datetime64]
    now: np.datetime64

    @cached_property
    def values(self) -> pd.DataFrame:
        """The accepted readings, with their gaps filled by the estimates."""
        return self.accepted if self.estimates.empty else self.accepted.combine_first(self.estimates)

    def select_since(self, start: np.datetime64) -> "Screening":
        """Return the readings, estimates and flags from `start` on."""
        flags = tuple(flag for flag in self.flags if flag.time >= start)
        return replace(
            self, accepted=self.accepted.loc[start:], estimates=self.estimates.loc[start:], flags=flags
        )

    def get_estimated_times(self, column: str) -> tuple[np.datetime64, ...]:
        """Return the hours in which `values` has an estimate of `column`."""
        return tuple(self.estimates[column].dropna().index.to_numpy()) if column in self.estimates else ()
