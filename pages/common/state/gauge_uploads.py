"""The uploaded rain forecast and readings of the current storm and reservoir.

A valid file becomes a log entry. A rejected file is stored as pending until its read options are corrected.
"""

import io
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal

from core.errors import InputError
from core.io.tables.options import use_option_formatter
from core.language import INFO, Message
from core.workspace.log.entries import LogEntry
from core.workspace.log.recording import retract_entry
from core.workspace.workspace import Workspace
from pages.common.state import session
from pages.common.state.client import get_user_store
from pages.common.state.notifications import add_notifications
from pages.common.state.parse_cache import get_or_compute, unwrap_result
from pages.common.state.uploads import (
    Upload,
    get_control_label,
    get_entry_upload,
    get_stored_upload,
    set_stored_upload,
)

RAIN_UPLOAD_KEY = "rain_forecast"
# Log entry kind by storage key. The storage key is also the URL parameter.
GAUGE_UPLOAD_KINDS: dict[str, Literal["rain-forecast", "readings"]] = {
    RAIN_UPLOAD_KEY: "rain-forecast",
    "readings": "readings",
}
_REPAIR_CODES = ("file_repaired", "rain_grids_incomplete")  # The uploader itself shows these messages.


def get_upload(storage_key: str) -> Upload | None:
    """Return the upload under `storage_key`. For a gauge upload, a pending file precedes the active one."""
    if storage_key not in GAUGE_UPLOAD_KINDS:
        return get_stored_upload(storage_key)
    pending_upload = get_stored_upload(_get_pending_key(storage_key))
    return pending_upload or get_active_upload(session.get_state().workspace, storage_key)


def get_active_upload(workspace: Workspace, storage_key: str) -> Upload | None:
    """Return the upload behind the newest file entry for `storage_key` in `workspace`, if any."""
    entries = _list_file_entries(workspace, storage_key)
    return get_entry_upload(entries[-1]) if entries else None


def set_upload(storage_key: str, upload: Upload) -> None:
    """Store `upload` under `storage_key`. A gauge upload replaces the active file only if it is valid."""
    if storage_key not in GAUGE_UPLOAD_KINDS:
        set_stored_upload(storage_key, upload)
        return
    set_stored_upload(_get_pending_key(storage_key), upload)
    try:
        with session.edit_inputs() as workspace:
            messages = add_upload(workspace, storage_key, upload)
    except InputError:
        return  # `retry_pending_uploads` reports it.
    set_stored_upload(_get_pending_key(storage_key), None)
    add_notifications(
        *(message for message in messages if message.severity != INFO and message.code not in _REPAIR_CODES)
    )
    scenario = session.get_scenario()
    if (
        storage_key == "readings"
        and scenario.at is not None
        and scenario.at >= scenario.storm.last_observed_time
    ):
        session.update_settings(at=None)  # After the last fix, the newest reading sets the issue time.


def bundle_rain_grids(name: str, data: bytes) -> tuple[str, bytes]:
    """Return the name and content of the file to upload for the rain forecast file `data`.

    If it and the active upload both hold rain grids, that is a zip file of all of them, so that one upload,
    and so one link, holds the whole forecast. Otherwise it is the file itself.
    """
    # Imported lazily to reduce the load time of the first page.
    from core.io.rain_grids.reader import has_rain_grids, read_rain_grids
    from core.io.tables.files import is_zip, iter_zip_members

    active_upload = get_active_upload(session.get_state().workspace, RAIN_UPLOAD_KEY)
    if active_upload is None or not (has_rain_grids(data) and has_rain_grids(active_upload.data)):
        return name, data
    read_rain_grids(data)  # An invalid grid is rejected, and does not become part of the upload.
    names_by_content: dict[bytes, str] = {}
    for file_name, content in ((active_upload.name, active_upload.data), (name, data)):
        for member_name, member in iter_zip_members(content) if is_zip(content) else [(file_name, content)]:
            names_by_content.pop(member, None)  # The last grid for a period wins.
            names_by_content[member] = member_name
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zip_file:
        for index, (member, member_name) in enumerate(names_by_content.items(), 1):
            # Each issue repeats the names. `ZipInfo` has a fixed date, so equal grids give equal bytes.
            member_info = zipfile.ZipInfo(f"{index}/{PurePosixPath(member_name).name}")
            zip_file.writestr(member_info, member, zipfile.ZIP_DEFLATED)
    return f"F-C0041 ({len(names_by_content)}).zip", buffer.getvalue()


def remove_upload(storage_key: str) -> None:
    """Remove the upload under `storage_key`, and delete its file unless another item refers to it."""
    if storage_key not in GAUGE_UPLOAD_KINDS:
        set_stored_upload(storage_key, None)
    elif get_stored_upload(_get_pending_key(storage_key)) is not None:
        set_stored_upload(_get_pending_key(storage_key), None)
    else:
        with session.edit_inputs() as workspace:
            while entries := _list_file_entries(workspace, storage_key):
                retract_entry(workspace, entries[-1].id)
    get_user_store().delete_unused()


def add_upload(workspace: Workspace, storage_key: str, upload: Upload) -> list[Message]:
    """Parse `upload`, add it to `workspace` in place of the active file, and return the messages."""
    # Imported lazily to reduce the load time of the first page.
    from core.io.gauges.options import GaugeOptions
    from core.workspace.log.file_inputs import InputFile, add_files, read_gauge_or_grids

    content, options = GAUGE_UPLOAD_KINDS[storage_key], GaugeOptions.from_stored(upload.corrections)
    with use_option_formatter(get_control_label):
        parse_result = unwrap_result(
            get_or_compute(
                f"{storage_key}-parse_result",
                (upload.file_id, options),
                lambda: read_gauge_or_grids(upload.data, content, options),
                upload.size_bytes,
            )
        )
        file = InputFile(upload.name, upload.file_id, upload.corrections, parse_result, content)
        active_entries = _list_file_entries(workspace, storage_key)
        replaces = tuple(entry_id for entry in active_entries for entry_id in (entry.id, *entry.replaces))
        return add_files(workspace, [file], replaces=replaces)


def retry_pending_uploads() -> list[tuple[Upload, Message]]:
    """Apply each pending upload that has become valid, and return the others with their errors."""
    rejections = []
    for storage_key in GAUGE_UPLOAD_KINDS:
        if (upload := get_stored_upload(_get_pending_key(storage_key))) is not None:
            try:
                add_upload(replace(session.get_state().workspace), storage_key, upload)
            except InputError as error:
                rejections.append((upload, error.message))
            else:
                set_upload(storage_key, upload)  # A change of the storm has made it valid.
    return rejections


def _list_file_entries(workspace: Workspace, storage_key: str) -> list[LogEntry]:
    """Return the file entries for `storage_key`; none for a watch, whose files the Watch page manages."""
    if workspace.is_watch:
        return []
    entries = workspace.log.select(GAUGE_UPLOAD_KINDS[storage_key], reservoir=workspace.reservoir_key)
    return [entry for entry in entries if entry.id >= workspace.min_entry_id and get_entry_upload(entry)]


def _get_pending_key(storage_key: str) -> str:
    return session.get_item_name("slot", storage_key).removeprefix("slot/")
