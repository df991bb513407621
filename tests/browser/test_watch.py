"""A watch from its first bulletin to its last, in the browser and on the command line."""

import io
import zipfile

import pandas as pd
import pytest

from core.cli.main import main
from tests.io.feeds.mock_feeds import build_cwa_kmz

pytestmark = pytest.mark.browser


@pytest.fixture(params=["synthetic", "Fung-wong", "Sinlaku"])
def batches(request):
    """The storm's name, and batches of (file name, bytes) in order of arrival."""
    if request.param == "synthetic":
        return "Alba", [
            [("0.kmz", build_cwa_kmz(0))],
            [("1.kmz", build_cwa_kmz(1)), ("2.kmz", build_cwa_kmz(2))],
        ]
    if request.param == "Sinlaku":
        return "Sinlaku", [
            [("200813.json", (request.getfixturevalue("records") / "forecasts/200813.json").read_bytes())]
        ]
    with zipfile.ZipFile(request.getfixturevalue("samples") / "cwa-kmz-bulletins-2025.zip") as archive:
        files = [
            (name, archive.read(name)) for name in sorted(archive.namelist()) if name.startswith("2025-11")
        ]
    return "Fung-wong", [files[:12], files[12:]]


def test_watch_page_and_cli_produce_same_history(tab, batches, cli, tmp_path, capsys):
    storm, file_batches = batches
    page = tab.open("watch").page
    assert "No storm is being followed" in tab.text
    for files in file_batches:
        previous_text = tab.text
        page.locator("input[type=file]").set_input_files(
            [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files]
        )
        page.get_by_role("textbox", name="Storm, if").fill(storm)
        tab.wait_until_idle().page.get_by_role("button", name="Add to the watch").click()
        assert "Forecast of" in tab.wait_until_idle().text != previous_text
        for name, data in files:
            (tmp_path / name).write_bytes(data)
        assert (
            main(
                [
                    "watch",
                    "add",
                    str(tmp_path / "cli.tfevent"),
                    *(str(tmp_path / name) for name, _ in files),
                    "--storm",
                    storm,
                ]
            )
            == 0
        )
    capsys.readouterr()

    history = cli("watch", "history", tmp_path / "cli.tfevent")
    assert len(history) >= 3
    assert pd.read_csv(io.BytesIO(tab.open_tab("History").download("History as CSV")[1])).equals(history)
    (tmp_path / "page.tfevent").write_bytes(tab.open_tab("Event file").download("Save the event")[1])
    assert cli("watch", "history", tmp_path / "page.tfevent").equals(history)
    assert f"{history['peak_cms'].iloc[-1]:,.0f} m³/s" in tab.navigate("", "Inflow").text
