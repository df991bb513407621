"""LRU cache of the parse results of uploaded files, so that a rerun does not parse them again.

Its size is limited per client and in total. An evicted result is parsed again from the `UserStore`.
"""

import math
import pickle
import threading
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeVar

from cachetools import LRUCache

from core.errors import InputError
from pages.common.state.allocator import trim_heap
from pages.common.state.client import get_user_store

Result = TypeVar("Result")

MAX_CLIENT_BYTES, MAX_TOTAL_BYTES = 50_000_000, 150_000_000
# A client's newest entries may exceed both limits: a page needs a file's parse result and its outline.
MIN_ENTRY_COUNT = 2
LARGE_FILE_BYTES = 2_000_000


@dataclass(frozen=True)
class _Entry:
    version: Hashable
    result: Any
    size_bytes: int


_ClientCache = LRUCache[str, _Entry]

# One cache per owner. A cache that alone exceeds `MAX_TOTAL_BYTES` evicts all others, and is not rejected.
_CLIENT_CACHES: LRUCache[str, _ClientCache] = LRUCache(
    MAX_TOTAL_BYTES, getsizeof=lambda cache: min(cache.currsize, MAX_TOTAL_BYTES)
)
_LOCK = threading.Lock()
# Parsing needs many times a file's size in memory, so large files are parsed one at a time.
_LARGE_FILE_LOCK = threading.RLock()


def get_or_compute(
    cache_key: str, version: Hashable, compute: Callable[[], Result], file_bytes: int
) -> Result | InputError:
    """Return this client's cached result, or cached `InputError`, for `cache_key`.

    `compute` is called if there is none, or if `version` or `file_bytes` has changed.
    """
    # `file_bytes` is 0 after the file is deleted, which invalidates the entry.
    owner, version = get_user_store().owner, (version, file_bytes)
    with _LOCK:
        entry = _CLIENT_CACHES[owner].get(cache_key) if owner in _CLIENT_CACHES else None
    if entry is None or entry.version != version:
        with _LARGE_FILE_LOCK if file_bytes > LARGE_FILE_BYTES else nullcontext():
            entry = _compute_entry(version, compute)
        if file_bytes > LARGE_FILE_BYTES:
            trim_heap()
        _store_entry(owner, cache_key, entry)
    result: Result | InputError = entry.result
    return result


def unwrap_result(cached_result: Result | InputError) -> Result:
    """Return `cached_result`, or raise it if it is an `InputError`.

    A copy is raised, so that the cached error does not retain a traceback.
    """
    if isinstance(cached_result, InputError):
        raise InputError(cached_result.message.template, **cached_result.message.values)
    return cached_result


def clear_client_entries() -> None:
    """Remove all entries of the current client."""
    owner = get_user_store().owner
    with _LOCK:
        _CLIENT_CACHES.pop(owner, None)


def _compute_entry(version: Hashable, compute: Callable[[], object]) -> _Entry:
    try:
        result = compute()
    except InputError as error:
        error.__context__ = None  # Its frames reference the file's text.
        return _Entry(version, error.with_traceback(None), 0)
    return _Entry(version, result, len(pickle.dumps(result)))  # Pickled only to be measured.


def _store_entry(owner: str, cache_key: str, entry: _Entry) -> None:
    """Add `entry`. Evict the oldest entries of `owner`, then the least recently active clients."""
    with _LOCK:
        cache = _CLIENT_CACHES.pop(owner, None) or _ClientCache(math.inf, attrgetter("size_bytes"))
        cache[cache_key] = entry
        while cache.currsize > MAX_CLIENT_BYTES and len(cache) > MIN_ENTRY_COUNT:
            cache.popitem()
        _CLIENT_CACHES[owner] = cache  # The size of `cache` is measured on assignment.
