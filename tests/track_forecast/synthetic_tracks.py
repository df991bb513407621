"""Synthetic tracks and bulletins."""

from dataclasses import replace

import numpy as np

from core.arrays import HOUR
from core.tracks.track import Bulletin, Track

START_TIME = np.datetime64("2031-08-01T00", "s")


def make_straight_track(hours=range(0, 49, 6), lat=18.0, lon=135.0, north=0.05, east=-0.18, **fields):
    """Build a track that moves `north` and `east` degrees per hour."""
    hours = np.array(hours, dtype=float)
    time = START_TIME + (hours * HOUR).astype("timedelta64[s]")
    return Track.from_arrays("made-up", time, lat + north * hours, lon + east * hours, **fields)


def perturb_future_fixes(track, issue_time):
    """Change the position and intensity of every fix after `issue_time`."""
    is_future = track.time > issue_time
    return replace(
        track,
        lat=track.lat + 4 * is_future,
        lon=track.lon - 7 * is_future,
        pressure_hpa=np.where(is_future, 905, track.pressure_hpa),
        wind_ms=np.where(is_future, 70, track.wind_ms),
    )


def make_bulletin(agency, issued_h=12, leads=(24, 48, 72), north=0.0, member="", **fields):
    """Forecast `make_straight_track` with a latitude error of `north` degrees: a scalar, or one per lead."""
    track = make_straight_track(issued_h + np.array(leads), is_forecast=np.ones(len(leads)), **fields)
    return Bulletin(agency, START_TIME + issued_h * HOUR, replace(track, lat=track.lat + north), member)


def make_storm_with_bulletins(*bulletins, hours=(0, 6, 12), **fields):
    """Build a straight track with fixes at `hours`, which has `bulletins`."""
    return replace(make_straight_track(hours, **fields), bulletins=bulletins)
