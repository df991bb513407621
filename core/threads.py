"""Single-threaded BLAS, which rounds reproducibly. The matrices here are too small to gain from threads."""

from contextlib import AbstractContextManager
from functools import cache

import numpy as np  # noqa: F401 (loads the BLAS library that the controller limits)
from threadpoolctl import ThreadpoolController


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, immediately. The returned context manager restores the limit on exit.

    The project's processes call this once at startup, and never restore the limit.
    """
    limit: AbstractContextManager[object] = _get_controller().limit(limits=1, user_api="blas")
    return limit


@cache
def _get_controller() -> ThreadpoolController:
    return ThreadpoolController()
