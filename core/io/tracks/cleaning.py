"""Conversion of parsed fixes into valid tracks, with every repair reported."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ...arrays import DAY, Bools, compute_hours_between
from ...errors import InputError
from ...geo import compute_distance_km
from ...language import Message
from ...tracks.merging import attach_bulletins, diff_tracks, get_bulletins, is_same_storm, merge_tracks
from ...tracks.table import STORM_FIELDS, build_tracks_from_table
from ...tracks.track import OPTIONAL_FIELDS, Track
from ..tables.report import ParseReport
from .bulletins import group_bulletins_by_storm, select_analysed_fixes, validate_forecast_rows
from .row_validation import report_rows, validate_fix_rows

MAX_FIXES = 10_000
MAX_SPAN_DAYS = 120
NEW_STORM_GAP = 10 * DAY
# A step is impossible if it exceeds both limits. The fastest storms move at about 130 km/h.
MAX_STEP_KM, MAX_STEP_SPEED_KMH = 1000, 250
POSITION_TOLERANCE_DEG = 0.05
_CORRECTED_FILE = Message(
    "{earlier} and {later} give different values for the same time. Those of {later} are used, because its "
    "name sorts last."
)
_TEXT_COLUMNS = (*STORM_FIELDS, "source", "part", "radius_agency", "agency", "member")
_NUMBER_COLUMNS = (*OPTIONAL_FIELDS, "wind_period_min")
_TIME_COLUMNS = ("time", "issue_time", "ended_at")
_FLAG_COLUMNS = ("is_forecast", "is_final")
_ALL_COLUMNS = [
    "row",
    "storm",
    "lat",
    "lon",
    *_TIME_COLUMNS,
    *_TEXT_COLUMNS,
    *_NUMBER_COLUMNS,
    *_FLAG_COLUMNS,
]


def clean_tracks(parts: list[pd.DataFrame], report: ParseReport) -> list[Track]:
    """Validate and repair the readers' tables, and return their tracks. Record each repair in `report`.

    Each of `parts` names its zip member or sheet in a `part` column.
    """
    rows = validate_fix_rows(_concat_parts(parts).dropna(subset="time"), report)
    report.require_valid_majority(len(rows), Message("fixes"))
    has_issue_time = rows["issue_time"].notna()
    fixes, forecasts = rows, rows[has_issue_time]
    if has_issue_time.any():
        forecasts = validate_forecast_rows(forecasts, rows[~has_issue_time], report)
        fixes = _add_bulletin_fixes(rows[~has_issue_time], forecasts)
    # `source_storm` is the storm as the file gives it, before `_split_at_gaps` renumbers `storm`.
    fixes = _sort_and_deduplicate(fixes.assign(source_storm=fixes["storm"]), report)
    fixes = _split_at_gaps(fixes, report)
    fixes = _drop_outdated_forecasts(fixes, report)
    fixes = _drop_position_spikes(fixes, report)
    fixes = _enforce_storm_limits(fixes, report)
    report.require_valid_majority(len(fixes) + len(forecasts), Message("fixes"))
    storms = _build_storm_table(fixes)
    tracks = _merge_storms_across_files(_build_tracks(fixes, forecasts, storms), list(storms["part"]), report)
    return _assign_unique_ids(tracks)


def _concat_parts(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `parts` with every column present and typed, and `storm` numbered across all parts."""
    rows = pd.concat(parts).rename_axis("row").reset_index()
    rows = rows.assign(**{name: "" for name in _TEXT_COLUMNS if name not in rows})
    rows = rows.reindex(columns=_ALL_COLUMNS)
    rows = rows.astype(
        dict.fromkeys(_TEXT_COLUMNS, "str")
        | dict.fromkeys(("lat", "lon", *_NUMBER_COLUMNS, *_FLAG_COLUMNS), "float")
    )
    rows = rows.fillna(dict.fromkeys(_TEXT_COLUMNS, "") | dict.fromkeys(_FLAG_COLUMNS, 0))
    rows = rows.astype(dict.fromkeys(_FLAG_COLUMNS, "bool") | dict.fromkeys(_TIME_COLUMNS, "datetime64[s]"))
    return rows.assign(storm=rows.groupby(["part", "storm"], sort=False).ngroup())


def _add_bulletin_fixes(observed: pd.DataFrame, forecasts: pd.DataFrame) -> pd.DataFrame:
    """Add the analysed fixes to `observed`. A storm with neither kind of fix gets its newest forecast."""
    if forecasts.empty:
        return observed
    fixes = pd.concat([observed, select_analysed_fixes(forecasts, observed[~observed["is_forecast"]])])
    forecast_only = forecasts[~forecasts["storm"].isin(fixes["storm"])]
    is_newest = forecast_only["bulletin"] == forecast_only.groupby("storm")["bulletin"].transform("max")
    return pd.concat([fixes, forecast_only[is_newest]])


