"""Wind units, and inference of the time zone, wind unit and averaging period that a file does not state."""

import datetime as dt
import re

import numpy as np

from ...arrays import Floats, Times
from ...language import Message
from ...tracks.intensity import AMBIENT_HPA, fill_missing_wind_ms
from ...tracks.track import SYNOPTIC_INTERVAL_H, Track
from ..tables.numbers import Unit, normalize_text
from ..tables.options import AmbiguousInputError
from ..tables.times import COMMON_ZONES, TAIWAN_UTC_OFFSET_H, TAIWAN_ZONE

# Agencies issue fixes at 00, 06, 12 and 18 UTC and halfway between. In Taiwan and China, the main times are
# written as 08, 14, 20 and 02.
FIX_INTERVAL_H = 3
# A zone is accepted if the steps on its grid cover this many hours, and this fraction of all regular steps.
MIN_EVIDENCE_H, MIN_EVIDENCE_FRACTION = 12, 0.85

NAUTICAL_MILE_KM = 1.852
KNOT_MS = 1852 / 3600
WIND_UNITS = {
    "km/h": Unit(r"km\s*[/_ ]?\s*hr?|kph|公里/小?[時时]", 1 / 3.6),
    "m/s": Unit(r"m\s*[/_ ·]?\s*s(ec|-1)?|mps|(公尺|米)[/每]秒|每秒公尺", 1),
    "kt": Unit(r"kts?|kn|knots?|[節节]", KNOT_MS),
    "mph": Unit("mph", 0.44704),
}
MIN_PRESSURE_HPA = 800  # Lower values are errors or missing-value codes.
MAX_WIND_MS = 115.0  # CMA gives Ida 1958 110 m/s.
# CMA's early tracks give m/s in multiples of 5, so high for their pressures that they resemble knots.
EARLY_ERA_END, MAX_MODERN_WIND_MS = np.datetime64("1973-01-01"), 85
MIN_WIND_KMH, MAX_WIND_KT = 40, 185  # of any storm that an agency tracks
# A track in m/s usually has a wind below the first value, and none above the second.
_MAX_GENESIS_WIND_MS, _MAX_TYPICAL_WIND_MS = 20, 70
_ROUNDING_TOLERANCE_MS = 0.06  # of a wind written to one decimal
# In weaker storms, pressure constrains the wind too little to distinguish the units.
INTENSE_STORM_HPA = 975
MODERATE_STORM_HPA = 992  # Sufficient only if the winds are also multiples of 5, as knots are.
# For each unit, the range of an intense storm's median ratio of wind to its pressure-based estimate in m/s.
_WIND_RATIO_RANGES = {"m/s": (0.75, 1.3), "kt": (1.7, 2.8), "km/h": (3.2, 4.9)}


def infer_time_zone(naive_times: Times) -> tuple[dt.tzinfo, Message]:
    """Infer UTC or Taiwan time from the hours of `naive_times`, and return the zone and the reason.

    Raise `AmbiguousInputError` if the hours fit neither.
    """
    hours = np.unique(naive_times).astype("datetime64[s]").astype(np.int64) / 3600
    if _is_on_synoptic_grid(hours - TAIWAN_UTC_OFFSET_H):
        return TAIWAN_ZONE, Message(
            "assumed; no zone is stated, and the hours 02, 08, 14 and 20 indicate Taiwan time"
        )
    if _is_on_synoptic_grid(hours) or not (hours % SYNOPTIC_INTERVAL_H).any():
        return dt.UTC, Message("assumed; no zone is stated, and the hours 00, 06, 12 and 18 indicate UTC")
    question = Message("The times have no time zone, and their hours do not show whether they are UTC.")
    raise AmbiguousInputError(question, "time_zone", COMMON_ZONES)


def parse_wind_period_min(label: str) -> int | None:
    """Return the averaging period in minutes that the header `label` states, or `None`."""
    match = re.search(r"(?<!\d)(1|2|3|10)[-_ ]?(min|分)", normalize_text(label))
    return int(match[1]) if match else None


