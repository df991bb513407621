"""Synthetic storms, and search queries for a real one."""

import numpy as np

from core.arrays import HOUR
from core.tracks.track import Track

HERB_QUERIES = ["賀伯 1996", "1996 herb", "Typhoon Herb", "賀伯颱風", "Herb 1996"]


def make_straight_track(
    first_position, last_position, fix_count=21, start="2030-08-01", name="Test", step_h=6, **fields
):
    """Return a track from one (lat, lon) to another, at 950 hPa unless `fields` overrides it."""
    lat, lon = np.linspace(first_position, last_position, fix_count).T
    time = np.datetime64(start, "s") + step_h * HOUR * np.arange(fix_count)
    return Track.from_arrays(
        name, time, lat, lon, name=name, **{"pressure_hpa": np.full(fix_count, 950)} | fields
    )


def make_direct_hit_track(**fields):
    return make_straight_track((19, 135), (27, 115), **fields)


EDGE_CASE_TRACKS = {
    "distant": make_straight_track((12, 160), (30, 165)),
    "two fixes": make_straight_track((21, 126), (21.5, 125), fix_count=2),
    "date line": make_straight_track((15, 188), (25, 170)),
    "no intensity": make_direct_hit_track(pressure_hpa=np.full(21, np.nan)),
    "southern": make_straight_track((-12, 150), (-25, 160)),
    "stationary": make_straight_track((24.6, 121.3), (24.6, 121.3)),
    "markup": make_direct_hit_track(name="<b>**x**</b>"),
}


def get_message_codes(result):
    return {message.code for message in result.messages}