def _sort_and_deduplicate(fixes: pd.DataFrame, report: ParseReport) -> pd.DataFrame:
    """Sort `fixes` by storm and time, and drop repeated times."""
    if (fixes.groupby("storm")["time"].diff() < np.timedelta64(0, "s")).any():
        report.add_repair(Message("The rows were put in time order."))
    fixes = fixes.sort_values(["storm", "time", "is_forecast"], kind="stable")
    is_repeated = ~_mark_storm_starts(fixes) & (fixes["time"] == fixes["time"].shift()).to_numpy()
    has_moved = (fixes[["lat", "lon"]].diff().abs().max(axis=1) > POSITION_TOLERANCE_DEG).to_numpy()
    is_conflicting = is_repeated & has_moved
    if is_conflicting.sum() > max(2, len(fixes) / 5):
        index, rows = int(is_conflicting.argmax()), fixes["row"].to_numpy()
        raise InputError(
            "Many times have several positions, as in rows {first_row} and {second_row}. Give each row its "
            "hour, each storm a unique name or id, and each forecast its issue time and agency.",
            first_row=rows[index - 1],
            second_row=rows[index],
        )
    report_rows(
        fixes, is_repeated & ~has_moved, Message("repeats a fix; the first is used."), report, drop=False
    )
    reason = Message("repeats the time {time} UTC at another position; the first is used.")
    report_rows(fixes, is_conflicting, reason, report, drop=True)
    return fixes[~is_repeated]


def _mark_storm_starts(fixes: pd.DataFrame) -> Bools:
    return np.asarray(np.diff(fixes["storm"].to_numpy(), prepend=-1) != 0)


def _split_at_gaps(fixes: pd.DataFrame, report: ParseReport) -> pd.DataFrame:
    """Split storms at gaps over `NEW_STORM_GAP`. Drop a single isolated fix as a date error."""
    segment = pd.Series(
        np.cumsum(_mark_storm_starts(fixes) | (fixes["time"].diff() > NEW_STORM_GAP)), fixes.index
    )
    segment_size = segment.groupby(segment).transform("size")
    has_track = segment_size.groupby(fixes["storm"]).transform("max") > 1
    is_isolated = ((segment_size == 1) & has_track).to_numpy()
    reason = Message("{time} is far from the storm's other times. Check the date.")
    fixes = report_rows(
        fixes.assign(segment=segment.where(has_track, 0)), is_isolated, reason, report, drop=True
    )
    is_split = ~_mark_storm_starts(fixes) & (fixes["segment"].diff() != 0).to_numpy()
    reason = Message("is more than 10 days after the previous fix, so it starts another storm.")
    report_rows(fixes, is_split, reason, report, drop=False)
    return fixes.assign(storm=np.cumsum(_mark_storm_starts(fixes) | is_split))


def _drop_outdated_forecasts(fixes: pd.DataFrame, report: ParseReport) -> pd.DataFrame:
    last_observed = fixes["time"].mask(fixes["is_forecast"]).groupby(fixes["storm"]).transform("max")
    is_outdated = (fixes["is_forecast"] & (fixes["time"] < last_observed)).to_numpy()
    reason = Message("a forecast for a time before the last observed fix.")
    return report_rows(fixes, is_outdated, reason, report, drop=True)


def _mark_jumps(fixes: pd.DataFrame, lag: int = 1) -> Bools:
    """Mark the fixes that no storm could reach from the fix `lag` rows earlier."""
    previous = fixes[["storm", "time", "lat", "lon"]].shift(lag)
    step_km = compute_distance_km(previous["lat"], previous["lon"], fixes["lat"], fixes["lon"])
    hours = compute_hours_between(previous["time"].to_numpy(), fixes["time"].to_numpy())
    return np.asarray(
        (previous["storm"] == fixes["storm"])
        & (step_km > MAX_STEP_KM)
        & (step_km > MAX_STEP_SPEED_KMH * hours)
    )


