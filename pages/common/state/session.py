"""The selected storm and scenario of one browser tab, which pages read and update."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

from core.errors import InputError
from core.language import Message
from core.reservoir.reservoir import BUNDLED_RESERVOIR_KEY
from core.times import TAIWAN_DISPLAY_ZONE, UTC_DISPLAY_ZONE, DisplayZone, floor_to_hour
from core.tracks.archive import Archive
from core.workspace.building import build_scenario
from core.workspace.log.entries import TYPED_SOURCE
from core.workspace.log.setting_inputs import add_settings
from core.workspace.scenario import Scenario
from core.workspace.settings import SETTINGS, SETTINGS_BY_PARAMETER
from core.workspace.validation import parse_settings
from core.workspace.views import get_initial_view_params
from core.workspace.workspace import RESERVOIR_PARAMETER, Workspace
from pages.common.state import registry, workspaces
from pages.common.state.client import load_params, save_params
from pages.common.state.notifications import add_notifications, report_input_errors
from pages.common.state.workspaces import COPY_PREFIX, WATCH_PREFIX, has_prefix

DEFAULT_STORM_ID = "2015211N13162"  # Soudelor 2015
DEFAULT_KEYS = {"archive": "embedded", RESERVOIR_PARAMETER: BUNDLED_RESERVOIR_KEY}
VIEW_PARAMETERS = {setting.parameter for setting in SETTINGS.values() if setting.scope == "view"}
USER_PARAMETERS = {
    *DEFAULT_KEYS,
    *(setting.parameter for setting in SETTINGS.values() if setting.scope == "user"),
}
UNRECORDED_PARAMETERS = VIEW_PARAMETERS | USER_PARAMETERS  # No log holds these.
_TRIAL_MESSAGE = Message("This is a trial. It has values that are not in the watch's record.", "trial")


@dataclass(frozen=True, eq=False)
class ScenarioState:
    """A workspace and the scenario that one tab builds from it.

    Attributes:
        root_id: The id of the original if the workspace is a copy, and otherwise `workspace_id`.
        query_params: The values of `UNRECORDED_PARAMETERS`.
        version: The result of `workspaces.read_version` when the workspace was loaded.
    """

    workspace_id: str
    root_id: str
    query_params: dict[str, str]
    version: tuple[object, ...]
    workspace: Workspace
    scenario: Scenario

    @property
    def is_copy(self) -> bool:
        """Whether the workspace is a copy of another."""
        return has_prefix(self.workspace_id, COPY_PREFIX)

    @property
    def is_watched(self) -> bool:
        """Whether this is a watch or a trial on one."""
        return has_prefix(self.root_id, WATCH_PREFIX)

    @property
    def typed_inflows(self) -> dict[np.datetime64, float]:
        """The inflows that were typed for this storm and are not in a watch's record, by hour."""
        workspace = self.workspace
        return {
            np.datetime64(time, "s"): reading.value
            for (time, column), (reading, entry) in workspace.log.get_readings(
                workspace.reservoir_key
            ).items()
            if (column, entry.source) == ("inflow_cms", TYPED_SOURCE) and reading.value is not None
            if not workspace.is_watch and entry.id >= workspace.min_entry_id
        }


def has_state() -> bool:
    """Return whether this tab has a state, which `link.resume_session` creates."""
    return "scenario_state" in st.session_state


def get_state() -> ScenarioState:
    """Return this tab's state. Requires `has_state()`."""
    state: ScenarioState = st.session_state["scenario_state"]
    return state


def get_scenario() -> Scenario:
    """Return this tab's scenario."""
    return get_state().scenario


def get_time_zone() -> DisplayZone:
    """Return the time zone in which this tab displays times."""
    return UTC_DISPLAY_ZONE if st.session_state.get("utc") else TAIWAN_DISPLAY_ZONE


def resume_selection() -> None:
    """Activate the storm and the parameters that this browser selected last, or else the default storm."""
    selection = load_params("selection")
    workspace_id = selection.pop("storm", DEFAULT_STORM_ID)
    _activate_or_reset(workspace_id, selection | load_view_params(workspace_id))


def refresh_state() -> None:
    """Reload the workspace if another tab or the watch has changed it. Call this at the start of each run."""
    state = get_state()
    if workspaces.read_version(state.workspace_id, state.query_params[RESERVOIR_PARAMETER]) != state.version:
        _activate_or_reset(state.workspace_id, state.query_params)


