"""The `data` commands: manage the data sets, list the live storms, and show how a gauge file is parsed."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ..arrays import DAY, HOUR
from ..errors import InputError
from ..io.archives import download_ibtracs, get_seasons_path, parse_newer_storms, save_seasons
from ..io.datasets import DATASETS, build_dataset_table, format_dataset_status, list_dataset_files
from ..io.downloads import add_pinned_files, download_dataset
from ..io.feeds.cwa import CWA_KEY_VARIABLE, fetch_active_storms
from ..io.gauges.options import GaugeOptions
from ..io.gauges.periods import get_period_bounds, resample_rain_hourly, to_period_index
from ..io.gauges.reader import GAUGE_TEMPLATE, GaugeParseResult, read_gauge
from ..io.tables.files import read_file_bytes
from ..io.tracks.reader import TRACK_TEMPLATE
from ..language import tr
from ..paths import get_data_directory
from ..tracks.table import build_track_export_table
from .options.parsing import add_gauge_options, add_table_options, get_table_options
from .output import print_parse_report, print_stderr, print_table

TEMPLATES = {"track": TRACK_TEMPLATE, "gauge": GAUGE_TEMPLATE}


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a subcommand for each action of `data`."""
    parser.set_defaults(action=_print_datasets)
    actions = parser.add_subparsers(metavar="ACTION")

    def add_action(
        name: str, handler: Callable[[argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        subparser = actions.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(action=handler)
        return subparser

    add_action("list", _print_datasets, "each data set's owner, terms, period and state (the default)")
    download = add_action("download", _download_datasets, "download data sets")
    files = add_action("files", _print_sources, "print data sets' URLs and hashes")
    for subparser in (download, files):
        subparser.add_argument("names", nargs="+", metavar="NAME", help=f"{', '.join(DATASETS)} or all")
    add = add_action("add", _add_local_files, "add files that were downloaded manually")
    add.add_argument("paths", nargs="+", type=Path, metavar="FILE|DIRECTORY")
    seasons = add_action("seasons", _add_seasons, "add the seasons after 2024 to the embedded archive")
    seasons.add_argument(
        "path",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="an IBTrACS file; without one, NOAA's is downloaded",
    )
    live_summary = f"print the active storms and CWA's forecasts; reads the key from {CWA_KEY_VARIABLE}"
    add_action("live", _print_active_storms, live_summary)
    template = add_action("template", _print_template, "print a file to fill in")
    template.add_argument("kind", choices=TEMPLATES)
    gauge = add_action("gauge", _print_gauge_file, "print a gauge file as it is read")
    gauge.add_argument("path", type=Path, metavar="FILE")
    add_gauge_options(add_table_options(gauge, ["time"]))


def run_data_action(args: argparse.Namespace) -> None:
    """Run the selected action."""
    args.action(args)


def build_output_table(parse_result: GaugeParseResult) -> pd.DataFrame:
    """Return the parsed table for printing.

    An ensemble's members replace their mean, and rain periods other than one hour get `start` and `end`
    columns. Rows that the file marks as forecasts remain marked, in the column `kind`.
    """
    table, rain = parse_result.table, parse_result.rain
    if not parse_result.forecast_times.empty:
        is_forecast = table.index.isin(parse_result.forecast_times)
        table = table.assign(kind=["forecast" if is_marked else "measured" for is_marked in is_forecast])
    if rain is None:
        return table.reset_index()
    if len(rain) > len(table):  # The table has aggregated the rain into hours.
        rain = to_period_index(resample_rain_hourly(rain))
    starts, ends = get_period_bounds(rain)
    times = ends - DAY if parse_result.step_h == 24 else ends
    if rain.shape[1] > 1:
        names = [f"rain_member{number:02}_mm" for number in range(1, rain.shape[1] + 1)]
        table = table.drop(columns="rain_mm").join(pd.DataFrame(rain.to_numpy(), times, names))
    if (ends - starts != HOUR).any():
        table = table.join(pd.DataFrame({"start": starts, "end": ends}, times))
    return table.reset_index()


def _print_datasets(_: argparse.Namespace) -> None:
    print_stderr(tr("Data directory: {directory}", directory=get_data_directory()))
    print_table(build_dataset_table())


def _select_datasets(args: argparse.Namespace) -> list[str]:
    """Return the names of the requested data sets, with "all" expanded."""
    names = list(DATASETS) if "all" in args.names else args.names
    return [name for name in names if list_dataset_files(name)]


def _download_datasets(args: argparse.Namespace) -> None:
    for name in _select_datasets(args):
        download_dataset(name, lambda fraction, file: print_stderr(f"{fraction:4.0%} {file}"))
        print_stderr(f"{name}: {format_dataset_status(name)}")


def _print_sources(args: argparse.Namespace) -> None:
    print_table(
        pd.DataFrame(vars(source) for name in _select_datasets(args) for source in list_dataset_files(name))
    )


def _add_local_files(args: argparse.Namespace) -> None:
    paths = [
        file_path
        for root in args.paths
        for file_path in (filter(Path.is_file, root.rglob("*")) if root.is_dir() else [root])
    ]
    added_files, unknown_names = add_pinned_files((path.name, read_file_bytes(path)) for path in paths)
    for name in unknown_names:
        print_stderr(tr("Skipped, because it matches no data set's file: {name}", name=name))
    for dataset in sorted({file.split("/")[0] for file in added_files}):
        print_stderr(f"{dataset}: {format_dataset_status(dataset)}")


def _add_seasons(args: argparse.Namespace) -> None:
    if args.path:
        data = read_file_bytes(args.path)
    else:
        data = download_ibtracs(lambda message: print_stderr(str(message)))
    storms = parse_newer_storms(data)
    archive = save_seasons(storms)
    print_stderr(
        tr(
            "Storms added: {count:,}. The archive is now {archive}. Delete {file} to undo this.",
            count=len(storms),
            archive=archive.credit,
            file=get_seasons_path(),
        )
    )


def _print_active_storms(_: argparse.Namespace) -> None:
    if not os.environ.get(CWA_KEY_VARIABLE):
        raise InputError(
            "Set {variable} to your free key from opendata.cwa.gov.tw.", variable=CWA_KEY_VARIABLE
        )
    if parse_result := fetch_active_storms(os.environ[CWA_KEY_VARIABLE]):
        print_parse_report(parse_result.report)
        print_table(build_track_export_table(parse_result.tracks))
    else:
        print_stderr(tr("CWA lists no active storm."))


def _print_template(args: argparse.Namespace) -> None:
    print(TEMPLATES[args.kind], end="")


def _print_gauge_file(args: argparse.Namespace) -> None:
    """Print the parse report, and the parsed table as CSV."""
    parse_result = read_gauge(
        read_file_bytes(args.path), GaugeOptions(**get_table_options(args, GaugeOptions))
    )
    print_parse_report(parse_result.report)
    print_table(build_output_table(parse_result))


HANDLERS = {"data": (add_data_arguments, run_data_action)}
