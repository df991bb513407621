"""The public Python reader of rain forecasts. Unlike those of `io.api`, it may need a reservoir."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..io.api import FilePath, log_report, parse_gauge_file
from ..io.gauges.reader import to_hourly_rain
from ..io.rain_grids.catchment import GRID_OPTIONS_UNUSED, read_rain_grid_files
from ..io.rain_grids.reader import has_rain_grids
from ..io.tables.files import read_file_bytes
from ..io.tables.report import ParseReport
from ..language import Message
from ..reservoir.reservoir import Reservoir, load_reservoir
from .validation import resolve_field


def rain_forecast(
    path: FilePath | Iterable[FilePath], reservoir: Reservoir | str | None = None, **options: Any
) -> pd.DataFrame:
    """Read the rain forecast at `path` into a DataFrame of mm by UTC hour ending, with a column per member.

    `path` is a gauge file, for which `options` are the fields of `GaugeOptions`. Or it is CWA's rain grids:
    one file, several, or a zip file. They are averaged over the catchment of `reservoir` (default: Shihmen).

    Raises `InputError` if a file is unreadable or ambiguous, or has no rain.
    """
    paths = [Path(item) for item in ([path] if isinstance(path, str | PathLike) else path)]
    if not (files := [(item.name, read_file_bytes(item)) for item in paths]):
        raise InputError("The list of rain forecast files is empty.")
    if len(files) == 1 and not has_rain_grids(files[0][1]):
        name = reservoir.name if isinstance(reservoir, Reservoir) else reservoir
        return to_hourly_rain(parse_gauge_file(*files[0], options | {"reservoir": name}))
    site = resolve_field("reservoir", reservoir or load_reservoir(), Reservoir, load_reservoir).model.site
    report = ParseReport()
    if reservoir is None:
        report.add_repair(
            Message("No reservoir= is given, so the rain is that of {reservoir}.", reservoir=site.name)
        )
    if options:
        report.add_repair(GRID_OPTIONS_UNUSED)
    rain_mm = read_rain_grid_files(files, site, report)
    log_report(", ".join(name for name, _ in files), report)
    return rain_mm
