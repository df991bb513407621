import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from core.cli.main import COMMANDS_BY_MODULE
from core.paths import ROOT

pytestmark = pytest.mark.slow

SLOW_LIBRARIES = {"jinja2", "numba", "plotly", "requests", "scipy", "sklearn", "streamlit", "torch"}


def run_script(script, **environment):
    """Run `script` in a new interpreter, and return the words that it prints."""
    process = subprocess.run(
        [sys.executable, "-c", script],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    return set(process.stdout.split())


@pytest.mark.parametrize("module_name", COMMANDS_BY_MODULE)
def test_module_handles_exactly_its_listed_commands(module_name):
    module = importlib.import_module(f"core.cli.{module_name}")
    assert module.HANDLERS.keys() == COMMANDS_BY_MODULE[module_name].keys()


def test_command_modules_defer_slow_imports():
    offline_names = COMMANDS_BY_MODULE.keys() - {"data", "watch_update"}  # These two need requests.
    modules = ", ".join(f"core.cli.{name}" for name in offline_names)
    assert not SLOW_LIBRARIES & run_script(f"import sys, {modules}; print(*sys.modules)")


@pytest.mark.parametrize("command", ["verify inflow", "verify enso --permutations 0", "fit reservoir"])
def test_command_limits_blas_that_scipy_loads(no_records, command):
    script = (
        "from threadpoolctl import threadpool_info; from core.cli.main import main;"
        f"assert main({command.split()}) == 2;"
        "print(*(pool['num_threads'] for pool in threadpool_info() if pool['user_api'] == 'blas'))"
    )
    assert run_script(script, OPENBLAS_NUM_THREADS="2") <= {"1"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["track", "Megi 2016"], ["data", "template", "track"]])
def test_cli_reports_full_disk_in_one_line(arguments):
    with Path("/dev/full").open("wb") as full_device:
        process = subprocess.run(
            [sys.executable, "-m", "core", *arguments],
            cwd=ROOT,
            stdout=full_device,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert (process.returncode, len(process.stderr.splitlines())) == (2, 1)
    assert "could not be written" in process.stderr
