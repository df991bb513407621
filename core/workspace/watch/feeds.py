"""Poll the live feeds, and add their data to a workspace. A failed feed does not affect the others."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import DAY, HOUR
from ...errors import InputError
from ...io.feeds.cwa import is_source_enabled, poll_active_storms
from ...io.feeds.cwa_rain import CWA_RAIN, fetch_rain_grids
from ...io.feeds.open_meteo import OPEN_METEO, fetch_ensemble_rain
from ...io.feeds.wra import fetch_reservoir_readings
from ...io.rain_grids.reader import RainGridParseResult
from ...language import WARNING, Message
from ...reservoir.reservoir import Reservoir
from ...times import read_wall_clock
from ...tracks.approach import (
    MAX_RAIN_DISTANCE_KM,
    RAIN_SCALE_KM,
    find_closest_approach,
    resample_track_hourly,
)
from ...tracks.merging import is_same_storm
from ...tracks.track import Track
from ..log.file_inputs import add_storm
from ..log.gauge_inputs import add_rain_forecast, add_readings, list_readings
from ..log.rain_grid_inputs import add_rain_grids
from ..rain_expiry import describe_rain_expiry, get_rain_issue_time
from ..workspace import Workspace
from .ages import STALE_AFTER_H

CWA, WRA = "CWA", "WRA"
RAIN_RELAY_VARIABLE = "TYPHOONFLOW_CWA_RAIN_URL"
# The period that the feeds describe, relative to the poll: WRA's day of readings, and CWA's eight grids.
FEED_PERIOD_START, FEED_PERIOD_END = -DAY, 2 * DAY

_FEED_FAILED = Message("The {feed} feed failed. {reason}", "feed_failed", WARNING)
_FEED_IS_STALE = Message(
    "The {feed} feed is repeating old data: its newest is from {time}.", "feed_is_old", WARNING
)
_STORM_NOT_LISTED = Message("CWA no longer lists {storm}. It lists: {others}.", "storm_not_listed", WARNING)
_RAIN_HAS_NO_RELAY = Message(
    "CWA's rain forecast is not fetched, because the storms have a relay and {variable} is not set.",
    "rain_has_no_relay",
    variable=RAIN_RELAY_VARIABLE,
)
_GRIDS_UNUSED = Message(
    "CWA's rain forecast is not used, because this watch does not follow the storm that brings the rain.",
    "rain_grids_unused",
    WARNING,
)
_OPEN_METEO_OUTRANKED = Message(
    "Open-Meteo's rain is not used, because CWA's official rain forecast is current.", "open_meteo_unused"
)
FEED_FAULT_CODES = (_FEED_FAILED.code, _FEED_IS_STALE.code)

Handlers = Mapping[str, Callable[[Any], list[Message]]]


@dataclass(frozen=True)
class FeedResults:
    """The wall-clock time of a poll, the parsed response of each feed by name, and each feed's failure."""

    time: np.datetime64
    responses: dict[str, Any] = field(default_factory=dict)
    failures: list[Message] = field(default_factory=list)

    @property
    def has_storm_list(self) -> bool:
        """Whether CWA replied, so that an empty `storms` means that none is active."""
        return CWA in self.responses

    @property
    def storms(self) -> list[Track]:
        """CWA's active storms."""
        return list(self.responses[CWA].tracks) if self.has_storm_list else []

    def find_storm(self, storm: Track | None) -> Track | None:
        """Return the one of `storms` that is `storm`, if any.

        A depression beside it can also match by position, so an equal name, or else id, takes precedence.
        """
        if storm is None:
            return None
        return max(
            (track for track in self.storms if is_same_storm(track, storm)),
            key=lambda track: (
                bool(track.name) and track.name == storm.name,
                track.storm_id == storm.storm_id,
            ),
            default=None,
        )


def poll_feeds(reservoir: Reservoir, cwa_key: str | None = None, use_open_meteo: bool = False) -> FeedResults:
    """Fetch CWA's storms and rain grids, WRA's readings and optionally Open-Meteo's rain, concurrently.

    Call this before locking the event file, so that a slow feed blocks no other writer.
    """
    results = FeedResults(read_wall_clock())
    fetchers: dict[str, Callable[[], Any]] = {
        CWA: lambda: poll_active_storms(cwa_key, results.time, STALE_AFTER_H["bulletin"] * HOUR),
        WRA: lambda: fetch_reservoir_readings(reservoir.key),
        CWA_RAIN: lambda: (
            fetch_rain_grids(reservoir.model.site)
            if is_source_enabled(RAIN_RELAY_VARIABLE)
            else _RAIN_HAS_NO_RELAY
        ),
    }
    if use_open_meteo:
        fetchers[OPEN_METEO] = lambda: fetch_ensemble_rain(reservoir.lat, reservoir.lon)
    with ThreadPoolExecutor(len(fetchers)) as pool:
        futures = {name: pool.submit(fetch) for name, fetch in fetchers.items()}
        for name, future in futures.items():
            try:
                results.responses[name] = future.result()
            except InputError as error:
                results.failures.append(_FEED_FAILED.with_values(feed=name, reason=error.message))
    return results


def add_feed_results(workspace: Workspace, results: FeedResults, storm: Track | None) -> list[Message]:
    """Add the bulletin of `storm` and the catchment's data. The messages include failed and stale feeds."""
    handlers: Handlers = {CWA: lambda active: active.messages + _add_bulletin(workspace, results, storm)}
    return [*results.failures, *_call_handlers(handlers, results), *add_catchment_data(workspace, results)]


