"""The Data page: downloads, manual uploads and the choice of the analog archive."""

import threading

import pytest

from core.io import downloads
from core.io.archives import load_archive
from core.io.datasets import format_dataset_status
from pages.common.widgets import dataset_downloads
from tests.io.tracks import files
from tests.local_server import pin_files, run_local_server
from tests.pages.support import find_by_label, get_scenario, upload_text

FILE_PATH = "cma/CH2015BST.txt"
FILE_CONTENT = b"""66666 1513    2 0014 1513 0 6 Soudelor                           20310101
2015080500 5 190 1380  940      50
2015080600 5 200 1330  945      48
"""


@pytest.fixture
def mirror_server(monkeypatch, no_records):
    with run_local_server(monkeypatch) as server:
        pin_files(monkeypatch, server, {FILE_PATH: FILE_CONTENT})
        yield server


def get_archive(page):
    return get_scenario(page).archive


def test_missing_archive_is_selected_after_successful_download(open_page, mirror_server):
    page = open_page("data")
    response = mirror_server.responses.pop(f"/{FILE_PATH}")
    page.radio[0].set_value("cma").run()
    page.button(key="get-cma-archive").click().run()
    assert "404" in page.error[0].value
    assert get_archive(page).key == "embedded"
    mirror_server.responses[f"/{FILE_PATH}"] = response
    page.button(key="get-cma-archive").click().run()
    assert get_archive(page).key == "cma"
    assert get_scenario(page).storm.storm_id == "CMA2015-14"


@pytest.mark.slow
def test_uploaded_archive_is_private_to_its_browser(open_page, no_records):
    page = open_page("data", owner="uploader")
    page.radio[0].set_value("own").run()
    upload_text(page, files.JMA, "mine.txt")
    assert len(get_archive(page)) == 2
    archive_key = page.session_state["scenario_state"].query_params["archive"]

    assert len(get_archive(open_page("data", owner="uploader", archive=archive_key))) == 2
    assert get_archive(open_page("data", owner="other")).key == "embedded"
    linked_page = open_page("data", owner="other", archive=archive_key)
    assert get_archive(linked_page).key == "embedded"
    assert "this browser does not have" in linked_page.info[0].value

    assert not no_records.exists()
    page.run().radio[0].set_value("embedded").run()
    assert get_archive(page).key == "embedded"


def test_manual_upload_installs_only_recognized_dataset_files(open_page, mirror_server, no_records):
    page = open_page("data")
    page.file_uploader[0].set_value([("any name", FILE_CONTENT, "text/plain"), ("other", b"x", "text/plain")])
    find_by_label(page.button, "Add").click().run()
    assert page.success[0].value == "Added 1 of 2 files."
    assert (no_records / FILE_PATH).read_bytes() == FILE_CONTENT


def test_download_continues_across_rerun(open_page, mirror_server, monkeypatch):
    release_event, download_file = threading.Event(), downloads.download_file

    def download_after_release(*arguments):
        release_event.wait()
        return download_file(*arguments)

    monkeypatch.setattr(downloads, "download_file", download_after_release)
    monkeypatch.setattr(dataset_downloads, "PROGRESS_DELAY_S", 0)
    page = open_page("data")
    try:
        page.button(key="get-cma-").click().run()
        page.radio[0].set_value("jma").run()
        assert page.get("progress")
    finally:
        release_event.set()
    page.session_state["get-cma--future"].result()
    assert format_dataset_status("cma") == "ready"


@pytest.mark.slow
def test_uploaded_seasons_extend_archive_without_shared_files(open_page, no_records):
    page = open_page("data")
    page.radio[0].set_value("newer").run()
    page.file_uploader[0].set_value(("ibtracs.csv", files.NEWER_SEASONS_CSV, "text/plain")).run()
    assert get_archive(page).find("Megi 2030").storm_id == "B"
    assert page.run().radio[0].value == "newer"
    assert len(get_archive(page)) == len(load_archive()) + 1
    assert not no_records.exists()


@pytest.mark.slow
def test_ambiguous_wind_unit_is_resolved_by_button(open_page):
    page = open_page("data")
    page.radio[0].set_value("own").run()
    text = "time,lat,lon,wind\n2030-08-01T00Z,15,135,40\n2030-08-01T06Z,15,134,45"
    upload_text(page, text)
    assert get_archive(page).key == "embedded"
    next(button for button in page.button if button.label == "kt").click().run()
    assert get_archive(page).tracks[0].wind_ms[0] == pytest.approx(20.6, abs=0.05)
