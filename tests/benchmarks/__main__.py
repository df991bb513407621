"""Run the benchmarks and print a Markdown table: `python -m tests.benchmarks [TOPIC ...]`.

The module `bench_TOPIC` defines `run_benchmarks`, which yields (task, baseline, seconds, baseline seconds).
"""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from core.errors import MissingRecordsError


def list_topics():
    return sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))


def format_ratio(measured_s, baseline_s):
    if measured_s < baseline_s:
        return f"{baseline_s / measured_s:,.1f}× faster"
    return f"{measured_s / baseline_s:.1f}× the time"


def print_results(topic):
    module = importlib.import_module(f"tests.benchmarks.bench_{topic}")
    for task, baseline, measured_s, baseline_s in module.run_benchmarks():
        ratio = format_ratio(measured_s, baseline_s)
        print(f"| {task} | {measured_s:.3g} s | {baseline} | {baseline_s:.3g} s | {ratio} |", flush=True)


def main(topics):
    print("| Task | Time | Baseline | Baseline time | Ratio |\n|---|---|---|---|---|")
    for topic in topics:
        try:
            print_results(topic)
        except MissingRecordsError as error:
            print(f"Skipped {topic}: {error}", file=sys.stderr)


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package does not compile at every start.
    with tempfile.TemporaryDirectory() as store_directory:
        os.environ["TYPHOONFLOW_KEPT"] = store_directory
        main(sys.argv[1:] or list_topics())
