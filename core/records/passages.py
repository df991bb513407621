"""Gauge records during each storm's passage, the passage's totals, and its classification as a flood."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import HOUR, Floats, Times
from ..geo import compute_distance_km
from ..tracks.approach import MAX_RAIN_DISTANCE_KM, Approach, find_closest_approach
from ..tracks.archive import Archive
from ..tracks.track import Track
from .site import DAILY_FLOOD_FRACTION, Records, Site

MAX_FLOOD_DISTANCE_KM = 800
NEARBY_DISTANCE_KM = 500  # storms within this distance count in statistics even if they brought no flood
SAME_FLOOD_WINDOW = 48 * HOUR  # peaks within this time of each other belong to one flood
# A passage's hours, relative to the closest approach. The peak and the scores use the hours within 48 h of
# it, and the totals use the 96 hours that end 48 h after it.
OFFSETS_H = np.arange(-72, 73)
SCORING_MASK = abs(OFFSETS_H) <= 48
TOTALS_MASK = SCORING_MASK & (OFFSETS_H > -48)
MAX_MISSING_RAIN_H, MAX_MISSING_INFLOW_H = 20, 6
MIN_SCORED_HOUR_COUNT, MIN_SCORED_DAY_COUNT = 24, 3
SECONDS_PER_HOUR = 3600
_MIDDAY_INDEX = 11  # of the hour that ends at 12:00
_PATTERN_FLOOR = 1e-6  # spreads a day's rain evenly where the pattern is all 0

DailyValues = list[tuple[slice, float]]  # Each day's slice of the passage's hours, and its value.


@dataclass(frozen=True, eq=False)
class Passage:
    """The gauge records at `OFFSETS_H` around one storm's closest approach.

    Hourly values are NaN where not measured. `flood_cms` is the site's flood threshold. `is_overshadowed`
    means that the flood is not attributed to this storm, because another was nearer or this one was beyond
    `MAX_FLOOD_DISTANCE_KM`.
    """

    track: Track
    approach: Approach
    inflow_cms: Floats
    rain_mm: Floats
    inflow_days: DailyValues
    rain_days: DailyValues
    flood_cms: float
    is_overshadowed: bool = False

    @property
    def time(self) -> Times:
        """The UTC time of each hour."""
        return self.approach.time + OFFSETS_H * HOUR

    @property
    def scored_days(self) -> DailyValues:
        """The daily mean inflows of the days that lie mostly within `SCORING_MASK`."""
        return [(hours, mean) for hours, mean in self.inflow_days if SCORING_MASK[hours].mean() > 0.5]

    @cached_property
    def scored_cms(self) -> Floats:
        """The hourly inflow, NaN outside `SCORING_MASK`."""
        return np.where(SCORING_MASK, self.inflow_cms, np.nan)

    @cached_property
    def is_hourly(self) -> bool:
        """Whether `MIN_SCORED_HOUR_COUNT` hours were measured, and their maximum reaches every daily mean."""
        max_daily_mean_cms = max((mean for _, mean in self.scored_days), default=0)
        measured_cms = self.scored_cms[np.isfinite(self.scored_cms)]
        return len(measured_cms) >= MIN_SCORED_HOUR_COUNT and bool(measured_cms.max() >= max_daily_mean_cms)

    @property
    def has_inflow(self) -> bool:
        """Whether the passage has hourly inflow, or `MIN_SCORED_DAY_COUNT` scored daily means."""
        return self.is_hourly or len(self.scored_days) >= MIN_SCORED_DAY_COUNT

    @cached_property
    def peak(self) -> tuple[float, np.datetime64]:
        """The maximum hourly inflow in m³/s and its time. Requires `has_inflow`.

        Without hourly data, it is the maximum daily mean, timed at the middle of its day.
        """
        if self.is_hourly:
            return float(np.nanmax(self.scored_cms)), self.time[np.nanargmax(self.scored_cms)]
        hours, mean = max(self.scored_days, key=lambda day: day[1])
        return mean, self.time[hours.start + _MIDDAY_INDEX]

    @cached_property
    def is_flood(self) -> bool:
        """Whether the peak reaches `flood_cms`, or a 24-hour mean half of it, unless `is_overshadowed`."""
        if not self.has_inflow or self.is_overshadowed:
            return False
        running_means = sliding_window_view(self.scored_cms, 24).mean(axis=1)
        means = [*running_means, *(mean for _, mean in self.scored_days)]
        daily_flood_cms = DAILY_FLOOD_FRACTION * self.flood_cms
        return self.peak[0] >= self.flood_cms or any(mean >= daily_flood_cms for mean in means)

    @cached_property
    def antecedent_flow_cms(self) -> float:
        """The first daily mean inflow, else the minimum hourly inflow before the approach, else NaN."""
        early_cms = self.inflow_cms[(OFFSETS_H < 0) & np.isfinite(self.inflow_cms)]
        return self.inflow_days[0][1] if self.inflow_days else min(early_cms, default=np.nan)

    def disaggregate_rain_mm(self, pattern: Floats) -> Floats:
        """Return hourly rain, spreading each day's remainder over its missing hours by `pattern`."""
        rain = self.rain_mm.copy()
        for hours, total in self.rain_days:
            is_missing = np.isnan(rain[hours])
            weights = (pattern[hours] + _PATTERN_FLOOR)[is_missing]
            rain[hours][is_missing] = max(total - np.nansum(rain[hours]), 0) * weights / weights.sum()
        return rain

    @cached_property
    def rain_total_mm(self) -> float:
        """The rain over `TOTALS_MASK`, or NaN if more than `MAX_MISSING_RAIN_H` hours are missing."""
        rain = self.disaggregate_rain_mm(np.ones(len(OFFSETS_H)))[TOTALS_MASK]
        return float(np.nansum(rain)) if np.isnan(rain).sum() <= MAX_MISSING_RAIN_H else np.nan