def update_settings(**values: Any) -> None:
    """Update settings by field name. If this raises `InputError`, nothing has changed."""
    state = get_state()
    query_params = {
        SETTINGS[name].parameter: SETTINGS[name].format(SETTINGS[name].validate(value))
        for name, value in values.items()
    }
    unrecorded_params = {
        key: text for key, text in query_params.items() if not SETTINGS_BY_PARAMETER[key].is_recorded
    }
    # Validate the unrecorded values before any input is saved.
    state.scenario.but(**{name: value for name, value in values.items() if not SETTINGS[name].is_recorded})
    if recorded_params := {key: text for key, text in query_params.items() if key not in unrecorded_params}:
        with edit_inputs() as workspace:
            add_settings(workspace, recorded_params, get_now())
    if unrecorded_params:
        update_params(unrecorded_params)


def update_params(query_params: Mapping[str, str | None]) -> None:
    """Merge `query_params` into `ScenarioState.query_params`. A value of `None` resets that parameter."""
    state = get_state()
    merged_params = {
        key: text for key, text in {**state.query_params, **query_params}.items() if text is not None
    }
    activate_state(build_state(state.workspace_id, merged_params))


@contextmanager
def edit_inputs() -> Iterator[Workspace]:
    """Yield the workspace, and save it unless the block raises. On a watch, the edit starts a trial."""
    state = get_state()
    workspace_id, reservoir_key = state.workspace_id, state.query_params[RESERVOIR_PARAMETER]
    with workspaces.lock_workspaces():
        if has_prefix(workspace_id, WATCH_PREFIX):
            workspace_id, workspace = workspaces.create_copy(workspace_id, reservoir_key)
        else:
            workspace = workspaces.load_workspace(workspace_id, reservoir_key)
        revision = workspace.log.revision
        yield workspace
        if workspace.log.storm is None:
            raise InputError("This is the storm's only track. To remove it, delete the storm.")
        if workspace.log.revision != revision:
            is_listed = not workspaces.is_archive_storm(workspace_id)
            workspaces.save_workspace(workspace_id, workspace, state.root_id, is_listed=is_listed)
            activate_state(build_state(workspace_id, state.query_params))


def select_storm(workspace_id: str) -> None:
    """Select the workspace `workspace_id`, and restore its last time and mode."""
    user_params = filter_params(get_state().query_params, USER_PARAMETERS)
    activate_state(build_state(workspace_id, user_params | load_view_params(workspace_id)))


def select_reservoir(key: str) -> None:
    """Select the reservoir `key`.

    On a watched storm this starts a trial, with the limits last used for that reservoir.
    """
    registry.find_reservoir(key)
    if not get_state().is_watched:
        update_params({RESERVOIR_PARAMETER: key})
        return
    with edit_inputs() as workspace:
        is_new = all(entry.reservoir != key for entry in workspace.log.entries)
        limits = workspaces.load_limits(key) if is_new else {}
        add_notifications(*add_settings(workspace, {RESERVOIR_PARAMETER: key, **limits}))


def select_archive(archive: Archive) -> None:
    """Store `archive` if necessary, and select it for the analog search."""
    update_params({"archive": registry.save_archive(archive)})


def add_reservoir(model_file: bytes) -> None:
    """Store the fitted `model_file` for this browser, and select its reservoir."""
    select_reservoir(registry.save_reservoir(model_file))


def get_now(state: ScenarioState | None = None) -> np.datetime64:
    """Return the hour that a value typed as "now" describes."""
    scenario = (state or get_state()).scenario
    if scenario.at is None and scenario.is_replay:
        return scenario.now
    return floor_to_hour(scenario.newest_input_time if scenario.at is None else scenario.at)


def get_item_name(prefix: str, name: str) -> str:
    """Return the name of an item that belongs to the current storm and reservoir."""
    state = get_state()
    return f"{prefix}/{state.root_id}/{state.workspace.reservoir_key}/{name}"


