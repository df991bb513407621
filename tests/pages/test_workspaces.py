"""Input stays with its own storm and reservoir, and is neither lost nor changed by links and edits."""

import gzip
import json
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pytest

from core.arrays import HOUR
from core.errors import InputError
from core.io.archives import build_custom_archive
from core.io.tracks.editing import apply_track_edits, build_editable_fixes, parse_edited_track
from core.io.tracks.reader import read_tracks
from core.reporting.text.release import format_current_order
from core.times import TAIWAN_DISPLAY_ZONE, UTC_DISPLAY_ZONE
from core.workspace.log.gauge_inputs import add_typed_readings, diff_reading_rows, format_reading_rows
from pages.common.state import gauge_uploads, link, session, storms, watch, workspaces
from pages.common.state.notifications import get_notifications
from pages.common.state.uploads import (
    ARCHIVE_UPLOAD_KEY,
    STORM_UPLOAD_KEY,
    get_stored_upload,
    set_stored_upload,
)
from tests.io.tracks import files
from tests.pages.support import BrowserTab, add_watch_file, upload_gauge_file, upload_track_file
from tests.workspace.inputs import (
    CASES_DIRECTORY,
    LAST_FIX,
    NOW,
    READINGS_FILE,
    TRACK_FILE,
    build_hourly_csv,
    build_rain_csv,
)

pytestmark = pytest.mark.slow

WATCH_OWNER = "watch-owner"
FORMAT_1_RESULTS = json.loads(Path(__file__).with_name("store-format-1.json").read_text("utf-8"))


@pytest.fixture(autouse=True)
def store_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("TYPHOONFLOW_KEPT", str(tmp_path))
    return tmp_path


@pytest.fixture
def tab():
    """A tab that shows an uploaded storm."""
    new_tab = BrowserTab()
    new_tab.call(upload_track_file, "testa.csv", TRACK_FILE.read_bytes())
    return new_tab


@pytest.fixture(scope="module")
def watch_database(tmp_path_factory):
    """The path of a store in which `WATCH_OWNER` has a watch. Its forecasts are slow to issue."""
    directory = tmp_path_factory.mktemp("watch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TYPHOONFLOW_KEPT", str(directory))
        # `AppTest` replaces `__main__`, and the fixture that restores it has function scope.
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])
        new_tab = BrowserTab(WATCH_OWNER)
        for file in (TRACK_FILE, READINGS_FILE):
            new_tab.call(add_watch_file, file.name, file.read_bytes())
    return directory / "kept.sqlite"


@pytest.fixture
def watch_tab(watch_database, store_directory):
    """A tab that shows a watch with a track and readings."""
    with (
        closing(sqlite3.connect(watch_database)) as source,
        closing(sqlite3.connect(store_directory / "kept.sqlite")) as target,
    ):
        source.backup(target)
    return BrowserTab(WATCH_OWNER)


def list_storms(tab):
    return [info.caption for info in tab.call(workspaces.list_infos).values() if info.is_listed]


def edit_fixes(tab, name, change):
    def apply_change():
        storm = session.get_scenario().visible_track
        rows = change(build_editable_fixes(storm, UTC_DISPLAY_ZONE))
        storms.save_track_edit(
            storm,
            apply_track_edits(storm, parse_edited_track(rows, name, UTC_DISPLAY_ZONE, storm.wind_period_min)),
        )

    tab.call(apply_change)
    return tab.state.scenario.storm


def set_cell(row, column, text):
    return lambda rows: rows.assign(**{column: rows[column].mask(rows.index == row, text)})


def test_typed_inflow_retains_its_hour_and_round_trips_through_link(tab):
    typed_at = LAST_FIX - 6 * HOUR
    tab.call(session.update_settings, at=typed_at)
    tab.call(session.update_settings, inflow_now_cms=777)
    assert tab.copy_link()["inflow_now"] == "777"
    tab.call(session.update_settings, at=LAST_FIX)
    tab.call(
        upload_gauge_file, "readings", "gauges.csv", build_hourly_csv(NOW, 3, inflow_cms=[900, 950, 990])
    )
    expected = {typed_at: 777, NOW - 2 * HOUR: 900, NOW - HOUR: 950, NOW: 990}
    table = tab.state.scenario.inflow().table().query("kind == 'measured'")
    assert dict(zip(table["time"].to_numpy(), table["inflow_cms"], strict=True)) == expected

    query_params = tab.copy_link() | {"level": "243"}
    tab.call(link.open_link, query_params)
    assert tab.state.is_copy and tab.state.scenario.readings["inflow_cms"].tolist() == [*expected.values()]


