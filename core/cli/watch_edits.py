"""The steps that every `watch` command which edits an event shares: the transaction, and its summary."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..language import INFO, Message
from ..reporting.text.watch import (
    format_assessment,
    format_forecast_change,
    format_issued_forecast,
    format_watch_disclaimer,
    format_watch_order,
)
from ..times import UTC_DISPLAY_ZONE
from ..workspace.building import list_flag_messages
from ..workspace.log.entries import IssuedForecast
from ..workspace.log.event_file import edit_event_file
from ..workspace.scenario import Scenario
from ..workspace.watch.assessment import Assessment, CachingScenarioBuilder
from ..workspace.watch.issuing import issue_forecasts
from ..workspace.workspace import Workspace
from .output import print_messages, print_stderr, print_text

NO_FORECAST_EXIT_CODE = 5

Change = Callable[[Workspace], list[Message] | None]


@dataclass(frozen=True, eq=False)
class EventEdit:
    """A saved change: its messages, the forecasts before it, and those that it issued or failed to issue.

    `build_scenario` reuses the results of the forecast that was issued for now.
    """

    workspace: Workspace
    messages: list[Message]
    previous_forecasts: list[IssuedForecast]
    issued: list[IssuedForecast]
    failures: list[Message]
    build_scenario: CachingScenarioBuilder


def add_event_argument(parser: argparse.ArgumentParser) -> None:
    """Add EVENT, the path of the event file."""
    parser.add_argument("event", type=Path, metavar="EVENT", help="the event file, such as fung-wong.tfevent")


def edit_event(path: Path, apply_change: Change, can_create: bool = False) -> EventEdit:
    """Call `apply_change` and issue the forecasts, in one transaction."""
    with edit_event_file(path, can_create) as workspace:
        is_new = not workspace.log.entries
        previous_forecasts = workspace.log.get_forecasts(workspace.reservoir_key)
        messages = apply_change(workspace) or []
        issued, failures = issue_forecasts(workspace, builder := CachingScenarioBuilder())
    if is_new:
        print_stderr(f"Started a new event: {path}")
    return EventEdit(workspace, messages, previous_forecasts, issued, failures, builder)


def print_edit_summary(edit: EventEdit, assessment: Assessment | None) -> None:
    """Print the messages, then the forecast in force and its order, or the reason that there is none.

    `assessment` is that of the event's storm, if it has one.
    """
    workspace, failure = edit.workspace, assessment and assessment.failure
    other_failures = [message for message in edit.failures if message.values["reason"] != failure]
    scenario = None if assessment is None else assessment.scenario
    warnings = [] if scenario is None else _list_warnings(scenario)
    print_messages([*edit.messages, *list_flag_messages(workspace), *warnings, *other_failures])
    if assessment is None:
        print_text("The event has no forecast yet.\n")
    elif scenario is None:
        print_stderr(format_assessment(assessment))
        print_text("The inputs are saved, but the event has no current forecast or order.\n")
    else:
        forecasts = workspace.log.get_forecasts(workspace.reservoir_key)
        forecast_text = format_issued_forecast(forecasts[-1], UTC_DISPLAY_ZONE, assessment)
        lines = (
            f"New forecasts: {len(edit.issued)}. {forecast_text}",
            _format_change(edit, forecasts),
            format_watch_order(scenario, assessment.time, UTC_DISPLAY_ZONE),
            format_watch_disclaimer(scenario),
        )
        print_text("\n".join(lines) + "\n")


def _list_warnings(scenario: Scenario) -> list[Message]:
    """Return the warnings about the inflow forecast of `scenario`, and about its plan if it has one."""
    messages = list(scenario.list_inflow_messages())
    with suppress(InputError):  # `format_watch_order` reports why there is no plan.
        messages += scenario.list_release_messages() if scenario.has_level else ()
    return [message for message in messages if message.severity != INFO]


def _format_change(edit: EventEdit, forecasts: list[IssuedForecast]) -> str:
    """Describe how `edit` changed the forecast in force, which is the last of `forecasts`."""
    if any(forecast.time == forecasts[-1].time for forecast in edit.issued):
        return format_forecast_change(forecasts, UTC_DISPLAY_ZONE)
    if edit.previous_forecasts[-1:] != forecasts[-1:]:
        return "This earlier forecast is in force again."
    return "Nothing has changed for now."
