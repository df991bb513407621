"""Tests of the wheel, installed outside the checkout with this environment's dependencies."""

import json
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from core.paths import ROOT

pytestmark = pytest.mark.slow

PRINT_CONFIG_SCRIPT = """
import json, sys
from streamlit import config
from streamlit.web import bootstrap
from typhoonflow.core.cli.main import main

keys = ("server.address", "browser.gatherUsageStats", "theme.light.primaryColor")
bootstrap.run_asgi_app = lambda *_, **__: print(json.dumps([config.get_option(key) for key in keys]))
main()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory], cwd=ROOT, check=True
    )
    return next(directory.glob("*.whl"))


@pytest.fixture(scope="module")
def run_installed(wheel):
    """A function that runs a program of the new virtual environment, outside the checkout."""
    venv_directory = wheel.parent / "environment"
    venv.create(venv_directory, symlinks=True)
    paths = sysconfig.get_paths("venv", vars={"base": venv_directory, "platbase": venv_directory})
    (venv_directory / paths["purelib"] / "parent_environment.pth").write_text(sysconfig.get_path("purelib"))
    python = venv_directory / paths["scripts"] / "python"
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-compile", wheel],
        check=True,
    )

    def run_program(program, *arguments):
        return subprocess.run(
            [python.with_name(program), *arguments],
            cwd=wheel.parent,
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout

    return run_program


def test_wheel_has_one_top_level_package(wheel):
    with zipfile.ZipFile(wheel) as files:
        assert {name.split("/")[0].split("-")[0] for name in files.namelist()} == {"typhoonflow"}


def test_wheel_contains_all_source_and_asset_files(wheel):
    expected_files = {
        file.relative_to(ROOT).as_posix()
        for directory in ("core", "pages", "assets")
        for file in (ROOT / directory).rglob("*.*")
        if not {"__pycache__", "recipes", ".DS_Store"} & set(file.parts)
    }
    assert "assets/translations/zh_TW.po" in expected_files
    with zipfile.ZipFile(wheel) as files:
        packaged_files = {name.removeprefix("typhoonflow/") for name in files.namelist()}
    assert expected_files - packaged_files == {"core/installed.py"}  # It becomes `__init__.py`.
    assert {"__init__.py", "app.py", ".streamlit/config.toml"} <= packaged_files


@pytest.mark.parametrize(
    ("command", "header"),
    [
        (["track"], "storm_id,name,time,lat,lon,pressure_hpa,wind_ms,kind"),
        (["analogs"], "rank,storm_id,name,season,distance"),
        (["forecast"], "storm_id,issue_time,lead_h,lat,lon,radius70_km"),
        (["inflow"], "time,inflow_cms,low_cms,high_cms"),
        (["release", "--level-m", "244"], "time,inflow_cms,release_cms,level_m"),
    ],
)
def test_installed_commands_print_tables(run_installed, command, header):
    header_line, *rows = run_installed("typhoonflow", *command, "Soudelor 2015").splitlines()
    assert header_line.startswith(header)
    assert len(rows) >= 10


def test_installed_dashboard_uses_theme_and_safe_defaults(run_installed):
    last_line = run_installed("python", "-c", PRINT_CONFIG_SCRIPT).splitlines()[-1]
    assert json.loads(last_line) == ["127.0.0.1", False, "#0072B2"]


def test_installed_package_adds_no_top_level_modules(run_installed):
    script = (
        "import sys; path = list(sys.path); import typhoonflow as tf;"
        "print(len(tf.Scenario(tf.storm('Megi 2016'), level_m=243).release().table()));"
        "assert sys.path == path and not {'core', 'pages'} & set(sys.modules)"
    )
    assert int(run_installed("python", "-c", script)) > 48