def test_typed_level_applies_until_superseded_by_newer_reading(tab):
    tab.call(session.update_settings, level_m=244)
    tab.call(session.update_settings, at=LAST_FIX - 12 * HOUR)
    assert tab.state.scenario.operation.level_m == 244
    tab.call(session.update_settings, at=None)
    tab.call(upload_gauge_file, "readings", READINGS_FILE.name, READINGS_FILE.read_bytes())
    assert tab.state.scenario.operation.level_m == 241.74
    tab.call(session.update_settings, level_m=244)
    assert tab.state.scenario.operation.level_m == 244


def test_rejected_upload_leaves_previous_file_active(tab):
    tab.call(upload_gauge_file, "rain_forecast", "rain.csv", build_rain_csv(10))
    tab.call(upload_gauge_file, "rain_forecast", "next-year.csv", build_rain_csv(20, NOW + 9000 * HOUR))
    ((upload, reason),) = tab.call(gauge_uploads.retry_pending_uploads)
    assert (upload.name, "12 days" in str(reason)) == ("next-year.csv", True)
    assert tab.state.scenario.hydrologic_inputs.rain_forecast.sum().item() == 240
    tab.call(gauge_uploads.remove_upload, "rain_forecast")
    assert tab.call(gauge_uploads.get_upload, "rain_forecast").name == "rain.csv"
    tab.call(gauge_uploads.remove_upload, "rain_forecast")
    assert tab.state.scenario.hydrologic_inputs.rain_forecast is None


def test_open_link_reuses_matching_workspace_and_copies_for_stale_link(tab):
    stale_params = tab.copy_link()
    tab.call(upload_gauge_file, "readings", READINGS_FILE.name, READINGS_FILE.read_bytes())
    tab.call(session.update_settings, schedule=[(NOW, 300)], floor_m=241)
    original_id, current_params = tab.state.workspace_id, tab.copy_link()

    other_tab = BrowserTab(tab.owner)
    other_tab.call(link.open_link, current_params)
    assert other_tab.state.workspace_id == original_id
    other_tab.call(link.open_link, stale_params)
    scenario = other_tab.state.scenario
    assert other_tab.state.is_copy
    assert (scenario.readings, scenario.schedule, scenario.floor_m) == (None, (), None)
    other_tab.call(session.update_settings, notice_h=4)
    assert tab.copy_link() == current_params

    reloaded_tab = BrowserTab(tab.owner)
    reloaded_tab.call(link.open_link, other_tab.copy_link())
    assert reloaded_tab.state.workspace_id == other_tab.state.workspace_id
    reloaded_tab.call(storms.save_copy)
    assert (reloaded_tab.state.workspace_id, reloaded_tab.state.scenario.notice_h) == (original_id, 4)
    assert len(reloaded_tab.state.scenario.readings) == 32


def test_open_link_defers_settings_until_missing_track_is_uploaded(tab):
    tab.call(upload_gauge_file, "rain_forecast", "rain.csv", build_rain_csv(10))
    tab.call(session.update_settings, at=LAST_FIX - 6 * HOUR, level_m=243.5, floor_m=241)
    other_browser = BrowserTab()
    other_browser.call(link.open_link, tab.copy_link())
    assert "testa.csv" in str(other_browser.call(get_notifications)[-1])

    other_browser = BrowserTab(other_browser.owner)
    other_browser.call(upload_track_file, "renamed.csv", TRACK_FILE.read_bytes())
    scenario = other_browser.state.scenario
    assert (scenario.storm.name, scenario.at) == ("Testa", LAST_FIX - 6 * HOUR)
    assert (scenario.level_m, scenario.floor_m) == (243.5, 241)
    assert "rain.csv" in str(other_browser.call(get_notifications)[-1])


def test_trial_receives_watch_updates_without_modifying_watch(watch_tab):
    recorded_entries = watch_tab.state.workspace.log.entries
    watch_tab.call(session.update_settings, floor_m=241, level_m=238)
    watch_tab.call(watch.select_watch)
    assert watch_tab.state.is_copy and watch_tab.call(watch.load_watch).log.entries == recorded_entries
    watch_tab.call(add_watch_file, "later.csv", build_hourly_csv(NOW + HOUR, 1, level_m=242.2))
    watch_tab.call(lambda: None)
    scenario = watch_tab.state.scenario
    assert (scenario.now, scenario.operation.level_m, scenario.floor_m) == (NOW + HOUR, 242.2, 241)
    assert watch_tab.call(watch.load_watch).log.get_forecasts("shihmen")[-1].settings == {}


def test_rejected_or_empty_change_creates_no_trial(watch_tab):
    with pytest.raises(InputError, match="level must be between"):
        watch_tab.call(session.update_settings, level_m=2417)
    watch_tab.call(session.update_settings, notice_h=None, at=LAST_FIX, analog_count=5)
    assert list(watch_tab.call(workspaces.list_infos)) == [watch_tab.state.workspace_id]


