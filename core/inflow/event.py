"""The time window of a storm's rain event, and the time axis of its inflow forecast."""

from dataclasses import dataclass

import numpy as np

from ..arrays import DAY, HOUR, Bools, Times
from ..records.passages import OFFSETS_H, TOTALS_MASK
from ..records.site import Site
from ..tracks.approach import compute_position_confidence
from .forcing_track import ForcingTrack
from .model import Fit
from .parameters import EVENT_EXTENSION_FRACTION, EVENT_EXTENSION_MM, MIN_WET_HOUR_MM_H, PRESENCE_CUTOFF_H

EVENT_MARGIN = DAY  # included before the event, and after it for the recession
MIN_FORECAST_HORIZON = 2 * DAY


@dataclass(frozen=True)
class RainEvent:
    """The hours ending from `first` to `last` inclusive, over which a rain total is accumulated."""

    first: np.datetime64
    last: np.datetime64

    def contains(self, times: Times) -> Bools:
        """Return a mask of the `times` that lie within the event."""
        return np.asarray((times >= self.first) & (times <= self.last))

    def extend_to(self, times: Times) -> "RainEvent":
        """Return the shortest event that includes this one and all `times`."""
        return RainEvent(min([self.first, *times]), max([self.last, *times]))


def build_standard_event(forcing_track: ForcingTrack) -> RainEvent:
    """Return the 96 hours centred on the closest approach."""
    first, last = forcing_track.approach.time + OFFSETS_H[TOTALS_MASK][[0, -1]] * HOUR
    return RainEvent(first, last)


def find_rain_event(fit: Fit, site: Site, forcing_track: ForcingTrack) -> RainEvent:
    """Return the standard event, extended to all wet hours if the storm stalls or returns with heavy rain.

    Mapped rain is weighted by the confidence in the forecast position. Unless `forcing_track` is a replay,
    rain that fell before the standard event and more than a day ago is ignored.
    """
    event, track = build_standard_event(forcing_track), forcing_track.track
    start = track.time[0]
    if not forcing_track.is_replay:
        start = max(start, min(event.first, forcing_track.now - DAY))
    times = np.arange(start.astype("datetime64[h]"), track.time[-1] + PRESENCE_CUTOFF_H * HOUR, HOUR)
    confidence = compute_position_confidence(forcing_track.interpolate_radius70_km(times))
    rain_mm = fit.predict_rain_mm(forcing_track.compute_state(times, site)) * confidence
    is_inside = event.contains(times)
    is_wet_outside = ~is_inside & (rain_mm >= MIN_WET_HOUR_MM_H)
    threshold_mm = max(EVENT_EXTENSION_FRACTION * rain_mm[is_inside].sum(), EVENT_EXTENSION_MM)
    return event if rain_mm[is_wet_outside].sum() < threshold_mm else event.extend_to(times[is_wet_outside])


def build_forecast_times(event: RainEvent, now: np.datetime64, reading_times: Times) -> Times:
    """Return hour-ending times that span `event` ± `EVENT_MARGIN`, `now` and `MIN_FORECAST_HORIZON` after it.

    The axis starts earlier if `reading_times` do.
    """
    first = min(event.first - HOUR - EVENT_MARGIN, now, *reading_times)
    return np.arange(first, max(event.last + EVENT_MARGIN, now + MIN_FORECAST_HORIZON) + HOUR, HOUR)
