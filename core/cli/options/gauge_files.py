"""The options `--rain-forecast` and `--measured`, and the tables of their files."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ...io.gauges.options import GaugeOptions
from ...io.gauges.reader import GaugeParseResult, read_gauge, to_hourly_measurements, to_hourly_rain
from ...io.rain_grids.catchment import GRID_OPTIONS_UNUSED, read_rain_grid_files
from ...io.rain_grids.reader import has_rain_grids
from ...io.tables.files import read_file_bytes
from ...io.tables.options import format_option_flag, use_option_formatter
from ...io.tables.report import ParseReport
from ...records.site import Site
from ..output import print_parse_report
from .parsing import GAUGE_OPTIONS, TABLE_OPTIONS

_PARSING_OPTIONS = TABLE_OPTIONS | {"time_column": {"metavar": "HEADER"}} | GAUGE_OPTIONS
_SHARED_PREFIX = "gauge"  # of the attributes of `args` that apply to both files


def add_gauge_file_options(parser: argparse.ArgumentParser) -> None:
    """Add `--rain-forecast`, `--measured`, and a hidden, prefixed copy of each parsing option for both."""
    group = parser.add_argument_group(
        "rain and gauge files",
        "Each option of 'data gauge' applies to one of these files when its name comes first, "
        "as in --rain-forecast-time-column or --measured-inflow-column.",
    )
    group.add_argument(
        "--rain-forecast",
        action="append",
        type=Path,
        metavar="FILE",
        help="rain at any steps, an ensemble, or CWA's rain grids: a zip file, or this option for each grid",
    )
    group.add_argument("--measured", type=Path, metavar="FILE", help="inflow, rain and level so far")
    group.add_argument(
        "--confirm-reading",
        action="append",
        metavar="TIME",
        help="use the flagged readings of this hour all the same; give it once for each hour",
    )
    group.add_argument(
        "--gauge-time-zone", metavar="ZONE", help="of unmarked times in both (default: +08:00)"
    )
    for name, keywords in _PARSING_OPTIONS.items():
        hidden_keywords = keywords | {"help": argparse.SUPPRESS}
        for prefix in ("rain_forecast", "measured"):
            group.add_argument(format_option_flag(f"{prefix}_{name}"), **hidden_keywords)
        if name in GAUGE_OPTIONS:  # Track files have no such option, so it also works without a prefix.
            group.add_argument(format_option_flag(name), dest=f"{_SHARED_PREFIX}_{name}", **hidden_keywords)


def read_rain_forecast_files(
    args: argparse.Namespace, site: Site, at: np.datetime64 | None
) -> pd.DataFrame | None:
    """Return the hourly rain of the `--rain-forecast` files, or `None` without one.

    Of several issues of rain grids, those after `at` are excluded.
    """
    if not (files := [(path.name, read_file_bytes(path)) for path in args.rain_forecast or ()]):
        return None
    if len(files) == 1 and not has_rain_grids(files[0][1]):
        return _read_hourly_table(args, "rain_forecast", *files[0], site, to_hourly_rain)
    report = ParseReport()
    if any(getattr(args, f"rain_forecast_{name}") is not None for name in _PARSING_OPTIONS):
        report.add_repair(GRID_OPTIONS_UNUSED)
    rain_mm = read_rain_grid_files(files, site, report, at)
    print_parse_report(report, f"Read {', '.join(name for name, _ in files)}")
    return rain_mm


def read_measured_file(args: argparse.Namespace, site: Site, at: np.datetime64 | None) -> pd.DataFrame | None:
    """Return the hourly readings of the `--measured` file, or `None` without one.

    Rain over a period that has not ended by `at` is excluded.
    """
    if (path := args.measured) is None:
        return None
    return _read_hourly_table(
        args, "measured", path.name, read_file_bytes(path), site, partial(to_hourly_measurements, now=at)
    )


def _read_hourly_table(
    args: argparse.Namespace,
    option_name: str,
    file_name: str,
    data: bytes,
    site: Site,
    to_hourly: Callable[[GaugeParseResult], pd.DataFrame],
) -> pd.DataFrame:
    """Parse `data` with the options of `option_name`, print its report, and convert it with `to_hourly`."""
    options = {
        name.removesuffix("_column"): value
        for prefix in (_SHARED_PREFIX, option_name)
        for name in _PARSING_OPTIONS
        if (value := getattr(args, f"{prefix}_{name}", None)) is not None
    }
    with use_option_formatter(lambda option: format_option_flag(f"{option_name}_{option}")):
        parse_result = read_gauge(data, GaugeOptions(**options, reservoir=site.name))
        try:
            return to_hourly(parse_result)
        finally:
            print_parse_report(parse_result.report, f"Read {file_name}")
