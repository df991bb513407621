"""The `watch update` command: poll the feeds, assess every active storm, and raise the alert."""

import argparse
import os
import shlex
import subprocess
import sys
from itertools import count
from pathlib import Path

from ..errors import InputError
from ..io.feeds.cwa import CWA_KEY_VARIABLE
from ..language import Message
from ..reporting.text.messages import MIN_REPORTED_PROBABILITY
from ..reporting.text.watch import format_assessment, format_unverified_rain_warning
from ..reservoir.reservoir import make_reservoir_key
from ..tracks.track import Track
from ..workspace.log.event_file import EVENT_SUFFIX, is_event_path, read_event_file
from ..workspace.log.setting_inputs import add_settings
from ..workspace.watch.alerts import STORM_NOT_FOUND, Assessments, assess_active_storms, update_watch
from ..workspace.watch.feeds import FEED_FAULT_CODES, poll_feeds
from ..workspace.watch.following import get_reservoir_settings, is_watch_of
from ..workspace.workspace import Workspace
from .output import print_stderr, print_text
from .watch_edits import NO_FORECAST_EXIT_CODE, add_event_argument, edit_event, print_edit_summary

ALERT_EXIT_CODE, FEED_FAULT_EXIT_CODE = 3, 4


def add_update_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `watch update`."""
    add_event_argument(parser)
    parser.add_argument(
        "--storm", metavar="NAME", help="for a new event (default: the one most likely to bring a flood)"
    )
    parser.add_argument(
        "--settings-from",
        type=Path,
        metavar="EVENT",
        help="for a new event: use the reservoir, limits and thresholds of this other one",
    )
    parser.add_argument(
        "--open-meteo", action="store_true", help="also fetch its ensemble rain, unverified here"
    )
    parser.add_argument(
        "--alert-chance",
        type=float,
        metavar="P",
        help=f"exit with code {ALERT_EXIT_CODE} if, for any active storm, the probability of exceeding the "
        "threshold from now on is P (0 to 1) or more",
    )
    parser.epilog = (
        f"Set {CWA_KEY_VARIABLE} to use CWA's keyed service. The exit code is {FEED_FAULT_EXIT_CODE} if a "
        f"feed fails, and otherwise {NO_FORECAST_EXIT_CODE} if no forecast can be made."
    )


def update_from_feeds(args: argparse.Namespace) -> int:
    """Add the feeds' data to the event, report on every active storm, and return the exit code."""
    if args.alert_chance is not None and not 0 <= args.alert_chance <= 1:
        raise InputError("--alert-chance must be between 0 and 1, such as 0.3 for 30%.")
    stored = read_event_file(args.event) if is_event_path(args.event) else Workspace()
    raw_settings = _read_initial_settings(stored, args.settings_from)
    add_settings(stored, raw_settings)  # They select the reservoir to poll. This copy is not saved.
    results = poll_feeds(stored.reservoir, os.environ.get(CWA_KEY_VARIABLE) or None, args.open_meteo)
    edit = edit_event(
        args.event,
        lambda workspace: (
            add_settings(workspace, raw_settings) + update_watch(workspace, results, args.storm)
        ),
        can_create=True,
    )
    assessments = assess_active_storms(edit.workspace, results, edit.build_scenario)
    print_edit_summary(edit, assessments.followed)
    if args.open_meteo:
        print_stderr(format_unverified_rain_warning())
    print_text("".join(f"{line}\n" for line in _format_storm_lines(args, edit.workspace, assessments)))
    return _select_exit_code(assessments, edit.messages, args.alert_chance)


def _read_initial_settings(workspace: Workspace, source: Path | None) -> dict[str, str]:
    """Return the reservoir settings of the event `source`, unless `workspace` already has a storm."""
    if source is not None and workspace.log.storm is not None:
        print_stderr("--settings-from is unused, because the event is not new.")
        return {}
    return {} if source is None else get_reservoir_settings(read_event_file(source))


def _format_storm_lines(
    args: argparse.Namespace, workspace: Workspace, assessments: Assessments
) -> list[str]:
    """Return a line for each alert and each other storm, and the command that follows a threatening one."""
    has_forecast = assessments.followed is not None and assessments.followed.failure is None
    caveat = "This event's order does not include it. " if has_forecast else ""
    lines = []
    for assessment in assessments.all:
        has_alert = args.alert_chance is not None and assessment.has_alert(args.alert_chance)
        is_other = assessment is not assessments.followed
        if has_alert or is_other:
            lines.append(f"{'ALERT.' if has_alert else 'Also active.'} {format_assessment(assessment)}")
        if is_other and (has_alert or assessment.has_alert(MIN_REPORTED_PROBABILITY)):
            command = _format_follow_command(args, workspace, assessment.storm)
            lines.append(f"{caveat}To follow it, run:\n{command}")
    return lines


def _format_follow_command(args: argparse.Namespace, workspace: Workspace, storm: Track) -> str:
    """Return the command that follows `storm` in an event of its own, with the options of `args`."""
    name = storm.name if storm.name.isascii() and storm.name[:1].isalpha() else storm.storm_id
    path = _select_event_path(args.event.parent, storm, workspace.reservoir_key)
    words = ["typhoonflow", "watch", "update", str(path), "--storm", name]
    if get_reservoir_settings(workspace) and not path.exists():
        words += ["--settings-from", str(args.event)]
    if args.open_meteo:
        words.append("--open-meteo")
    if args.alert_chance is not None:
        words += ["--alert-chance", f"{args.alert_chance:g}"]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _select_event_path(directory: Path, storm: Track, reservoir_key: str) -> Path:
    """Return a path named after `storm` that is either unused, or its event at this reservoir."""
    stem = make_reservoir_key(storm.label if storm.name else storm.storm_id)
    paths = (directory / f"{stem}{f'-{number}' if number > 1 else ''}{EVENT_SUFFIX}" for number in count(1))
    return next(path for path in paths if not path.exists() or _is_event_of(path, storm, reservoir_key))


def _is_event_of(path: Path, storm: Track, reservoir_key: str) -> bool:
    try:
        return is_watch_of(read_event_file(path), storm, reservoir_key)
    except InputError:
        return False


def _select_exit_code(assessments: Assessments, messages: list[Message], alert_chance: float | None) -> int:
    """An alert outranks a feed fault, which outranks a missing forecast.

    With `alert_chance`, every active storm needs a forecast, since any of them could raise the alert.
    """
    codes = {message.code for message in messages}
    if alert_chance is not None and any(assessment.has_alert(alert_chance) for assessment in assessments.all):
        return ALERT_EXIT_CODE
    if codes.intersection(FEED_FAULT_CODES):
        return FEED_FAULT_EXIT_CODE
    required = [assessments.followed] if alert_chance is None else assessments.all
    has_failure = any(assessment and assessment.failure for assessment in required)
    return NO_FORECAST_EXIT_CODE if has_failure or STORM_NOT_FOUND.code in codes else 0


HANDLERS = {"watch update": (add_update_arguments, update_from_feeds)}
