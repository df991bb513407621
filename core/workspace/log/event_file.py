"""The event file: one workspace in an SQLite database, so that writes are atomic and serialized.

The SQL avoids upserts and `sqlite_schema`, which SQLite 3.34 and older lack in part.
"""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec
import numpy as np

from ...errors import InputError
from ...times import parse_utc_time
from ..building import build_scenario
from ..scenario import Scenario
from ..workspace import Workspace
from . import format_1
from .entries import LogEntry, Payload
from .input_log import InputLog
from .serialization import LOG_FORMAT, decode_entries, encode_entry

EVENT_SUFFIX = ".tfevent"
MAX_EVENT_MB = 50
LOCK_TIMEOUT_S = 300
_APPLICATION_ID = 0x54464C57  # "TFLW"
_APPLICATION_ID_BYTES = slice(68, 72)  # its position in the SQLite header
_TABLES = {
    "log": "CREATE TABLE log (id INTEGER PRIMARY KEY, fields BLOB NOT NULL, digest TEXT NOT NULL)",
    "payloads": "CREATE TABLE payloads (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
}


def open_event(path: str | Path, at: str | np.datetime64 | None = None) -> Scenario:
    """Return the scenario of a watch's event file, in forecast mode. The file is not modified.

    Args:
        path: The event file, as `watch add` or the dashboard wrote it.
        at: Use only the inputs that were available at this time, which is UTC unless it has an offset. By
            default, use all inputs.

    Raises:
        InputError: The file is missing, unreadable, damaged or from a later release; it has no storm yet; or
            `at` is not a valid time for the storm.
    """
    return build_scenario(read_event_file(Path(path)), None if at is None else parse_utc_time(at))


def read_event_file(path: Path, name: str | None = None) -> Workspace:
    """Load the file without modifying it. Error messages call it `name`, by default the file name."""
    name = name or path.name
    _require_file(path, name)
    with _connect_database(path, name) as database:
        database.execute("BEGIN")
        return Workspace(InputLog(_read_entries(database, name)[0]))


@contextmanager
def edit_event_file(path: Path, can_create: bool = True) -> Iterator[Workspace]:
    """Lock the file, and save the workspace unless the block raises.

    A file of an earlier format is migrated by its first change.
    """
    if not can_create:
        _require_file(path, path.name)
    try:
        with _connect_database(path, path.name) as database:
            database.execute("BEGIN IMMEDIATE")
            entries, version = _read_entries(database, path.name)
            workspace = Workspace(InputLog(entries))
            yield workspace
            if version == 0 or workspace.log.entries != entries:
                if version != LOG_FORMAT:
                    _create_tables(database)
                _write_entries(database, workspace.log.entries)
            database.execute("COMMIT")
    except InputError:
        with suppress(OSError):
            if not path.stat().st_size:  # SQLite created it for a first write that was rejected.
                path.unlink()
        raise


def decode_event(data: bytes, name: str) -> tuple[LogEntry, ...]:
    """Return the entries in the bytes of an event file. Every payload is validated."""
    if len(data) > MAX_EVENT_MB * 1e6:
        raise InputError("An event file may hold {limit} MB at most.", limit=MAX_EVENT_MB)
    if not _is_event_header(data):
        raise _build_format_error(name)
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "event")).write_bytes(data)
        log = read_event_file(path, name).log
    for entry in log.entries:
        entry.get_payload(Payload)
    return log.entries


def encode_event(entries: Sequence[LogEntry]) -> bytes:
    """Return the bytes of an event file with `entries`."""
    with tempfile.TemporaryDirectory() as directory:
        with edit_event_file(path := Path(directory, "event")) as workspace:
            workspace.log = InputLog(tuple(entries))
        return path.read_bytes()


def is_event_path(path: Path) -> bool:
    """Return whether `path` is a file with the header of an event file."""
    return _is_event_header(_read_header(path))


def _require_file(path: Path, name: str) -> None:
    if not _read_header(path):
        raise InputError("There is no event file {name}. Start one with: watch add", name=name)


def _read_header(path: Path) -> bytes:
    """Return the header up to the application id, or no bytes if `path` is not a regular file."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(_APPLICATION_ID_BYTES.stop)
    except OSError as error:
        raise InputError(
            "Cannot read '{path}': {cause}. Check the path.", path=path, cause=error.strerror
        ) from None


def _is_event_header(data: bytes) -> bool:
    return (
        data.startswith(b"SQLite format 3") and int.from_bytes(data[_APPLICATION_ID_BYTES]) == _APPLICATION_ID
    )


@contextmanager
def _connect_database(path: Path, name: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_S, isolation_level=None)) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise InputError(
            "{name} cannot be used ({cause}). Nothing in it has changed.", name=name, cause=str(error)
        ) from None
    except (sqlite3.DatabaseError, msgspec.MsgspecError):
        raise _build_format_error(name) from None


def _read_entries(database: sqlite3.Connection, name: str) -> tuple[tuple[LogEntry, ...], int]:
    """Return the entries and the file's format version, which is 0 for an empty database."""
    schema = {sql for (sql,) in database.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL")}
    application_id, version = (
        database.execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version")
    )
    if not schema:
        return (), 0
    if application_id == _APPLICATION_ID and version > LOG_FORMAT:
        raise InputError(
            "{name} is in format {version}, from a later release. Upgrade TyphoonFlow.",
            name=name,
            version=version,
        )
    expected_tables = format_1.TABLES if version == 1 else _TABLES
    if application_id != _APPLICATION_ID or schema != set(expected_tables.values()):
        raise _build_format_error(name)
    if version == 1:
        return format_1.read_entries(database), version
    payloads = dict(database.execute("SELECT digest, data FROM payloads"))
    return decode_entries(database.execute("SELECT fields, digest FROM log ORDER BY id"), payloads), version


def _create_tables(database: sqlite3.Connection) -> None:
    for statement in (
        *(f"DROP TABLE IF EXISTS {table}" for table in format_1.TABLES),
        *_TABLES.values(),
        f"PRAGMA application_id = {_APPLICATION_ID}",
        f"PRAGMA user_version = {LOG_FORMAT}",
    ):
        database.execute(statement)


def _write_entries(database: sqlite3.Connection, entries: Sequence[LogEntry]) -> None:
    stored_ids = {entry_id for (entry_id,) in database.execute("SELECT id FROM log")}
    for entry in entries:
        if entry.id not in stored_ids:
            fields, digest = encode_entry(entry)
            database.execute("INSERT INTO log VALUES (?, ?, ?)", (entry.id, fields, digest))
            database.execute("INSERT OR IGNORE INTO payloads VALUES (?, ?)", (digest, entry.data))
    if merged_ids := stored_ids - {entry.id for entry in entries}:
        database.executemany("DELETE FROM log WHERE id = ?", [(entry_id,) for entry_id in merged_ids])
        database.execute("DELETE FROM payloads WHERE digest NOT IN (SELECT digest FROM log)")


def _build_format_error(name: str) -> InputError:
    return InputError(
        "{name} is not a TyphoonFlow event file, or it is damaged. It has not been changed.", name=name
    )
