"""The commands for a storm's track: `track`, `analogs` and `forecast`."""

import argparse
from typing import Any

from ..errors import InputError
from ..reporting.exports.geojson import encode_tracks_geojson
from ..track_forecast.baselines import ANALOG_MEAN_COUNT
from ..track_forecast.forecast import build_hindcast_table
from ..tracks.table import build_bulletin_table, build_track_export_table
from ..workspace.track_methods import (
    PAPER_ANALOG_COUNT,
    PRETRAINED_METHODS,
    TRACK_METHODS,
    forecast_track_by_method,
)
from .options.common import add_reservoir_option
from .options.scenario import add_track_stage_arguments, build_scenario_from_args
from .options.settings import add_setting_options, get_raw_setting_options, select_settings
from .options.storm import add_storm_arguments, load_selected_tracks
from .output import print_messages, print_stderr, print_table

_ANALOG_OPTION_OVERRIDES: dict[str, dict[str, Any]] = {
    "analog_count": {"flag": "--count"},
    "analog_method": {"flag": "--method"},
    "analog_seasons": {"flag": "--seasons", "nargs": 2, "metavar": ("FIRST", "LAST")},
    "analog_phase": {"flag": "--phase"},
    "analog_by_strength": {"flag": "--by-strength"},
}


def add_track_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `track`."""
    add_storm_arguments(parser)
    output_format = parser.add_mutually_exclusive_group()
    output_format.add_argument("--geojson", action="store_true", help="print GeoJSON instead of CSV")
    output_format.add_argument(
        "--bulletins", action="store_true", help="print every bulletin after the observed fixes"
    )


def print_tracks(args: argparse.Namespace) -> None:
    """Print the selected storms as CSV or GeoJSON."""
    tracks = load_selected_tracks(args)
    if args.geojson:
        print(encode_tracks_geojson(tracks))
    else:
        print_table(build_bulletin_table(tracks) if args.bulletins else build_track_export_table(tracks))


def add_analogs_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `analogs`."""
    add_track_stage_arguments(parser)
    add_reservoir_option(parser, default=None, description="for --method ahead")
    add_setting_options(parser, select_settings("analogs"), _ANALOG_OPTION_OVERRIDES)


def print_analogs(args: argparse.Namespace) -> None:
    """Print the ranked analogs as CSV."""
    scenario = build_scenario_from_args(args)
    search = scenario.analogs()
    first, last = search.query.time[[0, -1]]
    span = f"from {first}Z to {last}Z" if search.method == "ahead" else f"up to {last}Z"
    print_stderr(f"{scenario.storm.label} {span} against {search.credit}; distances in {search.unit}.")
    print_messages(search.messages)
    print_table(search.table())


def add_forecast_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `forecast`."""
    add_track_stage_arguments(parser, "; all: every fix of every storm, untuned")
    parser.add_argument(
        "--method",
        dest="track_method",
        type=lambda name: name.replace("-", "_"),
        choices=TRACK_METHODS,
        help="default is our LSTM; paper is the published four-step recipe, to 24 h. "
        "Without this option, an official forecast is printed where one has been issued.",
    )
    parser.add_argument(
        "--count",
        type=parse_integer,
        metavar="N",
        help=f"analogs to learn from (unless given: none for default, {PAPER_ANALOG_COUNT} for paper, "
        f"{ANALOG_MEAN_COUNT} for analog_mean)",
    )
    parser.add_argument(
        "--seed", dest="training_seed", type=int, default=0, metavar="N", help="for training on analogs"
    )


def print_track_forecast(args: argparse.Namespace) -> None:
    """Print the track forecast, or with `--at all` the hindcasts, as CSV."""
    method = args.track_method or "default"
    uses_model = args.track_method is not None or args.count is not None
    if args.count is not None and method in ("persistence", "cliper"):
        raise InputError("--method {method} uses no analogs. Leave out --count.", method=method)
    settings = get_raw_setting_options(args)
    if "agency" in settings and (uses_model or settings.get("at") == "all"):
        raise InputError("--agency prints that agency's forecast. Leave out --method, --count and --at all.")
    if settings.get("at") == "all":
        _print_hindcasts(args, method)
        return
    scenario = build_scenario_from_args(args)
    forecast = (
        forecast_track_by_method(method, scenario, args.count, args.training_seed)
        if uses_model
        else scenario.forecast()
    )
    if forecast.bulletins:
        kind = "the official forecast" if forecast.method == "official" else "a model forecast"
        print_stderr(f"This is {kind}. For our own, add --method default.")
    print_messages((*scenario.list_track_messages(), *forecast.messages))
    print_table(forecast.table())


def parse_integer(text: str) -> int:
    """Parse an integer that may have thousands separators, as in 1,000."""
    return int(text.replace(",", ""))


def _print_hindcasts(args: argparse.Namespace, method: str) -> None:
    if method not in PRETRAINED_METHODS or args.count is not None:
        raise InputError(
            "--at all takes no --count, and only the methods {names}.", names=", ".join(PRETRAINED_METHODS)
        )
    tracks = load_selected_tracks(args)
    histories = [track.get_history() for track in tracks if (~track.is_forecast).sum() > 1]
    if not histories:
        raise InputError("No storm here has the two observed fixes that a forecast needs.")
    if len(histories) < len(tracks):
        print_stderr(
            f"Storms skipped because they have fewer than two observed fixes: {len(tracks) - len(histories)}."
        )
    print_table(build_hindcast_table(histories, PRETRAINED_METHODS[method]))


HANDLERS = {
    "track": (add_track_arguments, print_tracks),
    "analogs": (add_analogs_arguments, print_analogs),
    "forecast": (add_forecast_arguments, print_track_forecast),
}
