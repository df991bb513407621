"""Parallel execution of independent tasks, in local processes or on a Dask cluster."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib

from ..errors import InputError

Result = TypeVar("Result")
CONNECT_TIMEOUT_S = 5


@contextmanager
def configure_workers(process_count: int | None = None, cluster_address: str | None = None) -> Iterator[None]:
    """Make `map_parallel` use `process_count` processes (default: all cores) or a cluster in this block.

    The workers at `cluster_address` must be able to import this package. Raises `InputError` if
    `process_count` is below 1, or if Dask or its scheduler is unavailable.
    """
    if process_count is not None and process_count < 1:
        raise InputError("The number of processes must be at least 1, not {count}.", count=process_count)
    if cluster_address is None:
        with joblib.parallel_config("loky", n_jobs=process_count or -1, inner_max_num_threads=1):
            yield
    else:
        with _connect_dask_client(cluster_address), joblib.parallel_config("dask", n_jobs=-1):
            yield


def map_parallel(function: Callable[..., Result], arguments: Iterable[Sequence[Any]]) -> Iterator[Result]:
    """Yield `function(*row)` for each row of `arguments`, in order; serially outside `configure_workers`."""
    yield from joblib.Parallel(return_as="generator")(joblib.delayed(function)(*row) for row in arguments)


def _connect_dask_client(address: str) -> Any:
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise InputError("A cluster needs Dask. Install it with: pip install distributed") from None
    try:
        return distributed.Client(address, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError):
        raise InputError(
            "No Dask scheduler answers at '{address}'. Give the address of a running scheduler, as "
            "tcp://HOST:PORT.",
            address=address,
        ) from None
