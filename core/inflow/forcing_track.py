"""The track that drives an inflow forecast, with its position uncertainty."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..arrays import HOUR, Floats, Times, compute_hours_between
from ..language import WARNING, Message
from ..records.passages import OFFSETS_H, SCORING_MASK
from ..records.site import Site
from ..track_forecast.forecast import TrackForecast, forecast_track
from ..track_forecast.official import FORECAST_SUBJECTS, build_official_forecast
from ..tracks.approach import (
    Approach,
    find_closest_approach,
    find_main_approach,
    has_ended,
    is_complete_best_track,
)
from ..tracks.intensity import classify_intensity, fill_missing_pressure_hpa
from ..tracks.track import Track
from .rain.storm_state import StormState, compute_storm_state, get_default_pressure_hpa

REPLAY_LEAD_H = 72  # the default decision time of a replay, before the closest approach
PASSAGE_END_OFFSET = OFFSETS_H[SCORING_MASK][-1] * HOUR  # after the closest approach

_OFFICIAL_EXTENDED = Message(
    "{forecast} ends at {time}, before the storm has passed. From then on, the inflow is based on "
    "our own track forecast, which is less accurate.",
    "official_continued",
    WARNING,
)
_DEFAULT_PRESSURE = Message(
    "The track has no pressure or wind, so {pressure_hpa} hPa is assumed.", "assumed_pressure", WARNING
)


@dataclass(frozen=True, eq=False)
class ForcingTrack:
    """The observed and forecast track from which rain is predicted.

    `track` has a 70% error radius at every fix, which is 0 where observed. `approach` is the closest approach
    of its main pass. `now` is the decision time, a whole hour. `basis` is the source of the track, and
    `is_extended` says that our track forecast extends it during the passage. `official_until` is the time of
    the official forecast's last fix, and `members` are the tracks of its ensemble. `size_factor` multiplies
    the gale radius, for a what-if. `is_guidance` says that the "official" track is that of external models.
    """

    track: Track
    approach: Approach
    now: np.datetime64
    is_replay: bool = True
    basis: Literal["whole_track", "official", "own_forecast"] = "whole_track"
    is_extended: bool = False
    messages: tuple[Message, ...] = ()
    official_until: np.datetime64 | None = None
    members: tuple[Track, ...] = ()
    size_factor: float = 1
    is_guidance: bool = False

    @property
    def is_uncertain(self) -> bool:
        """Whether the closest approach lies on the forecast part of the track."""
        return _is_approach_forecast(self.track, self.approach)

    @property
    def lead_h(self) -> float:
        """The hours from `now` to the closest approach; negative once it has passed."""
        return float(compute_hours_between(self.now, self.approach.time))

    def interpolate_radius70_km(self, times: Times) -> Floats:
        """Return the 70% error radius at `times`, held constant beyond the ends of the track."""
        return np.asarray(
            self.track.interpolate_fixes(times.clip(self.track.time[0], self.track.time[-1])).radius70_km
        )

    def compute_state(self, times: Times, site: Site) -> StormState:
        """Compute the storm's state relative to `site` at `times`, with `size_factor` applied."""
        state = compute_storm_state(self.track, times, site)
        return replace(state, size_km=state.size_km * self.size_factor)


def build_forcing_track(
    track: Track,
    site: Site,
    now: np.datetime64 | None = None,
    replay: bool | None = None,
    agency: str | None = None,
) -> ForcingTrack:
    """Join the observed fixes of `track`, the official forecast and our track forecast into one track.

    With `replay`, which is the default if `now` is None, the whole track is used; otherwise only the data
    available at `now`. `agency` selects whose bulletins are used, and defaults to their consensus. A storm
    that is still active at its last fix is extended by our track forecast.
    """
    is_replay = now is None if replay is None else replay
    available_track = track if is_replay or now is None else track.get_snapshot(now)
    history = available_track.get_history()
    is_best_track_only = is_complete_best_track(history) and not available_track.is_forecast.any()
    official = None if is_best_track_only else build_official_forecast(available_track, agency)

    path = _join_official_forecast(history, official)
    input_end_time = path.time[-1]
    extension_messages: tuple[Message, ...] = ()
    if _is_extensible(path, is_replay, has_official=official is not None):
        path, extension_messages = _extend_past_approach(path, site)
    approach = find_approach(path, site, history.time[-1] if now is None else now)
    is_extended = bool(input_end_time < min(path.time[-1], approach.time + PASSAGE_END_OFFSET))

    messages = official.messages if official else ()
    if is_extended:
        # After an official forecast, `extension_messages` would describe the agency's fixes, not the storm's.
        if official:
            subject = FORECAST_SUBJECTS[official.method]
            extension_messages = (_OFFICIAL_EXTENDED.with_values(forecast=subject, time=input_end_time),)
        messages += extension_messages
    if not _has_intensity(history, official):
        # Discard the forecast pressure, which would otherwise be extrapolated to the whole track.
        path = replace(path, pressure_hpa=np.full(len(path), np.nan))
        messages = _add_default_pressure_warning(messages, get_default_pressure_hpa(available_track))

    if now is None:
        now = _get_default_decision_time(path, approach, is_replay)
    return ForcingTrack(
        track=path,
        approach=approach,
        now=np.datetime64(now.astype("datetime64[h]"), "s"),
        is_replay=is_replay,
        basis="official" if official else "whole_track" if is_replay else "own_forecast",
        is_extended=is_extended,
        messages=messages,
        official_until=input_end_time if official else None,
        members=official.source_members if official else (),
        is_guidance=official is not None and official.method == "guidance",
    )


