"""Per-storm features of the ENSO classifier: genesis location, lifetime and intensity.

The regions follow Wang and Chan (2002): El Niño adds storms to the basin's south-east quadrant and removes
them from the north-west. Durations and energy enter as square roots, so that no single storm dominates its
season.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ..arrays import DAY, Bools, Floats, Ints, Times
from ..tracks.intensity import fill_missing_wind_ms
from ..tracks.track import Track

_DEPRESSION_WIND_MS = 15.0
_STORM_WIND_MS = 17.2
_ONE_TO_TEN_MINUTE_WIND = 0.88
_FIXES_PER_DAY = 4
# The quadrants meet here; the north-west one ends at the Philippines.
QUADRANT_LAT, QUADRANT_LON, QUADRANT_WEST_LON = 17, 140, 120
# "Near the date line" is south and east of this corner.
DATE_LINE_LAT, DATE_LINE_LON = 20, 155
# Longitudes are clipped, so that hurricanes from far east of the date line are not outliers.
_LON_LIMITS = (100, 190)

# The reporting layer has the display name of each statistic.
STATISTICS = (
    "genesis_lat",
    "genesis_lon",
    "northwest_genesis",
    "life",
    "southeast",
    "date_line",
    "onset_lat",
    "onset_lon",
    "storm_life",
    "storm_southeast",
    "peak_wind",
    "energy",
    "lull",
)
# El Niño raises all the others.
LOWER_IN_EL_NINO = ("genesis_lat", "northwest_genesis", "onset_lat")


def get_statistic_signs(names: Iterable[str]) -> Ints:
    """Return +1 for each of `names` that El Niño raises, and -1 for each that it lowers."""
    return np.array([-1 if name in LOWER_IN_EL_NINO else 1 for name in names])


def compute_storm_statistics(tracks: Sequence[Track]) -> pd.DataFrame:
    """Return a row per storm and a column for each of `STATISTICS` except `lull` (see `compute_lulls`).

    Positions are in degrees; `onset` is the first fix at storm strength. `northwest_genesis` is 0 or 1.
    `peak_wind` is the ten-minute wind in m/s, and `energy` is sqrt(Σ wind²) over the six-hourly fixes at
    storm strength. The others are sqrt(days) in a region or stage.

    Agencies give no intensity to a system that they never named, so it counts as a depression if any other
    track has an intensity. If none has, the statistics that need an intensity are NaN.
    """
    any_has_intensity = any(_has_intensity(track).any() for track in tracks)
    rows = [
        _compute_track_statistics(trim_to_genesis(track).resample_fixes(), any_has_intensity)
        for track in tracks
    ]
    return pd.DataFrame(rows, columns=[name for name in STATISTICS if name != "lull"])


def compute_lulls(genesis: Times, reference_genesis: Times) -> Floats:
    """Return the square root of the interval before each of `genesis`, in climatological years.

    The interval is the fraction of an average year's storms that would have formed since the previous
    genesis. `reference_genesis` defines that annual cycle. The earliest storm gets NaN.
    """
    reference_days = np.sort(compute_day_of_year(reference_genesis))
    years = genesis.astype("datetime64[Y]").astype(float)
    year_fraction = np.searchsorted(reference_days, compute_day_of_year(genesis)) / len(reference_days)
    climatological_years = years + year_fraction
    order = np.argsort(genesis, kind="stable")
    return np.asarray(np.sqrt(np.diff(climatological_years[order], prepend=np.nan))[np.argsort(order)])


def compute_day_of_year(times: Times) -> Floats:
    """Return the fractional days since 00:00 on 1 January for each of `times`."""
    return np.asarray((times - times.astype("datetime64[Y]")) / DAY)


def trim_to_genesis(track: Track) -> Track:
    """Return `track` from its first fix with an intensity.

    Before 2000, IBTrACS tracks begin 1-2 days earlier.
    """
    return track.take(slice(_has_intensity(track).argmax(), None))


def _has_intensity(track: Track) -> Bools:
    return np.isfinite(track.wind_ms) | np.isfinite(track.pressure_hpa)


def _compute_ten_minute_wind_ms(track: Track) -> Floats:
    """Return the ten-minute wind, derived from pressure only if all winds are missing.

    A decaying storm's pressure stays low as its wind drops, so filling single gaps would overestimate.
    """
    if np.isnan(track.wind_ms).all():
        return fill_missing_wind_ms(track)
    return track.wind_ms * (_ONE_TO_TEN_MINUTE_WIND if track.wind_period_min == 1 else 1)


def _compute_track_statistics(track: Track, include_intensity: bool) -> dict[str, float]:
    lat, lon = track.lat, np.clip(track.lon, *_LON_LIMITS)
    is_southeast = (lat < QUADRANT_LAT) & (lon > QUADRANT_LON)
    row = {
        "genesis_lat": lat[0],
        "genesis_lon": lon[0],
        "northwest_genesis": float(lat[0] >= QUADRANT_LAT and QUADRANT_WEST_LON <= lon[0] < QUADRANT_LON),
        "life": np.sqrt(len(track) / _FIXES_PER_DAY),
        "southeast": np.sqrt(is_southeast.sum() / _FIXES_PER_DAY),
        "date_line": np.sqrt(((lat < DATE_LINE_LAT) & (lon > DATE_LINE_LON)).sum() / _FIXES_PER_DAY),
    }
    if not include_intensity:
        return row
    wind_ms = np.fmax(_compute_ten_minute_wind_ms(track), _DEPRESSION_WIND_MS)
    is_storm = wind_ms >= _STORM_WIND_MS
    onset_index = is_storm.argmax()
    return row | {
        "onset_lat": lat[onset_index],
        "onset_lon": lon[onset_index],
        "storm_life": np.sqrt(is_storm.sum() / _FIXES_PER_DAY),
        "storm_southeast": np.sqrt((is_storm & is_southeast).sum() / _FIXES_PER_DAY),
        "peak_wind": wind_ms.max(),
        "energy": np.sqrt((wind_ms[is_storm] ** 2).sum()),
    }
