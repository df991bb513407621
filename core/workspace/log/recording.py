"""Append entries to a workspace, and retract or confirm them.

The `*_inputs` modules build the entries of each kind. Their functions validate first, and take the entry's
`origin`: the fields `source`, `is_feed`, `replaces`, `file_digest` and `read_options` of `LogEntry`. A feed's
entry holds only what that feed has changed.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from ...errors import InputError
from ...language import Message
from ...times import read_wall_clock
from ..gauges import MAX_TRACK_AGE
from ..settings import SETTINGS
from ..workspace import Workspace
from .entries import REMARK_KINDS, TYPED_SOURCE, Kind, LogEntry, Reference, Remark, build_entry
from .flags import confirm_flags, group_flags_by_entry, list_logged_flags
from .input_log import InputLog

MAX_REMARK_LENGTH = 2000


def add_entry(workspace: Workspace, entry: LogEntry) -> bool:
    """Append `entry` unless an equal one is in force. Return whether it was appended.

    A file that is parsed differently than before replaces its earlier entries. A rain forecast, setting or
    remark inherits `available_at` from the entry that it replaces.
    """
    log = workspace.log
    retained = [
        earlier
        for earlier in log.inputs
        if earlier.id not in log.retracted_ids and earlier.reservoir == entry.reservoir
    ]
    if not entry.replaces and any(_is_duplicate(log, earlier, entry) for earlier in retained):
        return False
    reparsed_ids = (
        earlier.id
        for earlier in retained
        if entry.file_digest
        and earlier.file_digest == entry.file_digest
        and not _has_equal_content(earlier, entry)
    )
    entry = structs.replace(entry, replaces=tuple(sorted({*entry.replaces, *reparsed_ids})))
    replaced = [
        earlier for earlier in retained if earlier.id in entry.replaces and earlier.kind == entry.kind
    ]
    if replaced and entry.kind in ("rain-forecast", "setting", *REMARK_KINDS):
        entry = structs.replace(entry, available_at=replaced[0].available_at)
    workspace.append(entry)
    return True


def add_remark(workspace: Workspace, remark: Remark, **origin: Any) -> None:
    """Add a note or a decision at `get_present_time`. Raise `InputError` if it is empty or invalid."""
    if max(len(remark.text), len(remark.author)) > MAX_REMARK_LENGTH:
        raise InputError("A note may have {limit:,} characters at most.", limit=MAX_REMARK_LENGTH)
    release_setting = replace(SETTINGS["release_now_cms"], label=Message("Release that was ordered, m³/s"))
    remark = Remark(remark.text.strip(), remark.author.strip(), release_setting.validate(remark.release_cms))
    if not remark.text and remark.release_cms is None:
        raise InputError("A log entry needs a note or a release.")
    fields = {"source": remark.author or TYPED_SOURCE, "valid_time": get_present_time(workspace.log)} | origin
    kind: Kind = "note" if remark.release_cms is None else "decision"
    add_entry(
        workspace,
        build_entry(
            kind, remark, reservoir=workspace.reservoir_key, available_at=workspace.log.now, **fields
        ),
    )


def retract_entry(workspace: Workspace, entry_id: int) -> None:
    """Exclude an input from use, retroactively. Its entry stays in the log."""
    if workspace.log.get_status(find_input(workspace, entry_id)) == "retracted":
        raise InputError("Input {id} is already retracted.", id=entry_id)
    workspace.append(build_entry("retraction", Reference(entry_id)))


def confirm_entry(workspace: Workspace, entry_id: int) -> None:
    """Restore a retracted input; or accept a flagged one, or a feed's, which the feed then cannot replace."""
    entry = find_input(workspace, entry_id)
    status = workspace.log.get_status(entry)
    if status == "retracted":
        workspace.append(build_entry("restoration", Reference(entry_id)))
    elif flags := group_flags_by_entry(workspace, list_logged_flags(workspace)).get(entry_id):
        confirm_flags(workspace, flags)
    elif status == "flagged" or (status == "active" and entry.is_feed):
        workspace.append(build_entry("confirmation", Reference(entry_id)))
    else:
        raise InputError(
            "Input {id} is neither flagged nor retracted, so there is nothing to confirm.", id=entry_id
        )


def find_input(workspace: Workspace, entry_id: int) -> LogEntry:
    """Return the input with `entry_id`, whatever its status. Raise `InputError` if there is none."""
    for entry in workspace.log.inputs:
        if entry.id == entry_id:
            return entry
    raise InputError("There is no input {id}. Choose an id from the list of inputs.", id=entry_id)


def find_entry_to_undo(workspace: Workspace) -> LogEntry | None:
    """Return the newest input that a user entered and has not retracted."""
    log = workspace.log
    retained = (
        entry for entry in reversed(log.inputs) if entry.id not in log.retracted_ids and not entry.is_feed
    )
    return next(retained, None)


def get_present_time(log: InputLog) -> np.datetime64:
    """Return the system time if it is within `MAX_TRACK_AGE` of `log.now`, and otherwise `log.now`."""
    system_time = read_wall_clock()
    return system_time if log.now is None or abs(system_time - log.now) <= MAX_TRACK_AGE else log.now


def get_entry_time(workspace: Workspace) -> np.datetime64 | None:
    """Return the `available_at` of a setting or a rain forecast that is entered now."""
    return workspace.log.now if workspace.is_watch else None


def select_feed_entries(log: InputLog) -> InputLog:
    """Return a log of only the feeds' entries that are not retracted."""
    return InputLog(
        tuple(entry for entry in log.entries if entry.is_feed and entry.id not in log.retracted_ids)
    )


def _is_duplicate(log: InputLog, earlier: LogEntry, entry: LogEntry) -> bool:
    """Return whether `entry` repeats `earlier`, and `earlier` is flagged or entirely in force.

    `_add_setting` compares settings with the value in force, and a remark is never a duplicate.
    """
    if entry.kind in ("setting", *REMARK_KINDS):
        return False
    if earlier.is_feed != entry.is_feed or not _has_equal_content(earlier, entry):
        return False
    if log.get_status(earlier) == "flagged":
        return True
    active_ids = select_feed_entries(log).active_ids_by_key if entry.is_feed else log.active_ids_by_key
    return all(active_ids.get(key) == earlier.id for key in earlier.keys)


def _has_equal_content(earlier: LogEntry, entry: LogEntry) -> bool:
    return earlier.data == entry.data and entry.kind in (earlier.kind, "rain")
