"""Record CWA's rain grids as the reservoir's rain forecast."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...io.rain_grids.catchment import CatchmentRain, average_rain_grids
from ...io.rain_grids.reader import RainGridParseResult
from ...io.tables.report import ParseReport
from ...language import WARNING, Message
from ..workspace import Workspace
from .entries import RainForecast
from .gauge_inputs import add_rain_forecast


def add_rain_grids(workspace: Workspace, parse_result: RainGridParseResult, **origin: Any) -> list[Message]:
    """Add the catchment's mean of the grids, merged with the rain forecast in force if that is from grids.

    The new entry holds the whole merged forecast, and supersedes the previous one.
    """
    report = ParseReport(repairs=list(parse_result.report.repairs))
    earlier = _find_earlier_grid_rain(workspace, origin)
    rain = average_rain_grids(parse_result.grids, workspace.reservoir.model.site, report, earlier)
    return [
        *add_rain_forecast(workspace, rain.to_table(), str(rain.issue_time), **origin),
        *(
            Message(
                "{name}: {repair}", "rain_grids_incomplete", WARNING, name=origin["source"], repair=repair
            )
            for repair in report.repairs
        ),
    ]


def _find_earlier_grid_rain(workspace: Workspace, origin: Mapping[str, Any]) -> CatchmentRain | None:
    """Return the forecast that an entry of `origin` extends, if any. A feed extends only a feed's."""
    entries = [
        entry
        for entry in workspace.log.select("rain-forecast", reservoir=workspace.reservoir_key)
        if entry.id not in origin.get("replaces", ()) and (entry.is_feed or not origin.get("is_feed"))
    ]
    forecast = entries[-1].payload if entries else None
    if not isinstance(forecast, RainForecast) or forecast.issue_time is None:
        return None
    return CatchmentRain(forecast.to_table()[0], np.datetime64(forecast.issue_time, "s"))
