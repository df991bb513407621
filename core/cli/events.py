"""The command `events`: the catalogue of recorded storms, or the flood frequency table."""

import argparse

from ..records.frequency import DEFAULT_DISTRIBUTION, DISTRIBUTIONS
from ..reporting.text.events import format_record_limitations
from ..reservoir.reservoir import load_reservoir
from ..workspace.catalogue import build_design_flood_table, build_event_catalogue
from .options.common import add_reservoir_option
from .output import print_stderr, print_table


def add_events_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `events`."""
    add_reservoir_option(parser)
    parser.add_argument(
        "--frequency",
        nargs="?",
        const=DEFAULT_DISTRIBUTION,
        choices=DISTRIBUTIONS,
        help="print the peak for each return period instead, by this distribution (default: gumbel)",
    )


def print_events(args: argparse.Namespace) -> None:
    """Print the catalogue, or with `--frequency` the design floods, as CSV."""
    model = load_reservoir(args.reservoir).model
    if args.frequency is None:
        print_table(build_event_catalogue(model).convert_dtypes())
    else:
        print_table(build_design_flood_table(model, args.frequency).convert_dtypes())
        print_stderr(format_record_limitations(model))


HANDLERS = {"events": (add_events_arguments, print_events)}
