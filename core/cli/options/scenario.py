"""The arguments that define a scenario."""

import argparse
from pathlib import Path

from ...reservoir.reservoir import BUNDLED_RESERVOIR_KEY, find_reservoir_key, load_reservoir
from ...times import parse_utc_time
from ...workspace.building import build_scenario
from ...workspace.log.event_file import is_event_path, read_event_file
from ...workspace.log.setting_inputs import add_settings
from ...workspace.scenario import Scenario
from ...workspace.settings import SETTINGS
from ...workspace.workspace import RESERVOIR_PARAMETER, Workspace
from .common import add_reservoir_option
from .gauge_files import add_gauge_file_options, read_measured_file, read_rain_forecast_files
from .settings import add_setting_options, get_raw_setting_options, parse_setting_options, select_settings
from .storm import add_storm_arguments, load_selected_archive, load_selected_track


def add_track_stage_arguments(parser: argparse.ArgumentParser, at_help_suffix: str = "") -> None:
    """Add STORM, `--at` and `--agency`. `at_help_suffix` is appended to the help of `--at`."""
    add_storm_arguments(parser)
    at_setting = SETTINGS["at"]
    add_setting_options(
        parser, [at_setting, SETTINGS["agency"]], {"at": {"help": at_setting.description + at_help_suffix}}
    )


def add_inflow_stage_arguments(parser: argparse.ArgumentParser) -> None:
    """Add STORM, the reservoir, and the settings and files that an inflow forecast uses."""
    add_storm_arguments(parser)
    add_reservoir_option(parser, default=None)
    add_setting_options(parser, select_settings("track", "inflow", "probability", "what_if"))
    add_gauge_file_options(parser)


def add_release_stage_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the inflow arguments, and the settings of the release plan."""
    add_inflow_stage_arguments(parser)
    add_setting_options(parser, select_settings("release", "schedule"))


def load_workspace(args: argparse.Namespace) -> Workspace | None:
    """Load the event that STORM names, at the selected reservoir; `None` if STORM is not an event file.

    The file is not modified.
    """
    if not is_event_path(Path(args.source)):
        return None
    workspace = read_event_file(Path(args.source))
    if name := getattr(args, "reservoir", None):
        add_settings(workspace, {RESERVOIR_PARAMETER: find_reservoir_key(name)})
    return workspace


def build_scenario_from_args(args: argparse.Namespace, workspace: Workspace | None = None) -> Scenario:
    """Build the scenario of `args`. For an event, they override its inputs and leave the file unchanged."""
    fields = parse_setting_options(get_raw_setting_options(args))
    workspace = workspace or load_workspace(args)
    reservoir_name = getattr(args, "reservoir", None) or BUNDLED_RESERVOIR_KEY
    reservoir = workspace.reservoir if workspace else load_reservoir(reservoir_name)
    if "measured" in args:
        site = reservoir.model.site
        tables = {
            "rain_forecast": read_rain_forecast_files(args, site, fields.get("at")),
            "readings": read_measured_file(args, site, fields.get("at")),
        }
        fields |= {name: table for name, table in tables.items() if table is not None}
    confirmed = [parse_utc_time(text) for text in getattr(args, "confirm_reading", None) or ()]
    if workspace is None:
        track, archive = load_selected_track(args), load_selected_archive(args)
        return Scenario(track, reservoir=reservoir, archive=archive, confirmed_readings=confirmed, **fields)
    event_scenario = build_scenario(workspace, fields.get("at"))
    fields["confirmed_readings"] = [*confirmed, *event_scenario.confirmed_readings]
    if "readings" in fields and event_scenario.readings is not None:
        fields["readings"] = fields["readings"].combine_first(event_scenario.readings)
    return event_scenario.but(archive=load_selected_archive(args), **fields)
