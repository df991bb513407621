"""Apply quality control at a reservoir, and carry a stale level forward."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from ..arrays import HOUR, Times
from ..inflow.forecast import InflowForecast
from ..records.quality.dates import find_misdated_times
from ..records.quality.flags import Flag, ReadingKey
from ..records.quality.limits import GaugeLimits, Pool
from ..records.quality.screening import screen_readings
from ..reservoir.flood_run import build_dam
from ..reservoir.reservoir import Reservoir
from ..reservoir.routing import HOUR_S, Dam
from .gauges import MAX_TRACK_AGE


@dataclass(frozen=True)
class CurrentLevel:
    """The level now. Unless `is_estimated`, it is the reading of `reading_time` itself."""

    level_m: float
    reading_time: np.datetime64
    is_estimated: bool = False


@lru_cache(maxsize=16)
def build_gauge_limits(reservoir: Reservoir) -> GaugeLimits:
    """Return the limits of `reservoir` as fitted. A user's edits are aims of the plan, and do not apply."""
    model = reservoir.model
    record_peak_cms = max((record.peak_cms or 0 for record in model.recorded.values()), default=0)
    if reservoir.curve is None or reservoir.limits is None:
        return GaugeLimits(model.site, record_peak_cms)
    dam = build_dam(reservoir)
    levels_m = np.unique(dam.curve.levels_m.clip(dam.min_level_m))
    pool = Pool(
        levels_m,
        dam.curve.to_volume_m3(levels_m) / HOUR_S,
        dam.limits.interpolate_capacity_cms(levels_m),
        dam.limits.full_level_m,
        dam.limits.ramp_cms_per_h,
    )
    return GaugeLimits(model.site, record_peak_cms, pool)


def find_misdated_rows(
    times: Times, reached_time: np.datetime64, confirmed: Iterable[ReadingKey]
) -> Collection[np.datetime64]:
    """Return the misdated rows among the sorted `times`, except those with a `confirmed` reading.

    A row more than `MAX_TRACK_AGE` after `reached_time` cannot move now, and is not considered.
    """
    confirmed_times = {time for time, _ in confirmed}
    misdated_times = find_misdated_times(times[times <= reached_time + MAX_TRACK_AGE], reached_time)
    return [time for time in misdated_times if time not in confirmed_times]


def screen_typed_values(
    values: Mapping[str, float], measurements: pd.DataFrame | None, reservoir: Reservoir, now: np.datetime64
) -> list[Flag]:
    """Return the flags that `values`, by column, would get as the readings of `now` in `measurements`."""
    if not values:
        return []
    readings = pd.DataFrame(dict(values), pd.DatetimeIndex([now]))
    if measurements is not None:
        readings = readings.combine_first(measurements)
    flags = screen_readings(readings, build_gauge_limits(reservoir), now).flags
    return [flag for flag in flags if flag.time == now and flag.column in values]


def carry_level_forward(
    dam: Dam, level: CurrentLevel, measurements: pd.DataFrame, forecast: InflowForecast, release_cms: float
) -> CurrentLevel:
    """Advance `level` from its reading to the issue time of `forecast` by the water balance.

    An hour with no inflow in `measurements` takes that of `forecast`. One with no release takes the previous
    release, or else `release_cms`. The level rises no higher than full, where the reservoir would spill.
    """
    hours = np.arange(level.reading_time + HOUR, forecast.forcing_track.now + HOUR, HOUR)
    flows = measurements.reindex(columns=["inflow_cms", "release_cms"])
    predicted_cms = pd.Series(forecast.inflow_cms, forecast.time).reindex(hours, method="nearest")
    inflow_cms = flows["inflow_cms"].reindex(hours).fillna(predicted_cms)
    outflow_cms = flows["release_cms"].dropna().reindex(hours, method="ffill").fillna(release_cms)
    volume_m3 = dam.curve.to_volume_m3(level.level_m) + (inflow_cms - outflow_cms).sum() * HOUR_S
    level_m = np.clip(
        dam.curve.to_level_m(volume_m3), dam.min_level_m, max(dam.limits.full_level_m, level.level_m)
    )
    return CurrentLevel(round(float(level_m), 2), level.reading_time, is_estimated=True)
