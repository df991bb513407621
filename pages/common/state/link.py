"""Synchronise the URL with the session, so that a link or a reload reproduces the result.

The URL holds every setting, but not the content of uploads.
"""

from collections.abc import Mapping

import streamlit as st

from core.digest import compute_digest
from core.errors import InputError
from core.language import ENGLISH, LANGUAGES, WARNING, Message, use_language
from core.reporting.text.inflow import format_method_name
from core.tracks.serialization import encode_track_json
from core.tracks.track import Track
from core.workspace.inflow_methods import INFLOW_METHODS
from core.workspace.log.entries import REFERENCE_KINDS, TRACK_KINDS
from core.workspace.settings import SETTINGS_BY_PARAMETER
from core.workspace.workspace import RESERVOIR_PARAMETER
from pages.common.private_api import is_script_thread
from pages.common.state import registry, session, view, workspaces
from pages.common.state.client import delete_item, load_params, open_user_store, save_params
from pages.common.state.link_params import (
    FILE_PARAMETERS,
    LINK_PARAMETERS,
    apply_params,
    encode_state,
    normalize_params,
    select_recorded_params,
)
from pages.common.state.migration import migrate_items
from pages.common.state.notifications import add_notifications, report_input_errors

MAX_PARAMETER_COUNT = 80
MAX_PENDING_VALUE_LENGTH = 4 * view.MAX_VALUE_LENGTH


def restore_preferences() -> None:
    """Open the client's store, and set the language and the time zone from the URL or the stored preferences.

    Call this at the start of each run. Only a session's first call has an effect.
    """
    if "language" in st.session_state:
        return
    open_user_store()
    preferences = load_params("preferences") | st.query_params.to_dict()
    browser_language = "zh-TW" if str(st.context.locale).startswith("zh") else ENGLISH
    st.session_state["language"] = (
        preferences["lang"] if preferences.get("lang") in LANGUAGES else browser_language
    )
    st.session_state["is_language_explicit"] = preferences.get("lang") in LANGUAGES
    st.session_state["utc"] = preferences.get("clock") == "utc"


def get_language() -> str:
    """Return the language of the session that this thread serves, or English outside a session."""
    if not is_script_thread():
        return ENGLISH
    return str(st.session_state.get("language", ENGLISH))


def set_preferences(**changes: object) -> None:
    """Update the session state with `changes`, and store the resulting preferences."""
    st.session_state.update(changes)
    save_params("preferences", _encode_preferences())


def resume_session() -> None:
    """If this tab has no state yet, migrate the client's items and activate its last selection."""
    if not session.has_state():
        migrate_items()
        session.resume_selection()


def restore_from_url(ignores_settings: bool = False) -> None:
    """Call `resume_session`, then apply the URL parameters, once a session.

    With `ignores_settings`, the only scenario parameter applied is `storm`.
    """
    resume_session()
    if "restored" in st.session_state:
        return
    st.session_state["restored"] = True
    names = [name for name in st.query_params if name not in ("lang", "clock")]
    values_by_name = {name: st.query_params.get_all(name) for name in names[:MAX_PARAMETER_COUNT]}
    query_params = _migrate_legacy_params({name: ",".join(values) for name, values in values_by_name.items()})
    if scenario_params := session.filter_params(query_params, LINK_PARAMETERS):
        with report_input_errors():
            if not ignores_settings:
                open_link(scenario_params)
            elif "storm" in scenario_params and workspaces.find_info(scenario_params["storm"]):
                session.select_storm(scenario_params["storm"])
    if values_by_name:
        page_param_names = [
            name for name in query_params if name in values_by_name and name not in LINK_PARAMETERS
        ]
        view.replace_params({name: view.join_url_values(values_by_name[name]) for name in page_param_names})


def update_url(scenario_params: Mapping[str, str]) -> None:
    """Write `scenario_params`, the page's parameters and the preferences to the URL."""
    query_params = {**scenario_params} | view.get_params() | _encode_preferences()
    if st.query_params.to_dict() != query_params:
        st.query_params.from_dict(query_params)


def open_link(query_params: Mapping[str, str]) -> None:
    """Show the scenario of a link or a worked example, without changing any input that this browser has.

    If a workspace has exactly the link's inputs, this is a reload, and that workspace is shown. Otherwise
    the link opens in a copy, unless its storm has no input yet and its limits are the reservoir's.
    """
    query_params = session.drop_missing_keys(query_params)
    unrecorded_params = session.filter_params(query_params, session.UNRECORDED_PARAMETERS)
    try:
        state = session.build_state(_find_root_id(query_params), unrecorded_params)
    except InputError as error:
        _defer_link(query_params, error)
        return
    if query_params.keys() == {"storm"} and not workspaces.is_archive_storm(state.root_id):
        session.select_storm(state.root_id)
        return
    normalized_params, errors = normalize_params(query_params, state)
    requested_params = select_recorded_params(normalized_params)
    copy_id = query_params.get("workspace", "")
    target_state = _find_matching_state(state, copy_id, unrecorded_params, requested_params)
    if target_state is None:
        workspace_id, input_errors = _save_link_inputs(state, requested_params)
        errors |= input_errors
        target_state = session.build_state(workspace_id, unrecorded_params)
    session.activate_state(target_state)
    for parameter, reason in errors.items():
        session.report_unused_parameter(parameter, reason)


