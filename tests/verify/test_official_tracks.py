"""Tests of the scores of the agencies' track forecasts and of their consensus."""

from dataclasses import replace

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from core.geo import KM_PER_DEGREE
from core.scores import build_score_table, load_bundled_scores
from core.track_forecast import cone
from core.tracks.track import Bulletin
from core.verify.official_tracks import (
    compute_official_errors,
    fit_radius70_km,
    load_issued_storms,
    score_official_forecasts,
)


def test_scores_recover_synthetic_position_errors(archive):
    def attach_bulletins(best_track):
        def make_shifted_bulletin(agency, north):
            track = best_track.take(np.array([8, 12, 16]))
            return Bulletin(agency, best_track.time[4], replace(track, lat=track.lat + north))

        return replace(
            best_track, bulletins=(make_shifted_bulletin("CWA", 2), make_shifted_bulletin("JMA", -1))
        )

    errors = compute_official_errors(
        [attach_bulletins(archive.find(name)) for name in ("Soudelor 2015", "Megi 2016")]
    )
    scores = (
        build_score_table(score_official_forecasts(errors))
        .set_index(["metric", "method"])
        .sort_index()["value"]
    )
    assert scores["mean_error_km", "CWA"].tolist() == pytest.approx([2 * KM_PER_DEGREE] * 3)
    assert scores["gain_percent", "consensus"].tolist() == pytest.approx([75] * 3)


@pytest.mark.slow
def test_records_reproduce_bundled_scores_and_radii(records):
    if not (records / "forecasts").is_dir():
        pytest.skip("needs the 'forecasts' records")
    errors = compute_official_errors(load_issued_storms())
    scores = build_score_table(score_official_forecasts(errors))
    np.testing.assert_allclose(scores["value"], load_bundled_scores("official")["value"], atol=0.001)
    for consensus, bundled_km in ((False, cone.AGENCY_RADIUS_KM), (True, cone.CONSENSUS_RADIUS_KM)):
        radii_km = [
            fit_radius70_km(errors[errors["lead_h"] == lead_h], consensus) for lead_h in cone.AGENCY_LEAD_H
        ]
        assert radii_km == pytest.approx(bundled_km, abs=0.5)


def test_verify_official_without_records_suggests_download(no_records, cli_error):
    assert "data download forecasts" in cli_error("verify", "tracks", "--official")


@pytest.mark.slow
def test_skill_tab_shows_bundled_gain():
    page = AppTest.from_string(
        "from pages.sections.skill.official import show_tab; show_tab()", default_timeout=60
    ).run()
    gain = (
        load_bundled_scores("official")
        .query("case == 'issued_24h' and metric == 'gain_percent'")["value"]
        .item()
    )
    assert not page.exception
    assert f"**{gain:.1f}%, " in page.markdown[0].value
