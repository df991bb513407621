"""The entry point: dispatch the command, and report bad input as one message and exit code 2."""

import argparse
import errno
import glob
import importlib
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import InputError
from ..threads import limit_blas_threads

# The summary of each command, by module. Only the module of the requested command is imported. Its
# `HANDLERS` maps the command to two functions: one adds the arguments, and the other runs it.
COMMANDS_BY_MODULE = {
    "tracks": {
        "track": "print a storm's fixes as they were read",
        "analogs": "rank the past storms most like this one",
        "forecast": "forecast the track",
    },
    "reservoir": {
        "inflow": "forecast the reservoir's hourly inflow",
        "release": "plan the reservoir's release",
        "briefing": "print the one-page HTML briefing",
    },
    "events": {"events": "list every recorded storm's rain and inflow at the reservoir"},
    "watch_update": {"watch update": "add new data from the live feeds to an event file"},
    "watch": {
        "watch add": "add bulletins, rain or readings to an event file",
        "watch inputs": "list an event's inputs, with their sources, times and status",
        "watch retract": "retract one of an event's inputs",
        "watch undo": "retract the newest input that a person entered",
        "watch confirm": "accept a flagged input, or restore a retracted one",
        "watch history": "list an event's forecasts as they were issued",
        "watch review": "score an event's forecasts against its readings",
        "watch keep": "add an event's readings to the records, for the next fit",
    },
    "data": {"data": "list, download or add records"},
    "verify": {
        "verify tracks": "score the track forecasts",
        "verify inflow": "score the inflow forecasts",
        "verify release": "simulate the release plan on past floods",
        "verify enso": "score the ENSO classifiers",
    },
    "fit": {
        "fit reservoir": "fit a reservoir's inflow model to its records",
        "fit tracks": "refit the track forecast",
        "fit enso": "recompute the ENSO episodes",
    },
}
GROUPS = {
    "watch": "follow a live typhoon",
    "verify": "score every method under its test protocol",
    "fit": "refit a model",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, or the dashboard if there is none, and return the exit code."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    if not arguments or (arguments[0].startswith("--") and "." in arguments[0]):
        from .dashboard import serve_dashboard

        return serve_dashboard(arguments)
    if sys.platform == "win32":  # Windows shells do not expand wildcards such as *.nc.
        arguments = [name for argument in arguments for name in _expand_wildcards(argument)]
    args = _build_parser(arguments).parse_args(arguments)
    limit_blas_threads()
    try:
        exit_code = int(args.run(args) or 0)
        sys.stdout.flush()
        return exit_code
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        _discard_stdout()  # The reader, such as `head`, has closed the pipe.
    except PermissionError as error:
        print(f"error: Cannot access '{error.filename}': {error.strerror}.", file=sys.stderr)
        return 2
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG):
            raise
        _discard_stdout()
        print(f"error: The output could not be written completely: {error.strerror}.", file=sys.stderr)
        return 2
    return 0


def _discard_stdout() -> None:
    """Redirect standard output to the null device, so that Python's flush at exit does not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _expand_wildcards(argument: str) -> list[str]:
    """Return the paths that match `argument`, or `argument` itself if there are none."""
    paths = glob.glob(argument) if "*" in argument else []  # noqa: PTH207 (it may be absolute)
    return sorted(paths) or [argument]


def _build_parser(arguments: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="typhoonflow",
        description="With no command, starts the dashboard; Streamlit's --server.* options pass through.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    groups = {
        name: commands.add_parser(name, help=summary).add_subparsers(required=True, metavar="SUBJECT")
        for name, summary in GROUPS.items()
    }
    for module_name, summaries in COMMANDS_BY_MODULE.items():
        for name, summary in summaries.items():
            words = name.split()
            command = groups.get(words[0], commands).add_parser(words[-1], help=summary, description=summary)
            if arguments[: len(words)] == words:
                add_arguments, run = importlib.import_module(f".{module_name}", __package__).HANDLERS[name]
                add_arguments(command)
                command.set_defaults(run=run)
    return parser