def get_pending_file_name() -> str | None:
    """Return the name of the track file that a link is waiting for."""
    return load_params("pending_link").get(FILE_PARAMETERS["storm"])


def open_pending_link(workspace_id: str, track: Track, file_name: str) -> None:
    """Open the pending link, if it names this uploaded storm by `workspace_id` or by `file_name`."""
    query_params = load_params("pending_link")
    # The id that links of release 0.2.0 have.
    format_1_id = f"{registry.PRIVATE_KEY_PREFIX}-{compute_digest(encode_track_json(track))}"
    if (
        query_params.get("storm") in (workspace_id, format_1_id)
        or query_params.get(FILE_PARAMETERS["storm"]) == file_name
    ):
        delete_item("pending_link")
        open_link(query_params | {"storm": workspace_id})


def _find_root_id(query_params: Mapping[str, str]) -> str:
    key = query_params.get("storm", session.DEFAULT_STORM_ID)[: registry.MAX_KEY_LENGTH]
    if not workspaces.is_archive_storm(key):
        return workspaces.get_root_id(key)
    archive = registry.find_archive(query_params.get("archive", session.DEFAULT_KEYS["archive"]))
    if (storm_key := registry.find_storm_key(registry.find_storm(key, archive), archive)) is None:
        raise registry.build_missing_upload_error()
    return storm_key


def _defer_link(query_params: Mapping[str, str], error: InputError) -> None:
    """If the link's storm is an upload that this browser lacks, store the link until it is uploaded."""
    if not registry.is_private_key(query_params.get("storm", "")):
        session.report_unused_parameter("storm", error.message)
        return
    save_params("pending_link", {key: text[:MAX_PENDING_VALUE_LENGTH] for key, text in query_params.items()})
    reason = registry.build_missing_upload_error(query_params.get(FILE_PARAMETERS["storm"])).message
    add_notifications(
        Message(
            "The link's storm is not shown. {reason} The link's settings will then apply.",
            "link_pending",
            WARNING,
            reason=reason,
        )
    )


def _find_matching_state(
    root_state: session.ScenarioState,
    copy_id: str,
    unrecorded_params: Mapping[str, str],
    requested_params: Mapping[str, str],
) -> session.ScenarioState | None:
    """Return the state of the copy `copy_id`, or else `root_state`, if its inputs are `requested_params`."""
    candidates = [root_state]
    if copy_id != root_state.root_id and workspaces.get_root_id(copy_id) == root_state.root_id:
        candidates.insert(0, session.build_state(copy_id, unrecorded_params))
    for candidate in candidates:
        if select_recorded_params(encode_state(candidate)) == requested_params:
            return candidate
    return None


def _save_link_inputs(
    root_state: session.ScenarioState, requested_params: Mapping[str, str]
) -> tuple[str, dict[str, Message]]:
    """Save `requested_params` in the storm's workspace or a new copy. Returns its id and the errors."""
    workspace_id, reservoir_key = root_state.root_id, root_state.query_params[RESERVOIR_PARAMETER]
    with workspaces.lock_workspaces():
        if _can_apply_in_place(root_state, requested_params):
            workspace = workspaces.load_workspace(workspace_id, reservoir_key)
        else:
            workspace_id, workspace = workspaces.create_copy(workspace_id, reservoir_key)
        errors = apply_params(workspace, requested_params, root_state)
        workspaces.save_workspace(workspace_id, workspace, root_state.root_id)
    return workspace_id, errors


def _can_apply_in_place(state: session.ScenarioState, requested_params: Mapping[str, str]) -> bool:
    """Return whether `requested_params` can be added to the storm's workspace without overwriting input."""
    limits = {
        key: text
        for key, text in requested_params.items()
        if (setting := SETTINGS_BY_PARAMETER.get(key)) and setting.scope == "reservoir"
    }
    has_input = any(
        entry.kind not in (*TRACK_KINDS, *REFERENCE_KINDS) for entry in state.workspace.log.entries
    )
    stored_limits = workspaces.load_limits(state.workspace.reservoir_key)
    return not (state.is_watched or has_input) and limits == stored_limits


def _encode_preferences() -> dict[str, str]:
    """Return the preferences as URL parameters.

    A language inferred from the browser's locale is omitted, so that a link's recipient gets their own.
    """
    time_zone_params = {"clock": "utc"} if st.session_state["utc"] else {}
    return time_zone_params | ({"lang": get_language()} if st.session_state["is_language_explicit"] else {})


def _migrate_legacy_params(query_params: dict[str, str]) -> dict[str, str]:
    """Convert the parameters of release 0.1, which used labels for codes and other names for two settings."""
    with use_language(ENGLISH):
        codes_by_label = {format_method_name(method): method for method in INFLOW_METHODS}
    codes_by_label |= {"As published": "paper", "Last 48 h": "default"}
    renamed_parameters = {f"level_{query_params.get('reservoir', 'shihmen')}": "level", "future": "reveal"}
    migrated_params = {}
    for name, text in query_params.items():
        is_label = name in ("method", "search") and text in codes_by_label
        migrated_params[renamed_parameters.get(name, name)] = codes_by_label[text] if is_label else text
    return migrated_params
