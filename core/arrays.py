"""Array types and time units common to all packages."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Float32Array = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Times = NDArray[np.datetime64]

HOUR = np.timedelta64(3600, "s")
DAY = 24 * HOUR
DAYS_PER_YEAR = 365.25
_EPOCH_YEAR = 1970


def compute_hours_between(start: np.datetime64 | Times, end: np.datetime64 | Times) -> Floats:
    """Return the hours from `start` to `end`, negative if `end` is earlier."""
    return np.asarray((end - start) / HOUR, dtype=float)


def get_years(times: Times) -> Ints:
    """Return the calendar year of each of `times`."""
    return times.astype("datetime64[Y]").astype(np.int64) + _EPOCH_YEAR


def get_year(time: np.datetime64) -> int:
    """Return the calendar year of `time`."""
    return int(time.astype("datetime64[Y]").astype(int)) + _EPOCH_YEAR
