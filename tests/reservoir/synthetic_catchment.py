"""A synthetic catchment with a prescribed response to storms, as input for `fit reservoir`."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from core.geo import compute_distance_km
from core.tracks.approach import resample_track_hourly

DESCRIPTION = """
name = "Made up"
lat = 23.2
lon = 120.6
area_km2 = 360
[[gauges]]
files = "gauge.csv"
[storage]
curve_million_m3 = [[100, 0], [120, 40], [130, 90]]
[limits]
full_level_m = 130
dead_level_m = 100
floor_m = 120
safe_release_cms = 400
ramp_cms_per_h = 200
outlet_capacity = [[100, 3000]]
"""


def write_catchment(directory, archive, first_year, last_year):
    """Write gauge and TOML files: rain decays with storm distance, and 70% of it enters a linear store."""
    rain = pd.Series(0.0, pd.date_range(first_year, last_year, freq="h", unit="s"))
    tracks = (track for track in archive.tracks if first_year <= str(track.season) <= last_year)
    for track in map(resample_track_hourly, tracks):
        rate = pd.Series(
            20 * np.exp(-compute_distance_km(track.lat, track.lon, 23.2, 120.6) / 150), track.time
        )
        rain += rate.reindex(rain.index, fill_value=0)
    inflow = 10 + 100 * lfilter([0.7 * 0.15], [1, -0.85], rain)
    table = pd.DataFrame({"rain_mm": rain, "inflow_cms": inflow}).round(2)
    table.to_csv(directory / "gauge.csv", index_label="time (UTC)")
    (directory / "custom.toml").write_text(DESCRIPTION)
    return directory / "custom.toml"
