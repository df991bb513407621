"""Resolve a sequence of entries into the inputs in force.

Nothing derived is stored. Each status, and the `timeline`, is computed from the entries that are not
retracted, so a retracted entry affects no result.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from msgspec import structs

from ...records.quality.flags import ReadingKey
from ...times import to_epoch_seconds
from ...tracks.merging import merge_tracks, remove_from_track
from ...tracks.track import Track
from ..screening import find_misdated_rows
from .entries import (
    REFERENCE_KINDS,
    REMARK_KINDS,
    TRACK_KINDS,
    IssuedForecast,
    Kind,
    LogEntry,
    Reading,
    Readings,
    Reference,
    SettingValue,
    Status,
    TrackUpdate,
)
from .timeline import Arrival, resolve_timeline


@dataclass(frozen=True, eq=False)
class InputLog:
    """An immutable log. `entries` are in recording order; `base_track` is an archive's storm, not logged."""

    entries: tuple[LogEntry, ...] = ()
    base_track: Track | None = None

    @property
    def revision(self) -> int:
        """The id of the newest entry, or 0 for an empty log."""
        return self.entries[-1].id if self.entries else 0

    @cached_property
    def storm(self) -> Track | None:
        """The merged track. The later recorded fix or bulletin wins, but a feed's never replaces a user's."""
        tracks = [] if self.base_track is None else [self.base_track]
        edited = None
        track_entries = (entry for entry in self._retained_entries if entry.kind in TRACK_KINDS)
        for entry in sort_by_precedence(track_entries):
            update = entry.get_payload(TrackUpdate)
            if update.is_edit and tracks:
                remainder = remove_from_track(
                    merge_tracks(tracks), update.deleted_fixes, update.deleted_bulletins
                )
                tracks = [] if remainder is None else [remainder]
                edited = update.track
            tracks.append(update.track)
        if len(tracks) < 2:
            return next(iter(tracks), None)
        storm = merge_tracks(tracks)
        return storm if edited is None else replace(storm, name=edited.name, source=edited.source)

    @property
    def now(self) -> np.datetime64 | None:
        """The time of the newest fix, bulletin or reading; `None` without a storm."""
        return self._timeline[1]

    @cached_property
    def inputs(self) -> list[LogEntry]:
        """Every input, whatever its status, with its `kind` and `available_at` resolved."""
        resolved = {entry.id: entry for entry in self._timeline[0]}
        return [
            resolved.get(entry.id, entry)
            for entry in self.entries
            if entry.kind not in (*REFERENCE_KINDS, "forecast")
        ]

    @cached_property
    def retracted_ids(self) -> frozenset[int]:
        """The ids of the entries that were retracted and not restored since."""
        references = (entry for entry in self.entries if entry.kind in ("retraction", "restoration"))
        newest = {entry.get_payload(Reference).entry_id: entry.kind for entry in references}
        return frozenset(entry_id for entry_id, kind in newest.items() if kind == "retraction")

    def select(self, *kinds: Kind, reservoir: str | None = None) -> list[LogEntry]:
        """Return the resolved entries of `kinds` that are not retracted or replaced, lowest precedence first.

        With `reservoir`, entries for other reservoirs are excluded.
        """
        return sort_by_precedence(
            entry
            for entry in self._timeline[0]
            if entry.kind in kinds and (reservoir is None or entry.reservoir in (None, reservoir))
        )

    def get_readings(self, reservoir: str) -> dict[tuple[int, str], tuple[Reading, LogEntry]]:
        """Return each reading in force with its entry, by (time, column)."""
        return _merge_readings(self.select("readings", reservoir=reservoir))

    def get_readings_table(self, reservoir: str) -> pd.DataFrame | None:
        """Return the readings in force by UTC hour ending, or `None` if there are none."""
        readings = [reading for reading, _ in self.get_readings(reservoir).values()]
        return Readings(readings).to_table() if readings else None

    def get_confirmed_keys(self, reservoir: str) -> frozenset[ReadingKey]:
        """Return the flagged readings that were confirmed, and whose value is still the one in force."""
        if not self._confirmed_values:
            return frozenset()
        return self._select_confirmed(reading for reading, _ in self.get_readings(reservoir).values())

    def get_settings(self, reservoir: str | None, at: np.datetime64 | None = None) -> dict[str, LogEntry]:
        """Return the newest entry of each setting that was available at `at`, by parameter."""
        return {
            entry.get_payload(SettingValue).parameter: entry
            for entry in self.select("setting", reservoir=reservoir)
            if entry.is_available(at)
        }

    def get_remarks(self, reservoir: str) -> list[LogEntry]:
        """Return the notes and decisions for `reservoir`, in recording order."""
        return self.select(*REMARK_KINDS, reservoir=reservoir)

    def get_forecast_entries(self, reservoir: str) -> list[LogEntry]:
        """Return the issued forecasts by issue time, and then in the order of recording."""
        entries = self.select("forecast", reservoir=reservoir)
        return sorted(entries, key=lambda entry: entry.time)

    def get_forecasts(self, reservoir: str) -> list[IssuedForecast]:
        """Return the payloads of `get_forecast_entries`."""
        return [entry.get_payload(IssuedForecast) for entry in self.get_forecast_entries(reservoir)]

    def get_status(self, entry: LogEntry) -> Status:
        """Return the status of one of `inputs`. It is active while any of its values is in force."""
        if entry.id in self.retracted_ids:
            return "retracted"
        if entry.id in self._replaced_ids:
            return "superseded"
        if entry.kind == "rain":
            return "flagged"
        keys = entry.keys
        is_active = not keys or any(self.active_ids_by_key[key] == entry.id for key in keys)
        return "active" if is_active else "superseded"

    @cached_property
    def active_ids_by_key(self) -> dict[Hashable, int]:
        """The id of the entry in force, by key."""
        entries = self.select(*TRACK_KINDS, "readings", "rain-forecast", "setting")
        return {key: entry.id for entry in entries for key in entry.keys}

    def truncate(self, revision: int) -> "InputLog":
        """Return the log as it was at `revision`."""
        return replace(self, entries=tuple(entry for entry in self.entries if entry.id <= revision))

    @cached_property
    def _confirmations(self) -> list[Reference]:
        return [entry.get_payload(Reference) for entry in self.entries if entry.kind == "confirmation"]

    @cached_property
    def _confirmed_ids(self) -> frozenset[int]:
        """The ids of the entries that were confirmed as a whole."""
        return frozenset(reference.entry_id for reference in self._confirmations if not reference.readings)

    @cached_property
    def _confirmed_values(self) -> frozenset[tuple[int, str, float | None]]:
        """The (time, column, value) of each confirmed reading. A later file may repeat it."""
        return frozenset(
            (reading.time, reading.column, reading.value)
            for reference in self._confirmations
            if reference.entry_id not in self.retracted_ids
            for reading in reference.readings
        )

    @cached_property
    def _replaced_ids(self) -> frozenset[int]:
        replacing = (entry for entry in self.entries if entry.id not in self.retracted_ids)
        return frozenset(entry_id for entry in replacing for entry_id in entry.replaces)

    @cached_property
    def _retained_entries(self) -> list[LogEntry]:
        """The entries that are not retracted or replaced. A confirmed feed entry ranks as a user's."""
        excluded = self.retracted_ids | self._replaced_ids
        return [
            structs.replace(entry, is_feed=False) if entry.id in self._confirmed_ids else entry
            for entry in self.entries
            if entry.id not in excluded
        ]

    @cached_property
    def _timeline(self) -> tuple[list[LogEntry], np.datetime64 | None]:
        return resolve_timeline(self._retained_entries, self._list_arrivals(), self._confirmed_ids)

    def _list_arrivals(self) -> Iterator[Arrival]:
        """Yield the dated fixes and readings in force. A correction counts from the entry it replaces."""
        if self.storm is None:
            return
        if self.base_track is not None:
            yield Arrival(0, _list_track_times(self.base_track), is_track=True)
        track_times = set(_list_track_times(self.storm))
        dated_entries = [
            entry for entry in self._retained_entries if entry.kind == "readings" and not entry.is_for_now
        ]
        dated_keys = {
            reservoir: self._find_dated_keys(
                [entry for entry in dated_entries if entry.reservoir == reservoir], self.storm
            )
            for reservoir in {entry.reservoir for entry in dated_entries}
        }
        for entry in dated_entries:
            keys = dated_keys[entry.reservoir].intersection(entry.payload.keys)
            yield Arrival(min((entry.id, *entry.replaces)), [time for time, _ in keys], is_track=False)
        for entry in self._retained_entries:
            if entry.kind in TRACK_KINDS:
                times = track_times.intersection(_list_track_times(entry.get_payload(TrackUpdate).track))
                yield Arrival(min((entry.id, *entry.replaces)), times, is_track=True)

    def _find_dated_keys(self, entries: list[LogEntry], storm: Track) -> set[tuple[int, str]]:
        """Return the (time, column) of the correctly dated readings in force in one reservoir's `entries`."""
        readings = _merge_readings(sort_by_precedence(entries))
        times = np.array(sorted({time for time, _ in readings}), "datetime64[s]")
        confirmed = self._select_confirmed(reading for reading, _ in readings.values())
        misdated_times = find_misdated_rows(times, storm.last_observed_time, confirmed)
        misdated_s = set(map(to_epoch_seconds, misdated_times))
        return {key for key in readings if key[0] not in misdated_s}

    def _select_confirmed(self, readings: Iterable[Reading]) -> frozenset[ReadingKey]:
        return frozenset(
            (np.datetime64(reading.time, "s"), reading.column)
            for reading in readings
            if (reading.time, reading.column, reading.value) in self._confirmed_values
        )


def sort_by_precedence(entries: Iterable[LogEntry]) -> list[LogEntry]:
    """Sort `entries` stably, with those of feeds before those of users."""
    return sorted(entries, key=lambda entry: not entry.is_feed)


def get_newest_time(track: Track) -> np.datetime64:
    """Return the time of the last observed fix, or of a later bulletin."""
    return np.datetime64(max(_list_track_times(track), default=to_epoch_seconds(track.time[0])), "s")


def _list_track_times(track: Track) -> list[int]:
    fix_times: list[int] = track.time[~track.is_forecast].astype(np.int64).tolist()
    return fix_times + [bulletin.key[0] for bulletin in track.bulletins]


def _merge_readings(entries: Iterable[LogEntry]) -> dict[tuple[int, str], tuple[Reading, LogEntry]]:
    """Return the last reading of each (time, column) with its entry, except for deleted ones."""
    newest = {
        (reading.time, reading.column): (reading, entry)
        for entry in entries
        for reading in entry.get_payload(Readings).readings
    }
    return {key: pair for key, pair in newest.items() if pair[0].value is not None}