def bind_value(key: str, value: Any, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """Return widget arguments that display `value` and pass edits to `on_change`.

    If `on_change` raises `InputError`, the error is shown and `value` is restored.
    """
    st.session_state[key] = value
    return {"key": key, "on_change": report_input_errors()(lambda: on_change(st.session_state[key]))}


def bind_setting(name: str, default: Any = None) -> dict[str, Any]:
    """Return widget arguments that edit the setting `name`, and show `default` while that is `None`."""
    state = get_state()
    value = state.typed_inflows.get(get_now()) if name == "inflow_now_cms" else getattr(state.scenario, name)
    return bind_value(
        name, default if value is None else value, lambda selected: update_settings(**{name: selected})
    )


def build_state(workspace_id: str, query_params: Mapping[str, str]) -> ScenarioState:
    """Load a workspace and build its scenario. Invalid `query_params` fall back to their defaults."""
    query_params = DEFAULT_KEYS | dict(query_params)
    reservoir_key = query_params[RESERVOIR_PARAMETER]
    root_id = workspaces.get_root_id(workspace_id)
    version = workspaces.read_version(workspace_id, reservoir_key)
    workspace = _reuse_or_load_workspace(workspace_id, reservoir_key, version)
    storm, reservoir, is_watched = workspace.log.storm, workspace.reservoir, has_prefix(root_id, WATCH_PREFIX)
    values, errors = parse_settings(query_params, reservoir, storm)
    query_params = {key: text for key, text in query_params.items() if key not in errors}
    if storm is not None and not is_watched and not {"at", "mode"} <= values.keys():
        values = parse_settings(get_initial_view_params(storm, reservoir), reservoir, storm)[0] | values
    scenario = build_scenario(
        workspace,
        values.pop("at", None),
        archive=registry.find_archive(query_params["archive"]),
        input_messages=[_TRIAL_MESSAGE] if is_watched and not workspace.is_watch else [],
        **values,
    )
    if has_state():
        scenario.reuse_results(get_scenario())
    return ScenarioState(workspace_id, root_id, query_params, version, workspace, scenario)


def activate_state(state: ScenarioState) -> None:
    """Make `state` current in this tab, and store it as the selection for the next session.

    An unedited copy resumes as its original.
    """
    st.session_state["scenario_state"] = state
    info = workspaces.find_info(state.workspace_id) if state.is_copy else None
    resumed_id = state.root_id if info and not info.is_listed else state.workspace_id
    save_selection(resumed_id, state.query_params)
    save_view_params(state.workspace_id, state.query_params)


def filter_params(query_params: Mapping[str, str], names: Container[str]) -> dict[str, str]:
    """Return the items of `query_params` whose key is in `names`, such as `USER_PARAMETERS`."""
    return {name: text for name, text in query_params.items() if name in names}


def save_selection(workspace_id: str, query_params: Mapping[str, str]) -> None:
    """Store `workspace_id` and the `USER_PARAMETERS` of `query_params` for `resume_selection`."""
    save_params("selection", filter_params(query_params, USER_PARAMETERS) | {"storm": workspace_id})


def save_view_params(workspace_id: str, query_params: Mapping[str, str]) -> None:
    """Store the `VIEW_PARAMETERS` of `query_params`, such as the time and the mode, for `workspace_id`."""
    save_params(f"workspace_view/{workspace_id}", filter_params(query_params, VIEW_PARAMETERS))


def load_view_params(workspace_id: str) -> dict[str, str]:
    """Return the parameters that `save_view_params` stored for `workspace_id`."""
    return load_params(f"workspace_view/{workspace_id}")


def drop_missing_keys(query_params: Mapping[str, str]) -> dict[str, str]:
    """Return `query_params` without any archive or reservoir that cannot be loaded, and report each."""
    valid_params = dict(query_params)
    for name, find_by_key in (
        ("archive", registry.find_archive),
        (RESERVOIR_PARAMETER, registry.find_reservoir),
    ):
        try:
            find_by_key(query_params.get(name, DEFAULT_KEYS[name])[: registry.MAX_KEY_LENGTH])
        except InputError as error:
            valid_params.pop(name, None)
            report_unused_parameter(name, error.message)
    return valid_params


def report_unused_parameter(parameter: str, reason: Message) -> None:
    """Notify the user that `parameter` was ignored because of `reason`."""
    add_notifications(
        Message(
            "The setting '{name}' was left out. {reason}", "setting_left_out", name=parameter, reason=reason
        )
    )


def _reuse_or_load_workspace(workspace_id: str, reservoir_key: str, version: tuple[object, ...]) -> Workspace:
    """Return this tab's workspace if it has this id, reservoir and `version`. Otherwise load it."""
    if has_state():
        state = get_state()
        current_identity = state.workspace_id, state.query_params[RESERVOIR_PARAMETER], state.version
        if current_identity == (workspace_id, reservoir_key, version):
            return state.workspace
    return workspaces.load_workspace(workspace_id, reservoir_key)


def _activate_or_reset(workspace_id: str, query_params: Mapping[str, str]) -> None:
    """Activate `workspace_id`. If it is missing, fall back to its original, then to the default storm."""
    query_params = drop_missing_keys(query_params)
    candidate_ids = [workspace_id, get_state().root_id] if has_state() else [workspace_id]
    for candidate_id in candidate_ids:
        with suppress(InputError):
            return activate_state(build_state(candidate_id, query_params))
    add_notifications(Message("The storm that was open is no longer available.", "storm_missing"))
    return activate_state(build_state(DEFAULT_STORM_ID, filter_params(query_params, USER_PARAMETERS)))
