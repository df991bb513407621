"""Public Python readers for storms and gauge files. Repairs to a file are logged as warnings."""

import logging
import os.path
import re
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..times import parse_utc_time
from ..tracks.archive import Archive
from ..tracks.track import Track
from .archives import load_archive
from .gauges.options import GaugeOptions
from .gauges.reader import GaugeParseResult, read_gauge, to_hourly_measurements
from .tables.files import read_file_bytes
from .tables.options import use_option_formatter
from .tables.report import ParseReport
from .tracks.options import TrackOptions
from .tracks.reader import read_tracks

LOGGER = logging.getLogger("typhoonflow")
FilePath = str | PathLike[str]


def storm(source: FilePath, which: str | None = None, archive: str = "embedded", **options: Any) -> Track:
    """Return one storm's `Track`, from an archive or a track file.

    `source` is a file path, or a storm in `archive` given by name and year ("Megi 2016"), number or id.
    `which` selects a storm, in the same forms, from a file that has several. `options` are as for `storms`.

    Raises `InputError` if the storm is not found, the file is unreadable, or the file has several storms and
    `which` is `None`.
    """
    if isinstance(source, str) and not is_file_path(source):
        return load_archive(archive).find(source)
    tracks = storms(source, **options)
    if which is not None:
        return Archive("", Path(source).name, tuple(tracks)).find(which)
    if len(tracks) > 1:
        raise InputError("The file has {count:,} storms. Name one with which=.", count=len(tracks))
    return tracks[0]


def storms(path: FilePath, **options: Any) -> list[Track]:
    """Return a `Track` for every storm in the file at `path`.

    `options` are the fields of `TrackOptions`, such as `time_zone="+08:00"`. Raises `InputError` if the file
    is unreadable or ambiguous.
    """
    with use_option_formatter(_format_keyword):
        parse_result = read_tracks(read_file_bytes(Path(path)), TrackOptions(**options))
    log_report(path, parse_result.report)
    return parse_result.tracks


def readings(path: FilePath, at: str | None = None, **options: Any) -> pd.DataFrame:
    """Read the gauge file at `path` into a DataFrame indexed by UTC hour ending.

    The columns are those of `rain_mm`, `inflow_cms`, `release_cms`, `level_m` and `storage_m3` that the file
    has. If `at` is given (UTC unless it has an offset), rain over a period that has not ended by then is
    excluded, and rows marked as forecasts always are. Where the file's quality flags mark values as bad, a
    `*_marked_bad` column identifies them. `options` are the fields of `GaugeOptions`.

    Raises `InputError` if the file is unreadable or ambiguous, holds an ensemble, or gives flows by date
    only.
    """
    parse_result = parse_gauge_file(path, read_file_bytes(Path(path)), options)
    return to_hourly_measurements(parse_result, None if at is None else parse_utc_time(at))


def is_file_path(text: str) -> bool:
    """Return whether `text` is or resembles a path. A mistyped path is then not looked up as a storm."""
    # Unlike `Path.is_file`, `os.path.isfile` never raises.
    return bool(re.search(r"[/\\]|\.[A-Za-z]+$", text)) or os.path.isfile(text)  # noqa: PTH113


def parse_gauge_file(path: FilePath, data: bytes, options: dict[str, Any]) -> GaugeParseResult:
    """Parse `data`, the content of `path`, and log its report. `options` are fields of `GaugeOptions`."""
    with use_option_formatter(_format_keyword):
        parse_result = read_gauge(data, GaugeOptions(**options))
    log_report(path, parse_result.report)
    return parse_result


def log_report(path: FilePath, report: ParseReport) -> None:
    """Log the `report` on the file `path`, as a warning if it has repairs."""
    LOGGER.log(
        logging.WARNING if report.repairs else logging.INFO,
        "Read %s\n  %s",
        Path(path).name,
        "\n  ".join(report.format_lines()),
    )


def _format_keyword(option: str) -> str:
    return option.removesuffix("_column") + "="
