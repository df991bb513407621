"""Gauge files in commands. An option that an error names must work in the command that printed it."""

import pytest

from core.cli.main import main
from tests.io.gauges.files import (
    build_csv,
)

UNKNOWN_HEADERS_CSV = "when,x\n2015-08-08 01:00,10\n2015-08-08 02:00,20"
STORM_ARGUMENTS = ["Soudelor 2015", "--at", "2015-08-07T18:00"]


@pytest.mark.parametrize(
    ("command", "file_option", "quantity"),
    [("inflow", "--rain-forecast", "rain"), ("release", "--measured", "inflow")],
)
def test_options_named_in_errors_resolve_them(command, file_option, quantity, tmp_path, capsys):
    (tmp_path / "gauge.csv").write_text(UNKNOWN_HEADERS_CSV)
    arguments = [command, *STORM_ARGUMENTS, file_option, str(tmp_path / "gauge.csv")]
    if command == "release":
        arguments += ["--level-m", "240"]
    for option, value in ((f"{file_option}-{quantity}-column", "x"), (f"{file_option}-time-column", "when")):
        assert main(arguments) == 2
        assert option in capsys.readouterr().err
        arguments += [option, value]
    assert main(arguments) == 0
    assert f"time = when; {quantity} = 'x'" in capsys.readouterr().err


@pytest.mark.slow
def test_fit_command_prints_repairs_and_toml_option_names(tmp_path, capsys):
    description_toml = 'name = "Dam"\nlat = 24.6\nlon = 121.3\narea_km2 = 300\n[[gauges]]\nfiles = "g.csv"\n'
    (tmp_path / "dam.toml").write_text(description_toml)
    arguments = ["fit", "reservoir", str(tmp_path / "dam.toml"), "--output", str(tmp_path)]
    for header, expected in (("a,b", "read.inflow"), ("rain,inflow", "row 3: 900 mm in 1 h is impossible")):
        (tmp_path / "g.csv").write_text(build_csv(header, [1, 2, 3], ["10,80", "900,90", "10,95"]))
        assert main(arguments) == 2
        assert expected in capsys.readouterr().err
