"""Conversion between tracks and a table with one row per fix."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .merging import get_bulletins, select_current_bulletin
from .track import FIX_FIELDS, Track

STORM_FIELDS = ("storm_id", "name", "name_zh", "number")
EXPORT_COLUMNS = [
    *("storm_id", "name", "time", "lat", "lon", "pressure_hpa", "wind_ms", "kind", "radius70_km"),
    *("wind_period_min", "name_zh", "number", "cma_grade"),
    *("gale_radius_km", "radius_agency", "agency", "ended_at"),
]


def build_tracks_from_table(
    table: pd.DataFrame, source: str = "", wind_period_min: int | None = None, key: str = "storm_id"
) -> list[Track]:
    """Split validated rows, grouped by `key` and sorted by time, into tracks.

    Only id, time and position are required. Columns named `source` and `wind_period_min` override the
    arguments.
    """
    all_fixes = Track.from_arrays(
        "", **{field: table[field].to_numpy() for field in FIX_FIELDS if field in table}
    )
    start_rows = np.flatnonzero(table[key].ne(table[key].shift()))
    first_rows = table.iloc[start_rows]
    metadata_rows = first_rows.filter([*STORM_FIELDS, "source", "radius_agency"]).to_dict("records")
    periods = (
        first_rows.get("wind_period_min", pd.Series(wind_period_min, first_rows.index)).astype(float).tolist()
    )
    end_times = first_rows.get("ended_at", pd.Series(pd.NaT, first_rows.index)).to_numpy("datetime64[s]")
    columns = {field: getattr(all_fixes, field) for field in FIX_FIELDS}
    tracks = []
    for metadata, period, end_time, start, stop in zip(
        metadata_rows, periods, end_times, start_rows, [*start_rows[1:], len(table)], strict=True
    ):
        metadata["wind_period_min"] = int(period) if period > 0 else None
        metadata["ended_at"] = None if np.isnat(end_time) else end_time
        fixes = {field: values[start:stop] for field, values in columns.items()}
        tracks.append(Track(**({"source": source} | metadata | fixes)))
    return tracks


def build_fix_table(tracks: Sequence[Track]) -> pd.DataFrame:
    """Return one row per fix of `tracks`, with the columns `STORM_FIELDS` and `FIX_FIELDS`."""
    track_index = np.repeat(np.arange(len(tracks)), [len(track) for track in tracks])
    storm_columns = {
        field: pd.array([getattr(track, field) for track in tracks], "str")[track_index]
        for field in STORM_FIELDS
    }
    fix_columns = {field: np.concatenate([getattr(track, field) for track in tracks]) for field in FIX_FIELDS}
    return pd.DataFrame(storm_columns | fix_columns)


def build_full_fix_table(tracks: Sequence[Track]) -> pd.DataFrame:
    """Return one row per fix with every field that `build_tracks_from_table` reads: all but the bulletins."""
    track_index = np.repeat(np.arange(len(tracks)), [len(track) for track in tracks])
    return build_fix_table(tracks).assign(
        source=pd.array([track.source for track in tracks], "str")[track_index],
        radius_agency=pd.array([track.radius_agency for track in tracks], "str")[track_index],
        wind_period_min=pd.array([track.wind_period_min for track in tracks], "Int64")[track_index],
        ended_at=np.array([track.ended_at for track in tracks], "datetime64[s]")[track_index],
    )


def build_track_export_table(tracks: Sequence[Track]) -> pd.DataFrame:
    """Return the table of the `track` command and of every track export. It round-trips via `read_tracks`."""
    table = build_full_fix_table(tracks).rename(columns={"grade": "cma_grade"})
    table["kind"] = np.where(table["is_forecast"], "forecast", "observed")
    table["radius_agency"] = table["radius_agency"].where(table["gale_radius_km"].notna(), "")
    agencies = [bulletin.agency if (bulletin := select_current_bulletin(track)) else "" for track in tracks]
    table["agency"] = pd.array(agencies, "str").repeat([len(track) for track in tracks])
    table["agency"] = table["agency"].where(table["is_forecast"], "")
    return table[EXPORT_COLUMNS]


def build_bulletin_table(tracks: Sequence[Track]) -> pd.DataFrame:
    """Return each storm's observed fixes followed by all its bulletins. It round-trips via `read_tracks`."""
    segments: list[Track] = []
    issues: list[tuple[str, np.datetime64 | None, str]] = []
    for track in tracks:
        bulletins = get_bulletins(track)
        if not (track.is_forecast[0] and bulletins):
            segments.append(track if track.is_forecast[0] else track.get_history())
            issues.append(("", None, ""))
        metadata = {field: getattr(track, field) for field in STORM_FIELDS}
        segments += [replace(bulletin.track, **metadata) for bulletin in bulletins]
        issues += [(bulletin.agency, bulletin.issue_time, bulletin.member) for bulletin in bulletins]
    issue_table = pd.DataFrame(issues, columns=["agency", "issue_time", "member"])
    segment_index = issue_table.index.repeat([len(segment) for segment in segments])
    rows = issue_table.astype({"issue_time": "datetime64[s]"}).loc[segment_index]
    return build_track_export_table(segments).drop(columns="agency").join(rows.reset_index(drop=True))
