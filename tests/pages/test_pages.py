"""Pages with edge-case storms, links and the sidebar's inputs."""

import numpy as np
import pytest

from core.reservoir.skill import CASE_LABELS
from pages.common.widgets.examples import EXAMPLES
from tests.pages.support import find_by_label, get_page_text, get_scenario, unescape_markdown
from tests.storms import EDGE_CASE_TRACKS

PAGES = ["overview", "storm", "analogs", "som", "inflow", "reservoir", "compare", "report"]
ONE_FIX_MESSAGE = (
    "Soudelor 2015 has only one fix by the issue time, which shows no movement. "
    "Choose a later time, or add an earlier fix."
)


def get_summary_text(page):
    return unescape_markdown(page.main.markdown[0].value)


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize("kind", EDGE_CASE_TRACKS)
def test_page_renders_edge_case_storm_without_error(open_page, no_records, name, kind):
    page = open_page(name, EDGE_CASE_TRACKS[kind])
    assert not page.error
    assert "<b>" not in page.main.markdown[0].value
    assert "nan" not in get_summary_text(page).split()


@pytest.mark.parametrize("name", ["overview", "som", "inflow", "reservoir", "compare"])
def test_page_that_needs_track_forecast_shows_error_at_first_fix(open_page, soudelor, name):
    page = open_page(name, mode="forecast", at=str(soudelor.time[0]))
    assert get_page_text(page, ["error"]) == ONE_FIX_MESSAGE


@pytest.mark.parametrize(
    ("name", "expected_summary"),
    [
        ("storm", "At 30 Jul 02:00 Taiwan time, Soudelor 2015 蘇迪勒 was 4,459 km east of Shihmen."),
        ("analogs", "The storm most like Soudelor 2015 is **Pat 1991**, at a DTW distance of 16 km."),
        ("report", f"The files do not include the inflow and the release. {ONE_FIX_MESSAGE}"),
    ],
    ids=["storm", "analogs", "report"],
)
def test_page_shows_partial_result_at_first_fix(open_page, soudelor, name, expected_summary):
    page = open_page(name, mode="forecast", at=str(soudelor.time[0]))
    assert expected_summary in get_summary_text(page)
    assert not page.error


@pytest.mark.slow
def test_rain_total_defaults_to_measured_only_in_replay(open_page, no_records):
    page = open_page("inflow")
    assert page.number_input("rain_picker").value == 464
    page.segmented_control("mode").set_value("forecast").run()
    assert page.number_input("rain_picker").value is None
    assert "estimated from the track" in get_summary_text(page)
    page.number_input("rain_picker").set_value(300).run()
    assert "Rain: 300 mm" in get_summary_text(page)
    page.segmented_control("mode").set_value("replay").run()
    assert page.button("reset_rain_mm").click().run().number_input("rain_picker").value == 464


def test_link_restores_storm_time_and_settings(open_page):
    page = open_page(
        "inflow", storm="Megi 2016", at="2016-09-25T12:00", mode="forecast", rain="350", clock="utc"
    )
    assert all(
        expected in get_summary_text(page) for expected in ("Megi 2016", "issued 25 Sep 12:00 UTC", "350 mm")
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "query",
    [
        {"storm": "nobody"},
        {"storm": "own"},
        {"at": "never"},
        {"rain": "-1"},
        {"archive": "x"},
        {"reservoir": "../x"},
    ],
)
def test_invalid_link_falls_back_to_defaults_with_message(open_page, query):
    page = open_page("inflow", **query)
    assert "left out" in page.info[0].value
    assert "Soudelor 2015" in get_summary_text(page)


def test_release_0_1_link_restores_settings(open_page):
    query = {"method": "SOM-FCC, cell mean, scheme 3", "level_shihmen": "242.5", "search": "As published"}
    page = open_page(
        "inflow", storm="2013228N23124", at="2013-08-20T00:00", rain="track", threshold="800.0", **query
    )
    scenario = get_scenario(page)
    assert not page.info
    assert (scenario.storm.name, scenario.is_replay, scenario.rain_mm) == ("Trami", True, None)
    assert (scenario.method, scenario.level_m, scenario.analog_method) == ("fcc-mean-3", 242.5, "paper")
    assert scenario.thresholds_cms == [800]


def test_clearing_user_data_resets_scenario(open_page):
    page = open_page("data", storm="Megi 2016", rain="350")
    assert get_scenario(page).storm.name == "Megi"
    page.session_state["your_data"] = True
    clear_button = find_by_label(page.run().sidebar.button, "Clear all my data")
    page.session_state["your_data"] = True
    scenario = get_scenario(clear_button.click().run())
    assert (scenario.storm.name, scenario.rain_mm) == ("Soudelor", "measured")


def test_corrupt_refit_falls_back_to_bundled_model(open_page, no_records):
    (no_records / "reservoirs").mkdir(parents=True)
    (no_records / "reservoirs/shihmen.json").write_text("[1,")
    page = open_page("inflow")
    assert "damaged" in page.info[0].value
    assert "peak of" in get_summary_text(page)


@pytest.mark.slow
def test_replay_gauges_toggle_changes_forecast(open_page, records, soudelor):
    page = open_page("inflow", soudelor, np.datetime64("2015-08-07T18:00"), view="inputs")
    before = get_summary_text(page)
    page.toggle("replay_gauges").set_value(True).run()
    assert get_summary_text(page) != before


@pytest.mark.slow
def test_floor_input_updates_plan_and_rejects_invalid_value(open_page):
    page = open_page("reservoir")
    page.number_input("floor_m").set_value(241.0).run()
    assert "down to 241.0 m" in get_summary_text(page)
    page.number_input("floor_m").set_value(250.0).run()
    assert "The lowest level allowed" in page.error[0].value


@pytest.mark.slow
def test_skill_page_shows_scores_for_every_release_case(open_page, no_records):
    for title in map(str, CASE_LABELS.values()):
        page = open_page("skill", setting=title)
        assert page.selectbox("setting").format_func(page.selectbox("setting").value) == title
        assert len(page.dataframe[0].value)


def test_example_storms_exist_and_trami_peak_is_overestimated(archive, shihmen):
    assert all(archive.find(example.storm) for example in EXAMPLES)
    assert shihmen.skill.get_metrics("replay/Trami 2013")["peak_error"] > 0.5
