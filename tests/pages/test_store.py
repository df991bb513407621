"""The user store's isolation, quotas and failures, and the parse cache."""

import sqlite3
import time
from contextlib import closing

import pytest

from core.errors import InputError
from pages.common.state import parse_cache, store
from pages.common.state.store import UserStore
from tests.pages.support import get_scenario

MEGABYTE = bytes(1_000_000)


@pytest.fixture(autouse=True)
def store_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("TYPHOONFLOW_KEPT", str(tmp_path))
    return tmp_path


def advance_time(monkeypatch, days):
    future_time = time.time() + days * 86_400
    monkeypatch.setattr(store.time, "time", lambda: future_time)


def test_user_stores_are_isolated_and_clear_erases_bytes(store_directory):
    UserStore("a").put("storms/1", b"a private storm")
    assert (UserStore("b").get("storms/1"), UserStore("b").get_by_prefix("storms")) == (None, {})
    UserStore("a").clear()
    assert not any(b"a private storm" in file.read_bytes() for file in store_directory.iterdir())
    assert UserStore("a").get("storms/1") is None


def test_user_store_expires_14_days_after_last_access(monkeypatch):
    for owner in "ab":
        UserStore(owner).put("x", b"data")
    advance_time(monkeypatch, 10)
    UserStore("a").start_session()
    advance_time(monkeypatch, 5)
    UserStore("b").start_session()
    assert (UserStore("a").get("x"), UserStore("b").get("x")) == (b"data", None)


def test_put_enforces_quotas_atomically_and_evicts_idle_clients(monkeypatch):
    monkeypatch.setattr(store, "MAX_CLIENT_MB", 2)
    monkeypatch.setattr(store, "MAX_TOTAL_MB", 3)
    UserStore("a").put("x", MEGABYTE * 2)
    with pytest.raises(InputError, match="storage limit is 2 MB"):
        UserStore("a").put("x", MEGABYTE * 3)
    with pytest.raises(InputError, match="storage is full"):
        UserStore("b").put("x", MEGABYTE * 2)
    assert UserStore("a").get_usage_mb() == 2
    advance_time(monkeypatch, 2)
    UserStore("b").put("x", MEGABYTE * 2)
    assert UserStore("a").get("x") is None


def test_newer_store_format_falls_back_to_in_memory_database(store_directory):
    with closing(sqlite3.connect(store_directory / "kept.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    before = (store_directory / "kept.sqlite").read_bytes()
    UserStore("a").put("x", b"data")
    assert (UserStore("a").get("x"), store.is_store_persistent()) == (b"data", False)
    assert (store_directory / "kept.sqlite").read_bytes() == before


def test_put_deletes_unreferenced_files_only_when_over_quota(monkeypatch):
    monkeypatch.setattr(store, "MAX_CLIENT_MB", 7)
    user_store, other_store = UserStore("a"), UserStore("b")
    other_store.put("file/old", b"another browser's")
    for name in ("assigned", "linked", "old"):
        user_store.put(f"file/{name}", MEGABYTE)
        user_store.put(f"upload/up-{name}", f'{{"file_id":"{name}"}}'.encode())
    for name in ("archive/own-selected", "archive/own-replaced", "archive/own-unused"):
        user_store.put(name, MEGABYTE)
    user_store.put("slot/storm_upload", b"up-assigned")
    user_store.put("workspace_info/1", b'{"upload_ids":["up-linked"]}')
    user_store.put("selection", b'{"archive":"own-selected"}')
    assert user_store.get("file/old") == MEGABYTE
    with pytest.raises(InputError, match="storage limit"):
        user_store.put("file/new", MEGABYTE * 5)
    assert user_store.get("file/old") == MEGABYTE

    user_store.put("file/new", MEGABYTE * 3)
    remaining_names = {name for prefix in ("file", "archive") for name in user_store.get_by_prefix(prefix)}
    assert (remaining_names, other_store.get_size_bytes("file/old")) == (
        {"assigned", "linked", "own-selected", "new"},
        17,
    )


def test_put_accepts_small_item_when_quota_is_reached(monkeypatch):
    monkeypatch.setattr(store, "MAX_CLIENT_MB", 1)
    UserStore("a").put("x", MEGABYTE)
    UserStore("a").put("latest", b"{}")
    assert UserStore("a").get("latest") == b"{}"


@pytest.mark.slow
@pytest.mark.parametrize("fault_sql", ["PRAGMA query_only = ON", "DROP TABLE items"])
def test_store_failure_is_reported_and_page_still_renders(open_page, store_directory, fault_sql):
    store._open_database(store_directory)[0].execute(fault_sql)
    page = open_page("inflow", rain="300")
    page.number_input(key="rain_picker").set_value(450).run()
    assert not page.exception and page.metric and page.sidebar.slider
    assert get_scenario(page).rain_mm == 450
    assert [error.value for error in page.error if "cannot store" in error.value]


@pytest.fixture
def is_cache_miss(monkeypatch):
    """A function that requests a result of `size_mb` from an empty parse cache, as the client `owner`."""
    parse_cache._CLIENT_CACHES.clear()

    def request_result(owner, cache_key, size_mb=1, version=0):
        monkeypatch.setattr(parse_cache, "get_user_store", lambda: UserStore(owner))
        new_result = bytearray(size_mb * 1_000_000)
        return parse_cache.get_or_compute(cache_key, version, lambda: new_result, 1) is new_result

    yield request_result
    parse_cache._CLIENT_CACHES.clear()


def get_cached_keys():
    return {owner: sorted(cache) for owner, cache in parse_cache._CLIENT_CACHES.items()}


def test_parse_cache_separates_clients_and_versions(is_cache_miss):
    assert [is_cache_miss(owner, "x") for owner in "aabb"] == [True, False, True, False]
    assert is_cache_miss("b", "x", version=1)
    parse_cache.clear_client_entries()
    assert get_cached_keys() == {"a": ["x"]}


def test_parse_cache_evicts_least_recently_used_entry_of_client(is_cache_miss):
    assert is_cache_miss("b", "x")
    assert [is_cache_miss("a", cache_key, 15) for cache_key in "12314"] == [True, True, True, False, True]
    assert get_cached_keys() == {"a": ["1", "3", "4"], "b": ["x"]}


def test_parse_cache_evicts_least_recently_active_client(is_cache_miss):
    for owner in "abcad":
        is_cache_miss(owner, "x", 45)
    assert sorted(get_cached_keys()) == ["a", "c", "d"]


def test_parse_cache_retains_two_newest_entries_above_both_limits(is_cache_miss):
    is_cache_miss("b", "x")
    for cache_key, size_mb in (("1", 1), ("2", 80), ("3", 80)):
        is_cache_miss("a", cache_key, size_mb)
    assert get_cached_keys() == {"a": ["2", "3"]}
