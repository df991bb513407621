"""This browser's watch: the record that the Watch page shows and changes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import streamlit as st

from core.reservoir.reservoir import BUNDLED_RESERVOIR_KEY
from core.tracks.track import Track
from core.workspace.building import build_scenario
from core.workspace.log.entries import LogEntry
from core.workspace.log.input_log import InputLog
from core.workspace.log.setting_inputs import add_settings
from core.workspace.scenario import Scenario
from core.workspace.watch.following import is_watch_of
from core.workspace.watch.issuing import issue_forecasts
from core.workspace.workspace import RESERVOIR_PARAMETER, Workspace
from pages.common.state import registry, session, view, workspaces
from pages.common.state.client import delete_item, load_item, save_item
from pages.common.state.notifications import add_notifications, report_input_errors


def get_watch_id() -> str | None:
    """Return the id of the selected storm's watch, or else of the one that was changed last."""
    state = session.get_state()
    if state.is_watched:
        return state.root_id
    last_id = (load_item("watched") or b"").decode()
    return last_id if workspaces.find_info(last_id) else None


def load_watch() -> Workspace | None:
    """Return the workspace of the current watch, or None if there is no watch."""
    state, watch_id = session.get_state(), get_watch_id()
    if watch_id is None:
        return None
    if watch_id == state.workspace_id:
        return state.workspace
    return workspaces.load_workspace(watch_id, state.query_params[RESERVOIR_PARAMETER])


def select_watch() -> None:
    """Select the watched storm for all pages, unless it or a trial on it is already selected."""
    watch_id, workspace = get_watch_id(), load_watch()
    if watch_id and workspace and workspace.log.storm is not None and not session.get_state().is_watched:
        session.select_storm(watch_id)


def build_watch_scenario(workspace: Workspace, at: np.datetime64 | None = None) -> Scenario:
    """Build the scenario of `workspace` at `at`, and cache it so that the next call reuses its results."""
    scenario = build_scenario(workspace, at, archive=session.get_scenario().archive)
    if "watch_scenario" in st.session_state:
        scenario.reuse_results(st.session_state["watch_scenario"])
    st.session_state["watch_scenario"] = scenario
    return scenario


@contextmanager
def edit_watch() -> Iterator[Workspace]:
    """Yield the record, starting one if necessary. On success, issue its forecasts and save it."""
    state = session.get_state()
    with workspaces.lock_workspaces():
        if (watch_id := get_watch_id()) is not None:
            workspace = workspaces.load_workspace(watch_id, state.query_params[RESERVOIR_PARAMETER])
        else:
            key = state.workspace.reservoir_key
            selection = {RESERVOIR_PARAMETER: key} if key != BUNDLED_RESERVOIR_KEY else {}
            watch_id, workspace = _create_watch(selection | workspaces.load_limits(key))
        yield workspace
        add_notifications(*issue_forecasts(workspace)[1])
        _save_watch(watch_id, workspace)


@contextmanager
def edit_storm_watch(
    storm: Track, reservoir_key: str, raw_settings: Mapping[str, str]
) -> Iterator[Workspace]:
    """Yield the watch of `storm` at this reservoir, or a new one with `raw_settings`, as `edit_watch` does.

    The previous watch is unchanged, and stays in the list of storms.
    """
    with workspaces.lock_workspaces():
        watch_id, workspace = _find_watch(storm, reservoir_key) or _create_watch(raw_settings)
        yield workspace
        add_notifications(*issue_forecasts(workspace)[1])
        _save_watch(watch_id, workspace)


def open_watch(entries: Sequence[LogEntry]) -> None:
    """Create and select a new watch from `entries`. The previous watch stays in the list of storms."""
    workspace = _create_workspace(entries)
    registry.find_reservoir(workspace.reservoir_key)
    _save_watch(watch_id := workspaces.generate_id(workspaces.WATCH_PREFIX), workspace)
    session.select_storm(session.DEFAULT_STORM_ID if workspace.log.storm is None else watch_id)


@report_input_errors()
def close_watch() -> None:
    """Deselect the current watch. It stays in the list of storms."""
    delete_item("watched")
    if session.get_state().is_watched:
        session.select_storm(session.DEFAULT_STORM_ID)


def _find_watch(storm: Track, reservoir_key: str) -> tuple[str, Workspace] | None:
    """Return the id and the workspace of the most recently changed watch of `storm` at this reservoir."""
    for watch_id in workspaces.list_infos():
        if workspaces.has_prefix(watch_id, workspaces.WATCH_PREFIX):
            workspace = workspaces.load_workspace(watch_id, reservoir_key)
            if is_watch_of(workspace, storm, reservoir_key):
                return watch_id, workspace
    return None


def _create_watch(raw_settings: Mapping[str, str]) -> tuple[str, Workspace]:
    add_settings(workspace := _create_workspace(), raw_settings)
    return workspaces.generate_id(workspaces.WATCH_PREFIX), workspace


def _create_workspace(entries: Sequence[LogEntry] = ()) -> Workspace:
    return Workspace(InputLog(tuple(entries)), reservoir_loader=registry.find_reservoir)


def _save_watch(watch_id: str, workspace: Workspace) -> None:
    """Save and select the watch, and reset its view so that every page shows the newest forecast."""
    workspaces.save_workspace(watch_id, workspace, is_listed=workspace.log.storm is not None)
    save_item("watched", watch_id.encode())
    session.save_view_params(watch_id, {})
    view.set_param("step", None, "watch")
    state = session.get_state()
    if state.root_id == watch_id and workspace.log.storm is None:
        session.select_storm(session.DEFAULT_STORM_ID)
    elif state.root_id == watch_id:
        session.update_params(dict.fromkeys(session.VIEW_PARAMETERS))
    elif workspace.log.storm is not None:
        session.select_storm(watch_id)
