"""What a catchment and its dam can do: the limits against which readings are checked.

The rates of change are set just above the extremes of Shihmen's hourly records, and scaled by catchment area.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ..site import Site
from .interval import Interval

MAX_HOURLY_RAIN_MM = 150  # twice the highest catchment mean in the records
MAX_RUNOFF_MM_H = 100  # Zengwen's daily mean in Morakot was 52 mm/h
RECORD_MARGIN = 1.5  # assumed: the factor by which a flow may exceed the record, or the outlets' capacity

# The inflow changes by ratios. A limit applies to ln(inflow + offset), so that noise at low flow passes.
INFLOW_OFFSET_FLOOD_FRACTION = 0.5
MAX_LOG_RISE, MAX_LOG_FALL = 0.8, 0.5  # in one hour; Shihmen's records reach 0.64 and 0.36
RISE_GAP_EXPONENT, FALL_GAP_EXPONENT = 0.75, 0.5  # over a gap, the limits grow with these powers of its hours
REFERENCE_AREA_KM2 = 763.4  # Shihmen
RESPONSE_AREA_EXPONENT = 0.3  # assumed: a catchment's response time grows with this power of its area
MAX_RISE_PER_RAIN = 0.25  # the hourly rise of runoff per mm/h of recent rain; the records reach 0.16
MAX_RELEASE_CHANGE_FRACTION = 0.5  # an hour, in addition to the ramp rate; Soudelor's release rose by 66%


@dataclass(frozen=True, eq=False)
class Pool:
    """A reservoir's storage curve, with the outlet capacity at each of its levels.

    `storages` are in m³/s × hours, so that an hourly flow adds to them directly.
    """

    levels_m: Floats
    storages: Floats
    capacities_cms: Floats
    full_level_m: float
    ramp_cms_per_h: float

    def to_storage(self, level_m: float) -> float:
        """Interpolate the storage at `level_m`, clamping to the ends of the curve."""
        return float(np.interp(level_m, self.levels_m, self.storages))

    def to_level_m(self, storage: float) -> float:
        """Interpolate the level at `storage`, clamping to the ends of the curve."""
        return float(np.interp(storage, self.storages, self.levels_m))


@dataclass(frozen=True, eq=False)
class GaugeLimits:
    """The limits for the gauges of `site`. Without `pool`, levels and the water balance are not checked."""

    site: Site
    record_peak_cms: float = 0
    pool: Pool | None = None

    @property
    def max_inflow_cms(self) -> float:
        """The inflow above which a reading is impossible."""
        return max(MAX_RUNOFF_MM_H * self.site.cms_per_mm_h, RECORD_MARGIN * self.record_peak_cms)

    @property
    def inflow_offset_cms(self) -> float:
        """The offset that is added to an inflow before its logarithm is taken."""
        return INFLOW_OFFSET_FLOOD_FRACTION * self.site.flood_cms

    @property
    def response_factor(self) -> float:
        """How many times faster than Shihmen's this catchment's inflow may change; at least 1."""
        return max(math.pow(REFERENCE_AREA_KM2 / self.site.area_km2, RESPONSE_AREA_EXPONENT), 1)

    def get_range(self, column: str) -> Interval:
        """Return the possible values of one of `GAUGE_COLUMNS`."""
        if column == "rain_mm":
            return Interval(0, MAX_HOURLY_RAIN_MM)
        if column == "inflow_cms":
            return Interval(0, self.max_inflow_cms)
        if column == "release_cms":
            return Interval(0, self.compute_max_release_cms())
        if column == "level_m" and self.pool is not None:
            return Interval(float(self.pool.levels_m[0]), float(self.pool.levels_m[-1]))
        return Interval(0, math.inf)

    def compute_max_release_cms(self, storage: float = math.inf) -> float:
        """Return the release above which a reading is impossible at `storage`; by default, at any."""
        if self.pool is None:
            return self.max_inflow_cms
        return RECORD_MARGIN * float(np.interp(storage, self.pool.storages, self.pool.capacities_cms))

    def predict_inflow_cms(self, last_cms: float, gap_h: int, recent_rain_mm_h: float) -> Interval:
        """Return the inflows that can follow `last_cms` after `gap_h` hours.

        Heavy rain allows a faster rise. `recent_rain_mm_h` is the highest recent hourly rain, or 0.
        """
        offset_cms, factor = self.inflow_offset_cms, self.response_factor
        log_fall = MAX_LOG_FALL * factor * math.pow(gap_h, FALL_GAP_EXPONENT)
        log_rise = MAX_LOG_RISE * factor * math.pow(gap_h, RISE_GAP_EXPONENT)
        log_rise = min(log_rise, math.log1p(self.max_inflow_cms / offset_cms))  # avoids an overflow
        rain_rise_cms = MAX_RISE_PER_RAIN * factor * recent_rain_mm_h * self.site.cms_per_mm_h * gap_h
        low_cms, high_cms = (
            (last_cms + offset_cms) * math.exp(x) - offset_cms for x in (-log_fall, log_rise)
        )
        return Interval(max(low_cms, 0), min(max(high_cms, last_cms + rain_rise_cms), self.max_inflow_cms))

    def predict_release_cms(self, last_cms: float, gap_h: int) -> Interval:
        """Return the releases that can follow `last_cms` after `gap_h` hours."""
        ramp_cms = self.site.flood_cms if self.pool is None else self.pool.ramp_cms_per_h
        change_cms = (ramp_cms + MAX_RELEASE_CHANGE_FRACTION * last_cms) * gap_h
        return Interval(max(last_cms - change_cms, 0), last_cms + change_cms)
