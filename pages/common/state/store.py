"""Per-browser key-value storage in one SQLite file, which persists across reloads and restarts."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from core.errors import InputError
from core.paths import get_state_directory

STORE_FORMAT_VERSION = 2  # `migration` upgrades a browser's items at its next session
RETENTION_DAYS = 14  # counted from a browser's last access
MAX_CLIENT_MB, MAX_TOTAL_MB = 300, 3000
# Small items, such as settings, may exceed both quotas by the reserve.
MAX_SMALL_ITEM_BYTES, SMALL_ITEM_RESERVE_MB = 20_000, 5
EVICTION_IDLE_DAYS = 1  # A full store evicts the browsers that have been idle for this long.
_DAY_S = 86_400

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS browsers (owner TEXT PRIMARY KEY, seen REAL NOT NULL);
CREATE TABLE IF NOT EXISTS items (
    owner TEXT NOT NULL REFERENCES browsers ON DELETE CASCADE,
    name TEXT NOT NULL, size INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (owner, name)
);
PRAGMA user_version = {STORE_FORMAT_VERSION};
"""
_CONNECTION_PRAGMAS = """
PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 10000000;
"""
# An item with a collectable prefix is in use while its id occurs in an item that matches a referrer pattern.
# An upload refers to a file, so unused uploads are deleted first.
_COLLECTABLE_PREFIXES = ("upload", "file", "archive")
_REFERRER_PATTERNS = ("selection", "workspace_info/*", "view/*", "slot/*", "upload/*", "latest", "settings/*")
_LOCK = threading.Lock()


@dataclass(frozen=True)
class UserStore:
    """The items of the browser `owner`, by name. No method returns another browser's items."""

    owner: str

    def get(self, name: str) -> bytes | None:
        """Return the item `name`, or None if it is missing."""
        with _open_transaction() as database:
            row = self._find_row(database, name)
            if row is None:
                return None
            with database.blobopen("items", "data", row[0], readonly=True) as blob:
                return blob.read()

    def get_size_bytes(self, name: str) -> int:
        """Return the size of the item `name`, or 0 if it is missing."""
        with _open_transaction() as database:
            row = self._find_row(database, name)
        return 0 if row is None else row[1]

    def get_by_prefix(self, prefix: str) -> dict[str, bytes]:
        """Return the items named `prefix/NAME` by NAME, newest first."""
        query = "SELECT name, data FROM items WHERE owner = ? AND name GLOB ? ORDER BY rowid DESC"
        with _open_transaction() as database:
            rows = database.execute(query, (self.owner, f"{prefix}/*")).fetchall()
        return {name.removeprefix(f"{prefix}/"): bytes(data) for name, data in rows}

    def put(self, name: str, data: bytes) -> None:
        """Store `data` as the item `name`, atomically.

        If a quota would be exceeded, unreferenced files are deleted first, and for the total quota idle
        browsers too. Raises `InputError` if that frees too little.
        """
        is_file = len(data) > MAX_SMALL_ITEM_BYTES
        reserve_mb = 0 if is_file else SMALL_ITEM_RESERVE_MB
        with _open_transaction() as database:
            self._record_access(database)
            database.execute("DELETE FROM items WHERE owner = ? AND name = ?", (self.owner, name))
            max_client_mb, max_total_mb = (
                quota_mb + reserve_mb - len(data) / 1e6 for quota_mb in (MAX_CLIENT_MB, MAX_TOTAL_MB)
            )
            if is_file and (
                _query_usage_mb(database, self.owner) > max_client_mb
                or _query_usage_mb(database) > max_total_mb
            ):
                self._delete_unreferenced(database)
            if _query_usage_mb(database, self.owner) > max_client_mb:
                raise InputError(
                    "The storage limit is {limit} MB per browser. Clear your data in the sidebar, then try "
                    "again.",
                    limit=MAX_CLIENT_MB,
                )
            if _query_usage_mb(database) > max_total_mb:
                _delete_idle_clients(database, EVICTION_IDLE_DAYS)
                if _query_usage_mb(database) > max_total_mb:
                    raise InputError("The server's storage is full today. Try a smaller file.")
            # Written as a blob, since SQLite would copy a parameter twice in memory.
            row_id = database.execute(
                "INSERT INTO items VALUES (?, ?, ?, zeroblob(?))", (self.owner, name, len(data), len(data))
            ).lastrowid
            assert row_id is not None
            with database.blobopen("items", "data", row_id) as blob:
                blob.write(data)

    def delete(self, name: str) -> None:
        """Delete the item `name`, if it exists."""
        with _open_transaction() as database:
            database.execute("DELETE FROM items WHERE owner = ? AND name = ?", (self.owner, name))

    def delete_unused(self) -> None:
        """Delete the files that no item refers to, and remove their bytes from the journal."""
        with _open_transaction() as database:
            self._delete_unreferenced(database)
        _truncate_journal()

    def clear(self) -> None:
        """Delete all items of this browser, and remove their bytes from the journal."""
        with _open_transaction() as database:
            database.execute("DELETE FROM browsers WHERE owner = ?", (self.owner,))
        _truncate_journal()

    def start_session(self) -> None:
        """Delete all expired browsers, including this one if it has expired, then record this access."""
        with _open_transaction() as database:
            _delete_idle_clients(database, RETENTION_DAYS)
            self._record_access(database)

    def get_usage_mb(self) -> float:
        """Return the total size of this browser's items."""
        with _open_transaction() as database:
            return _query_usage_mb(database, self.owner)

    def _find_row(self, database: sqlite3.Connection, name: str) -> tuple[int, int] | None:
        query = "SELECT rowid, size FROM items WHERE owner = ? AND name = ?"
        row: tuple[int, int] | None = database.execute(query, (self.owner, name)).fetchone()
        return row

    def _delete_unreferenced(self, database: sqlite3.Connection) -> None:
        query = f"""
            DELETE FROM items WHERE owner = :owner AND name GLOB :prefix || '/*' AND NOT EXISTS (
                SELECT 1 FROM items AS referrer WHERE referrer.owner = :owner
                AND ({" OR ".join(f"referrer.name GLOB '{pattern}'" for pattern in _REFERRER_PATTERNS)})
                AND instr(CAST(referrer.data AS TEXT), substr(items.name, length(:prefix) + 2))
            )"""
        for prefix in _COLLECTABLE_PREFIXES:
            database.execute(query, {"owner": self.owner, "prefix": prefix})

    def _record_access(self, database: sqlite3.Connection) -> None:
        database.execute(
            "INSERT INTO browsers VALUES (?, ?) ON CONFLICT (owner) DO UPDATE SET seen = excluded.seen",
            (self.owner, time.time()),
        )


