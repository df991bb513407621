"""Allocator tuning, so that parsing one large file does not permanently raise the server's memory use."""

import ctypes
import platform
import sys

import pyarrow

_M_ARENA_MAX = -8  # from glibc's malloc.h
_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None


def configure_single_arena() -> None:
    """Limit glibc to one malloc arena, and make Arrow use the system allocator.

    Call this before any thread starts. Each rerun has its own thread, and per-thread arenas would each grow.
    """
    pyarrow.set_memory_pool(pyarrow.system_memory_pool())
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def trim_heap() -> None:
    """Call `malloc_trim(0)` to release free heap pages. No-op without glibc."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
