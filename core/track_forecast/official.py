"""The official forecast: the agencies' current bulletins, combined into one track with 70% radii.

Models' forecasts ("guidance") are combined in the same way, but only if no official forecast is current.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import HOUR, Floats, Times, compute_hours_between
from ..errors import InputError
from ..geo import compute_distance_km
from ..language import WARNING, Message
from ..tracks.forecasters import identify_forecaster
from ..tracks.intensity import TO_JMA_SCALE
from ..tracks.track import Bulletin, Track
from .cone import COVERAGE, estimate_official_radius70_km
from .consensus import align_path, average_paths, remove_outlier_fixes, shift_bulletin_to
from .forecast import TrackForecast

FULL_HORIZON_H = 120
STALE_AFTER_H = 12  # agencies issue at least this often, so a newer bulletin should exist
EXPIRED_AFTER_H = 48
# The subject of a sentence about a forecast, by its method.
FORECAST_SUBJECTS = {"official": Message("The official forecast"), "guidance": Message("The model forecast")}
_OUTLIERS_MESSAGE = Message(
    "Forecast positions far from those of the other forecasts are excluded from the consensus: {count}.",
    "wild_points",
    WARNING,
)
_TYPICAL_RADII_MESSAGE = Message(
    "The official forecast gives no 70% radii. The circles show the agencies' errors of 2004-2010, and "
    "today's forecasts are usually better.",
    "typical_radii",
)
_GUIDANCE_MESSAGE = Message(
    "This track comes from models ({names}), and is not an official forecast. Check an agency's bulletin.",
    "model_guidance",
    WARNING,
)
_GUIDANCE_RADII_MESSAGE = Message(
    "The 70% circles show the agencies' errors of 2004-2010, or the spread of the model runs where that is "
    "wider. They have not been verified for these models.",
    "guidance_radii",
)
_UNUSED_MODELS_MESSAGE = Message(
    "Not averaged into this forecast, because they are models and not warning agencies: {names}.",
    "models_not_averaged",
)


def build_official_forecast(storm: Track, agency: str | None = None) -> TrackForecast | None:
    """Return the newest bulletin of `agency` as issued, or by default the consensus of all agencies.

    If only models are current, the result is their mean, and its `method` is "guidance". The forecast holds
    only the fixes after the last observed fix of `storm`. Returns None if no bulletin is current. Raises
    `InputError` if `storm` has bulletins, but none from `agency`.
    """
    if not (in_force := find_current_bulletins(storm, agency)):
        return None
    history, current = storm.get_history(), _drop_stale_bulletins(in_force)
    bulletins = _select_averaged_bulletins(current)
    is_official = bulletins[0].is_official
    method = "official" if is_official else "guidance"
    issue_time = max(bulletin.issue_time for bulletin in bulletins)

    paths, outlier_count = _exclude_outliers(_build_forecaster_paths(bulletins, history))
    is_consensus = len(paths) > 1
    central = average_paths(paths) if is_consensus else paths[0]
    runs = {
        bulletin: align_path(build_bulletin_path(_rescale_gale_radii(history, bulletin), history), central)
        for bulletin in current
        if bulletin.member
    }

    messages = _collect_source_messages(bulletins, current)
    messages += _collect_timing_messages(
        issue_time, history.time[-1], central.time[-1], FORECAST_SUBJECTS[method]
    )
    if outlier_count:
        messages.append(_OUTLIERS_MESSAGE.with_values(count=outlier_count))
    radius70_km = _average_bulletin_radii_km(bulletins, central.time[1:])
    if radius70_km is None:
        lead_h = compute_hours_between(issue_time, central.time[1:])
        radius70_km = estimate_official_radius70_km(lead_h, is_consensus and is_official)
        if not is_official:
            radius70_km = np.maximum(radius70_km, _compute_spread_km([*paths, *runs.values()], central)[1:])
        messages.append(_TYPICAL_RADII_MESSAGE if is_official else _GUIDANCE_RADII_MESSAGE)

    track = replace(
        central.take(slice(1, None)),
        radius70_km=radius70_km,
        name=history.name,
        name_zh=history.name_zh,
        number=history.number,
        source=", ".join(list_agency_names(bulletins)) or history.source,
        radius_agency=history.radius_agency,
    )
    members = {bulletin: run.take(slice(1, None)) for bulletin, run in runs.items()}
    source_keys = set(map(_get_forecaster_key, bulletins))
    source_members = tuple(
        run for bulletin, run in members.items() if _get_forecaster_key(bulletin) in source_keys
    )
    return TrackForecast(
        history, track, method, tuple(messages), tuple(members.values()), bulletins, source_members
    )


def list_storm_agencies(storm: Track) -> list[str]:
    """List the agencies that `storm` has bulletins from, in alphabetical order."""
    return list_agency_names(storm.bulletins)


def list_agency_names(bulletins: Sequence[Bulletin]) -> list[str]:
    """List the distinct agencies of `bulletins`, ignoring case, in alphabetical order."""
    names = {bulletin.agency.casefold(): bulletin.agency for bulletin in bulletins if bulletin.agency}
    return sorted(names.values())


def find_current_bulletins(storm: Track, agency: str | None = None) -> tuple[Bulletin, ...]:
    """Return each forecaster's newest bulletin and newest ensemble that extend past the last observed fix.

    A bulletin expires 48 h after its issue. If `storm` has no bulletins, its forecast fixes act as one.
    """
    now = storm.last_observed_time
    current = [
        bulletin
        for bulletin in _filter_by_agency(storm, agency)
        if bulletin.track.time[-1] > now and now - bulletin.issue_time <= EXPIRED_AFTER_H * HOUR
    ]
    if not storm.bulletins and storm.is_forecast.any():
        return (Bulletin("", now, replace(storm.take(storm.is_forecast), bulletins=())),)
    return _select_newest_bulletins(current)


def build_bulletin_path(bulletin: Bulletin, history: Track) -> Track:
    """Return the last fix of `history`, followed by the later fixes of `bulletin`."""
    forecast_fixes = bulletin.track.take(bulletin.track.time > history.time[-1])
    forecast_fixes = replace(forecast_fixes, is_forecast=np.ones(len(forecast_fixes), dtype=bool))
    return replace(history.take(slice(-1, None)).concat_fixes(forecast_fixes), bulletins=(), ended_at=None)


def _get_forecaster_key(bulletin: Bulletin) -> str:
    return identify_forecaster(bulletin.agency).key


def _select_newest_bulletins(bulletins: Sequence[Bulletin]) -> tuple[Bulletin, ...]:
    """Return each forecaster's newest deterministic bulletin and newest ensemble, by agency and member.

    Of one model's aliases with equal issue times, its own run is preferred to an interpolated one.
    """

    def get_product(bulletin: Bulletin) -> tuple[str, bool]:
        return _get_forecaster_key(bulletin), bool(bulletin.member)

    def get_preference(bulletin: Bulletin) -> tuple[np.datetime64, bool]:
        return bulletin.issue_time, not identify_forecaster(bulletin.agency).is_interpolated

    preferred_last = sorted(bulletins, key=get_preference)
    newest_issue_times = {get_product(bulletin): bulletin.issue_time for bulletin in preferred_last}
    newest = {
        (_get_forecaster_key(bulletin), bulletin.member): bulletin
        for bulletin in preferred_last
        if bulletin.issue_time == newest_issue_times[get_product(bulletin)]
    }
    return tuple(sorted(newest.values(), key=lambda bulletin: (bulletin.agency.casefold(), bulletin.member)))


def _drop_stale_bulletins(bulletins: Sequence[Bulletin]) -> list[Bulletin]:
    """Drop the `bulletins` that were issued over `STALE_AFTER_H` before the newest."""
    newest = max(bulletin.issue_time for bulletin in bulletins)
    return [bulletin for bulletin in bulletins if newest - bulletin.issue_time <= STALE_AFTER_H * HOUR]


def _select_averaged_bulletins(bulletins: Sequence[Bulletin]) -> tuple[Bulletin, ...]:
    """Return the `bulletins` of the best class. An ensemble counts only without a deterministic forecast."""
    best_class = min(bulletin.forecast_class for bulletin in bulletins)
    deterministic_keys = {_get_forecaster_key(bulletin) for bulletin in bulletins if not bulletin.member}
    return tuple(
        bulletin
        for bulletin in bulletins
        if bulletin.forecast_class == best_class
        and not (bulletin.member and _get_forecaster_key(bulletin) in deterministic_keys)
    )


def _rescale_gale_radii(history: Track, bulletin: Bulletin) -> Bulletin:
    """Convert the gale radii of `bulletin` to the scale of the agency of `history`, for concatenation."""
    track = bulletin.track
    source_scale, target_scale = (TO_JMA_SCALE.get(fixes.radius_agency, 1) for fixes in (track, history))
    scaled = replace(
        track,
        gale_radius_km=track.gale_radius_km * (source_scale / target_scale),
        radius_agency=history.radius_agency,
    )
    return replace(bulletin, track=scaled)


def _filter_by_agency(storm: Track, agency: str | None) -> Sequence[Bulletin]:
    if agency is None:
        return storm.bulletins
    selected = [
        bulletin for bulletin in storm.bulletins if bulletin.agency.casefold() == agency.strip().casefold()
    ]
    if not selected and (names := list_storm_agencies(storm)):
        raise InputError(
            "{storm} has no bulletin from '{agency}' at this time. Choose one of these agencies: {names}.",
            storm=storm.label,
            agency=agency[:60],
            names=", ".join(names),
        )
    if not selected and (storm.bulletins or storm.is_forecast.any()):
        raise InputError(
            "The official forecast of {storm} names no agency, so '{agency}' cannot be selected. Omit the "
            "agency.",
            storm=storm.label,
            agency=agency[:60],
        )
    return selected


def _build_forecaster_paths(bulletins: Sequence[Bulletin], history: Track) -> list[Track]:
    """Return one path per forecaster: its only bulletin, or the mean of its ensemble."""
    newest = max(bulletin.issue_time for bulletin in bulletins)
    runs: dict[str, list[Track]] = {}
    for bulletin in bulletins:
        shifted = shift_bulletin_to(newest, _rescale_gale_radii(history, bulletin), history)
        runs.setdefault(_get_forecaster_key(bulletin), []).append(build_bulletin_path(shifted, history))
    return [paths[0] if len(paths) == 1 else average_paths(paths) for paths in runs.values()]


def _compute_spread_km(paths: Sequence[Track], central: Track) -> Floats:
    """Return the distance from each fix of `central` within which `COVERAGE` of `paths` lie."""
    aligned = [align_path(path, central) for path in paths]
    distances_km = [compute_distance_km(path.lat, path.lon, central.lat, central.lon) for path in aligned]
    return np.asarray(np.quantile(distances_km, COVERAGE, axis=0))


def _exclude_outliers(paths: list[Track]) -> tuple[list[Track], int]:
    """Return `paths` without outlier fixes, and the number removed. If all are outliers, none is removed."""
    filtered_paths = [path for path in remove_outlier_fixes(paths) if len(path) > 1] or paths
    return filtered_paths, _count_forecast_fixes(paths) - _count_forecast_fixes(filtered_paths)


def _count_forecast_fixes(paths: Sequence[Track]) -> int:
    return sum(int(path.is_forecast.sum()) for path in paths)


def _average_bulletin_radii_km(bulletins: Sequence[Bulletin], times: Times) -> Floats | None:
    """Return the mean 70% radius at `times` of the `bulletins` that have radii, or None if none has."""
    radii_km = [
        _interpolate_bulletin_radii_km(bulletin, times)
        for bulletin in bulletins
        if (bulletin.track.radius70_km > 0).any()
    ]
    return np.mean(radii_km, axis=0) if radii_km else None


def _interpolate_bulletin_radii_km(bulletin: Bulletin, times: Times) -> Floats:
    """Return the 70% radii at `times`; between and beyond the bulletin's, they grow like typical errors."""
    fixes_with_radius = bulletin.track.take(bulletin.track.radius70_km > 0)
    fix_lead_h = compute_hours_between(bulletin.issue_time, fixes_with_radius.time)
    lead_h = compute_hours_between(bulletin.issue_time, times)
    scale = np.interp(
        lead_h, fix_lead_h, fixes_with_radius.radius70_km / estimate_official_radius70_km(fix_lead_h)
    )
    return np.asarray((scale * estimate_official_radius70_km(lead_h)).round(6))