def infer_wind_unit(wind: Floats, pressure_hpa: Floats, is_early: bool) -> tuple[str, Message] | None:
    """Infer the unit of the unlabelled, positive `wind`. Return it with the reason, or `None` if ambiguous.

    `is_early` means that the fixes precede `EARLY_ERA_END`.
    """
    is_too_high_for_ms = wind.max() > (MAX_WIND_MS if is_early else MAX_MODERN_WIND_MS)
    is_intense = (pressure_hpa > MIN_PRESSURE_HPA) & (pressure_hpa <= INTENSE_STORM_HPA)
    if is_intense.any():
        ratio = _compute_wind_ratio(wind[is_intense], pressure_hpa[is_intense])
        unit = next((unit for unit, (low, high) in _WIND_RATIO_RANGES.items() if low <= ratio <= high), None)
        if unit and (unit != "kt" or is_too_high_for_ms or not is_early):
            return unit, Message("inferred from the pressures")
        return None
    if (wind % 5 == 0).all():
        if not is_early and _has_knot_ratio(wind, pressure_hpa):
            return "kt", Message("inferred from the pressures")
        if is_too_high_for_ms and wind.min() < MIN_WIND_KMH and wind.max() <= MAX_WIND_KT:
            return "kt", Message("inferred from the values: multiples of 5, too high for m/s")
    if _is_converted_from_knots(wind) or _is_typical_of_ms(wind, pressure_hpa):
        return "m/s", Message("inferred from the values, which are not multiples of 5 as knots would be")
    return None


def _is_on_synoptic_grid(utc_hours: np.ndarray) -> bool:
    """Test only steps that are multiples of 3 h, because hourly fixes near land fit any zone."""
    steps = np.diff(utc_hours)
    is_regular = steps % FIX_INTERVAL_H == 0
    # 6-hourly steps at 03, 09 and so on are as likely to be Japan time as UTC.
    is_on_grid = (
        utc_hours[:-1] % np.where(steps % SYNOPTIC_INTERVAL_H, FIX_INTERVAL_H, SYNOPTIC_INTERVAL_H) == 0
    )
    weights_h = np.minimum(steps, SYNOPTIC_INTERVAL_H)
    evidence_h = weights_h[is_regular & is_on_grid].sum()
    return bool(evidence_h >= max(MIN_EVIDENCE_H, MIN_EVIDENCE_FRACTION * weights_h[is_regular].sum()))


def _has_knot_ratio(wind: Floats, pressure_hpa: Floats) -> bool:
    """Return whether `wind` matches the pressures in knots, at the fixes up to `MODERATE_STORM_HPA`."""
    is_moderate = (pressure_hpa > MIN_PRESSURE_HPA) & (pressure_hpa <= MODERATE_STORM_HPA)
    if not is_moderate.any():
        return False
    low, high = _WIND_RATIO_RANGES["kt"]
    return low <= _compute_wind_ratio(wind[is_moderate], pressure_hpa[is_moderate]) <= high


def _is_converted_from_knots(wind: Floats) -> bool:
    """Return whether `wind` has decimals, and equals multiples of 5 kt in m/s to within rounding."""
    nearest_ms = np.round(wind / KNOT_MS / 5) * 5 * KNOT_MS
    return bool((abs(wind - nearest_ms) < _ROUNDING_TOLERANCE_MS).all() and (wind % 1).any())


def _is_typical_of_ms(wind: Floats, pressure_hpa: Floats) -> bool:
    """Return whether `wind` has the range of m/s, is seldom a multiple of 5, and fits the pressures."""
    if (
        (wind % 5 == 0).mean() >= 0.5
        or wind.min() >= _MAX_GENESIS_WIND_MS
        or wind.max() > _MAX_TYPICAL_WIND_MS
    ):
        return False
    has_pressure = (pressure_hpa > MIN_PRESSURE_HPA) & (pressure_hpa < AMBIENT_HPA)
    if not has_pressure.any():
        return True
    return _compute_wind_ratio(wind[has_pressure], pressure_hpa[has_pressure]) <= _WIND_RATIO_RANGES["m/s"][1]


def _compute_wind_ratio(wind: Floats, pressure_hpa: Floats) -> float:
    """Return the median ratio of `wind` to the wind in m/s estimated from `pressure_hpa`."""
    zeros = np.zeros(len(wind), dtype=int)
    expected_ms = fill_missing_wind_ms(Track.from_arrays("", zeros, zeros, zeros, pressure_hpa=pressure_hpa))
    return float(np.median(wind / expected_ms))
