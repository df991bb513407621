"""The `watch` commands, which edit and report on the event file of a live storm."""

import argparse
from pathlib import Path

from ..errors import InputError
from ..io.archives import load_archive
from ..io.gauges.options import GaugeOptions
from ..io.tables.files import read_file_bytes
from ..io.tracks.options import TrackOptions
from ..language import Message
from ..reporting.text.inputs import build_inputs_table, format_entry, format_source
from ..reservoir.reservoir import find_reservoir_key
from ..times import UTC_DISPLAY_ZONE
from ..tracks.merging import is_same_storm
from ..workspace.log.entries import IssuedForecast, Remark
from ..workspace.log.event_file import read_event_file
from ..workspace.log.file_inputs import CONTENTS, add_files, read_input_file
from ..workspace.log.flags import get_accepted_readings
from ..workspace.log.recording import add_remark, confirm_entry, find_entry_to_undo, find_input, retract_entry
from ..workspace.log.setting_inputs import add_settings
from ..workspace.settings import SETTINGS
from ..workspace.watch.ages import get_watch_time
from ..workspace.watch.assessment import assess_storm
from ..workspace.watch.issuing import build_history_table
from ..workspace.watch.records import save_watch_readings
from ..workspace.watch.review import compare_releases, score_forecasts_by_lead
from ..workspace.workspace import RESERVOIR_PARAMETER, Workspace
from .options.parsing import add_gauge_options, add_track_options, get_table_options
from .options.settings import RESET_TEXT, add_setting_options, get_raw_setting_options, parse_setting_options
from .output import print_stderr, print_table
from .watch_edits import NO_FORECAST_EXIT_CODE, Change, add_event_argument, edit_event, print_edit_summary


def add_entry_arguments(parser: argparse.ArgumentParser) -> None:
    """Add EVENT and ID, which identify one input."""
    add_event_argument(parser)
    parser.add_argument("id", type=int, metavar="ID", help="an id that 'watch inputs' lists")


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `watch add`."""
    add_event_argument(parser)
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="bulletins, rain forecasts or readings"
    )
    parser.add_argument("--storm", metavar="NAME", help="which storm, in files that have several")
    parser.add_argument("--as", dest="content", choices=CONTENTS, help="what the files hold")
    parser.add_argument("--note", default="", metavar="TEXT", help="for the next shift and the briefing")
    parser.add_argument("--author", default="", metavar="NAME", help="of the note or the decision")
    parser.add_argument("--decided-cms", type=float, metavar="N", help="the release that was ordered")
    parser.add_argument("--reservoir", metavar="NAME", help="the reservoir that the event is for")
    recorded_settings = (
        setting for setting in SETTINGS.values() if setting.is_recorded and setting.stage != "report"
    )
    add_setting_options(parser, recorded_settings, can_reset=True)
    parser.epilog = (
        f"A setting holds from now on, and the value '{RESET_TEXT}' resets it. "
        "A level, inflow or release is a reading at the event's newest time. "
        f"If no forecast can be made, the inputs are saved and the exit code is {NO_FORECAST_EXIT_CODE}."
    )
    add_gauge_options(add_track_options(parser))


def add_inputs(args: argparse.Namespace) -> int:
    """Add the inputs in one transaction, creating the event file if necessary. Return the exit code."""
    raw_settings = get_raw_setting_options(args)
    # Parse before the file is locked, so that an error names the option.
    parse_setting_options({name: text for name, text in raw_settings.items() if text != RESET_TEXT})
    changes = {
        SETTINGS[name].parameter: None if text == RESET_TEXT else text for name, text in raw_settings.items()
    }
    has_remark = bool(args.note.strip()) or args.decided_cms is not None
    if args.author and not has_remark:
        print_stderr("--author is unused, because it signs a note or a decision and neither is given.")
    contents = [(path.name, read_file_bytes(path)) for path in args.files]

    def apply_inputs(workspace: Workspace) -> list[Message]:
        messages = []
        if args.reservoir is not None:
            key = None if args.reservoir == RESET_TEXT else find_reservoir_key(args.reservoir)
            messages += add_settings(workspace, {RESERVOIR_PARAMETER: key})
        site, gauge_options = workspace.reservoir.model.site, get_table_options(args, GaugeOptions)
        gauge_options.update(reservoir=site.name)
        options = TrackOptions(**get_table_options(args, TrackOptions)), GaugeOptions(**gauge_options)
        files = [read_input_file(name, data, args.content, *options) for name, data in contents]
        messages += add_files(workspace, files, args.storm)
        messages += add_settings(workspace, changes)
        if has_remark:
            add_remark(workspace, Remark(args.note, args.author, args.decided_cms))
        return messages

    return _edit_and_report(args.event, apply_inputs, can_create=True)


def print_inputs(args: argparse.Namespace) -> None:
    """Print the event's inputs as CSV."""
    print_table(build_inputs_table(read_event_file(args.event)))