def _collect_source_messages(averaged: Sequence[Bulletin], current: Sequence[Bulletin]) -> list[Message]:
    """Warn if `averaged` are models; otherwise name the models in `current` that were excluded."""
    if not averaged[0].is_official:
        names = ", ".join(list_agency_names(averaged)) or Message("no agency named")
        return [_GUIDANCE_MESSAGE.with_values(names=names)]
    excluded = [bulletin for bulletin in current if not bulletin.is_official]
    model_names = [name for name in list_agency_names(excluded) if name not in list_agency_names(averaged)]
    return [_UNUSED_MODELS_MESSAGE.with_values(names=", ".join(model_names))] if model_names else []


def _collect_timing_messages(
    issue_time: np.datetime64, now: np.datetime64, end: np.datetime64, subject: Message
) -> list[Message]:
    messages = []
    if compute_hours_between(issue_time, end) < FULL_HORIZON_H:
        messages.append(
            Message(
                "{forecast} ends at {time}, {hours:.0f} h after the latest fix.",
                "official_horizon",
                forecast=subject,
                hours=float(compute_hours_between(now, end)),
                time=end,
            )
        )
    if (age_h := float(compute_hours_between(issue_time, now))) >= STALE_AFTER_H:
        messages.append(
            Message(
                "{forecast} was issued at {time}, {hours:.0f} h before the latest fix. Look for a newer one.",
                "official_age",
                WARNING,
                forecast=subject,
                hours=age_h,
                time=issue_time,
            )
        )
    return messages
