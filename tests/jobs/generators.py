"""Generator functions that worker processes can import."""

import os
import threading
import time

from core.errors import InputError


def yield_integers(last):
    print("Printing must not corrupt the worker's reports.", flush=True)
    yield from range(1, last + 1)


def yield_pid_forever():
    while True:
        yield os.getpid()
        time.sleep(0.02)


def yield_pid_then_sleep(duration_s):
    yield os.getpid()
    time.sleep(duration_s)


def yield_unpicklable():
    yield threading.Lock()


def raise_input_error():
    yield 1
    raise InputError("Only {count} fixes.", count=2)


def raise_zero_division():
    yield 1 / 0


def raise_os_error():
    yield 1
    raise FileNotFoundError


def yield_thread_counts():
    import numpy  # noqa: F401 (loads the BLAS library)
    from threadpoolctl import threadpool_info

    yield {library["num_threads"] for library in threadpool_info()}
