"""Matching, merging and comparison of several tracks of one storm."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import DAY, Bools, Floats, compute_hours_between
from ..geo import compute_distance_km
from .archive import normalize_storm_name
from .forecasters import identify_forecaster
from .track import FIX_FIELDS, OPTIONAL_FIELDS, Bulletin, Track

# The order of preference where several agencies give a forecast or a gale radius.
PREFERRED_AGENCIES = ("CWA", "JMA", "CMA", "CMA-single", "JTWC", "HKO", "KMA")
# Agencies' positions of one depression differ by up to about this; two storms are seldom as close.
MAX_CENTRE_SEPARATION_KM = 250
# Tracks that do not overlap in time are matched by position over a short gap, and by name over a long one.
MAX_POSITION_GAP_H, TYPICAL_MAX_SPEED_KMH = 12, 25
MAX_NAME_GAP = 10 * DAY
MAX_SAME_NAME_SEPARATION_KM = 1000
FIX_TOLERANCE = 1e-5  # relative; the fix editor shows six significant digits
# The ids of storms that had no number yet.
_PROVISIONAL_ID = re.compile(r"T\d{10}.*|.*-TD\d+")
# CWA numbers each depression once, and retains that number while the storm has a name.
_CWA_DEPRESSION_ID = re.compile(r"CWA\d{4}-TD\d+")


def is_same_storm(a: Track, b: Track) -> bool:
    """Return whether `a` and `b` are one storm.

    The first of these that both have decides: a name in one script, CWA's depression number, a position.
    """
    earlier, later = sorted(
        (_truncate_forecast(a), _truncate_forecast(b)), key=lambda track: (track.time[0], track.time[-1])
    )
    gap = later.time[0] - earlier.time[-1]
    if gap > MAX_NAME_GAP:
        return False
    gap_h = max(float(compute_hours_between(earlier.time[-1], later.time[0])), 0)
    separation_km = _compute_separation_km(earlier, later)
    is_name_match_plausible = gap_h > 0 or separation_km < MAX_SAME_NAME_SEPARATION_KM
    if _get_english_name(a) and _get_english_name(b):
        return _get_english_name(a) == _get_english_name(b) and is_name_match_plausible
    if a.name_zh and a.name_zh == b.name_zh:
        return is_name_match_plausible
    if _CWA_DEPRESSION_ID.fullmatch(a.storm_id) and _CWA_DEPRESSION_ID.fullmatch(b.storm_id):
        return a.storm_id == b.storm_id and is_name_match_plausible
    max_separation_km = MAX_CENTRE_SEPARATION_KM + TYPICAL_MAX_SPEED_KMH * gap_h
    return gap_h <= MAX_POSITION_GAP_H and separation_km <= max_separation_km


def merge_tracks(tracks: Iterable[Track]) -> Track:
    """Merge the observed fixes and the bulletins of `tracks`, without duplicates.

    Of two fixes with the same time, or two bulletins with the same key, the later in `tracks` takes
    precedence. Values missing from its fix, or from a bulletin with unchanged positions, are filled from
    earlier ones. Gale radii come from one agency only.
    """
    input_tracks = list(tracks)
    observed = [track for track in input_tracks if not track.is_forecast[0]]
    bulletins: dict[tuple[int, str, str], Bulletin] = {}
    for track in input_tracks:
        for bulletin in get_bulletins(track):
            bulletins[bulletin.key] = _fill_missing_values(bulletin, bulletins.get(bulletin.key))
    fixes = _merge_fixes(observed) if observed else input_tracks[-1]
    periods = {
        track.wind_period_min
        for track in observed or input_tracks
        if _has_observed_values(track, track.wind_ms)
    }
    end_times = [track.ended_at for track in input_tracks if track.ended_at is not None]
    merged_track = replace(
        fixes,
        storm_id=min((track.storm_id for track in input_tracks), key=_get_id_sort_key),
        name=_get_min_nonempty_text(track.name for track in input_tracks),
        name_zh=_get_min_nonempty_text(track.name_zh for track in input_tracks),
        number=_get_min_nonempty_text(track.number for track in input_tracks),
        source=_get_min_nonempty_text(track.source for track in input_tracks),
        wind_period_min=periods.pop() if len(periods) == 1 else None,
        ended_at=max(end_times) if end_times and max(end_times) >= fixes.last_observed_time else None,
    )
    return attach_bulletins(merged_track, bulletins.values())


def remove_from_track(
    track: Track, fix_times_s: Collection[int], bulletin_keys: Collection[tuple[int, str, str]]
) -> Track | None:
    """Return `track` without these observed fixes and bulletins, or `None` if nothing is left."""
    is_retained = ~(track.is_forecast | np.isin(track.time.astype(np.int64), list(fix_times_s)))
    bulletins = tuple(bulletin for bulletin in get_bulletins(track) if bulletin.key not in bulletin_keys)
    if is_retained.any():
        return replace(track.take(is_retained), bulletins=bulletins)
    if not bulletins:
        return None
    forecast = bulletins[-1].track  # A track cannot be empty, so forecast fixes carry the bulletins.
    return replace(forecast.take(forecast.is_forecast), bulletins=bulletins)


def diff_tracks(before: Track, after: Track) -> Track | None:
    """Return the observed fixes and the bulletins of `after` that `before` lacks or has with other values.

    A track cannot be empty, so the result includes the last observed fix if only bulletins differ.
    Return `None` if nothing differs.
    """
    existing_forecasts = {bulletin.key: bulletin.track for bulletin in get_bulletins(before)}
    bulletins = tuple(
        candidate
        for candidate in get_bulletins(after)
        if candidate.key not in existing_forecasts
        or not has_equal_fixes(existing_forecasts[candidate.key], candidate.track)
    )
    fixes = after.get_history()
    is_changed = _find_changed_fixes(before.get_history(), fixes)
    if not (bulletins or is_changed.any()):
        return None
    return replace(fixes.take(is_changed if is_changed.any() else slice(-1, None)), bulletins=bulletins)


def has_equal_fixes(a: Track, b: Track) -> bool:
    """Return whether `a` and `b` have the same fixes, within `FIX_TOLERANCE`."""
    return len(a) == len(b) and not _find_changed_fixes(a, b).any()


def attach_bulletins(track: Track, bulletins: Iterable[Bulletin]) -> Track:
    """Return `track` with `bulletins`, deduplicated and oldest first, and the current one as its forecast."""
    by_issue: dict[tuple[np.datetime64, str, str], list[Bulletin]] = {}
    for bulletin in bulletins:
        by_issue.setdefault((bulletin.issue_time, bulletin.agency, bulletin.member), []).append(bulletin)
    unique_bulletins = tuple(
        versions[0]
        if len(versions) == 1
        else max(versions, key=lambda bulletin: _get_version_sort_key(bulletin.track))
        for _, versions in sorted(by_issue.items())
    )
    if track.is_forecast[0]:
        return replace(track, bulletins=unique_bulletins)
    history = replace(track.get_history(), bulletins=unique_bulletins)
    if not (current := select_current_bulletin(history)):
        return history
    forecast = current.track
    forecast_fixes = forecast.take(forecast.is_forecast & (forecast.time > history.time[-1]))
    if not _has_radii(history) and _has_radii(forecast_fixes):
        history = replace(history, radius_agency=forecast_fixes.radius_agency)
    elif forecast_fixes.radius_agency != history.radius_agency:
        forecast_fixes = replace(forecast_fixes, gale_radius_km=np.full(len(forecast_fixes), np.nan))
    return history.concat_fixes(forecast_fixes)


def select_current_bulletin(track: Track) -> Bulletin | None:
    """Return the only bulletin, else the preferred deterministic one at the last fix, or `None`.

    A model's is returned only if `track` has no official bulletin.
    """
    if len(track.bulletins) == 1:
        return track.bulletins[0]
    last_fix_time = track.last_observed_time
    official = [bulletin for bulletin in track.bulletins if bulletin.is_official]
    candidates = (
        bulletin
        for bulletin in official or track.bulletins
        if not bulletin.member and bulletin.issue_time == last_fix_time
    )
    return min(candidates, key=lambda bulletin: get_agency_rank(bulletin.agency), default=None)


def get_bulletins(track: Track, agency: str = "") -> tuple[Bulletin, ...]:
    """Return `track.bulletins`, or else its forecast fixes as one bulletin of `agency` at the last fix."""
    if track.bulletins or not track.is_forecast[-1] or track.is_forecast[0]:
        return track.bulletins
    return (Bulletin(agency, track.last_observed_time, track.take(track.time >= track.last_observed_time)),)


def get_agency_rank(agency: str) -> tuple[int, int, bool, str]:
    """Return a sort key: `PREFERRED_AGENCIES`, other agencies by name, the empty name, and then models."""
    forecaster = identify_forecaster(agency)
    fallback_rank = len(PREFERRED_AGENCIES) + (not agency)
    rank = PREFERRED_AGENCIES.index(agency) if agency in PREFERRED_AGENCIES else fallback_rank
    return forecaster.forecast_class, rank, forecaster.is_interpolated, agency


def _compute_separation_km(earlier: Track, later: Track) -> float:
    """Return the distance across the gap between the tracks, or their median distance while they overlap."""
    if later.time[0] > earlier.time[-1]:
        return float(compute_distance_km(earlier.lat[-1], earlier.lon[-1], later.lat[0], later.lon[0]))
    times = np.union1d(earlier.time, later.time)
    overlap_times = times[(times >= later.time[0]) & (times <= min(earlier.time[-1], later.time[-1]))]
    earlier, later = earlier.interpolate_fixes(overlap_times), later.interpolate_fixes(overlap_times)
    return float(np.median(compute_distance_km(earlier.lat, earlier.lon, later.lat, later.lon)))


def _get_id_sort_key(storm_id: str) -> tuple[bool, str]:
    """Return a key that sorts provisional ids last."""
    return bool(_PROVISIONAL_ID.fullmatch(storm_id)), storm_id


def _merge_fixes(tracks: Sequence[Track]) -> Track:
    """Merge into one observed fix per time. Each field takes its last non-NaN value in `tracks`."""
    columns = {field: np.concatenate([getattr(track, field) for track in tracks]) for field in FIX_FIELDS}
    is_observed = ~columns.pop("is_forecast")
    agencies = np.repeat([track.radius_agency for track in tracks], [len(track) for track in tracks])
    has_radius = is_observed & np.isfinite(columns["gale_radius_km"])
    agency = min(np.unique(agencies[has_radius]).tolist(), key=get_agency_rank, default="")
    columns["gale_radius_km"][agencies != agency] = np.nan
    times, rows = np.unique(columns.pop("time")[is_observed], return_inverse=True)
    fixes: dict[str, Any] = {"time": times, "is_forecast": np.zeros(len(times), dtype=bool)}
    for field, column in columns.items():
        values = column[is_observed]
        valid_indices = np.flatnonzero(np.isfinite(values))
        last_valid_index = np.full(len(times), -1)
        np.maximum.at(last_valid_index, rows[valid_indices], valid_indices)
        fixes[field] = np.where(last_valid_index >= 0, values[last_valid_index], np.nan)
    return replace(tracks[0], **fixes, radius_agency=agency)


def _fill_missing_values(bulletin: Bulletin, earlier: Bulletin | None) -> Bulletin:
    """Fill the NaN values of `bulletin` from `earlier`, if both have the same times and positions.

    CWA's KML repeats the positions of its JSON without their winds and radii, and is not a correction.
    """
    if earlier is None or not all(
        np.array_equal(getattr(bulletin.track, field), getattr(earlier.track, field))
        for field in ("time", "lat", "lon")
    ):
        return bulletin
    new, old = bulletin.track, earlier.track
    fields: dict[str, Any] = {
        field: np.where(np.isnan(getattr(new, field)), getattr(old, field), getattr(new, field))
        for field in OPTIONAL_FIELDS
    }
    fields["radius_agency"] = new.radius_agency if _has_radii(new) else old.radius_agency
    if _has_radii(new) and new.radius_agency != old.radius_agency:
        del fields["gale_radius_km"]
    return replace(bulletin, track=replace(new, **fields))


def _find_changed_fixes(before: Track, after: Track) -> Bools:
    """Mark each fix of `after` that `before` lacks, or that differs by more than `FIX_TOLERANCE`."""
    rows = np.searchsorted(before.time, after.time).clip(max=len(before) - 1)
    is_equal = before.time[rows] == after.time
    for field in ("lat", "lon", "pressure_hpa", "wind_ms", "radius70_km", "gale_radius_km"):
        is_equal &= np.isclose(
            getattr(before, field)[rows], getattr(after, field), FIX_TOLERANCE, equal_nan=True
        )
    return np.asarray(~is_equal)


def _has_observed_values(track: Track, values: Floats) -> bool:
    return bool((np.isfinite(values) & (track.is_forecast == track.is_forecast[0])).any())


def _truncate_forecast(track: Track) -> Track:
    """Drop forecast fixes beyond the first day, which is accurate enough to match a later track."""
    return track.take(track.time <= track.last_observed_time + DAY)


def _has_radii(track: Track) -> bool:
    return bool(np.isfinite(track.gale_radius_km).any())


def _get_english_name(track: Track) -> str:
    return normalize_storm_name(track.name) if track.name.isascii() else ""


def _get_min_nonempty_text(values: Iterable[str]) -> str:
    return min(filter(None, values), default="")


def _get_version_sort_key(track: Track) -> tuple[int, int, bytes, str]:
    """Return a key that sorts the versions of one forecast with the longest and most complete last."""
    values = [getattr(track, field) for field in FIX_FIELDS]
    value_count = sum(int(np.isfinite(column).sum()) for column in values)
    return len(track), value_count, b"".join(column.tobytes() for column in values), track.fingerprint
