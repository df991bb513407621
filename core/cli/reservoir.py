"""The commands for a storm at a reservoir: `inflow`, `release` and `briefing`."""

import argparse
from collections.abc import Mapping

from ..errors import InputError
from ..language import ENGLISH, LANGUAGES, tr, use_language
from ..reporting.text.inflow import format_forecast_basis, format_inflow_metrics, format_what_if_result
from ..reporting.text.release import (
    build_risk_table,
    format_disclaimer,
    format_plan_metrics,
    format_release_advice,
    format_replanning_triggers,
)
from ..times import TAIWAN_DISPLAY_ZONE, UTC_DISPLAY_ZONE, format_iso_minute
from ..workspace.flag_messages import list_screening_messages
from ..workspace.scenario import Scenario
from .options.scenario import (
    add_inflow_stage_arguments,
    add_release_stage_arguments,
    build_scenario_from_args,
    load_workspace,
)
from .options.settings import add_setting_options, select_settings
from .output import print_messages, print_stderr, print_table, print_text


def print_inflow_forecast(args: argparse.Namespace) -> None:
    """Print the inflow forecast as CSV."""
    scenario = build_scenario_from_args(args)
    _print_inflow_summary(scenario)
    print_table(scenario.inflow().table())


def add_release_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `release`."""
    add_release_stage_arguments(parser)
    parser.add_argument("--orders", action="store_true", help="one row for each change of release")


def print_release_plan(args: argparse.Namespace) -> None:
    """Print the plan as CSV, and its advice and risks to standard error. The level must be known."""
    scenario = build_scenario_from_args(args)
    if not scenario.has_level:
        if scenario.screening is not None:
            print_messages(list_screening_messages(scenario.screening))
        raise InputError("A plan needs the level now. Give --level-m, or a level in the --measured file.")
    plan = scenario.release()
    _print_inflow_summary(scenario)
    print_messages(scenario.list_release_messages())
    print_stderr(format_release_advice(plan, UTC_DISPLAY_ZONE))
    print_stderr(format_replanning_triggers(plan, UTC_DISPLAY_ZONE))
    _print_metrics(format_plan_metrics(plan))
    if (schedule_outcome := scenario.own_release()) is not None:
        print_stderr(
            build_risk_table(plan, {"Plan": plan.outcome, "Your schedule": schedule_outcome}).to_string()
        )
    print_stderr(format_disclaimer(scenario.limits))
    print_table(plan.orders() if args.orders else plan.table())


def add_briefing_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `briefing`."""
    add_release_stage_arguments(parser)
    add_setting_options(parser, select_settings("analogs", "report"))
    parser.add_argument("--lang", choices=LANGUAGES, default=ENGLISH, help="the briefing's language")
    parser.add_argument("--utc", action="store_true", help="show times in UTC, not in Taiwan time")


def print_briefing(args: argparse.Namespace) -> None:
    """Print the briefing as HTML, with the forecast history if STORM is an event file."""
    from ..reporting.exports.briefing import render_briefing  # Plotly is slow to import.
    from ..workspace.watch.issuing import select_watch_history

    with use_language(args.lang):
        workspace = load_workspace(args)
        scenario = build_scenario_from_args(args, workspace)
        history = select_watch_history(workspace, scenario) if workspace else ([], [])
        print_text(render_briefing(scenario, UTC_DISPLAY_ZONE if args.utc else TAIWAN_DISPLAY_ZONE, *history))


def _print_inflow_summary(scenario: Scenario) -> None:
    """Print the forecast's basis and messages, and any thresholds or what-if result, to standard error."""
    print_stderr(format_forecast_basis(scenario.inflow(), UTC_DISPLAY_ZONE))
    print_messages(scenario.list_inflow_messages())
    if rejected := [flag for flag in scenario.flags if flag.is_rejected]:
        hour = format_iso_minute(rejected[-1].time)
        print_stderr(f"If a flagged reading is right, confirm its hour, as in --confirm-reading {hour}Z")
    if (scenario.threshold_cms, scenario.second_threshold_cms) != (None, None):
        _print_metrics(format_inflow_metrics(scenario.inflow(), scenario.thresholds_cms, UTC_DISPLAY_ZONE))
    if (what_if_forecast := scenario.what_if()) is not None:
        print_stderr(format_what_if_result(what_if_forecast, scenario.inflow(), UTC_DISPLAY_ZONE))


def _print_metrics(metrics: Mapping[str, tuple[str, str]]) -> None:
    """Print each (value, detail) of `metrics` with its label to standard error."""
    for label, (value, detail) in metrics.items():
        print_stderr(tr("{label}: {value} ({detail}).", label=label, value=value, detail=detail))


HANDLERS = {
    "inflow": (add_inflow_stage_arguments, print_inflow_forecast),
    "release": (add_release_arguments, print_release_plan),
    "briefing": (add_briefing_arguments, print_briefing),
}