def retract_input(args: argparse.Namespace) -> int:
    """Retract the input ID, and update the forecasts."""
    return _edit_and_report(args.event, lambda workspace: _retract_and_describe(workspace, args.id))


def undo_input(args: argparse.Namespace) -> int:
    """Retract the newest input that a user entered, and update the forecasts."""

    def retract_newest(workspace: Workspace) -> list[Message]:
        if (entry := find_entry_to_undo(workspace)) is None:
            raise InputError("The event has no input to undo.")
        return _retract_and_describe(workspace, entry.id)

    return _edit_and_report(args.event, retract_newest)


def confirm_input(args: argparse.Namespace) -> int:
    """Confirm the input ID, and update the forecasts."""
    return _edit_and_report(args.event, lambda workspace: confirm_entry(workspace, args.id))


def add_history_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `watch history`."""
    add_event_argument(parser)
    parser.add_argument(
        "--all",
        action="store_true",
        help="also retracted forecasts and other reservoirs', in the order of issue",
    )


def print_history(args: argparse.Namespace) -> None:
    """Print the issued forecasts as CSV."""
    workspace = read_event_file(args.event)
    log = workspace.log
    if args.all:
        entries = [entry for entry in log.entries if entry.kind == "forecast"]
        table = build_history_table(entry.get_payload(IssuedForecast) for entry in entries)
        table["reservoir"] = [entry.reservoir for entry in entries]
        table["status"] = [log.get_status(entry) for entry in entries]
    else:
        table = build_history_table(log.get_forecasts(workspace.reservoir_key))
    print_table(table)


def add_review_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `watch review`."""
    add_event_argument(parser)
    parser.add_argument(
        "--releases", action="store_true", help="the advised, decided and measured release by hour"
    )


def print_review(args: argparse.Namespace) -> None:
    """Print the scores by lead time, or with `--releases` the hourly releases, as CSV."""
    workspace = read_event_file(args.event)
    log, reservoir_key = workspace.log, workspace.reservoir_key
    forecasts, readings = log.get_forecasts(reservoir_key), get_accepted_readings(workspace)
    if args.releases:
        print_table(compare_releases(forecasts, log.get_remarks(reservoir_key), readings))
    else:
        print_table(score_forecasts_by_lead(forecasts, readings))


def save_readings(args: argparse.Namespace) -> None:
    """Save the readings for the next fit, and warn if the storm is not in the archive."""
    workspace = read_event_file(args.event)
    path = save_watch_readings(workspace)
    print_stderr(f"Wrote {path}. The next 'fit reservoir' for {workspace.reservoir.name} reads it.")
    archive, storm = load_archive(), workspace.log.storm
    if storm and not any(
        is_same_storm(track, storm) for track in archive.tracks if track.season == storm.season
    ):
        print_stderr(
            f"{storm.label} is not in the archive yet, so a fit will skip it. Add it with: data seasons"
        )


def _retract_and_describe(workspace: Workspace, entry_id: int) -> list[Message]:
    """Retract the input `entry_id`, and return a message that describes it."""
    entry = find_input(workspace, entry_id)
    retract_entry(workspace, entry_id)
    details = {"source": format_source(entry), "summary": format_entry(entry, UTC_DISPLAY_ZONE)}
    return [Message("Retracted input {id} ({source}). {summary}", "input_retracted", id=entry_id, **details)]


def _edit_and_report(path: Path, apply_change: Change, can_create: bool = False) -> int:
    """Edit the event, print the summary, and return the exit code."""
    edit = edit_event(path, apply_change, can_create)
    workspace, time = edit.workspace, get_watch_time(edit.workspace.log)
    assessment = None if workspace.log.storm is None else assess_storm(workspace, time, edit.build_scenario)
    print_edit_summary(edit, assessment)
    return NO_FORECAST_EXIT_CODE if assessment and assessment.failure else 0


HANDLERS = {
    "watch add": (add_input_arguments, add_inputs),
    "watch inputs": (add_event_argument, print_inputs),
    "watch retract": (add_entry_arguments, retract_input),
    "watch undo": (add_event_argument, undo_input),
    "watch confirm": (add_entry_arguments, confirm_input),
    "watch history": (add_history_arguments, print_history),
    "watch review": (add_review_arguments, print_review),
    "watch keep": (add_event_argument, save_readings),
}
