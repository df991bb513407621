"""The tabs of the ENSO page, and its tab on the Skill page."""

import datetime
import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from core.scores import load_bundled_scores
from core.tracks.track import Track
from pages.sections.skill import enso as enso_skill
from tests.pages.support import get_page_markdown, open_function

pytestmark = pytest.mark.usefixtures("no_records")


def get_body_text(page):
    return get_page_markdown(page, ("markdown", "subheader"))


def get_metrics(page):
    return {metric.label: metric.value for metric in page.metric}


def get_chart_headings(page):
    """Return the title and credit of each chart."""
    chart_metadata = [json.loads(chart.proto.spec)["layout"]["meta"] for chart in page.get("plotly_chart")]
    return [f"{metadata['title']}. {metadata['credit']}" for metadata in chart_metadata]


@pytest.mark.parametrize("kind", ["Density", "Genesis", "Tracks"])
def test_map_reports_south_east_genesis_shift_in_el_nino(open_page, kind):
    page = open_page("enso", map=kind, warm="El Niño 1997-98")
    assert all(
        text in get_body_text(page) for text in ("phase was **El Niño**", "further east", "further south")
    )
    assert "El Niño 1997-98 against every La Niña" in get_chart_headings(page)[0]


@pytest.mark.slow
@pytest.mark.parametrize("view", ["tracks", "effects", "classify", "triplots", "isomap"])
def test_chart_headings_name_selected_index(open_page, view):
    page = open_page("enso", view=view, index="roni")
    assert "By the Relative ONI" in get_body_text(page) and not page.error
    headings = get_chart_headings(page)
    assert len(headings) >= 2
    assert all("(Relative ONI)" in heading for heading in headings)


def test_storm_after_index_range_defaults_to_last_season(open_page):
    future_track = Track.from_arrays(
        "x", np.array(["2031-08-01", "2031-08-02"], "datetime64[s]"), [15, 16], [140, 139]
    )
    page = open_page("enso", future_track, view="Classify")
    assert "outside the years" in get_body_text(page)
    assert "The 2024 season" in get_body_text(page)


@pytest.mark.slow
def test_effects_tab_reports_sample_size(open_page):
    page = open_page("enso", view="Taiwan and floods")
    assert "could be due to chance" in get_body_text(page)
    assert "brought a flood to Shihmen" in get_body_text(page)
    assert "13 seasons" in page.get("plotly_chart")[0].proto.spec


def test_effects_tab_derives_missing_flood_threshold(open_page):
    page = open_page("enso", view="effects")
    state = page.session_state["scenario_state"]
    reservoir = state.scenario.reservoir
    site = msgspec.structs.replace(reservoir.model.site, flood_peak_cms=None, area_km2=303)
    modified_reservoir = replace(reservoir, model=replace(reservoir.model, site=site))
    page.session_state["scenario_state"] = replace(
        state, scenario=state.scenario.but(reservoir=modified_reservoir)
    )
    assert not page.run().exception
    assert "peak of 238 m³/s" in get_body_text(page) and len(get_chart_headings(page)) == 2


@pytest.mark.parametrize(
    ("season", "expected_phase"), [(1997, "El Niño"), (2010, "La Niña"), (2012, "neutral or unclear")]
)
def test_classify_tab_reports_season_phase(open_page, season, expected_phase):
    page = open_page("enso", view="Classify", season=str(season))
    assert f"**{expected_phase}**. The classifier did not see the ONI" in get_body_text(page)
    assert list(get_metrics(page)) == ["El Niño", "Neutral", "La Niña"]


def test_classify_tab_explains_statistics(open_page):
    table = open_page("enso", view="classify", season="1997").table[0].value.set_index("Statistic")
    description, observed_value, indicated_phase = table.loc["Days in the south-east"]
    assert "south of 17° N" in description
    assert "above normal" in observed_value
    assert indicated_phase == "El Niño"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["2015-02-20", "2015-02-21"], "no storm to classify"),
        (["1980-01-01", "2024-12-31"], "too few episodes"),
        (["2015-09-01", "2015-08-01"], "after the last"),
    ],
)
def test_classify_tab_rejects_invalid_period(open_page, dates, message):
    assert message in open_page("enso", view="Classify", storms="Dates", dates=dates).error[0].value


def test_classify_tab_applies_selected_end_date(open_page):
    page = open_page("enso", view="classify", storms="dates")
    page.date_input("day_1").set_value(datetime.date(2015, 9, 15)).run()
    assert "2015-07-01 to 2015-09-15" in get_body_text(page)


def test_triplots_use_selected_features_and_label_wind_proxy(open_page):
    page = open_page("enso", view="Tri-plots")
    assert "the storm's own motion" in get_chart_headings(page)[0]
    page = open_page("enso", view="Tri-plots", features=["Longitude", "Latitude"], second="El Niño 1986-88")
    assert "of the 2 dimensions" in get_body_text(page)
    assert "**0.00** apart" in get_body_text(page)
    assert "own motion" not in get_chart_headings(page)[0]


@pytest.mark.parametrize(("distance", "method"), [("Markov", "markov_a0.8"), ("Cross-plot", "triplot_k6")])
def test_isomap_defaults_reproduce_bundled_error_rates(open_page, distance, method):
    displayed = get_metrics(open_page("enso", view="Markov and Isomap", distance=distance))
    bundled_scores = load_bundled_scores("enso").set_index(["method", "case", "metric"])["value"]
    assert displayed["Ten-fold error"] == f"{bundled_scores[method, 'paper_ten_fold', 'error']:.2f}"
    assert displayed["Episode-out error"] == f"{bundled_scores[method, 'paper_episode_out', 'error']:.2f}"


def test_isomap_reports_disconnected_neighbour_graph(open_page):
    page = open_page("enso", view="Markov and Isomap", k_markov="1", draw="3-D", episodes="All")
    assert "connected components" in page.info[0].value
    assert "120 parts" in get_body_text(page)


def test_enso_skill_tab_shows_bundled_scores():
    page = open_function(enso_skill.show_tab)
    bundled_scores = load_bundled_scores("enso").set_index(["method", "case", "metric"])["value"]
    displayed = page.table[0].value.set_index("Method")["Error on parts"]
    assert displayed["Ours"] == f"{bundled_scores['default', 'fifths', 'error']:.1%}"
    assert (
        displayed.filter(like="k chosen").item()
        == f"{bundled_scores['triplot_tuned', 'fifths', 'error']:.1%}"
    )
    assert [heading.split(". ")[0] for heading in get_chart_headings(page)] == [
        "Table 1: cross-plots",
        "Table 2: Markov",
    ]
