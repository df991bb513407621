"""The options for the reservoir, for training and for parallel workers."""

import argparse

from ...reservoir.reservoir import BUNDLED_RESERVOIR_KEY


def add_reservoir_option(
    parser: argparse.ArgumentParser,
    default: str | None = BUNDLED_RESERVOIR_KEY,
    description: str = "a fitted reservoir's name",
) -> None:
    """Add `--reservoir`. With `default=None`, an event file's own reservoir applies unless it is given."""
    parser.add_argument(
        "--reservoir", default=default, help=f"{description} (default: {BUNDLED_RESERVOIR_KEY})"
    )


def add_training_options(parser: argparse.ArgumentParser, default_epochs: int) -> None:
    """Add `--epochs` and the worker options."""
    parser.add_argument(
        "--epochs", type=int, default=default_epochs, help="for our networks (default: %(default)s)"
    )
    add_worker_options(parser)


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    """Add `--processes` and `--cluster`, the arguments of `configure_workers`."""
    parser.add_argument("--processes", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--cluster", metavar="ADDRESS", help="run on this Dask scheduler's workers instead")
