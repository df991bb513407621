"""Uploaded files and their read options. The bytes are held in the `UserStore`, not in memory."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec

from core.digest import compute_digest
from core.errors import InputError
from core.language import Message
from core.workspace.log.entries import LogEntry
from pages.common.state.client import delete_item, get_user_store, load_item, save_item

STORM_UPLOAD_KEY, ARCHIVE_UPLOAD_KEY = "storm_upload", "archive_upload"
# Item that holds the fingerprint of the track last selected from the storm upload.
LAST_UPLOAD_ITEM = "last_uploaded_storm"
# The label of the control for each read option.
OPTION_LABELS = {
    "time_zone": Message("Zone of unmarked times"),
    "date_order": Message("Date order"),
    "decimal": Message("Decimal mark"),
    "sheet": Message("Sheet"),
    "encoding": Message("Encoding"),
    "time_column": Message("Time column"),
    "lat_column": Message("Latitude column"),
    "lon_column": Message("Longitude column"),
    "wind_column": Message("Wind column"),
    "wind_unit": Message("Wind unit"),
    "start_column": Message("Start column"),
    "end_column": Message("End column"),
    "group_column": Message("Station column"),
    "inflow_column": Message("Inflow column"),
    "rain_column": Message("Rain columns"),
    "release_column": Message("Release column"),
    "level_column": Message("Level column"),
    "storage_column": Message("Storage column"),
    "quality_column": Message("Quality flag column"),
    "station": Message("Station"),
    "file_date": Message("Date of the file"),
    "day_end": Message("Each day ends at"),
    "time_marks": Message("Each timestamp marks"),
    "rain_period": Message("Each row covers"),
    "rain_kind": Message("Rain values are"),
    "rain_unit": Message("Rain unit"),
    "flow_unit": Message("Flow unit"),
    "storage_unit": Message("Storage unit"),
    "level_unit": Message("Level unit"),
}


@dataclass(frozen=True)
class Upload:
    """An uploaded file. `corrections` overrides fields of `TrackOptions` or `GaugeOptions`."""

    name: str
    file_id: str
    corrections: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> Self:
        """Store `data` under its digest, and return an upload with no corrections."""
        file_id = compute_digest(data)
        get_user_store().put(f"file/{file_id}", data)
        return cls(name, file_id)

    @property
    def data(self) -> bytes:
        """The file's content. Raises `InputError` if it has been deleted from the store."""
        if (data := get_user_store().get(f"file/{self.file_id}")) is None:
            raise InputError("{name} is no longer stored. Upload it again.", name=self.name)
        return data

    @property
    def size_bytes(self) -> int:
        """The file's size, or 0 if it has been deleted."""
        return get_user_store().get_size_bytes(f"file/{self.file_id}")

    @property
    def id(self) -> str:
        """A digest of the file's name, content and corrections."""
        return compute_digest(msgspec.json.encode(self, order="sorted"))

    @property
    def entry_fields(self) -> dict[str, Any]:
        """The fields that a log entry takes from its file."""
        return {"source": self.name, "file_digest": self.file_id, "read_options": self.corrections}

    def with_corrections(self, **changes: Any) -> Self:
        """Return a copy with `changes` applied. `None` or an empty sequence removes a correction."""
        merged = self.corrections | changes
        return replace(
            self, corrections={name: value for name, value in merged.items() if value not in (None, [], ())}
        )


def find_upload(upload_id: str) -> Upload | None:
    """Return the stored upload with `upload_id`, if any."""
    data = load_item(f"upload/{upload_id}")
    return None if data is None else msgspec.json.decode(data, type=Upload)


def get_entry_upload(entry: LogEntry) -> Upload | None:
    """Return the file that `entry` was parsed from, if this browser has it."""
    if not entry.file_digest:
        return None
    return find_upload(Upload(entry.source or "", entry.file_digest, entry.read_options).id)


def save_upload(upload: Upload) -> None:
    """Store the metadata of `upload` under its id."""
    save_item(f"upload/{upload.id}", msgspec.json.encode(upload))


def get_stored_upload(storage_key: str) -> Upload | None:
    """Return the upload assigned to `storage_key`, if any."""
    upload_id = load_item(f"slot/{storage_key}")
    return None if upload_id is None else find_upload(upload_id.decode())


def set_stored_upload(storage_key: str, upload: Upload | None) -> None:
    """Assign `upload` to `storage_key`, or clear the key if `upload` is None."""
    if upload is None:
        delete_item(f"slot/{storage_key}")
        if storage_key == STORM_UPLOAD_KEY:
            delete_item(LAST_UPLOAD_ITEM)
        return
    save_upload(upload)
    save_item(f"slot/{storage_key}", upload.id.encode())


def get_control_label(option: str) -> Message:
    """Return the quoted label of the control for `option`, which errors show instead of a CLI flag."""
    return Message("“{label}”", label=OPTION_LABELS.get(option, option.replace("_", " ")))
