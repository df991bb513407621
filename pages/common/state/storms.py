"""Add storms to this browser's list, edit them, save their copies, and delete them."""

from core.digest import compute_digest
from core.tracks.serialization import encode_track_json
from core.tracks.track import Track
from core.workspace.log.copying import copy_inputs
from core.workspace.log.entries import TRACK_KINDS, TYPED_SOURCE, TrackUpdate
from core.workspace.log.track_inputs import add_track, edit_track
from core.workspace.watch.issuing import issue_forecasts
from core.workspace.workspace import RESERVOIR_PARAMETER, Workspace
from pages.common.state import link, registry, session, workspaces
from pages.common.state.client import get_user_store
from pages.common.state.notifications import add_notifications
from pages.common.state.uploads import (
    ARCHIVE_UPLOAD_KEY,
    STORM_UPLOAD_KEY,
    Upload,
    get_stored_upload,
    set_stored_upload,
)
from pages.common.state.workspaces import UPLOAD_PREFIX, WATCH_PREFIX, has_prefix


def select_track(track: Track, upload: Upload | None = None, is_multi_storm_file: bool = False) -> None:
    """Select `track`, which comes from an archive, was typed, or was parsed from `upload`.

    A file that is parsed again with other options reuses its workspace, with the storm's other inputs.
    """
    track.get_history()  # rejects a track with no observed fix
    archive = session.get_scenario().archive
    if (key := registry.find_storm_key(track, archive)) is not None:
        session.select_storm(key)
        return
    if upload is None and archive.by_id.get(track.storm_id) is track:
        upload, is_multi_storm_file = get_stored_upload(ARCHIVE_UPLOAD_KEY), True
    if upload is None:
        origin = compute_digest(encode_track_json(track))
        entry_fields = {"source": track.source or TYPED_SOURCE}
    else:
        origin = f"{upload.file_id}/{track.storm_id}" if is_multi_storm_file else upload.file_id
        entry_fields = upload.entry_fields
    with workspaces.lock_workspaces():
        origins = origin, f"{origin}/{track.storm_id}"  # Format 1 had the second form for every file.
        existing_id = next(
            (key for key, info in workspaces.list_infos().items() if info.origin in origins), None
        )
        workspace_id = existing_id or f"{UPLOAD_PREFIX}-{compute_digest(origin.encode())}"
        workspace = _load_workspace(workspace_id) if existing_id else Workspace(is_watch=False)
        logged_tracks = (entry.get_payload(TrackUpdate).track for entry in workspace.log.select(*TRACK_KINDS))
        if not any(logged_track.fingerprint == track.fingerprint for logged_track in logged_tracks):
            add_track(workspace, track, **entry_fields)
        workspaces.save_workspace(workspace_id, workspace, is_listed=True, origin=origin)
    session.select_storm(workspace_id)
    if upload is not None:
        link.open_pending_link(workspace_id, track, upload.name)


def save_track_edit(before: Track, after: Track) -> None:
    """Record an edit of the displayed fixes. Renaming, or editing an archive's storm, creates a new storm."""
    state = session.get_state()
    if after.name == before.name and not workspaces.is_archive_storm(state.root_id):
        with session.edit_inputs() as workspace:
            edit_track(workspace, before, after)
        return
    log, storm = state.workspace.log, state.scenario.storm
    workspace = Workspace(is_watch=False)
    add_track(workspace, storm, source=storm.source or TYPED_SOURCE)
    if not edit_track(workspace, before, after):
        return
    other_entries = [
        entry
        for entry in log.inputs
        if entry.kind not in TRACK_KINDS and not workspaces.is_shared_setting(entry)
    ]
    copy_inputs(log, other_entries, workspace)
    workspace_id = workspaces.generate_id(UPLOAD_PREFIX)
    workspaces.save_workspace(workspace_id, workspace, is_listed=True)
    session.activate_state(session.build_state(workspace_id, state.query_params))


def save_copy() -> None:
    """Add the inputs of the selected copy to its original, delete the copy, and select the original."""
    state = session.get_state()
    with workspaces.lock_workspaces():
        copy, original = _load_workspace(state.workspace_id), _load_workspace(state.root_id)
        revision = original.log.revision
        copy_inputs(copy.log, copy.local_entries, original)
        if original.is_watch:
            workspaces.apply_limit_entries([entry for entry in original.log.entries if entry.id > revision])
            add_notifications(*issue_forecasts(original)[1])
        workspaces.save_workspace(state.root_id, original)
        workspaces.delete_workspace(state.workspace_id)
    session.activate_state(session.build_state(state.root_id, state.query_params))


def discard_copy() -> None:
    """Delete the selected copy, and select its original."""
    state = session.get_state()
    workspaces.delete_workspace(state.workspace_id)
    session.select_storm(state.root_id)


def delete_storm(workspace_id: str) -> None:
    """Delete an uploaded storm or a watch, with its inputs and any file that nothing else refers to."""
    info = workspaces.find_info(workspace_id)
    if info is None or not has_prefix(workspace_id, UPLOAD_PREFIX, WATCH_PREFIX):
        raise registry.build_missing_upload_error()
    if session.get_state().root_id == workspace_id:
        session.select_storm(session.DEFAULT_STORM_ID)
    workspaces.delete_workspace(workspace_id)
    if _has_stored_file(STORM_UPLOAD_KEY, info.origin):
        set_stored_upload(STORM_UPLOAD_KEY, None)
    get_user_store().delete_unused()


def remove_track_file(upload: Upload) -> None:
    """Delete `upload` and the storms parsed from it. Reset the analog archive if it came from this file."""
    if _has_stored_file(ARCHIVE_UPLOAD_KEY, upload.file_id):
        set_stored_upload(ARCHIVE_UPLOAD_KEY, None)
        if registry.is_private_key(session.get_state().query_params["archive"]):
            session.update_params({"archive": None})
    if _has_stored_file(STORM_UPLOAD_KEY, upload.file_id):
        set_stored_upload(STORM_UPLOAD_KEY, None)
    for workspace_id, info in workspaces.list_infos().items():
        if info.origin.partition("/")[0] == upload.file_id:
            delete_storm(workspace_id)
    get_user_store().delete_unused()


def _has_stored_file(storage_key: str, file_id: str) -> bool:
    upload = get_stored_upload(storage_key)
    return upload is not None and upload.file_id == file_id


def _load_workspace(workspace_id: str) -> Workspace:
    return workspaces.load_workspace(workspace_id, session.get_state().query_params[RESERVOIR_PARAMETER])
