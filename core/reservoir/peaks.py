"""The peak inflow of each recorded storm, as reported in every table, chart and text."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from math import exp, log
from statistics import NormalDist
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..geo import compute_distance_km
from ..inflow.model import InflowModel, StormRecord
from ..records.frequency import MIN_RECORD_YEARS
from ..records.passages import NEARBY_DISTANCE_KM
from ..records.storm_metadata import get_max_published_peak_cms

PeakKind = Literal["measured", "published", "rebuilt", "daily"]

# 90% of true peaks lie within this factor of the reconstructed peak. Estimated from Shihmen's hourly floods,
# aggregated to days and reconstructed (`verify inflow`, case `rebuilt`).
REBUILT_PEAK_ERROR_FACTOR = 1.6
PEAK_RANGE_QUANTILES = (0.05, 0.95)
# A season has an annual maximum if inflow was recorded for this fraction of its nearby storms.
_MIN_RECORDED_FRACTION = 0.75


@dataclass(frozen=True)
class Peak:
    """A peak inflow: hourly (`measured`, `published`), estimated with a range (`rebuilt`), or `daily`."""

    cms: float
    kind: PeakKind
    low_cms: float | None = None
    high_cms: float | None = None


def get_peak(record: StormRecord, model: InflowModel) -> Peak | None:
    """Return the peak of `record`: measured, else published, rebuilt or daily; None without inflow."""
    if record.peak_cms is None:
        return None
    if record.hourly:
        return Peak(record.peak_cms, "measured")
    if published_cms := model.site.published_peaks_cms.get(record.track.label):
        return Peak(published_cms, "published")
    rebuilt_cms = _index_rebuilt_peaks(model).get(record.storm_id)
    if rebuilt_cms is None:
        return Peak(record.peak_cms, "daily")
    return estimate_bounded_peak(rebuilt_cms, record.peak_cms, get_max_published_peak_cms(model.site))


def estimate_bounded_peak(rebuilt_cms: float, daily_mean_cms: float, max_published_cms: float | None) -> Peak:
    """Return the median and 5-95% range of a truncated lognormal distribution around `rebuilt_cms`.

        log standard deviation = ln(REBUILT_PEAK_ERROR_FACTOR) / 1.645

    It is truncated below at `daily_mean_cms`, which must be positive, and above at `max_published_cms` if
    that is not None. All flows are in m³/s.
    """
    log_std = log(REBUILT_PEAK_ERROR_FACTOR) / NormalDist().inv_cdf(PEAK_RANGE_QUANTILES[1])
    upper_cms = np.inf if max_published_cms is None else max(max_published_cms, daily_mean_cms)
    # An estimate far outside the bounds implies only that the peak was near the bound.
    centre_cms = min(max(rebuilt_cms, daily_mean_cms), upper_cms * REBUILT_PEAK_ERROR_FACTOR)
    distribution = NormalDist(log(centre_cms), log_std)
    lower_cdf, upper_cdf = distribution.cdf(log(daily_mean_cms)), distribution.cdf(log(upper_cms))
    median, low, high = (
        round(exp(distribution.inv_cdf(lower_cdf + quantile * (upper_cdf - lower_cdf))))
        for quantile in (0.5, *PEAK_RANGE_QUANTILES)
    )
    return Peak(median, "rebuilt", low, high)


@lru_cache(maxsize=8)
def rank_floods(model: InflowModel) -> tuple[tuple[StormRecord, Peak], ...]:
    """Return every recorded flood with its peak, in descending order of peak."""
    floods = (record for record in model.recorded.values() if record.flood)
    floods_with_peaks = [(record, peak) for record in floods if (peak := get_peak(record, model))]
    return tuple(sorted(floods_with_peaks, key=lambda flood: -flood[1].cms))


@lru_cache(maxsize=8)
def list_annual_maxima(model: InflowModel) -> tuple[tuple[StormRecord, Peak], ...]:
    """Return each season's highest storm inflow, in order, omitting seasons with incomplete records."""
    storms_by_season = defaultdict(list)
    for record in model.recorded.values():
        if peak := get_peak(record, model):
            storms_by_season[record.track.season].append((record, peak))
    return tuple(
        max(storms, key=lambda storm: (storm[1].cms, storm[0].flood))
        for season, storms in sorted(storms_by_season.items())
        if _is_season_complete(season, model)
    )


def get_frequency_sample_cms(model: InflowModel) -> Floats | None:
    """Return the annual maxima, or None if too few are distinct for a frequency analysis."""
    maxima = np.array([peak.cms for _, peak in list_annual_maxima(model)], dtype=float)
    return maxima if len(np.unique(maxima)) >= MIN_RECORD_YEARS else None


def _is_season_complete(season: int, model: InflowModel) -> bool:
    archive, site = model.archive, model.site
    tracks = (archive.tracks[index] for index in np.flatnonzero(archive.seasons == season))
    nearby_tracks = [
        track
        for track in tracks
        if compute_distance_km(track.lat, track.lon, site.lat, site.lon).min() < NEARBY_DISTANCE_KM
    ]
    records = (model.recorded.get(track.storm_id) for track in nearby_tracks)
    recorded_count = sum(record is not None and record.peak_cms is not None for record in records)
    return recorded_count >= _MIN_RECORDED_FRACTION * len(nearby_tracks)


@lru_cache(maxsize=8)
def _index_rebuilt_peaks(model: InflowModel) -> dict[str, float]:
    return {flood.record.storm_id: flood.qp_cms for flood in model.floods}
