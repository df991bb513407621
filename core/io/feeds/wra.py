"""A reservoir's last day of level, inflow, release and rain, from the Water Resources Agency (WRA)."""

import os

import pandas as pd

from ...errors import InputError
from ..gauges.agencies import WRA_RESERVOIRS
from ..gauges.options import GaugeOptions
from ..gauges.reader import read_gauge, to_hourly_measurements
from .fetching import FeedError, build_format_error, fetch_feed

WRA_URL = "https://opendata.wra.gov.tw/api/v2/2be9044c-6e44-4856-aad5-dd108c2e6679?format=JSON"
WRA_IDS = {reservoir_key: station for station, (reservoir_key, _) in WRA_RESERVOIRS.items()}


def fetch_reservoir_readings(reservoir_key: str) -> pd.DataFrame:
    """Fetch the readings of `reservoir_key`, by UTC hour ending. Raises `FeedError` if there are none."""
    if (station := WRA_IDS.get(reservoir_key)) is None:
        raise FeedError("This reservoir has no known WRA identifier. Add its readings as a file.")
    body = fetch_feed("WRA", os.environ.get("TYPHOONFLOW_WRA_URL") or WRA_URL, allow_legacy_root=True)
    has_reservoir_ids = b"reservoiridentifier" in body.lower()
    if body.strip() in (b"", b"[]") or (has_reservoir_ids and station.encode() not in body):
        raise FeedError("WRA sent no readings of this reservoir.")
    # Without this field, the rows of all reservoirs would be parsed as one series.
    if not has_reservoir_ids:
        raise build_format_error("WRA")
    try:
        return to_hourly_measurements(read_gauge(body, GaugeOptions(station=station)))
    except InputError:
        raise build_format_error("WRA") from None
