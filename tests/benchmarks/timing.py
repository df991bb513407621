"""Timing helpers for the benchmarks."""

import subprocess
import sys
import timeit

from core.paths import ROOT


def measure_min_seconds(function, repeat=3):
    return min(timeit.repeat(function, number=1, repeat=repeat))


def run_python(*arguments):
    """Run Python with `arguments` in a new process, and return its stdout."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, cwd=ROOT, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ).stdout