def find_passages(site: Site, records: Records, archive: Archive) -> list[Passage]:
    """Return the passages within `MAX_RAIN_DISTANCE_KM` of `site` that have rain or inflow data."""
    nearby_tracks = [
        track
        for track in archive.tracks
        if compute_distance_km(track.lat, track.lon, site.lat, site.lon).min() < MAX_RAIN_DISTANCE_KM
    ]
    passages = [build_passage(track, site, records) for track in nearby_tracks]
    passages = [p for p in passages if p.has_inflow or np.isfinite(p.rain_total_mm)]
    floods = [passage for passage in passages if passage.is_flood]

    def is_overshadowed(flood: Passage) -> bool:
        concurrent_distances_km = [
            other.approach.distance_km
            for other in floods
            if abs(other.peak[1] - flood.peak[1]) <= SAME_FLOOD_WINDOW
        ]
        return flood.approach.distance_km > min(MAX_FLOOD_DISTANCE_KM, *concurrent_distances_km)

    return [replace(p, is_overshadowed=True) if p.is_flood and is_overshadowed(p) else p for p in passages]


def build_passage(track: Track, site: Site, records: Records) -> Passage:
    """Extract from `records` the hours and days around the closest approach of `track` to `site`."""
    approach = find_closest_approach(track, site.lat, site.lon)
    time = approach.time + OFFSETS_H * HOUR
    hours = records.hourly.loc[time[0] : time[-1]].reindex(time)
    days = records.daily.loc[time[0] - HOUR : time[-1] - 24 * HOUR]

    def to_daily_values(values: pd.Series) -> DailyValues:
        start_indices = (values.index.to_numpy() - time[0]) // HOUR + 1
        return [
            (slice(start, start + 24), float(value))
            for start, value in zip(start_indices, values, strict=True)
            if np.isfinite(value)
        ]

    return Passage(
        track,
        approach,
        hours["inflow_cms"].to_numpy(),
        hours["rain_mm"].to_numpy(),
        to_daily_values(days["inflow_cms"]),
        to_daily_values(days["rain_mm"]),
        site.flood_cms,
    )


def compute_inflow_volume_m3(passage: Passage) -> float:
    """Return the inflow volume in m³ over the 96 hours of `TOTALS_MASK`, including base flow.

    Missing hours are filled equally so as to preserve their day's mean. Up to `MAX_MISSING_INFLOW_H`
    remaining hours are interpolated linearly; with more, the result is NaN.
    """
    inflow = passage.inflow_cms.copy()
    for hours, mean_cms in passage.inflow_days:
        day = inflow[hours]
        if (is_missing := np.isnan(day)).any():
            day[is_missing] = max(mean_cms * len(day) - np.nansum(day), 0) / is_missing.sum()
    if np.isnan(inflow[TOTALS_MASK]).sum() > MAX_MISSING_INFLOW_H:
        return np.nan
    valid_indices = np.flatnonzero(np.isfinite(inflow))
    return float(
        np.interp(np.flatnonzero(TOTALS_MASK), valid_indices, inflow[valid_indices]).sum() * SECONDS_PER_HOUR
    )
