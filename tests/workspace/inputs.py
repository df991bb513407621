"""Synthetic input files for one live storm, and a second reservoir."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec import structs

from core.arrays import HOUR
from core.reservoir.reservoir import ensure_writable_directory, load_bundled_reservoir, save_reservoir

CASES_DIRECTORY = Path(__file__).with_name("cases")
TRACK_FILE, READINGS_FILE = CASES_DIRECTORY / "storm-live.csv", CASES_DIRECTORY / "readings-good.csv"
LAST_FIX = np.datetime64("2026-08-07T06:00:00")
NOW = LAST_FIX + HOUR  # the last row of READINGS_FILE


def build_hourly_csv(last_hour, hour_count, **columns):
    times = pd.date_range(end=last_hour, periods=hour_count, freq="h", tz="UTC")
    return pd.DataFrame({"time": times} | columns).to_csv(index=False).encode()


def build_rain_csv(mm_per_h, now=NOW):
    """Return a rain forecast for the 24 hours after `now`."""
    return build_hourly_csv(now + 24 * HOUR, 24, rain_mm=mm_per_h * np.tile([0.5, 1.5], 12))


def save_second_reservoir(data_directory):
    """Save Shihmen's model as "twin", with smaller outlets."""
    shihmen = load_bundled_reservoir()
    model = replace(shihmen.model, site=structs.replace(shihmen.model.site, name="Twin"))
    limits = structs.replace(shihmen.limits, safe_release_cms=700, outlet_capacity=((200, 300), (245, 5000)))
    save_reservoir(
        replace(shihmen, model=model, limits=limits), ensure_writable_directory(data_directory / "reservoirs")
    )
