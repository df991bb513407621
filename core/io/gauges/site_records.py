"""Loading, merging and screening of a site's gauge files."""

import glob
from collections.abc import Callable
from pathlib import Path

import msgspec
import pandas as pd

from ...errors import InputError
from ...language import Message
from ...records.quality.limits import GaugeLimits
from ...records.quality.screening import mask_invalid_records
from ...records.site import GAUGE_COLUMNS, GaugeSource, Records, Shift, Site
from ...times import TAIWAN_DISPLAY_ZONE
from ..tables.files import read_file_bytes
from ..tables.options import use_option_formatter
from ..tables.report import ParseReport
from .options import GaugeOptions
from .reader import GaugeParseResult, read_gauge, to_hourly_measurements


def find_gauge_files(source: GaugeSource, directories: list[Path]) -> list[Path]:
    """Return the files that match `source.files` in the first of `directories` that has any."""
    for directory in directories:
        # `Path.glob` does not accept an absolute pattern.
        if matches := sorted(glob.glob(source.files, root_dir=directory)):  # noqa: PTH207
            return [directory / name for name in matches]
    return []


def load_records(
    site: Site, directories: list[Path], on_file_read: Callable[[Path, ParseReport], None] = lambda *_: None
) -> Records:
    """Load the hourly and daily records of `site`.

    `on_file_read` receives each file's path and parse report.
    """
    tables = {
        step: pd.DataFrame(columns=GAUGE_COLUMNS, index=pd.DatetimeIndex([]), dtype=float) for step in (1, 24)
    }
    for source in site.gauges:
        files = find_gauge_files(source, directories)
        if not files:
            raise InputError(
                "No file matches '{files}' in {directories}.",
                files=source.files,
                directories=", ".join(map(str, directories)),
            )
        for file in files:
            parse_result = _read_source_file(file, source, site)
            table = (
                to_hourly_measurements(parse_result)
                if parse_result.step_h == 1
                else parse_result.table.drop(parse_result.forecast_times, errors="ignore")
            )
            columns = {
                name: _apply_time_shifts(values.dropna(), source.shifts) for name, values in table.items()
            }
            table = pd.DataFrame(columns).reindex(columns=GAUGE_COLUMNS)
            table = _remove_invalid_values(table, site, parse_result.report)
            tables[parse_result.step_h] = tables[parse_result.step_h].combine_first(table)
            on_file_read(file, parse_result.report)
    return Records(tables[1], tables[24])


def _read_source_file(file: Path, source: GaugeSource, site: Site) -> GaugeParseResult:
    if unknown_options := source.read.keys() - GaugeOptions.__dataclass_fields__.keys():
        valid_options = ", ".join(GaugeOptions.__dataclass_fields__)
        raise InputError(
            "'read' has no option '{name}'. Its options are: {options}.",
            name=unknown_options.pop(),
            options=valid_options,
        )
    option_values = {"reservoir": site.name} | source.read
    try:
        with use_option_formatter(lambda option: f"read.{option.removesuffix('_column')}"):
            parse_result = read_gauge(read_file_bytes(file), msgspec.convert(option_values, GaugeOptions))
    except (InputError, msgspec.ValidationError) as error:
        raise InputError("{file}: {error}", file=file.name, error=error) from None
    if parse_result.step_h not in (1, 24):
        raise InputError(
            "{file} has a reading every {hours} h. Give hourly or daily ones.",
            file=file.name,
            hours=parse_result.step_h,
        )
    return parse_result


def _apply_time_shifts(values: pd.Series, shifts: tuple[Shift, ...]) -> pd.Series:
    years = pd.DatetimeIndex(TAIWAN_DISPLAY_ZONE.to_local_times(values.index.to_numpy())).year
    applicable_shifts = [shift for shift in shifts if values.name == "rain_mm" or not shift.rain_only]
    hours = sum(shift.hours * years.isin(shift.years) for shift in applicable_shifts)
    return values.groupby(values.index + pd.to_timedelta(hours, "h")).last()


def _remove_invalid_values(table: pd.DataFrame, site: Site, report: ParseReport) -> pd.DataFrame:
    is_invalid = mask_invalid_records(table, GaugeLimits(site))
    if count := int(is_invalid.sum(axis=None)):
        report.add_repair(
            Message("Flows excluded because they are impossible, or a spike or a dip: {count}.", count=count)
        )
    return table.mask(is_invalid)
