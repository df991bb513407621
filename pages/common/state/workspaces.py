"""This browser's workspaces: one for each storm that has input, each watch, and each copy.

A copy stores only its own entries. It reads the rest from its original: all of a watch's, so that a trial
follows new bulletins, and of any other storm only the track.
"""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct, structs

from core.workspace.log.entries import REFERENCE_KINDS, TRACK_KINDS, LogEntry, SettingValue
from core.workspace.log.input_log import InputLog
from core.workspace.log.serialization import decode_log, encode_log
from core.workspace.settings import SETTINGS_BY_PARAMETER
from core.workspace.workspace import RESERVOIR_PARAMETER, Workspace
from pages.common.state import registry
from pages.common.state.client import (
    delete_item,
    get_user_store,
    load_item,
    load_items,
    load_params,
    save_item,
    save_params,
)
from pages.common.state.uploads import get_entry_upload

# The prefixes of ids. The workspace of an archive's storm has that storm's key as its id.
WATCH_PREFIX, UPLOAD_PREFIX, COPY_PREFIX = "event", registry.PRIVATE_KEY_PREFIX, "copy"
COPY_MIN_ENTRY_ID = 1_000_000  # above any id of its original
MAX_UNLISTED_COPIES = 20
_LOCKS: "WeakValueDictionary[str, threading.RLock]" = WeakValueDictionary()  # by browser


