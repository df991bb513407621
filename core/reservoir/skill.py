"""The verification scores of a fitted reservoir, stored in its model file."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ..language import Message
from ..scores import build_score_table

ISSUED_LEADS_H = (24, 48, 72)
ROLLING_LEADS_H = (1, 3, 6, 12, 24)
PROBABILITY_BIN_EDGES = (0, 0.1, 0.3, 0.6, 0.9, 1)
# The selectable verification cases, true forecasts first. "rolling" covers all of its lead times.
CASE_LABELS = {
    "issued-24h": Message("Official bulletins as issued, 24 h before the closest approach"),
    "issued-48h": Message("Official bulletins as issued, 48 h before the closest approach"),
    "issued-72h": Message("Official bulletins as issued, 72 h before the closest approach"),
    "issued-24h-total": Message("Official bulletins 24 h before, and the true rain total"),
    "issued-48h-total": Message("Official bulletins 48 h before, and the true rain total"),
    "issued-72h-total": Message("Official bulletins 72 h before, and the true rain total"),
    "flood-chance": Message("Flood probability, from official bulletins"),
    "rolling": Message("During the flood: the best track and the gauges so far"),
    "forecast-24h": Message("Our own track forecast, 24 h before the closest approach"),
    "forecast-48h": Message("Our own track forecast, 48 h before the closest approach"),
    "replay": Message("Best track and the measured rain total"),
    "track-only": Message("Best track alone"),
    "measured-rain": Message("Measured hourly rain: the inflow paper's benchmark, not a forecast"),
    "update-6h": Message("As Replay, given the measurements up to 6 h before the closest approach"),
    "monsoon": Message("Floods from outside the zone, with the rain total"),
    "monsoon-track-only": Message("Floods from outside the zone, track alone"),
    "rebuilt": Message("Hourly floods reduced to days and rebuilt"),
    "daily-floods": Message("Floods with daily records only, with the rain total"),
    "daily-floods-track-only": Message("Floods with daily records only, track alone"),
    "no-flood": Message("Storms that brought no flood, with the rain total"),
    "no-flood-track-only": Message("Storms that brought no flood, track alone"),
    "all-storms-track-only": Message("All storms with daily records, flood or not, track alone"),
    "rain-total": Message("The rain total, from the best track"),
}


@dataclass(frozen=True, eq=False)
class Skill:
    """Verification results. `scores` has rows of (method, case, metric, value).

    `hindcasts[storm_id]["CASE/METHOD"]` is the hourly predicted inflow in m³/s, starting 48 h before the
    closest approach.
    """

    scores: tuple[tuple[str, str, str, float], ...]
    hindcasts: dict[str, dict[str, tuple[int, ...]]]

    @cached_property
    def table(self) -> pd.DataFrame:
        """`scores` as a DataFrame."""
        return build_score_table(self.scores)

    @cached_property
    def cases(self) -> list[str]:
        """The keys of `CASE_LABELS` that have scores."""
        scored = {"rolling" if case.startswith("rolling-") else case for _, case, _, _ in self.scores}
        return [case for case in CASE_LABELS if case in scored]

    def tabulate_by_lead(self) -> pd.DataFrame:
        """Return the rolling forecasts' metrics, indexed by method and lead time in hours."""
        rows = self.table[self.table["case"].str.startswith("rolling-")]
        rows = rows.assign(lead_h=rows["case"].str.extract(r"(\d+)", expand=False).astype(int))
        return rows.pivot_table("value", ["method", "lead_h"], "metric", sort=False)

    def tabulate_reliability(self) -> pd.DataFrame:
        """Return the forecast count, mean probability and flood frequency of each probability bin."""
        return self.tabulate_by_flood("flood-chance").droplevel("method").sort_values("mean_chance")

    def tabulate_by_method(self, case: str) -> pd.DataFrame:
        """Return the metrics of `case`, indexed by method."""
        rows = self.table[self.table["case"] == case]
        return rows.pivot_table("value", "method", "metric", sort=False)

    def tabulate_by_flood(self, case: str) -> pd.DataFrame:
        """Return the metrics of the subcases "CASE/FLOOD" of `case`, indexed by method and flood."""
        rows = self.table[self.table["case"].str.startswith(f"{case}/")]
        rows = rows.assign(flood=rows["case"].str.removeprefix(f"{case}/"))
        return rows.pivot_table("value", ["method", "flood"], "metric", sort=False)

    def get_metrics(self, case: str, method: str = "default") -> dict[str, float]:
        """Return the values of `method` in `case` by metric name; empty if it was not scored."""
        return {
            metric: value
            for row_method, row_case, metric, value in self.scores
            if (row_method, row_case) == (method, case)
        }
