"""All input for one storm."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from ..reservoir.reservoir import BUNDLED_RESERVOIR_KEY, Reservoir, load_reservoir
from ..times import read_wall_clock
from .log.entries import TYPED_SOURCE, LogEntry, SettingValue
from .log.input_log import InputLog

RESERVOIR_PARAMETER = "reservoir"


@dataclass(eq=False)
class Workspace:
    """An `InputLog`, and the context in which it is read. The modules of `log` add to it.

    Attributes:
        is_watch: Whether this is the record of a live storm. There, a setting or a rain forecast counts from
            the time of its entry, and a typed level is a reading. Elsewhere they hold at every time.
        base_settings: The texts, by parameter, of settings that apply unless the log overrides them.
        reservoir_loader: Loads a reservoir by key.
        min_entry_id: The lowest id of a new entry. A copy numbers its own entries above its original's.
    """

    log: InputLog = field(default_factory=InputLog)
    is_watch: bool = True
    base_settings: Mapping[str, str] = field(default_factory=dict)
    reservoir_loader: Callable[[str], Reservoir] = load_reservoir
    min_entry_id: int = 1

    @property
    def reservoir_key(self) -> str:
        """The key of the selected reservoir: from the log, or else `base_settings`, or else the default."""
        entry = self.log.get_settings(None).get(RESERVOIR_PARAMETER)
        logged = None if entry is None else entry.get_payload(SettingValue).text
        return logged or self.base_settings.get(RESERVOIR_PARAMETER, BUNDLED_RESERVOIR_KEY)

    @property
    def reservoir(self) -> Reservoir:
        """The selected reservoir."""
        return self.reservoir_loader(self.reservoir_key)

    @property
    def local_entries(self) -> list[LogEntry]:
        """The entries that were added to this copy, and are not in its original."""
        return [entry for entry in self.log.entries if entry.id >= self.min_entry_id]

    def get_raw_settings(self, at: np.datetime64 | None = None) -> dict[str, str]:
        """Return the text of each setting in force at `at` for the current reservoir, by parameter."""
        logged = self.log.get_settings(self.reservoir_key, at)
        raw_settings = {**self.base_settings} | {
            parameter: entry.get_payload(SettingValue).text for parameter, entry in logged.items()
        }
        return {parameter: text for parameter, text in raw_settings.items() if text is not None}

    def append(self, entry: LogEntry) -> LogEntry:
        """Append `entry` with a new `id` and `recorded_at`, and return the stored entry.

        Of consecutive edits of one typed value, only the last two are retained, so that the last can be
        undone.
        """
        entries = self.log.entries
        entry_id = max(self.log.revision + 1, self.min_entry_id)
        entry = structs.replace(entry, id=entry_id, recorded_at=read_wall_clock())
        if len(entries) > 1 and all(self._is_earlier_edit(earlier, entry) for earlier in entries[-2:]):
            entries = (*entries[:-2], entries[-1])
        self.log = replace(self.log, entries=(*entries, entry))
        return entry

    def _is_earlier_edit(self, earlier: LogEntry, entry: LogEntry) -> bool:
        return (
            entry.kind in ("setting", "readings")
            and earlier.id >= self.min_entry_id
            and (earlier.kind, earlier.source, entry.source) == (entry.kind, TYPED_SOURCE, TYPED_SOURCE)
            and earlier.available_at == entry.available_at
            and not earlier.replaces
            and earlier.keys == entry.keys
        )
