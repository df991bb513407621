import pytest

from core.cli.main import main
from tests.io.tracks import files


@pytest.fixture
def file_writer(tmp_path):
    def write_file(text, name="storm.txt"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write_file


def test_track_command_prints_archive_storm(cli):
    table = cli("track", "Soudelor 2015")
    assert ",".join(table.columns[:8]) == "storm_id,name,time,lat,lon,pressure_hpa,wind_ms,kind"
    assert (table["pressure_hpa"].min(), set(table["kind"])) == (900, {"observed"})


def test_track_command_applies_options_and_reports_to_stderr(file_writer, capsys):
    assert main(["track", str(file_writer(files.CSV)), "--time-zone", "+08:00", "--wind-unit", "kt"]) == 0
    captured = capsys.readouterr()
    assert "Time zone: UTC+08:00 (as you chose)" in captured.err
    assert "Alba,2015-08-06T04:00:00Z,20.5,130.5,1002.0,9.517" in captured.out


@pytest.mark.slow
def test_multi_storm_file_requires_storm_option_except_in_track_command(file_writer, cli, cli_error):
    path = file_writer(files.JMA)
    assert len(cli("track", path)) == 4
    assert set(cli("track", path, "--storm", "alba")["storm_id"]) == {"JMA2001"}
    assert set(cli("track", path, "--storm", "JMA5101")["storm_id"]) == {"JMA5101"}
    assert "Choose one with --storm" in cli_error("analogs", path)


def test_archive_option_accepts_file(file_writer, cli):
    assert cli("track", "Alba 2020", "--archive", file_writer(files.JMA))["lat"].tolist() == [12, 12.5]


def test_track_command_escapes_spreadsheet_formula(file_writer, cli):
    assert set(cli("track", file_writer(files.CSV.replace("Alba", "=1+1")))["name"]) == {"'=1+1"}


def test_geojson_output_round_trips(file_writer, capsys):
    assert main(["track", str(file_writer(files.CSV)), "--geojson"]) == 0
    assert files.parse_single_track(capsys.readouterr().out).lon.tolist() == [130.5, 129, 127.5, 126]


def test_track_command_reports_invalid_path_and_missing_archive(cli_error, tmp_path, no_records):
    assert "Check the path" in cli_error("track", tmp_path / "absent.csv")
    assert "Check the path" in cli_error("track", tmp_path)
    assert "data download cma" in cli_error("track", "Soudelor 2015", "--archive", "cma")
