"""Comparison of ENSO phases: track density, storm counts near Taiwan and flood frequency."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from ..arrays import Floats, get_years
from ..inflow.model import StormRecord
from ..records.passages import MAX_FLOOD_DISTANCE_KM
from ..tracks.approach import find_closest_approach
from ..tracks.archive import Archive
from ..tracks.track import Track
from .episodes import ONI, PHASES, get_phases
from .groups import FIRST_SATELLITE_SEASON
from .statistics import trim_to_genesis

CELL_DEG = 5
LON_EDGES = np.arange(100, 200 + CELL_DEG, CELL_DEG)
LAT_EDGES = np.arange(0, 50 + CELL_DEG, CELL_DEG)
_TAIWAN_CENTRE = (23.7, 121.0)
NEAR_TAIWAN_KM = 300
CONFIDENCE = 0.95
_NOVEMBER_AND_DECEMBER = np.timedelta64(61, "D")
_INTERVAL_QUANTILES = np.array([1 - CONFIDENCE, 1 + CONFIDENCE]) / 2


def compute_passage_percent(tracks: Sequence[Track]) -> Floats:
    """Return the percentage of `tracks` with a fix in each cell, as (`LAT_EDGES` bins, `LON_EDGES` bins)."""
    storm_index = np.repeat(np.arange(len(tracks)), [len(track) for track in tracks])
    lat, lon = (np.concatenate([getattr(track, axis) for track in tracks]) for axis in ("lat", "lon"))
    storm_edges = np.arange(len(tracks) + 1)
    fix_counts, _ = np.histogramdd((storm_index, lat, lon), (storm_edges, LAT_EDGES, LON_EDGES))
    return np.asarray(100 * (fix_counts > 0).mean(axis=0))


def get_genesis_points(tracks: Sequence[Track]) -> Floats:
    """Return the genesis latitude and longitude in degrees, as (storms, 2)."""
    return np.array([(track.lat[0], track.lon[0]) for track in map(trim_to_genesis, tracks)])


@lru_cache(maxsize=4)
def count_storms_near_taiwan(archive: Archive, enso_index: str = ONI) -> pd.DataFrame:
    """Tabulate each complete season since 1980: `season`, `phase` and `storms`.

    `phase` is the ENSO phase in September, the peak of the season. `storms` counts those that came within
    `NEAR_TAIWAN_KM` of the centre of Taiwan.
    """
    closest_km = [find_closest_approach(track, *_TAIWAN_CENTRE).distance_km for track in archive.tracks]
    is_near = np.array(closest_km) <= NEAR_TAIWAN_KM
    # An archive may stop in the middle of its last season, which counts only if it reaches November.
    end_year = (archive.start_times.max() + _NOVEMBER_AND_DECEMBER).astype("datetime64[Y]")
    years = np.arange(np.datetime64(str(FIRST_SATELLITE_SEASON)), end_year)
    septembers = years + np.timedelta64(8, "M")
    seasons = get_years(years)
    return pd.DataFrame(
        {
            "season": seasons,
            "phase": get_phases(septembers.astype("datetime64[s]"), enso_index),
            "storms": [(is_near & (archive.seasons == season)).sum() for season in seasons],
        }
    )


def compute_mean_storm_counts(seasons: pd.DataFrame) -> pd.DataFrame:
    """Return by phase the season count (`cases`), the mean storm count (`value`) and its 95% t interval."""
    by_phase = seasons.groupby("phase")["storms"].agg(["size", "mean", "sem"]).reindex(PHASES)
    low, high = (
        by_phase["mean"] + stdtrit(by_phase["size"] - 1, quantile) * by_phase["sem"]
        for quantile in _INTERVAL_QUANTILES
    )
    return pd.DataFrame({"cases": by_phase["size"], "value": by_phase["mean"], "low": low, "high": high})


def compute_flood_percent(recorded: Iterable[StormRecord], enso_index: str = ONI) -> pd.DataFrame:
    """Return by phase the storm count (`cases`), the flood percentage (`value`) and its exact 95% interval.

    Only storms within `MAX_FLOOD_DISTANCE_KM` that have an inflow record count. The interval, `low` to
    `high`, is Clopper and Pearson's.
    """
    gauged_storms = [
        storm
        for storm in recorded
        if storm.peak_cms is not None and storm.closest_km <= MAX_FLOOD_DISTANCE_KM
    ]
    phases = get_phases(
        np.array([storm.closest_time for storm in gauged_storms], "datetime64[s]"), enso_index
    )
    counts = (
        pd.Series([storm.flood for storm in gauged_storms], dtype=float).groupby(phases).agg(["size", "sum"])
    )
    counts = counts.reindex(pd.Index(PHASES, name="phase")).dropna()
    cases, floods = counts["size"].astype(int), counts["sum"]
    # Clopper-Pearson limits. The lower is 0 if no storm flooded, and the upper is 1 if all did.
    low = betaincinv(floods, cases - floods + 1, _INTERVAL_QUANTILES[0]).where(floods > 0, 0)
    high = betaincinv(floods + 1, cases - floods, _INTERVAL_QUANTILES[1]).where(floods < cases, 1)
    return pd.DataFrame({"cases": cases, "value": 100 * floods / cases, "low": 100 * low, "high": 100 * high})


def has_overlapping_intervals(by_phase: pd.DataFrame) -> bool:
    """Return whether the `low` to `high` intervals of all phases have a value in common."""
    return bool(by_phase["low"].max() <= by_phase["high"].min())