def test_watch_page_ignores_scenario_settings_in_url(watch_tab, open_page):
    bookmark = watch_tab.copy_link() | {"floor": "238"}
    entries = watch_tab.state.workspace.log.entries
    page = open_page("watch", owner=watch_tab.owner, **bookmark)
    assert page.run().session_state["scenario_state"].workspace.log.entries == entries
    assert "floor" not in page.query_params


def test_remove_track_file_deletes_storm_archive_and_stored_bytes(store_directory):
    tab, data = BrowserTab(), files.CSV.replace("Alba", "Privatename").encode()
    tab.call(upload_track_file, "mine.csv", data)
    upload = tab.call(get_stored_upload, STORM_UPLOAD_KEY)
    tab.call(set_stored_upload, ARCHIVE_UPLOAD_KEY, upload)
    tab.call(session.select_archive, build_custom_archive(read_tracks(data).tracks, "mine"))
    assert any(b"Privatename" in file.read_bytes() for file in store_directory.iterdir())
    tab.call(storms.remove_track_file, upload)
    scenario = tab.state.scenario
    assert (scenario.storm.name, scenario.archive.key, list_storms(tab)) == ("Soudelor", "embedded", [])
    assert tab.page.session_state["user_store"].get_by_prefix("archive") == {}
    assert not any(b"Privatename" in file.read_bytes() for file in store_directory.iterdir())


@pytest.mark.parametrize("is_archived", [False, True])
def test_fix_edit_in_forecast_mode_preserves_later_fixes(tab, is_archived):
    if is_archived:
        tab.call(session.select_storm, session.DEFAULT_STORM_ID)
    before = tab.state.scenario.storm
    tab.call(session.update_settings, mode="forecast", at=before.time[4], level_m=243)
    after = edit_fixes(tab, before.name, set_cell(3, "lat", f"{before.lat[2] + 0.3:g}"))
    np.testing.assert_allclose(after.lat, before.lat + 0.3 * (np.arange(len(before)) == 2))
    np.testing.assert_allclose(after.wind_ms, before.wind_ms, rtol=1e-5)
    assert (tab.state.scenario.level_m, tab.state.scenario.at) == (243, before.time[4])
    assert len(list_storms(tab)) == 1 + is_archived


def test_fix_edits_under_new_names_create_separate_storms(tab):
    original_id = tab.state.workspace_id
    lats = {tab.state.workspace_id: 24.0}
    for name, lat in (("North", 24.3), ("South", 23.7)):
        assert edit_fixes(tab, name, set_cell(10, "lat", str(lat))).name == name
        lats[tab.state.workspace_id] = lat
    for workspace_id, lat in lats.items():
        tab.call(session.select_storm, workspace_id)
        assert tab.state.scenario.storm.lat[-1] == lat
    tab.call(storms.delete_storm, original_id)
    assert [caption.split()[2] for caption in list_storms(tab)] == ["South", "North"]


def test_fix_edit_deletes_fixes_clears_values_and_updates_bulletin():
    tab = BrowserTab()
    tab.call(upload_track_file, "bulletin.csv", (CASES_DIRECTORY / "bulletin-first.csv").read_bytes())
    storm = edit_fixes(tab, "Testa", set_cell(3, "lat", "25.5"))
    assert [(bulletin.agency, bulletin.track.lat[-1]) for bulletin in storm.bulletins] == [("CWA", 25.5)]
    assert np.isnan(edit_fixes(tab, "Testa", set_cell(1, "wind_ms", "")).wind_ms[0])
    assert edit_fixes(tab, "Testa", lambda rows: rows[:1]).bulletins == ()

    tab.call(upload_track_file, "testa.csv", TRACK_FILE.read_bytes())
    assert len(edit_fixes(tab, "Testa", lambda rows: rows[:-1])) == 9
    assert tab.state.workspace.log.now == LAST_FIX - 6 * HOUR


def save_readings(tab, change):
    def apply_change():
        with watch.edit_watch() as workspace:
            rows = format_reading_rows(workspace.log.get_readings_table("shihmen"), TAIWAN_DISPLAY_ZONE)
            add_typed_readings(workspace, diff_reading_rows(rows, change(rows), TAIWAN_DISPLAY_ZONE))

    tab.call(apply_change)
    return tab.state.scenario


@pytest.mark.parametrize(
    ("text", "expected"), [("1,200", 1200), ("１２００", 1200), ("1200,5", 1200.5), (" 0 ", 0)]
)
def test_readings_editor_accepts_localized_numbers(watch_tab, text, expected):
    assert (
        save_readings(watch_tab, set_cell(31, "inflow_cms", text)).readings["inflow_cms"].iloc[-1] == expected
    )
    assert len(watch_tab.state.workspace.log.inputs[-1].payload.readings) == 1