def add_catchment_data(workspace: Workspace, results: FeedResults) -> list[Message]:
    """Add the readings, and one rain forecast: CWA's if it is current, and otherwise Open-Meteo's."""
    handlers: Handlers = {
        WRA: lambda table: (
            add_readings(workspace, list_readings(table), source=WRA, is_feed=True)
            + _list_stale_warnings(WRA, _get_last_time(table), results.time, STALE_AFTER_H["readings"])
        ),
        CWA_RAIN: lambda response: _add_official_rain(workspace, response, results),
        OPEN_METEO: lambda table: _add_ensemble_rain(workspace, table, results.time),
    }
    return _call_handlers(handlers, results)


def is_rain_source(storm: Track, workspace: Workspace, results: FeedResults) -> bool:
    """Return whether the catchment's rain may be due to `storm`: no other is nearer by `RAIN_SCALE_KM`.

    The others are the active storms, and the observed track of the storm of `workspace`.
    """
    followed = [] if workspace.log.storm is None else [workspace.log.storm.get_history()]
    distance_km, *other_distances_km = (
        compute_rain_distance_km(track, workspace.reservoir, results.time)
        for track in (storm, *results.storms, *followed)
    )
    return all(distance_km <= other_km + RAIN_SCALE_KM for other_km in other_distances_km)


def compute_rain_distance_km(storm: Track, reservoir: Reservoir, time: np.datetime64) -> float:
    """Return the minimum distance of `storm` in the feeds' period at `time`, up to `MAX_RAIN_DISTANCE_KM`."""
    hourly = resample_track_hourly(storm)
    is_in_period = (hourly.time >= time + FEED_PERIOD_START) & (hourly.time <= time + FEED_PERIOD_END)
    if not is_in_period.any():
        return MAX_RAIN_DISTANCE_KM
    approach = find_closest_approach(hourly.take(is_in_period), reservoir.lat, reservoir.lon)
    return min(approach.distance_km, MAX_RAIN_DISTANCE_KM)


def _call_handlers(handlers: Handlers, results: FeedResults) -> list[Message]:
    """Call each of `handlers` whose feed has a response, in order. An `InputError` fails only its feed."""
    messages = []
    for name, handler in handlers.items():
        try:
            messages += handler(results.responses[name]) if name in results.responses else []
        except InputError as error:
            messages.append(_FEED_FAILED.with_values(feed=name, reason=error.message))
    return messages


def _add_bulletin(workspace: Workspace, results: FeedResults, storm: Track | None) -> list[Message]:
    """Add the bulletin of `storm` if it is listed. Warn if it is stale, or else if the whole list is."""
    if not results.storms:
        return [Message("CWA lists no active storm.", "no_active_storm")]
    listed, messages = results.find_storm(storm), []
    if listed is not None and not _is_less_detailed(listed, workspace.log.storm):
        messages += add_storm(workspace, [(listed, {"source": CWA, "is_feed": True})])
    if listed is None and storm is not None:
        labels = ", ".join(track.label for track in results.storms)
        messages.append(_STORM_NOT_LISTED.with_values(storm=storm.label, others=labels))
    newest_time = max(track.last_observed_time for track in ([listed] if listed else results.storms))
    return messages + _list_stale_warnings(CWA, newest_time, results.time, STALE_AFTER_H["bulletin"])


def _is_less_detailed(track: Track, stored: Track | None) -> bool:
    """Return whether `track` repeats a bulletin of `stored` without its 70% radii, as the KMZ does."""
    detailed_keys, stored_detailed_keys = (
        {bulletin.key for bulletin in bulletins if (bulletin.track.radius70_km > 0).any()}
        for bulletins in (track.bulletins, () if stored is None else stored.bulletins)
    )
    return any(bulletin.key in stored_detailed_keys - detailed_keys for bulletin in track.bulletins)


def _add_official_rain(
    workspace: Workspace, response: RainGridParseResult | Message, results: FeedResults
) -> list[Message]:
    """Add CWA's grids. A `response` that is a message is the reason why there are none."""
    if isinstance(response, Message):
        return [response]
    storm = workspace.log.storm
    if storm is None or not is_rain_source(storm, workspace, results):
        return [_GRIDS_UNUSED]
    return add_rain_grids(workspace, response, source=CWA_RAIN, is_feed=True)


def _add_ensemble_rain(workspace: Workspace, rain_mm: pd.DataFrame, time: np.datetime64) -> list[Message]:
    """Add Open-Meteo's rain, unless it has ended or would supersede a current forecast of CWA's feed."""
    entries = workspace.log.select("rain-forecast", reservoir=workspace.reservoir_key)
    newest = next((entry for entry in reversed(entries) if entry.is_feed), None)
    if newest and get_rain_issue_time(newest) is not None and describe_rain_expiry(newest, time) is None:
        return [_OPEN_METEO_OUTRANKED]
    stale_warnings = _list_stale_warnings(OPEN_METEO, _get_last_time(rain_mm), time, max_age_h=0)
    return stale_warnings or add_rain_forecast(workspace, rain_mm, source=OPEN_METEO, is_feed=True)


def _list_stale_warnings(
    feed: str, newest_time: np.datetime64, now: np.datetime64, max_age_h: int
) -> list[Message]:
    is_stale = now - newest_time > max_age_h * HOUR
    return [_FEED_IS_STALE.with_values(feed=feed, time=newest_time)] if is_stale else []


def _get_last_time(table: pd.DataFrame) -> np.datetime64:
    return np.datetime64(table.dropna(how="all").index[-1], "s")
