"""The Track forecast page, the track paper's page, and the track tab of the Skill page."""

from dataclasses import replace

import pytest

from core.scores import load_bundled_scores
from pages.common.state import training
from pages.sections.skill import tracks as track_skill
from tests.pages.support import TIMEOUT_S, get_page_markdown, open_function
from tests.track_forecast.synthetic_tracks import make_straight_track


def run_training(page, run_key):
    """Click the start button, wait for the job to end, and return the page's text."""
    page.button(f"start_{run_key}").click().run()
    assert training._RUNS[page.session_state["user_store"].owner, run_key].job.ended_event.wait(TIMEOUT_S)
    assert not page.run().exception
    return get_page_markdown(page)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("track", "expected"),
    [
        (None, "Soudelor 2015 passes within 200 km of Shihmen"),
        (make_straight_track([0]), "only one fix"),
        (make_straight_track([0, 6]), "Only 6 h"),
        (make_straight_track(lon=175, east=0.2), "under 1%"),
        (make_straight_track(lat=45), "left the tropics"),
        (make_straight_track(lat=-15, lon=70), "outside the western North Pacific"),
        (make_straight_track([0, 6, 12, 36, 60], 22, 131, is_forecast=[0, 0, 0, 1, 1]), "in the 48 h up to"),
        (replace(make_straight_track(), name="**x**"), r"\*\*x\*\*"),
    ],
)
@pytest.mark.parametrize("view", ["Forecast", "Map for reports"])
def test_forecast_page_summarizes_edge_case_tracks(open_page, track, expected, view):
    page = open_page("forecast", track, track and track.last_observed_time, view=view)
    assert expected in get_page_markdown(page) and not page.error


@pytest.mark.slow
def test_live_storm_training_is_unscored_and_survives_invalid_counts(open_page):
    track = make_straight_track()
    page = open_page(
        "forecast", track, track.time[-1], view="Train and compare", model="As published", counts="9"
    )
    assert "cannot be scored yet" in run_training(page, "forecast")
    page.text_input("counts").set_value("9, many").run().button("start_forecast").click().run()
    assert "many" in page.error[0].value and "cannot be scored yet" in get_page_markdown(page)


@pytest.mark.slow
def test_training_result_is_scored_only_when_revealed(open_page, soudelor):
    page = open_page(
        "forecast", soudelor, soudelor.time[20], view="train", model="paper", counts="9", seeds="1"
    )

    def render_chart_specs(**changes):
        state = page.session_state["scenario_state"]
        page.session_state["scenario_state"] = replace(state, scenario=state.scenario.but(**changes))
        assert not page.run().exception
        return "".join(chart.proto.spec for chart in page.get("plotly_chart"))

    render_chart_specs(mode="forecast")
    assert "Show what happened" in run_training(page, "forecast")
    chart_specs = render_chart_specs()
    assert "Track so far" in chart_specs and "What followed" not in chart_specs
    assert " km" not in get_page_markdown(page).partition("Show what happened")[2] and not page.dataframe
    assert "What followed" in render_chart_specs(reveal=True)
    assert "the mean error over all lead times" in get_page_markdown(page)
    # The run used fixes from after this earlier issue time.
    assert render_chart_specs(reveal=False, at=soudelor.time[15]) == ""
    assert "The last run is for" in get_page_markdown(page)


def test_default_model_training_is_disabled_without_pytorch(open_page, monkeypatch):
    monkeypatch.setattr("core.track_forecast.model.find_spec", lambda name: None)
    page = open_page("forecast", view="train")
    assert "needs PyTorch" in get_page_markdown(page)
    assert "start_forecast" not in [button.key for button in page.button]
    assert open_page("forecast", view="train", model="paper").button("start_forecast")


def test_study_page_shows_tables_without_records(open_page, no_records):
    page = open_page("study")
    assert "the paper's best latitude plus longitude RMSE is **5.4°**" in get_page_markdown(page)
    assert (
        page.dataframe[0].value.set_index("Method").at["250 analogs", "Longitude RMSE, °"].endswith("(1.22)")
    )


@pytest.mark.slow
def test_bayesian_search_reports_use_of_embedded_archive(open_page, no_records):
    text = run_training(open_page("study", view="Bayesian tuning", trials="2", count="50"), "search")
    assert "embedded IBTrACS" in text and "of 2 is best" in text


def test_track_skill_tab_shows_bundled_scores():
    page = open_function(track_skill.show_tab)
    error = load_bundled_scores("tracks").query(
        "method == 'default' and case == '24h' and metric == 'mean_error_km'"
    )
    assert f"our LSTM is **{error['value'].item():.0f}, " in get_page_markdown(page)
