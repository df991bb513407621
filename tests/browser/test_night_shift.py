"""An operator's shift: input errors, corrections, a trial, a second tab and a server restart."""

import html
import re
from urllib.parse import urlsplit

import pytest

from core.arrays import DAY
from core.language import CHINESE, ENGLISH, tr, use_language
from tests.browser.driver import run_dashboard
from tests.workspace.inputs import NOW, READINGS_FILE, TRACK_FILE, build_hourly_csv, build_rain_csv

pytestmark = pytest.mark.browser

LEVEL_COLUMN, INFLOW_COLUMN, NEWEST_ROW = 4, 2, 7


def add_files(tab, files):
    tab.open_tab(tr("Add files")).page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/csv", "buffer": data} for name, data in files.items()]
    )
    tab.page.get_by_text(next(iter(files))).first.wait_for()
    tab.wait_until_idle().click(tr("Add to the watch"))


def read_board(tab):
    """Return the release order and the metric values."""
    main = tab.page.get_by_test_id("stMain")
    return main.locator("strong").first.inner_text(), main.get_by_test_id("stMetricValue").all_inner_texts()


def switch_language_and_back(tab, language):
    names = ["繁體中文", "English"]
    for name in names if language == ENGLISH else reversed(names):
        tab.page.get_by_test_id("stSidebar").get_by_text(name, exact=True).click()
        tab.wait_until_idle()


def add_and_retract_incorrect_files(tab):
    add_files(tab, {TRACK_FILE.name: TRACK_FILE.read_bytes(), READINGS_FILE.name: READINGS_FILE.read_bytes()})
    add_files(tab, {"rain.csv": build_rain_csv(12)})
    expected = read_board(tab)

    add_files(tab, {"wrong-rain.csv": build_rain_csv(1)})
    assert read_board(tab) != expected
    assert read_board(tab.open_tab(tr("Inputs")).click(tr("Undo the newest input"))) == expected

    add_files(tab, {"misdated.csv": build_hourly_csv(NOW + 3 * DAY, 2, level_m=241.8)})
    assert read_board(tab) != expected
    row = tab.open_tab(tr("Inputs")).page.locator('[class*="st-key-input_"]').filter(has_text="misdated.csv")
    row.get_by_role("button", name=tr("Retract")).click()
    assert read_board(tab.wait_until_idle()) == expected
    assert tr("Retracted") in row.inner_text()


def enter_readings_and_decisions(tab, language):
    tab.open_tab(tr("Readings")).type_in_grid(NEWEST_ROW, LEVEL_COLUMN, 5, "2435")
    assert "2435" in tab.click(tr("Save these readings")).page.get_by_test_id("stAlert").last.inner_text()
    tab.type_in_grid(NEWEST_ROW, LEVEL_COLUMN, 5, "243.5").type_in_grid(NEWEST_ROW, INFLOW_COLUMN, 5, "1,200")
    note = tab.open_tab(tr("Decisions and notes")).page.get_by_role("textbox").first
    note.fill("Gates checked")
    switch_language_and_back(tab, language)
    tab.open_tab(tr("Readings")).click(tr("Save these readings"))
    assert "243.50 m" not in read_board(tab)[1]  # It breaks the water balance.
    tab.click(tr("Confirm"))
    assert {"243.50 m", "1,200 m³/s"} <= set(read_board(tab)[1]), tab.text

    tab.open_tab(tr("Decisions and notes"))
    assert note.input_value() == "Gates checked"
    for release_cms in ("400", "600", "400"):
        tab.page.get_by_role("textbox", name=tr("Release that was ordered, m³/s")).fill(release_cms)
        tab.click(tr("Add to the log"))
    logged = tab.page.get_by_test_id("stText").all_inner_texts()
    assert [re.search(r"(\d+) m³/s", text)[1] for text in logged] == ["400", "600", "400"]
    assert "Gates checked" in logged[-1]


def run_and_save_level_trial(tab):
    saved_board = read_board(tab)
    tab.navigate("", tr("Release")).type(tr("Level now, m"), "238")
    assert tr("Unsaved trial") in tab.text and read_board(tab)[0] != saved_board[0]
    trial_link = tab.page.url
    assert read_board(tab.navigate("", tr("Watch"))) == saved_board

    tab.navigate("", tr("Release")).type(tr("Level now, m"), "244").click(tr("Save to the watch"))
    assert tr("Unsaved trial") not in tab.text
    assert "244.00 m" in read_board(tab.navigate("", tr("Watch")).click(tr("Confirm")))[1]
    return trial_link


@pytest.mark.parametrize("language", [ENGLISH, CHINESE])
def test_watch_state_is_consistent_after_corrections_trials_and_restart(
    create_tab, tmp_path, monkeypatch, language
):
    monkeypatch.setenv("TYPHOONFLOW_KEPT", str(tmp_path / "store"))
    with use_language(language):
        with run_dashboard(tmp_path) as url:
            tab = create_tab(url, size=(1366, 1500), locale="zh-TW" if language == CHINESE else "en-GB")
            add_and_retract_incorrect_files(tab.open("watch"))
            enter_readings_and_decisions(tab, language)
            trial_link = run_and_save_level_trial(tab)
            saved_board = read_board(tab)

            first_page, tab.page = tab.page, tab.page.context.new_page()
            assert tr("Unsaved trial") in tab.open(trial_link.removeprefix(f"{url}/")).text
            assert read_board(tab.navigate("", tr("Watch"))) == saved_board
            tab.page.close()
            tab.page = first_page

        with run_dashboard(tmp_path, port=urlsplit(url).port):
            assert read_board(tab.open("watch")) == saved_board
            tab.navigate(tr("Files"), tr("Briefing and exports"))
            tab.page.get_by_role("spinbutton", name=tr("Level now, m")).fill("242.75")
            assert "242.75" in tab.download(tr("One-page briefing"))[1].decode()
            tab.page.get_by_role("textbox", name=tr("Your note, for the top of the briefing")).fill(
                "For the mayor"
            )
            briefing = html.unescape(tab.download(tr("One-page briefing"))[1].decode())
            assert "For the mayor" in briefing
            assert tr("This is a trial. It has values that are not in the watch's record.") in briefing
