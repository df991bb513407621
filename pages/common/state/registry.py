"""Look up archives, storms and reservoirs by the keys used in URLs, whether shared or uploaded."""

import io
from dataclasses import replace

import msgspec
import pandas as pd

from core.digest import compute_digest
from core.errors import InputError
from core.io.archives import ARCHIVE_KEYS, CUSTOM_ARCHIVE_KEY, load_archive
from core.language import Message
from core.records.site import GaugeSource
from core.reservoir.reservoir import (
    BUNDLED_RESERVOIR_KEY,
    Reservoir,
    load_bundled_reservoir,
    load_reservoir,
    parse_reservoir,
)
from core.tracks.archive import Archive
from core.tracks.table import build_full_fix_table, build_tracks_from_table
from core.tracks.track import Track
from pages.common.state.client import get_user_store
from pages.common.state.notifications import add_notifications
from pages.common.state.parse_cache import get_or_compute, unwrap_result

PRIVATE_KEY_PREFIX = "own"  # marks keys that belong to one browser
MAX_KEY_LENGTH = 200  # A key or a file name from a URL is truncated to this length.


def is_private_key(key: str) -> bool:
    """Return whether `key` refers to an upload of one browser."""
    return key.startswith(f"{PRIVATE_KEY_PREFIX}-")


def find_storm_key(track: Track, archive: Archive) -> str | None:
    """Return the key of `track` if it is in the embedded archive, or in `archive` and that is shared."""
    for candidate in (load_archive(), archive):
        if candidate.key in ARCHIVE_KEYS and candidate.by_id.get(track.storm_id) is track:
            return track.storm_id if candidate.key == "embedded" else f"{candidate.key}:{track.storm_id}"
    return None


def find_storm(key: str, archive: Archive | None = None) -> Track:
    """Return the storm with `key`, which may also be a name and year to look up in `archive`."""
    archive_key, _, storm_id = key.partition(":")
    if archive_key in ARCHIVE_KEYS:
        return load_archive(archive_key).find(storm_id)
    return load_archive().by_id.get(key) or (archive or load_archive()).find(key)


def save_archive(archive: Archive) -> str:
    """Return the key of `archive`, after storing it for this browser unless it is a shared archive."""
    if archive.key in ARCHIVE_KEYS:
        return archive.key
    table = build_full_fix_table(archive.tracks)
    table.attrs["credit"] = str(archive.credit)
    return _save_private_item("archive", table.to_parquet())


def find_archive(key: str) -> Archive:
    """Return the shared or uploaded archive with `key`."""
    if not is_private_key(key):
        return load_archive(key)
    size_bytes = get_user_store().get_size_bytes(f"archive/{key}")
    return unwrap_result(get_or_compute("archive", key, lambda: _load_private_archive(key), size_bytes))


def save_reservoir(model_file: bytes) -> str:
    """Validate the JSON `model_file`, store it for this browser, and return its key."""
    name = _parse_private_reservoir(model_file).name
    key = _save_private_item("reservoir", model_file)
    get_user_store().put(f"reservoirs/{key}", name.encode())
    return key


def list_private_reservoirs() -> dict[str, str]:
    """Return the names of this browser's reservoirs by key, newest first."""
    return {key: name.decode() for key, name in get_user_store().get_by_prefix("reservoirs").items()}


def find_reservoir(key: str) -> Reservoir:
    """Return the reservoir with `key`.

    If a refit of the bundled model is corrupt, notify the user and return the bundled model.
    """
    if is_private_key(key):
        size_bytes = get_user_store().get_size_bytes(f"reservoir/{key}")
        return unwrap_result(
            get_or_compute(
                key, key, lambda: _parse_private_reservoir(_load_private_item("reservoir", key)), size_bytes
            )
        )
    try:
        return load_reservoir(key)
    except InputError as error:
        if key != BUNDLED_RESERVOIR_KEY:
            raise
        add_notifications(
            Message("The bundled model is used. {reason}", "refit_unused", reason=error.message)
        )
        return load_bundled_reservoir()


def build_missing_upload_error(file_name: str | None = None) -> InputError:
    """Return the error for a link that refers to an upload that this browser does not have."""
    if file_name:
        return InputError(
            "It needs the file {name}. Links do not include files, and this browser does not have this "
            "one. Upload it again.",
            name=file_name[:MAX_KEY_LENGTH],
        )
    return InputError(
        "It is an uploaded file. Links do not include files, and this browser does not have this one. "
        "Upload it again."
    )


def _load_private_archive(key: str) -> Archive:
    table = pd.read_parquet(io.BytesIO(_load_private_item("archive", key)))
    return Archive(CUSTOM_ARCHIVE_KEY, table.attrs["credit"], tuple(build_tracks_from_table(table)))


def _parse_private_reservoir(model_file: bytes) -> Reservoir:
    """Parse an uploaded model and drop its paths, so that it cannot open files on the server."""
    reservoir = parse_reservoir(model_file, "model.json")
    site = msgspec.structs.replace(reservoir.model.site, gauges=(GaugeSource(files=""),))
    return replace(reservoir, model=replace(reservoir.model, site=site), records_directory=None)


def _save_private_item(kind: str, data: bytes) -> str:
    key = f"{PRIVATE_KEY_PREFIX}-{compute_digest(data)}"
    get_user_store().put(f"{kind}/{key}", data)
    return key


def _load_private_item(kind: str, key: str) -> bytes:
    if (data := get_user_store().get(f"{kind}/{key}")) is None:
        raise build_missing_upload_error()
    return data
