"""The level-storage curve, and its fit to gauge readings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError

MIN_READING_COUNT = 30
SEGMENT_COUNT = 10
MAX_EXTRAPOLATION_M = 5  # above the curve's highest level

# Parameters of the fit. Storage is in units of the median reading.
_BINS_PER_SEGMENT = 5
_MAX_SURCHARGE_M = 1  # readings further above the full level are ignored
_SMOOTHNESS_WEIGHT = 0.5
_MIN_INCREMENT = 1e-3  # of storage over one segment
_OUTLIER_SCALE = 0.01  # larger residuals have a linear loss


@dataclass(frozen=True, eq=False)
class StorageCurve:
    """A piecewise linear level-storage curve, through two or more strictly increasing points."""

    levels_m: Floats
    volumes_m3: Floats

    def __post_init__(self) -> None:
        is_increasing = (np.diff(self.levels_m) > 0).all() and (np.diff(self.volumes_m3) > 0).all()
        if len(self.levels_m) < 2 or not is_increasing:
            raise InputError("The storage curve needs two or more points, rising in both level and volume.")

    def extrapolate(self) -> "StorageCurve":
        """Return the curve extended upwards by `MAX_EXTRAPOLATION_M`, at its top segment's surface area.

        This underestimates the storage of a valley, which widens with height.
        """
        area_m2 = np.diff(self.volumes_m3)[-1] / np.diff(self.levels_m)[-1]
        return StorageCurve(
            np.append(self.levels_m, self.levels_m[-1] + MAX_EXTRAPOLATION_M),
            np.append(self.volumes_m3, self.volumes_m3[-1] + MAX_EXTRAPOLATION_M * area_m2),
        )

    def to_volume_m3(self, level_m: ArrayLike) -> Floats:
        """Interpolate the storage at `level_m`, elementwise, clamping to the ends of the curve."""
        return np.asarray(np.interp(np.asarray(level_m, dtype=float), self.levels_m, self.volumes_m3))

    def to_level_m(self, volume_m3: ArrayLike) -> Floats:
        """Interpolate the level at `volume_m3`, elementwise, clamping to the ends of the curve."""
        return np.asarray(np.interp(np.asarray(volume_m3, dtype=float), self.volumes_m3, self.levels_m))


def fit_storage_curve(readings: pd.DataFrame, dead_level_m: float, full_level_m: float) -> StorageCurve:
    """Fit an increasing curve of `SEGMENT_COUNT` linear segments from `dead_level_m` to `full_level_m`.

    `readings` has the columns `level_m` and `storage_m3`. Storage is live storage, so it is 0 at the dead
    level. A soft-L1 loss limits the effect of typing errors, and a weak smoothness penalty bridges levels
    with no readings. Raises `InputError` for fewer than `MIN_READING_COUNT` usable readings.
    """
    from scipy.optimize import least_squares

    is_in_range = readings["level_m"].between(dead_level_m, full_level_m + _MAX_SURCHARGE_M)
    usable = readings[is_in_range].dropna(subset="storage_m3")
    if len(usable) < MIN_READING_COUNT:
        raise InputError(
            "The gauge files hold {count} readings of level and storage, and a curve needs {minimum}. Give "
            "curve_million_m3 under [storage] instead.",
            count=len(usable),
            minimum=MIN_READING_COUNT,
        )

    levels = np.linspace(dead_level_m, full_level_m, SEGMENT_COUNT + 1)
    median_m3 = usable["storage_m3"].median()
    # Use the median of each level bin, so that frequently observed levels get no extra weight.
    binned = usable.groupby(
        (usable["level_m"] * _BINS_PER_SEGMENT * SEGMENT_COUNT / np.ptp(levels)).round()
    ).median()
    level_m, volumes = binned["level_m"].to_numpy(), binned["storage_m3"].to_numpy() / median_m3

    def compute_residuals(increments: Floats) -> Floats:
        return np.append(
            np.interp(level_m, levels, np.append(0, increments.cumsum())) - volumes,
            _SMOOTHNESS_WEIGHT * np.diff(increments, 2),
        )

    increments = least_squares(
        compute_residuals,
        np.full(SEGMENT_COUNT, 1 / SEGMENT_COUNT),
        bounds=(_MIN_INCREMENT, np.inf),
        loss="soft_l1",
        f_scale=_OUTLIER_SCALE,
    ).x
    return StorageCurve(levels.round(3), (np.append(0, increments.cumsum()) * median_m3).round())