def _drop_position_spikes(fixes: pd.DataFrame, report: ParseReport) -> pd.DataFrame:
    has_jump_in, is_first = _mark_jumps(fixes), _mark_storm_starts(fixes)
    if not has_jump_in.any():
        return fixes
    has_jump_out, is_last = np.roll(has_jump_in, -1), np.roll(is_first, -1)
    # A first or last fix is a spike only if the two adjacent fixes are consistent with each other.
    is_spike = has_jump_in & has_jump_out & ~np.roll(_mark_jumps(fixes, 2), -1)
    is_spike |= is_first & has_jump_out & ~np.roll(has_jump_out | is_last, -1)
    is_spike |= is_last & has_jump_in & ~np.roll(has_jump_in | is_first, 1)
    reason = Message(
        "{lat:g}, {lon:g} is farther from the fixes around it than a storm can move. Check the position."
    )
    fixes = report_rows(fixes, is_spike, reason, report, drop=True)
    reason = Message("is used, although it is impossibly far from the previous fix.")
    report_rows(fixes, _mark_jumps(fixes), reason, report, drop=False)
    return fixes


def _enforce_storm_limits(fixes: pd.DataFrame, report: ParseReport) -> pd.DataFrame:
    """Drop the storms over `MAX_FIXES` or `MAX_SPAN_DAYS`. Raise `InputError` if all are."""
    times = fixes.groupby("storm")["time"]
    days = (times.transform("max") - times.transform("min")) / DAY
    is_over_limit = ((times.transform("size") > MAX_FIXES) | (days > MAX_SPAN_DAYS)).to_numpy()
    if len(fixes) and is_over_limit.all():
        first_storm = fixes[fixes["storm"] == fixes["storm"].iloc[0]]
        raise InputError(
            "The storm that starts in row {row} has {count:,} fixes in {days:,.0f} days, over the limit of "
            "{max_fixes:,} fixes or {max_days} days for one storm. Check the dates, and give each storm "
            "its own name or id.",
            row=first_storm["row"].iloc[0],
            count=len(first_storm),
            days=days.iloc[0],
            max_fixes=MAX_FIXES,
            max_days=MAX_SPAN_DAYS,
        )
    reason = Message(
        "over the limit of {max_fixes:,} fixes or {max_days} days for one storm. Check the dates.",
        max_fixes=MAX_FIXES,
        max_days=MAX_SPAN_DAYS,
    )
    return report_rows(fixes, is_over_limit, reason, report, drop=True)


def _build_storm_table(fixes: pd.DataFrame) -> pd.DataFrame:
    """Return one row per storm, with its latest names and its other storm-level fields."""
    by_storm = fixes.groupby("storm")
    text_columns = fixes[[*STORM_FIELDS, "part", "agency", "radius_agency"]]
    text_columns = text_columns.mask(text_columns == "")
    text_columns["agency"] = text_columns["agency"].where(fixes["is_forecast"])
    text_columns["radius_agency"] = text_columns["radius_agency"].where(fixes["gale_radius_km"].notna())
    storms = text_columns.groupby(fixes["storm"]).last().fillna("")
    storms["source_storm"], storms["start"] = by_storm["source_storm"].first(), by_storm["time"].first()
    storms["name"] = storms["name"].where(storms["name"] != "", storms["name_zh"])
    fallback_ids = "T" + storms["start"].dt.strftime("%Y%m%d%H")
    storms["storm_id"] = storms["storm_id"].where(storms["storm_id"] != "", fallback_ids)
    periods = by_storm["wind_period_min"]
    storms["wind_period_min"] = periods.first().where(periods.nunique() == 1)
    storms["ended_at"] = _find_end_times(fixes)
    return storms


def _find_end_times(fixes: pd.DataFrame) -> pd.Series:
    """Return the time of each storm's last fix if its best track is complete, else NaT."""
    winds = fixes.groupby("storm")["wind_ms"]
    last_fixes = fixes.drop_duplicates("storm", keep="last").set_index("storm")
    # A track that intensifies and ends at its peak wind is truncated, not complete.
    is_truncated = (last_fixes["wind_ms"] == winds.max()) & (last_fixes["wind_ms"] > winds.first())
    stated_end = last_fixes["ended_at"].where(last_fixes["ended_at"] == last_fixes["time"])
    return last_fixes["time"].where(last_fixes["is_final"] & ~is_truncated, stated_end)


def _build_tracks(fixes: pd.DataFrame, forecasts: pd.DataFrame, storms: pd.DataFrame) -> list[Track]:
    """Build a track, with its bulletins, for each row of `storms`."""
    tracks = build_tracks_from_table(_join_storm_fields(fixes, storms), key="storm")
    if forecasts.empty:
        bulletins_by_storm = {}
    else:
        bulletins_by_storm = group_bulletins_by_storm(_join_forecast_storm_fields(forecasts, storms))
    for index, (storm, agency) in enumerate(storms["agency"].items()):
        if bulletins := [*bulletins_by_storm.get(storm, ()), *get_bulletins(tracks[index], agency)]:
            tracks[index] = attach_bulletins(tracks[index], bulletins)
    return tracks