def is_store_persistent() -> bool:
    """Return whether the store is on disk rather than in memory."""
    return _open_database(get_state_directory())[1]


@contextmanager
def _open_transaction() -> Iterator[sqlite3.Connection]:
    try:
        with _LOCK, _open_database(get_state_directory())[0] as database:
            yield database
    except sqlite3.DatabaseError as error:
        raise InputError(
            "The server cannot store your data at the moment ({cause}).", cause=str(error)
        ) from None


@cache
def _open_database(directory: Path) -> tuple[sqlite3.Connection, bool]:
    """Return the connection, and whether the database is on disk.

    If `directory` is unusable or holds a newer format, leave it unchanged and use an in-memory database.
    """
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = sqlite3.connect(directory / "kept.sqlite", check_same_thread=False)
        if database.execute("PRAGMA user_version").fetchone()[0] <= STORE_FORMAT_VERSION:
            database.executescript(_SCHEMA + _CONNECTION_PRAGMAS)
            return database, True
        database.close()
    except (OSError, sqlite3.DatabaseError):
        pass
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.executescript(_SCHEMA + _CONNECTION_PRAGMAS)
    return database, False


def _truncate_journal() -> None:
    with _open_transaction() as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _query_usage_mb(database: sqlite3.Connection, owner: str | None = None) -> float:
    query = "SELECT total(size) FROM items" + (" WHERE owner = ?" if owner else "")
    return float(database.execute(query, (owner,) if owner else ()).fetchone()[0] / 1e6)


def _delete_idle_clients(database: sqlite3.Connection, idle_days: float) -> None:
    database.execute("DELETE FROM browsers WHERE seen < ?", (time.time() - idle_days * _DAY_S,))
