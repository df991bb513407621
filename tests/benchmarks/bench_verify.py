"""The hindcasts in two processes, compared with one process. Both must print the same scores."""

import time

from core.reservoir.gauge_records import load_reservoir_records
from core.reservoir.reservoir import load_bundled_reservoir
from tests.benchmarks.timing import run_python

COMMANDS = ("verify inflow", "verify release --quick", "verify enso --quick")


def time_command(command, process_count):
    start = time.perf_counter()
    scores = run_python("-m", "core", *command.split(), "--processes", process_count)
    return time.perf_counter() - start, scores


def run_benchmarks():
    load_reservoir_records(load_bundled_reservoir())  # Raises without the records, which skips this topic.
    for command in COMMANDS:
        parallel_s, parallel_scores = time_command(command, 2)
        serial_s, serial_scores = time_command(command, 1)
        assert parallel_scores, f"{command} printed no scores"
        assert parallel_scores == serial_scores, f"the scores of {command} depend on the process count"
        yield f"`{command}` in two processes", "the same in one", parallel_s, serial_s
