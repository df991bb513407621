import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pydeck
import pytest

from core.reporting.charts.forecast import (
    build_passage_probability_chart,
    build_sampled_tracks_chart,
    build_scenario_deck,
    build_track_chart,
)
from core.reporting.charts.storm import build_intensity_chart
from core.reporting.text.storm import format_approach_metric, format_storm_metrics
from core.reporting.text.track_forecast import format_forecast_metrics, format_passage_probability
from core.times import UTC_DISPLAY_ZONE
from core.track_forecast.strike_probability import compute_strike_probability
from core.workspace.scenario import Scenario
from tests.charts import assert_table_matches_traces
from tests.track_forecast.synthetic_tracks import (
    make_bulletin,
    make_storm_with_bulletins,
    make_straight_track,
    perturb_future_fixes,
)

NOW = np.datetime64("2015-08-06T00:00", "s")


@pytest.fixture(scope="module")
def official_scenario():
    storm = make_storm_with_bulletins(
        make_bulletin("CWA", north=1, radius70_km=[80, 150, 220]),
        make_bulletin("JMA", north=2),
        *(make_bulletin("ECMWF", north=n, member=str(n)) for n in (0, 1, 2)),
        gale_radius_km=[200, 220, 250],
    )
    return Scenario(replace(storm, name="<b>Mine</b>"), mode="forecast")


def render_deck(scenario):
    deck = json.loads(build_scenario_deck(scenario, UTC_DISPLAY_ZONE).to_json())
    return {layer["id"]: layer.get("data", []) for layer in deck["layers"]}, deck["initialViewState"]


def test_track_chart_tables_match_traces(soudelor, official_scenario):
    forecast_scenario = Scenario(soudelor, at=NOW, reveal=True, analog_method="ahead")
    for scenario in (forecast_scenario, official_scenario, Scenario(soudelor)):
        assert_table_matches_traces(build_track_chart(scenario, UTC_DISPLAY_ZONE))
    assert_table_matches_traces(build_intensity_chart(soudelor, UTC_DISPLAY_ZONE))


def test_passage_chart_tables_match_traces(official_scenario):
    passages = [
        (forecast, compute_strike_probability(forecast, 24, 121, 200))
        for forecast in (official_scenario.forecast(), official_scenario.get_model_forecast())
    ]
    assert_table_matches_traces(build_passage_probability_chart(passages, "Shihmen", UTC_DISPLAY_ZONE))
    assert_table_matches_traces(build_sampled_tracks_chart(official_scenario.forecast()))


def test_compact_deck_json_equals_pydeck_json(official_scenario):
    deck = build_scenario_deck(official_scenario, UTC_DISPLAY_ZONE)
    compact_json, pydeck_json = deck.to_json(), pydeck.Deck.to_json(deck)
    assert json.loads(compact_json) == json.loads(pydeck_json)
    assert "\n" not in compact_json


def test_deck_shows_bulletins_members_gale_circle_and_one_cone(official_scenario):
    layers, _ = render_deck(official_scenario)
    assert [row["text"] for row in layers["bulletin-names"]] == ["CWA", "JMA"]
    assert [len(layers[key]) for key in ("members", "cone", "gale", "bulletin-circles")] == [3, 1, 1, 3]
    assert layers["forecast-fixes"][0]["label"].startswith("Consensus of CWA, JMA")
    jma_layers, _ = render_deck(official_scenario.but(agency="jma"))
    assert [row["text"] for row in jma_layers["bulletin-names"]] == ["CWA"]


def test_forecast_maps_ignore_fixes_after_issue_time(soudelor):
    original, altered = (Scenario(storm, at=NOW) for storm in (soudelor, perturb_future_fixes(soudelor, NOW)))
    time_zone = UTC_DISPLAY_ZONE
    assert render_deck(original) == render_deck(altered)
    assert format_approach_metric(original, time_zone) == format_approach_metric(altered, time_zone)
    assert build_track_chart(original, time_zone).table.equals(build_track_chart(altered, time_zone).table)
    assert render_deck(original.but(reveal=True)) != render_deck(altered.but(reveal=True))


def test_replay_maps_show_complete_track_without_cone(soudelor):
    replay = Scenario(soudelor, at=NOW, mode="replay")
    layers, _ = render_deck(replay)
    assert len(layers["fixes"]) == len(soudelor) and "cone" not in layers
    assert set(build_track_chart(replay, UTC_DISPLAY_ZONE).table["series"]) == {
        soudelor.label,
        replay.reservoir.name,
    }


@pytest.mark.slow
def test_deck_view_is_stable_and_fits_storm_and_taiwan_on_phone(soudelor):
    views = []
    for time, lon in zip(soudelor.time, soudelor.lon, strict=True):
        _, view = render_deck(Scenario(soudelor, at=time))
        half_phone_deg = 330 / 2 * 360 / (512 * 2 ** view["zoom"])
        assert max(abs(view["longitude"] - lon), abs(view["longitude"] - 121)) < half_phone_deg
        views.append(view)
    assert sum(a == b for a, b in pairwise(views)) > len(views) / 4


def test_forecast_text_is_limited_to_bulletin_horizon():
    forecast = Scenario(
        make_storm_with_bulletins(make_bulletin("CWA", leads=[24])), mode="forecast"
    ).forecast()
    text = format_passage_probability(
        compute_strike_probability(forecast, 24, 121, 200), "Mine", "Shihmen", UTC_DISPLAY_ZONE
    )
    assert "in the 24 h up to 2 Aug 12:00" in text and "still coming closer" in text
    assert list(format_forecast_metrics(forecast, UTC_DISPLAY_ZONE)) == ["In 24 h, 2 Aug 12:00"]


def test_storm_metrics_format_longitude_above_180_as_west():
    assert "175.0°W" in format_storm_metrics(make_straight_track([0], lon=185))["Gale radius"][1]
