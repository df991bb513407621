"""The flags on a workspace's readings, and their confirmation."""

from collections.abc import Iterable

import pandas as pd
from msgspec import structs

from ...records.quality.flags import Flag, Screening
from ...records.quality.screening import screen_readings
from ...times import to_epoch_seconds
from ..screening import build_gauge_limits, find_misdated_rows
from ..workspace import Workspace
from .entries import LogEntry, Reading, Readings, Reference, Status, build_entry


def screen_logged_readings(workspace: Workspace) -> Screening | None:
    """Screen the current reservoir's readings as of the log's now. Return `None` if there are none."""
    log, reservoir_key = workspace.log, workspace.reservoir_key
    if (readings := log.get_readings_table(reservoir_key)) is None:
        return None
    times, confirmed = readings.index.to_numpy(), log.get_confirmed_keys(reservoir_key)
    reached_time = times[-1] if log.storm is None else log.storm.last_observed_time
    misdated_times = find_misdated_rows(times, reached_time, confirmed)
    limits = build_gauge_limits(workspace.reservoir)
    return screen_readings(readings, limits, log.now or times[-1], misdated_times, confirmed)


def select_accepted_readings(workspace: Workspace) -> dict[tuple[int, str], tuple[Reading, LogEntry]]:
    """Return `InputLog.get_readings` for the current reservoir, without the rejected ones."""
    flags = list_logged_flags(workspace)
    rejected_keys = {(to_epoch_seconds(flag.time), flag.column) for flag in flags if flag.is_rejected}
    readings = workspace.log.get_readings(workspace.reservoir_key)
    return {key: pair for key, pair in readings.items() if key not in rejected_keys}


def get_accepted_readings(workspace: Workspace) -> pd.DataFrame | None:
    """Return the table of `select_accepted_readings`, or `None` if it is empty."""
    accepted = [
        structs.replace(reading, is_marked_bad=False)  # It has been confirmed.
        for reading, _ in select_accepted_readings(workspace).values()
    ]
    return Readings(accepted).to_table() if accepted else None


def list_logged_flags(workspace: Workspace) -> tuple[Flag, ...]:
    """Return the flags of `screen_logged_readings`."""
    screening = screen_logged_readings(workspace)
    return () if screening is None else screening.flags


def group_flags_by_entry(workspace: Workspace, flags: Iterable[Flag]) -> dict[int, list[Flag]]:
    """Return `flags` by the id of the entry that holds each reading. A flag with no such entry is omitted."""
    readings = workspace.log.get_readings(workspace.reservoir_key)
    flags_by_entry: dict[int, list[Flag]] = {}
    for flag in flags:
        if (found := readings.get((to_epoch_seconds(flag.time), flag.column))) is not None:
            flags_by_entry.setdefault(found[1].id, []).append(flag)
    return flags_by_entry


def get_input_statuses(workspace: Workspace) -> dict[int, Status]:
    """Return the status of each input by id. One rejected reading makes it flagged; its others are used."""
    statuses = {entry.id: workspace.log.get_status(entry) for entry in workspace.log.inputs}
    for entry_id, flags in group_flags_by_entry(workspace, list_logged_flags(workspace)).items():
        if any(flag.is_rejected for flag in flags):
            statuses[entry_id] = "flagged"
    return statuses


def confirm_flags(workspace: Workspace, flags: Iterable[Flag]) -> None:
    """Record that the readings of `flags` are right. A different value for the same hour is checked anew."""
    for entry_id, entry_flags in group_flags_by_entry(workspace, flags).items():
        readings = (Reading(to_epoch_seconds(flag.time), flag.column, flag.value) for flag in entry_flags)
        workspace.append(build_entry("confirmation", Reference(entry_id, tuple(readings))))
