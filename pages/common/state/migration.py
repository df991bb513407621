"""Migrate one browser's items from store format 1 (release 0.2.0) to workspaces, at its next session.

Format 1 held a track for each uploaded storm, an event file for each watch, and the URL parameters of each
pair of storm and reservoir. An item is deleted only after it has been migrated.
"""

from contextlib import suppress

import msgspec

from core.digest import compute_digest
from core.errors import InputError
from core.tracks.serialization import decode_track_json
from core.workspace.log.event_file import decode_event
from core.workspace.log.input_log import InputLog
from core.workspace.log.track_inputs import add_track
from core.workspace.workspace import RESERVOIR_PARAMETER, Workspace
from pages.common.state import session, workspaces
from pages.common.state.client import delete_item, load_items, load_params, save_params
from pages.common.state.link_params import (
    apply_params,
    encode_state,
    normalize_params,
    select_recorded_params,
)
from pages.common.state.notifications import report_input_errors
from pages.common.state.uploads import STORM_UPLOAD_KEY, get_stored_upload


def migrate_items() -> None:
    """Migrate the storms, watches and settings of the current browser. No-op if it has no format 1 items."""
    with workspaces.lock_workspaces():
        _migrate_storms()
        _migrate_watches()
        for name in load_items("storms"):
            delete_item(f"storms/{name}")
        _migrate_settings()


def _load_listed_ids() -> dict[str, str]:
    """Return the id of each storm in the format 1 storm list, by item name."""
    return {name: msgspec.json.decode(data)[0] for name, data in load_items("storms").items()}


def _migrate_storms() -> None:
    listed_ids = _load_listed_ids()
    for workspace_id, data in reversed(load_items("storm").items()):
        track = decode_track_json(data)
        origin, entry_fields = "", {"source": track.source}
        if upload := get_stored_upload(STORM_UPLOAD_KEY):
            upload_origin = f"{upload.file_id}/{track.storm_id}"
            # Format 1 listed an uploaded storm under the digest of its origin.
            if listed_ids.get(compute_digest(upload_origin.encode())) == workspace_id:
                origin, entry_fields = upload_origin, upload.entry_fields
        workspace = Workspace(is_watch=False)
        add_track(workspace, track, **entry_fields)
        workspaces.save_workspace(
            workspace_id, workspace, is_listed=workspace_id in listed_ids.values(), origin=origin
        )
        delete_item(f"storm/{workspace_id}")


def _migrate_watches() -> None:
    listed_ids = _load_listed_ids()
    for watch_id, data in reversed(load_items("event").items()):
        with report_input_errors():
            workspace = Workspace(InputLog(decode_event(data, watch_id)))
            workspaces.save_workspace(watch_id, workspace, is_listed=watch_id in listed_ids.values())
            delete_item(f"event/{watch_id}")


def _migrate_settings() -> None:
    """Migrate each item of URL parameters. The latest is selected, and receives the briefing's note."""
    latest_params, report_params = load_params("latest"), load_params("view/report")
    note = report_params.pop("note", "")
    for name, data in reversed(load_items("settings").items()):  # The newest limits are applied last.
        query_params = msgspec.json.decode(data, type=dict[str, str])
        is_latest = query_params == latest_params
        if is_latest and note:
            query_params["note"] = note
        with suppress(InputError):  # Its archive or reservoir may be available in a later session.
            workspace_id = _save_params_as_inputs(query_params)
            delete_item(f"settings/{name}")
            if is_latest:
                session.save_selection(workspace_id, query_params)
    if latest_params:
        save_params("view/report", report_params)
        delete_item("latest")


def _save_params_as_inputs(query_params: dict[str, str]) -> str:
    """Store `query_params` in a workspace and return its id. Unsaved settings of a watch become a trial."""
    workspace_id = query_params["storm"]
    unrecorded_params = session.filter_params(query_params, session.UNRECORDED_PARAMETERS)
    state = session.build_state(workspace_id, unrecorded_params)
    requested_params = select_recorded_params(normalize_params(query_params, state)[0])
    if requested_params != select_recorded_params(encode_state(state)):
        workspace, reservoir_key = state.workspace, state.query_params[RESERVOIR_PARAMETER]
        if state.is_watched:
            workspace_id, workspace = workspaces.create_copy(workspace_id, reservoir_key)
        apply_params(workspace, requested_params, state)
        workspaces.save_workspace(
            workspace_id, workspace, state.root_id, is_listed=not workspaces.is_archive_storm(workspace_id)
        )
    session.save_view_params(workspace_id, query_params)
    return workspace_id
