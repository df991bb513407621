"""Replay the entries in force, to find the value of "now" when each was recorded.

"Now" is the time of the newest fix, bulletin or reading. It is always derived: a misdated input that was
retracted or corrected does not count, and entries recorded meanwhile are moved back in time.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
from msgspec import structs

from ...arrays import HOUR
from ...times import floor_to_hour, to_epoch_seconds
from ..gauges import MAX_TRACK_AGE
from .entries import RAIN_KINDS, REMARK_KINDS, Kind, LogEntry, Readings

MAX_READING_LEAD = 12 * HOUR  # assumed: readings are at most two six-hourly bulletins ahead of the track
MIN_PAST_RATIO = 4  # assumed: a forecast never spans this many times as long before now as after it
_MAX_TRACK_AGE_S = int(MAX_TRACK_AGE.astype(np.int64))


@dataclass(frozen=True)
class Arrival:
    """The times of fixes or readings, in seconds since 1970, that count from the entry `entry_id`."""

    entry_id: int
    times: Iterable[int]
    is_track: bool


@dataclass
class _NowTracker:
    """The running value of "now". A reading is pending until the track is within `MAX_TRACK_AGE` of it."""

    track_s: int | None = None
    newest_s: int | None = None
    pending_s: set[int] = field(default_factory=set)
    time: np.datetime64 | None = None

    def advance(self, arrival: Arrival) -> None:
        """Update `time` with the fixes or readings of `arrival`."""
        if arrival.is_track:
            previous_s = [] if self.track_s is None else [self.track_s]
            self.track_s = max([*arrival.times, *previous_s], default=None)
        else:
            self.pending_s.update(arrival.times)
        if self.track_s is not None:
            reached = {time for time in self.pending_s if time <= self.track_s + _MAX_TRACK_AGE_S}
            self.pending_s -= reached
            self.newest_s = max(self.track_s, self.newest_s or self.track_s, *reached)
            self.time = np.datetime64(self.newest_s, "s")


def resolve_timeline(
    entries: Sequence[LogEntry], arrivals: Iterable[Arrival], confirmed_ids: frozenset[int]
) -> tuple[list[LogEntry], np.datetime64 | None]:
    """Return `entries` with their times and their rain files' kinds resolved, and the final now."""
    queue, now = deque(sorted(arrivals, key=lambda arrival: arrival.entry_id)), _NowTracker()
    resolved: list[LogEntry] = []
    unclassified_indices: list[int] = []
    for entry in entries:
        while queue and queue[0].entry_id <= entry.id:
            now.advance(queue.popleft())
        if entry.kind == "rain":
            unclassified_indices.append(len(resolved))
        resolved.append(_move_to_time(entry, now.time) if _is_stamped_after(entry, now.time) else entry)
        for index in unclassified_indices.copy():
            rain = resolved[index]
            if (kind := _resolve_rain_kind(rain, now, rain.id in confirmed_ids)) is not None:
                resolved[index] = structs.replace(rain, kind=kind)
                unclassified_indices.remove(index)
            if kind == "readings":
                now.advance(Arrival(rain.id, _list_hours_s(rain), is_track=False))
    for arrival in queue:
        now.advance(arrival)
    return resolved, now.time


def classify_rain(
    hours_s: Sequence[int], now: np.datetime64 | None, recorded_at: np.datetime64 | None
) -> Kind | None:
    """Return the kind of a rain-only file for `hours_s`, or `None` if it is ambiguous.

    It is measured if it ends by `now`, and a forecast if it ends over `MAX_READING_LEAD` later. In between,
    it is measured if it had ended by the wall-clock time `recorded_at`, and its span before `now` is at least
    `MIN_PAST_RATIO` times its span after.
    """
    if now is None:
        return None
    first, last = (np.datetime64(extremum(hours_s), "s") for extremum in (min, max))
    if last > now + MAX_READING_LEAD:
        return "rain-forecast"
    has_ended = recorded_at is not None and last <= recorded_at
    return "readings" if last <= now or (has_ended and now - first >= MIN_PAST_RATIO * (last - now)) else None


def _resolve_rain_kind(entry: LogEntry, now: _NowTracker, is_confirmed: bool) -> Kind | None:
    """Return the final kind of a rain-only `entry`, or `None` if a later arrival may still decide it."""
    if is_confirmed:
        return "readings"
    hours_s = _list_hours_s(entry)
    kind = classify_rain(hours_s, now.time, entry.recorded_at)
    if kind is None and now.newest_s is not None and min(hours_s) > now.newest_s:
        return "rain"  # It may be a short forecast, so it stays flagged even when now passes it.
    return kind


def _list_hours_s(entry: LogEntry) -> list[int]:
    return [reading.time for reading in entry.get_payload(Readings).readings]


def _is_stamped_after(entry: LogEntry, now: np.datetime64 | None) -> bool:
    """Return whether `entry` took its time from a value of "now" that is later than `now`."""
    is_stamped = entry.is_for_now or entry.kind in ("setting", *RAIN_KINDS, *REMARK_KINDS)
    return is_stamped and entry.available_at is not None and (now is None or bool(now < entry.available_at))


def _move_to_time(entry: LogEntry, now: np.datetime64 | None) -> LogEntry:
    """Return `entry` as if it had been recorded at `now`."""
    if entry.is_for_now and now is not None:
        hour_s = to_epoch_seconds(floor_to_hour(now))
        readings = [structs.replace(reading, time=hour_s) for reading in entry.get_payload(Readings).readings]
        entry = structs.replace(entry, data=msgspec.json.encode(Readings(readings)))
    describes_now = entry.valid_time == entry.available_at and entry.kind not in RAIN_KINDS
    return structs.replace(entry, available_at=now, valid_time=now if describes_now else entry.valid_time)
