"""The probability that a storm's centre passes within a distance of a location, and its timing."""

from dataclasses import dataclass

import numpy as np

from ..arrays import HOUR, Floats, Times
from ..geo import apply_offset_km, compute_distance_km
from .cone import sample_offsets_km
from .consensus import MAX_LEAD_H
from .forecast import TrackForecast

STRIKE_MEMBER_COUNT = 1000
_TIMING_QUANTILES = (0.1, 0.5, 0.9)


@dataclass(frozen=True)
class StrikeProbability:
    """`cumulative_probability` is the fraction of sampled tracks that have come `within_km` by each `time`.

    `closest_times` are the 10th, 50th and 90th percentiles of those tracks' closest approach; None if there
    are none. `is_approaching` means that the forecast ends before the storm's closest approach.
    `has_expired` means that it ended before the period of interest, so `probability` is 0.
    """

    within_km: float
    time: Times
    cumulative_probability: Floats
    closest_times: Times | None
    is_approaching: bool
    has_expired: bool

    @property
    def probability(self) -> float:
        """The probability over the entire forecast."""
        return float(self.cumulative_probability[-1])


def sample_tracks(forecast: TrackForecast, member_count: int, seed: int = 0) -> tuple[Times, Floats, Floats]:
    """Return hourly times from the issue time, and sampled latitudes and longitudes (members, times)."""
    lead_h = np.arange(min(int(forecast.lead_h[-1]), MAX_LEAD_H) + 1)
    path = forecast.path.interpolate_fixes(forecast.issue_time + lead_h * HOUR)
    offsets = sample_offsets_km(lead_h.astype(float), path.radius70_km, member_count, seed)
    return path.time, *apply_offset_km(path.lat, path.lon, *offsets)


def compute_strike_probability(
    forecast: TrackForecast,
    lat: float,
    lon: float,
    within_km: float,
    seed: int = 0,
    now: np.datetime64 | None = None,
) -> StrikeProbability:
    """Estimate the probability that the centre passes `within_km` of (`lat`, `lon`), in degrees.

    It is the fraction of `STRIKE_MEMBER_COUNT` tracks from `sample_tracks` that do so at a whole hour, from
    the issue time or from `now` if that is later.
    """
    time, member_lat, member_lon = sample_tracks(forecast, STRIKE_MEMBER_COUNT, seed)
    start_index = 0 if now is None else int(np.searchsorted(time, now))
    has_expired = start_index == len(time)
    period = slice(min(start_index, len(time) - 1), None)
    central = forecast.path.interpolate_fixes(time)
    time, distance_km = time[period], compute_distance_km(member_lat, member_lon, lat, lon)[:, period]
    has_passed = np.logical_or.accumulate(distance_km <= within_km, axis=1) & (not has_expired)
    nearest_indices = distance_km[has_passed[:, -1]].argmin(axis=1)
    closest_times = (
        time[np.quantile(nearest_indices, _TIMING_QUANTILES, method="nearest")]
        if len(nearest_indices)
        else None
    )
    is_approaching = compute_distance_km(central.lat, central.lon, lat, lon).argmin() == len(central) - 1
    return StrikeProbability(
        within_km, time, has_passed.mean(axis=0), closest_times, bool(is_approaching), has_expired
    )