def _join_storm_fields(fixes: pd.DataFrame, storms: pd.DataFrame) -> pd.DataFrame:
    storm_columns = [*STORM_FIELDS, "radius_agency", "wind_period_min", "ended_at"]
    return fixes.drop(columns=storm_columns).join(storms[storm_columns], on="storm")


def _join_forecast_storm_fields(forecasts: pd.DataFrame, storms: pd.DataFrame) -> pd.DataFrame:
    """Assign each forecast to its storm; for a split storm, the latest segment begun by the issue time."""
    segments = storms[["source_storm", "start", *STORM_FIELDS]].reset_index().sort_values("start")
    is_first_segment = ~segments["source_storm"].duplicated()
    segments["start"] = (
        segments["start"].mask(is_first_segment, forecasts["issue_time"].min()).fillna(segments["start"])
    )
    rows = forecasts.drop(columns=list(STORM_FIELDS)).rename(columns={"storm": "source_storm"})
    rows = pd.merge_asof(
        rows.sort_values("issue_time"),
        segments.astype({"start": "datetime64[s]"}).sort_values("start", kind="stable"),
        left_on="issue_time",
        right_on="start",
        by="source_storm",
    )
    radius_agencies = rows["radius_agency"].where(rows["gale_radius_km"].notna())
    rows["radius_agency"] = radius_agencies.groupby(rows["bulletin"]).transform("first").fillna("")
    return rows.dropna(subset="storm").sort_values(["bulletin", "time"])


def _merge_storms_across_files(tracks: list[Track], parts: list[str], report: ParseReport) -> list[Track]:
    """Merge the tracks of one storm from several files. Tracks from the same file are never merged."""
    if len(set(parts)) == 1:
        return tracks
    groups = _group_tracks_by_storm(tracks, parts)
    if len(groups) < len(tracks):
        report.add_repair(Message("Some storms are in several files. Each was merged into one track."))
    merged_tracks = []
    for group in sorted(groups, key=min):
        # Merge in order of last observed fix and then file name, so that a correction takes precedence.
        group.sort(key=lambda index: (tracks[index].last_observed_time, parts[index]))
        for earlier, later in pairwise(group):
            if _is_correction(tracks[earlier], tracks[later]):
                report.add_repair(_CORRECTED_FILE.with_values(earlier=parts[earlier], later=parts[later]))
        versions = [tracks[index] for index in group]
        merged_tracks.append(versions[0] if len(versions) == 1 else merge_tracks(versions))
    return merged_tracks


def _is_correction(earlier: Track, later: Track) -> bool:
    """Return whether `later` has the same last fix time as `earlier`, and changes one of its values."""
    if earlier.last_observed_time != later.last_observed_time or earlier.is_forecast[0]:
        return False
    return diff_tracks(merge_tracks([earlier, later]), merge_tracks([later, earlier])) is not None


def _group_tracks_by_storm(tracks: list[Track], parts: list[str]) -> list[list[int]]:
    """Group the indices of `tracks` by storm. A group has at most one track from each of `parts`."""
    groups: list[list[int]] = []
    recent_groups: list[list[int]] = []
    for index in sorted(range(len(tracks)), key=lambda index: tracks[index].time[0]):
        track = tracks[index]
        min_end_time = track.time[0] - NEW_STORM_GAP
        recent_groups = [
            group for group in recent_groups if any(tracks[i].time[-1] >= min_end_time for i in group)
        ]
        for group in recent_groups:
            is_new_part = all(parts[i] != parts[index] for i in group)
            if is_new_part and is_same_storm(_get_representative_track(tracks, group), track):
                group.append(index)
                break
        else:
            groups.append([index])
            recent_groups.append(groups[-1])
    return groups


def _get_representative_track(tracks: list[Track], group: list[int]) -> Track:
    """Return the track of `group` with the newest fix, under the first name that any of its tracks has."""
    latest = max((tracks[i] for i in group), key=lambda track: track.last_observed_time)
    return replace(latest, name=next((tracks[i].name for i in group if tracks[i].name), ""))


def _assign_unique_ids(tracks: list[Track]) -> list[Track]:
    """Append ".2", ".3" and so on to repeated storm ids, skipping any id that `tracks` already has."""
    existing_ids = {track.storm_id for track in tracks}
    id_counts = Counter[str]()
    unique_tracks = []
    for track in tracks:
        storm_id = track.storm_id
        id_counts[storm_id] += 1
        if id_counts[storm_id] == 1:
            unique_tracks.append(track)
            continue
        while (unique_id := f"{storm_id}.{id_counts[storm_id]}") in existing_ids:
            id_counts[storm_id] += 1
        unique_tracks.append(replace(track, storm_id=unique_id))
    return unique_tracks
