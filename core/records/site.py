"""A catchment and its gauge series. `Site` is the part of a reservoir's TOML file that inflow needs."""

from dataclasses import dataclass
from typing import Annotated, Any

import pandas as pd
from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0, lt=1e12)]
CMS_PER_MM_H_KM2 = 1 / 3.6
# Shihmen's 600 m³/s threshold divided by its area: the default where a reservoir specifies none.
FLOOD_CMS_PER_KM2 = 0.786
DAILY_FLOOD_FRACTION = 0.5  # of the flood threshold, at which a 24-hour mean is a flood
GAUGE_COLUMNS = ["inflow_cms", "rain_mm", "release_cms", "level_m", "storage_m3"]
# A value that its file marks as bad is missing from its column, and is retained in this one instead.
MARKED_BAD_COLUMNS = {column: f"{column}_marked_bad" for column in GAUGE_COLUMNS}


class Shift(Struct, frozen=True, forbid_unknown_fields=True):
    """A shift by `hours` of the rows dated in `years`, to correct a file with wrong timestamps."""

    years: tuple[int, ...]
    hours: int
    rain_only: bool = False


class GaugeSource(Struct, frozen=True, forbid_unknown_fields=True):
    """A set of gauge files. `files` is a path or glob pattern, and `read` holds `GaugeOptions` fields."""

    files: str
    read: dict[str, Any] = {}
    shifts: tuple[Shift, ...] = ()


class Site(Struct, frozen=True, forbid_unknown_fields=True):
    """A catchment and its gauge sources. `lat` and `lon` are the catchment's centre."""

    name: Annotated[str, Meta(min_length=1, max_length=60)]
    lat: Annotated[float, Meta(ge=0, le=60)]
    lon: Annotated[float, Meta(ge=95, le=180)]
    area_km2: Positive
    gauges: Annotated[tuple[GaugeSource, ...], Meta(min_length=1)]
    flood_peak_cms: Positive | None = None
    credit: str = "the user's records"
    published_peaks_cms: dict[str, Positive] = {}

    @property
    def cms_per_mm_h(self) -> float:
        """The inflow in m³/s from 1 mm/h of runoff over the whole catchment."""
        return self.area_km2 * CMS_PER_MM_H_KM2

    @property
    def flood_cms(self) -> float:
        """The flood threshold: a flood's peak reaches this, or its 24-hour mean reaches `daily_flood_cms`."""
        return self.flood_peak_cms or round(self.area_km2 * FLOOD_CMS_PER_KM2)

    @property
    def daily_flood_cms(self) -> float:
        """The flood threshold for a 24-hour mean."""
        return DAILY_FLOOD_FRACTION * self.flood_cms


@dataclass(frozen=True, eq=False)
class Records:
    """A site's `GAUGE_COLUMNS` by UTC time: hours are indexed by their end, and days by their start."""

    hourly: pd.DataFrame
    daily: pd.DataFrame