class WorkspaceInfo(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the storm list needs to know of a workspace.

    Attributes:
        parent_id: The original of a copy.
        origin: For an uploaded storm, the file's digest, then "/" and the storm's id if it has several.
        upload_ids: The uploads in use, which the store must not delete.
    """

    caption: str = ""
    source: str = ""
    parent_id: str | None = None
    is_listed: bool = False
    origin: str = ""
    upload_ids: tuple[str, ...] = ()


def has_prefix(workspace_id: str, *prefixes: str) -> bool:
    """Return whether `workspace_id` starts with one of `prefixes` and a hyphen."""
    return workspace_id.startswith(tuple(f"{prefix}-" for prefix in prefixes))


def is_archive_storm(workspace_id: str) -> bool:
    """Return whether `workspace_id` is the key of a storm in a shared archive."""
    return not has_prefix(workspace_id, WATCH_PREFIX, UPLOAD_PREFIX, COPY_PREFIX)


def generate_id(prefix: str) -> str:
    """Return a random workspace id that starts with `prefix`."""
    return f"{prefix}-{secrets.token_hex(6)}"


def find_info(workspace_id: str) -> WorkspaceInfo | None:
    """Return the metadata of `workspace_id`, or None if it has not been saved."""
    data = load_item(f"workspace_info/{workspace_id}")
    return None if data is None else msgspec.json.decode(data, type=WorkspaceInfo)


def list_infos() -> dict[str, WorkspaceInfo]:
    """Return the metadata of all workspaces by id, most recently changed first."""
    return {
        key: msgspec.json.decode(data, type=WorkspaceInfo)
        for key, data in load_items("workspace_info").items()
    }


def get_root_id(workspace_id: str) -> str:
    """Return the id of a copy's original, or else `workspace_id`."""
    info = find_info(workspace_id) if has_prefix(workspace_id, COPY_PREFIX) else None
    return info.parent_id if info and info.parent_id else workspace_id


def load_limits(reservoir_key: str) -> dict[str, str]:
    """Return the reservoir-scoped settings of `reservoir_key` as URL parameters."""
    return load_params(f"reservoir_settings/{reservoir_key}")


def save_limits(reservoir_key: str, params: dict[str, str]) -> None:
    """Store `params` as the reservoir-scoped settings of `reservoir_key`."""
    save_params(f"reservoir_settings/{reservoir_key}", params)


def read_version(workspace_id: str, reservoir_key: str) -> tuple[object, ...]:
    """Return a value that changes whenever the result of `load_workspace` would change."""
    ids = dict.fromkeys([workspace_id, get_root_id(workspace_id)])
    return *(hash(load_item(f"workspace/{item_id}")) for item_id in ids), load_limits(reservoir_key)


def load_workspace(workspace_id: str, reservoir_key: str, parent_id: str | None = None) -> Workspace:
    """Load the workspace `workspace_id`. Raises `InputError` if this browser does not have it.

    `reservoir_key` is the selected reservoir; a watch and its trials record their own reservoir and limits.
    `parent_id` is the original of a copy that has not been saved yet.
    """
    root_id = parent_id or get_root_id(workspace_id)
    if not is_archive_storm(root_id) and (has_prefix(root_id, COPY_PREFIX) or find_info(root_id) is None):
        raise registry.build_missing_upload_error()
    entries, is_copy = _load_entries(root_id), root_id != workspace_id
    base_settings = {}
    if not has_prefix(root_id, WATCH_PREFIX):
        base_settings = {"rain": "measured", RESERVOIR_PARAMETER: reservoir_key} | load_limits(reservoir_key)
        if is_copy:
            entries = tuple(entry for entry in entries if entry.kind in (*TRACK_KINDS, *REFERENCE_KINDS))
    base_track = registry.find_storm(root_id) if is_archive_storm(root_id) else None
    return Workspace(
        InputLog(entries + _load_entries(workspace_id) if is_copy else entries, base_track),
        is_watch=has_prefix(workspace_id, WATCH_PREFIX),
        base_settings=base_settings,
        reservoir_loader=registry.find_reservoir,
        min_entry_id=COPY_MIN_ENTRY_ID if is_copy else 1,
    )


@contextmanager
def lock_workspaces() -> Iterator[None]:
    """Hold this browser's lock, which serialises load-modify-save sequences across its tabs."""
    lock = _LOCKS.setdefault(get_user_store().owner, threading.RLock())
    with lock:
        yield


def save_workspace(
    workspace_id: str, workspace: Workspace, parent_id: str | None = None, **info_fields: object
) -> None:
    """Store `workspace`, and update its `WorkspaceInfo` with `info_fields`.

    `parent_id` applies only to a new copy. Limits edited on a storm that is neither a watch nor a copy are
    moved to their reservoir.
    """
    entries = workspace.local_entries
    if not has_prefix(workspace_id, WATCH_PREFIX, COPY_PREFIX):
        apply_limit_entries(entries)
        entries = [entry for entry in entries if not _is_limit(entry)]
    log, storm = workspace.log, workspace.log.storm
    uploads = (
        get_entry_upload(entry)
        for entry in entries
        if entry.id not in log.retracted_ids and entry.kind not in TRACK_KINDS
    )
    info = structs.replace(
        find_info(workspace_id)
        or WorkspaceInfo(parent_id=parent_id if has_prefix(workspace_id, COPY_PREFIX) else None),
        caption="" if storm is None else storm.caption,
        source="" if storm is None else storm.source,
        upload_ids=tuple(dict.fromkeys(upload.id for upload in uploads if upload)),
        **info_fields,
    )
    save_item(f"workspace/{workspace_id}", encode_log(entries))
    save_item(f"workspace_info/{workspace_id}", msgspec.json.encode(info))


def apply_limit_entries(entries: list[LogEntry]) -> None:
    """Apply those of `entries` that set a reservoir's limits to that reservoir, for every storm."""
    for entry in filter(_is_limit, entries):
        value, reservoir_key = entry.get_payload(SettingValue), str(entry.reservoir)
        params = load_limits(reservoir_key) | {value.parameter: value.text}
        save_limits(
            reservoir_key, {parameter: text for parameter, text in params.items() if text is not None}
        )


def create_copy(parent_id: str, reservoir_key: str) -> tuple[str, Workspace]:
    """Return the id and the workspace of a new copy. Save it with its `parent_id`.

    The oldest copies that were never edited are deleted.
    """
    unlisted_ids = [key for key, info in list_infos().items() if info.parent_id and not info.is_listed]
    for key in unlisted_ids[MAX_UNLISTED_COPIES:]:
        delete_workspace(key)
    copy_id = generate_id(COPY_PREFIX)
    return copy_id, load_workspace(copy_id, reservoir_key, parent_id)


def delete_workspace(workspace_id: str) -> None:
    """Delete `workspace_id` with its copies, view parameters, drafts and pending uploads."""
    for copy_id in [key for key, info in list_infos().items() if info.parent_id == workspace_id]:
        delete_workspace(copy_id)
    for prefix in ("workspace_info", "workspace", "workspace_view"):
        delete_item(f"{prefix}/{workspace_id}")
    for prefix in (f"draft/{workspace_id}", f"slot/{workspace_id}"):
        for name in load_items(prefix):
            delete_item(f"{prefix}/{name}")


def is_shared_setting(entry: LogEntry) -> bool:
    """Return whether `entry` selects the reservoir or sets its limits. All storms but watches share these."""
    return _is_limit(entry) or entry.payload.keys == [RESERVOIR_PARAMETER]


def _load_entries(workspace_id: str) -> tuple[LogEntry, ...]:
    data = load_item(f"workspace/{workspace_id}")
    return () if data is None else decode_log(data)


def _is_limit(entry: LogEntry) -> bool:
    if entry.kind != "setting":
        return False
    setting = SETTINGS_BY_PARAMETER.get(entry.get_payload(SettingValue).parameter)
    return setting is not None and setting.scope == "reservoir"