def find_approach(track: Track, site: Site, now: np.datetime64) -> Approach:
    """Return the closest approach to `site`: of the main pass at `now` if `track` has forecast fixes.

    Otherwise it is that of the whole track, as in the storm records.
    """
    if track.is_forecast.any():
        return find_main_approach(track, site.lat, site.lon, now)
    return find_closest_approach(track, site.lat, site.lon)


def _join_official_forecast(history: Track, official: TrackForecast | None) -> Track:
    """Return the observed fixes `history`, with an error radius of 0, followed by those of `official`."""
    observed = replace(history, radius70_km=np.zeros(len(history)))
    return observed if official is None else observed.concat_fixes(_fill_forecast_intensity(official))


def _fill_forecast_intensity(official: TrackForecast) -> Track:
    """Return the official forecast fixes, with pressures from our forecast if they have no intensity."""
    track, history = official.track, official.history
    if np.isfinite(fill_missing_pressure_hpa(track)).any() or len(history) < 2:
        return track
    return replace(
        track, pressure_hpa=forecast_track(history).path.interpolate_fixes(track.time).pressure_hpa
    )


def _is_extensible(track: Track, is_replay: bool, has_official: bool) -> bool:
    """Return whether our track forecast should continue `track`.

    In a replay, a storm that has ended is not continued. In a forecast, even a weakened storm is, because it
    may reintensify; only a complete best track with no official forecast is not.
    """
    if is_replay:
        return not has_ended(track)
    return has_official or not is_complete_best_track(track)


def _extend_past_approach(track: Track, site: Site) -> tuple[Track, tuple[Message, ...]]:
    """Append our track forecast to `track`, and a second one if the first ends while approaching `site`.

    The messages are those of the first forecast.
    """
    extended, messages = _extend_track(track)
    if find_closest_approach(extended, site.lat, site.lon).time >= extended.time[-1] - HOUR:
        extended, _ = _extend_track(extended)
    return extended, messages


def _extend_track(track: Track) -> tuple[Track, tuple[Message, ...]]:
    """Append our track forecast to `track`, adding the last fix's 70% radius to the forecast radii."""
    forecast = forecast_track(replace(track, is_forecast=np.zeros(len(track), dtype=bool)))
    extension = replace(forecast.track, radius70_km=forecast.track.radius70_km + track.radius70_km[-1])
    return track.concat_fixes(extension), forecast.messages


def _has_intensity(history: Track, official: TrackForecast | None) -> bool:
    """Return whether any fix of `history` or `official` has a pressure or a wind."""
    tracks = [history] if official is None else [history, official.track]
    return any(classify_intensity(track).any() for track in tracks)


def _add_default_pressure_warning(messages: tuple[Message, ...], pressure_hpa: int) -> tuple[Message, ...]:
    """Prepend the warning that `pressure_hpa` is assumed, which supersedes the track forecast's own."""
    other_messages = (message for message in messages if message.code != "typical_pressure")
    return (_DEFAULT_PRESSURE.with_values(pressure_hpa=pressure_hpa), *other_messages)


def _get_default_decision_time(track: Track, approach: Approach, is_replay: bool) -> np.datetime64:
    """Return the last observed time, or `REPLAY_LEAD_H` before an observed `approach` in a replay."""
    if is_replay and not _is_approach_forecast(track, approach):
        return approach.time - REPLAY_LEAD_H * HOUR
    return track.last_observed_time


def _is_approach_forecast(track: Track, approach: Approach) -> bool:
    return bool(track.is_forecast.any() and track.last_observed_time <= approach.time)