@pytest.mark.parametrize(
    ("column", "text", "expected"),
    [
        ("level_m", "2435", "not 2435"),
        ("level_m", "180", "not 180"),
        ("rain_mm", "180", "not 180"),
        ("inflow_cms", "-5", "not '-5'"),
        ("inflow_cms", "high", "'high' is not a number"),
        ("time", "7 o'clock", "is not a time"),
        ("time", "2026-08-07 15:30", "not a whole hour"),
        ("time", "2026-08-07 14:00", "different values"),
        ("time", "", "needs its time"),
    ],
)
def test_readings_editor_rejects_invalid_cell(watch_tab, column, text, expected):
    with pytest.raises(InputError, match=expected):
        save_readings(watch_tab, set_cell(31, column, text))


def test_correcting_reading_date_restores_issue_time(watch_tab):
    readings = watch_tab.state.scenario.readings
    misdated = save_readings(watch_tab, set_cell(31, "time", "2026/8/9 15:00"))
    assert (misdated.now, {flag.time for flag in misdated.flags}) == (NOW - HOUR, {NOW + 48 * HOUR})
    assert save_readings(watch_tab, set_cell(31, "time", "2026-08-07 15:00")).readings.equals(readings)
    assert watch_tab.state.workspace.log.get_forecasts("shihmen")[-1].at == NOW


@pytest.fixture
def format_1_owner(store_directory):
    """The owner of a store written by release 0.2.0. `FORMAT_1_RESULTS` has its links and results."""
    stored = gzip.decompress(Path(__file__).with_name("store-format-1.sqlite.gz").read_bytes())
    (store_directory / "kept.sqlite").write_bytes(stored)
    with closing(sqlite3.connect(store_directory / "kept.sqlite")) as database, database:
        database.execute("UPDATE browsers SET seen = ?", (time.time(),))
        return database.execute("SELECT owner FROM browsers").fetchone()[0]


def compute_result_summary(tab):
    scenario = tab.state.scenario
    return {
        "order": format_current_order(scenario.release(), TAIWAN_DISPLAY_ZONE),
        "peak": f"{scenario.inflow().peak_cms:,.0f}",
    }


def get_released_result(name):
    return {key: FORMAT_1_RESULTS[name][key] for key in ("order", "peak")}


def test_format_1_migration_preserves_every_storm_and_input(format_1_owner, no_records):
    tab = BrowserTab(format_1_owner)
    assert compute_result_summary(tab) == get_released_result("megi")
    assert (tab.state.scenario.note, tab.state.scenario.notice_h) == ("For the mayor", 3)
    listed_infos = {key: info for key, info in tab.call(workspaces.list_infos).items() if info.is_listed}
    storm_names = sorted(info.caption.split()[2] for info in listed_infos.values())
    assert storm_names == ["Corrected", "Private", "Testa", "Testa"]
    ids = {"trial": next(key for key, info in listed_infos.items() if info.parent_id)}
    ids |= {name: dict(parse_qsl(FORMAT_1_RESULTS[name]["link"]))["storm"] for name in ("watch", "corrected")}
    for name, workspace_id in ids.items():
        tab.call(session.select_storm, workspace_id)
        assert compute_result_summary(tab) == get_released_result(name)
    assert tab.state.scenario.schedule[0][1] == 345
    assert tab.call(gauge_uploads.get_upload, "readings").name == "gauges.csv"
    assert tab.call(watch.load_watch).log.get_remarks("shihmen")[0].payload.text == "Gates checked"
    assert tab.call(get_notifications) == []

    tab.call(storms.remove_track_file, tab.call(get_stored_upload, STORM_UPLOAD_KEY))
    assert len(list_storms(BrowserTab(format_1_owner))) == 3


@pytest.mark.parametrize("name", FORMAT_1_RESULTS)
def test_release_0_2_link_reproduces_result(format_1_owner, no_records, name):
    tab = BrowserTab(format_1_owner)
    tab.call(link.open_link, dict(parse_qsl(FORMAT_1_RESULTS[name]["link"])))
    assert compute_result_summary(tab) == get_released_result(name)
    assert tab.call(get_notifications) == []


@pytest.mark.parametrize(
    ("data", "expected"), [(TRACK_FILE.read_bytes(), 243), (files.CSV.encode(), None)], ids=["same", "other"]
)
def test_release_0_2_upload_link_applies_only_to_matching_track(data, expected):
    tab = BrowserTab()
    tab.call(link.open_link, {"storm": "own-0eed95cd26c0", "level": "243"})
    tab.call(upload_track_file, "track.csv", data)
    assert tab.state.scenario.level_m == expected
