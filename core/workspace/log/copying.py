"""Save the inputs of a copy, such as a trial, into another workspace."""

from collections.abc import Iterable

from msgspec import structs

from ...times import to_epoch_seconds
from ..settings import SETTINGS_BY_PARAMETER
from ..workspace import Workspace
from .entries import REFERENCE_KINDS, LogEntry, Reference, SettingValue
from .flags import confirm_flags, list_logged_flags
from .input_log import InputLog
from .recording import add_entry
from .setting_inputs import build_typed_reading_entry


def copy_inputs(source: InputLog, entries: Iterable[LogEntry], target: Workspace) -> None:
    """Add those of `entries` that are active in `source` to `target`, as if they were entered now.

    A retraction or a replacement is copied if it refers to an entry that is in both logs.
    """
    shared_ids = {entry.id for entry in target.log.entries if entry in source.entries}
    for entry in entries:
        if entry.kind in REFERENCE_KINDS:
            reference = entry.get_payload(Reference)
            if reference.entry_id in shared_ids:
                target.append(entry)
            elif reference.readings and reference.entry_id not in source.retracted_ids:
                _copy_confirmation(reference, target)
        elif entry.kind != "forecast" and source.get_status(entry) == "active":
            replaces = tuple(entry_id for entry_id in entry.replaces if entry_id in shared_ids)
            if (converted := _convert_entry(structs.replace(entry, replaces=replaces), target)) is not None:
                add_entry(target, converted)


def _copy_confirmation(reference: Reference, target: Workspace) -> None:
    """Confirm the same values in `target`, where their entry has another id."""
    values = {(reading.time, reading.column, reading.value) for reading in reference.readings}
    flags = list_logged_flags(target)
    confirm_flags(
        target, (flag for flag in flags if (to_epoch_seconds(flag.time), flag.column, flag.value) in values)
    )


def _convert_entry(entry: LogEntry, target: Workspace) -> LogEntry | None:
    """Return `entry` with the times that `target` would assign, or `None` to skip it.

    In a watch, a setting or a rain forecast applies from now, and a typed level or release is a reading.
    """
    if entry.kind not in ("setting", "rain-forecast"):
        return entry
    if not target.is_watch:
        return structs.replace(entry, available_at=None)
    now = target.log.now
    if not isinstance(value := entry.payload, SettingValue):
        return structs.replace(entry, available_at=now)
    setting = SETTINGS_BY_PARAMETER.get(value.parameter)
    if setting is None or setting.column is None:
        return structs.replace(entry, valid_time=now, available_at=now)
    if value.text is None or entry.valid_time is None:
        return None
    reading = build_typed_reading_entry(target, setting.column, setting.parse(value.text), entry.valid_time)
    return structs.replace(reading, reservoir=entry.reservoir)
