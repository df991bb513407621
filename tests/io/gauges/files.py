"""Builders and parsers of small gauge files. Hours are numbered from 2030-08-07 00:00 Taiwan time."""

import pandas as pd
import pytest

from core.io.gauges.options import GaugeOptions
from core.io.gauges.reader import read_gauge, to_hourly_rain
from core.io.tables.options import AmbiguousInputError

MIDNIGHT, HOUR = pd.Timestamp("2030-08-07"), pd.Timedelta(hours=1)
AGENCY_TEXT = """;檔案名稱:example.txt
; Name       YYYY-MM-DDTHH:mm      VALUE
RES          2030-08-07T23:00   -1001.00
RES          2030-08-08T00:00     120.50
;檔案名稱:example.txt
; Name       YYYY-MM-DDTHH:mm      VALUE
RES          2030-08-08T00:00   -1001.00
RES          2030-08-08T01:00     130.00
"""


def parse_gauge_content(content, **options):
    return read_gauge(content.encode() if isinstance(content, str) else content, GaugeOptions(**options))


def format_hour(hour):
    return f"{MIDNIGHT + hour * HOUR:%Y-%m-%d %H:%M}"


def build_csv(header, hours, cells):
    return "\n".join(
        [f"time,{header}", *(f"{format_hour(hour)},{cell}" for hour, cell in zip(hours, cells, strict=True))]
    )


def parse_hourly_rain(content, **options):
    """Parse `content` into a dict of mm, keyed by the number of the hour's end."""
    rain = to_hourly_rain(parse_gauge_content(content, **options))["rain_mm"]
    return {round((time - MIDNIGHT) / HOUR) + 8: round(mm, 6) for time, mm in rain.items()}


def index_by_hour(*amounts_mm, first_hour=1):
    return dict(enumerate(amounts_mm, first_hour))


def capture_ambiguity_error(content, **options):
    with pytest.raises(AmbiguousInputError) as raised:
        parse_gauge_content(content, **options)
    return raised.value
