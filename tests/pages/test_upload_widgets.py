"""The track and gauge uploaders, their read options, and the fix editor."""

import numpy as np
import pytest

from pages.common.widgets.gauge_upload import show_gauge_upload
from pages.common.widgets.track_upload import show_storm_upload
from pages.sections.storm.fix_editor import show_fix_editor
from tests.io.tracks import files
from tests.pages.support import (
    find_by_label,
    get_page_text,
    get_scenario,
    open_function,
    run_page,
    upload_text,
)


def get_selected_storm(page):
    return get_scenario(page).storm


@pytest.fixture
def page():
    return open_function(show_storm_upload)


def test_track_upload_selects_storm_and_applies_time_zone_correction(page):
    upload_text(page, files.CSV)
    assert get_selected_storm(page).label == "Alba 2015"
    assert str(get_selected_storm(page).time[0]) == "2015-08-06T12:00:00"
    assert "UTC (assumed" in get_page_text(page)
    run_page(find_by_label(page.selectbox, "Zone").set_value("+08:00"))
    assert str(get_selected_storm(page).time[0]) == "2015-08-06T04:00:00"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (files.CSV.replace("lat", "north"), "No latitude column"),
        ("time,lat,lon,kind\n2030080100,20,130,forecast", "only forecast fixes"),
    ],
)
def test_invalid_track_upload_preserves_selected_storm(page, text, message):
    upload_text(page, text)
    assert message in page.error[0].value
    assert get_selected_storm(page).label == "Soudelor 2015"


def test_column_selection_resolves_missing_column_error(page):
    upload_text(page, files.CSV.replace("lat", "north"))
    run_page(find_by_label(page.selectbox, "Latitude").set_value("north"))
    assert (get_selected_storm(page).name, len(page.error)) == ("Alba", 0)


def test_multi_storm_upload_provides_selector_and_private_archive(page):
    upload_text(page, files.JMA)
    assert get_selected_storm(page).name == "Soudelor"
    run_page(find_by_label(page.selectbox, "Which").set_value("JMA5101"))
    run_page(find_by_label(page.button, "analog archive").click())
    assert (get_selected_storm(page).season, len(get_scenario(page).archive)) == (1951, 2)
    other_client_scenario = get_scenario(open_function(show_storm_upload))
    assert (other_client_scenario.storm.name, other_client_scenario.archive.key) == ("Soudelor", "embedded")


def test_previous_upload_does_not_override_storm_selection(page):
    before = page.session_state["scenario_state"]
    upload_text(page, files.CSV)
    page.session_state["scenario_state"] = before
    assert get_selected_storm(run_page(page)).name == "Soudelor"
    assert get_selected_storm(run_page(find_by_label(page.button, "Follow").click())).name == "Alba"


def test_gauge_upload_and_corrections_persist_across_navigation():
    page = upload_text(
        open_function(show_gauge_upload, "Gauges", "gauge"),
        "time,a,b\n2030-08-07,10,20",
    )
    assert page.session_state["result"] is None
    find_by_label(page.multiselect, "Rain columns").set_value(["a", "b"])
    run_page(find_by_label(page.text_input, "Rain weights").set_value("1, 3"))
    for show_page in (lambda: None, page.session_state["function"]):
        page.session_state["function"] = show_page
        run_page(page)
    assert page.session_state["result"].table["rain_mm"].tolist() == [17.5]
    run_page(find_by_label(page.text_input, "Rain weights").set_value("half"))
    assert "as numbers" in str(page.session_state["notifications"][0])


def test_ambiguous_rain_period_is_resolved_by_button_and_plotted():
    page = open_function(show_gauge_upload, "Rain", "gauge")
    upload_text(page, "time,rain_mm\n2030-08-08 20:00,450")
    assert "period of its amount is unknown" in get_page_text(page)
    assert "--" not in get_page_text(page)
    run_page(find_by_label(page.button, "24 h").click())
    labels = [block.label.replace("\\", "") for block in [*page.expander, *page.status]]
    assert "450.0 mm of rain from 2030-08-07 20:00 to 2030-08-08 20:00, Taiwan time." in labels
    assert (len(page.get("plotly_chart")), len(page.warning), len(page.info)) == (1, 0, 0)


def test_fix_editor_renames_storm_and_rejects_empty_table(soudelor):
    page = open_function(show_fix_editor)
    page.text_input[0].set_value("Mine")
    run_page(page.button[0].click())
    assert get_selected_storm(page).name == "Mine"
    np.testing.assert_array_equal(get_selected_storm(page).time, soudelor.time)
    run_page(run_page(page).toggle[0].set_value(True))
    assert "no fixes" in get_page_text(run_page(page.button[0].click()))
    assert get_selected_storm(page).name == "Mine"
