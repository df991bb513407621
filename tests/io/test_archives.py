import pandas as pd
import pytest

from core.cli.main import main
from core.errors import InputError
from core.io.archives import IBTRACS_FILE, get_seasons_path, load_archive
from core.tracks.embedded import load_embedded_archive
from tests.io.tracks.files import CSV, NEWER_SEASONS_CSV, make_ibtracs_csv
from tests.local_server import run_local_server

pytestmark = pytest.mark.slow


def test_seasons_command_adds_newer_west_pacific_storms(no_records, monkeypatch, cli):
    with run_local_server(monkeypatch) as server:
        server.responses[f"/ibtracs/{IBTRACS_FILE}"] = (200, NEWER_SEASONS_CSV)
        assert main(["data", "seasons"]) == 0
    archive = load_archive()
    assert (len(archive), archive.credit) == (len(load_embedded_archive()) + 1, "NOAA IBTrACS 1980-2030")
    megi = archive.find("梅姬 2030")
    assert (megi.storm_id, len(megi), megi.wind_period_min) == ("B", 4, 1)
    assert load_archive() is archive
    assert "B" in set(cli("track", "Megi 2030")["storm_id"])


def test_seasons_command_replaces_revised_storms_and_retains_others(no_records, tmp_path):
    later_files = (
        make_ibtracs_csv(("B2", "MEGI", "2030-08-01", 130.2)),
        make_ibtracs_csv(("D", "ALBA", "2031-08-01", 130)),
    )
    for content in (NEWER_SEASONS_CSV, *later_files):
        (tmp_path / "new.csv").write_bytes(content)
        assert main(["data", "seasons", str(tmp_path / "new.csv")]) == 0
    assert [track.storm_id for track in load_archive().tracks[len(load_embedded_archive()) :]] == ["B2", "D"]

    table = pd.read_parquet(get_seasons_path())
    table.attrs["format"] += 1
    table.to_parquet(get_seasons_path())
    with pytest.raises(InputError, match="newer version"):
        load_archive()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.encode(), "not an IBTrACS file"),
        (make_ibtracs_csv(("A", "OLD", "2020-08-01", 130)), "no west Pacific"),
    ],
)
def test_seasons_command_rejects_file_without_newer_ibtracs_storms(
    no_records, tmp_path, cli_error, content, message
):
    (tmp_path / "new.csv").write_bytes(content)
    assert message in cli_error("data", "seasons", tmp_path / "new.csv")
    assert load_archive() is load_embedded_archive()
