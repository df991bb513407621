"""ECMWF ensemble rain at a point, from Open-Meteo (CC BY 4.0; free for non-commercial use)."""

import os
from urllib.parse import urlencode

import pandas as pd

from ...errors import InputError
from ..gauges.reader import read_gauge, to_hourly_rain
from .fetching import FeedError, build_format_error, fetch_feed

OPEN_METEO = "Open-Meteo"
OPEN_METEO_URL = "https://ensemble-api.open-meteo.com/v1/ensemble"
_QUERY = {"hourly": "precipitation", "models": "ecmwf_ifs025", "forecast_days": 6, "timezone": "GMT"}


def fetch_ensemble_rain(lat: float, lon: float) -> pd.DataFrame:
    """Fetch the rain at `lat`, `lon` in mm by UTC hour ending, with a column per member."""
    query = urlencode({"latitude": f"{lat:.3f}", "longitude": f"{lon:.3f}", **_QUERY})
    body = fetch_feed(OPEN_METEO, f"{os.environ.get('TYPHOONFLOW_OPEN_METEO_URL') or OPEN_METEO_URL}?{query}")
    if not body.strip():
        raise FeedError("Open-Meteo sent an empty reply.")
    try:
        return to_hourly_rain(read_gauge(body))
    except InputError:
        raise build_format_error(OPEN_METEO) from None
