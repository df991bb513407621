from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp
from sklearn.linear_model import Ridge

from core.enso.classification import MAX_CLASSIFIED_STORMS, UNCLEAR, classify_storms
from core.enso.classifier import fit_classifier, fit_climatology
from core.enso.episodes import EL_NINO, LA_NINA, NEUTRAL, find_spell_indices
from core.enso.groups import find_storms_formed_between
from core.enso.phase_comparison import (
    compute_flood_percent,
    compute_mean_storm_counts,
    compute_passage_percent,
    count_storms_near_taiwan,
)
from core.enso.statistics import compute_lulls, compute_storm_statistics
from core.errors import InputError
from core.inflow.model import StormRecord
from core.tracks.archive import Archive
from core.tracks.track import Track


def get_season_tracks(archive, year):
    return find_storms_formed_between(archive, np.datetime64(str(year)), np.datetime64(str(year)))


def make_track(lat, lon, **fields):
    times = np.datetime64("2030-08-01") + np.arange(len(lat)) * np.timedelta64(6, "h")
    return Track.from_arrays("test", times, lat, lon, **fields)


def make_synthetic_anomalies(spell_count, storms_per_spell, seed=0):
    """Return data whose three statistics correlate with the phase positively, not at all, and negatively."""
    rng = np.random.default_rng(seed)
    spell_index = np.arange(spell_count).repeat(storms_per_spell)
    sign = spell_index % 3 - 1
    anomalies = rng.normal(size=(len(spell_index), 3)) + sign[:, None] * [0.5, 0, -0.5]
    anomalies[:, 0] += rng.normal(0, 0.3, spell_count)[spell_index]
    return anomalies, spell_index, sign


def test_storm_statistics_match_expected_values():
    # The first fix has no intensity, so genesis is the second.
    storm = make_track([5, 10, 14, 16, 21], [170, 160, 150, 139, 130], wind_ms=[np.nan, 12, 30, 40, np.nan])
    row = compute_storm_statistics([storm]).iloc[0]
    expected = {"genesis_lat": 10, "genesis_lon": 160, "onset_lon": 150, "peak_wind": 40, "energy": 50}
    assert row[list(expected)].to_dict() == expected
    days = row[["life", "southeast", "date_line", "storm_life", "storm_southeast"]] ** 2
    assert list(days) == pytest.approx([1, 0.5, 0.25, 0.5, 0.25])
    one_minute_row = compute_storm_statistics([replace(storm, wind_period_min=1)]).iloc[0]
    assert one_minute_row["peak_wind"] == pytest.approx(35.2)


def test_missing_intensity_is_imputed_only_if_another_storm_has_one(soudelor):
    no_intensity = make_track([10, 11], [150, 149])
    assert compute_storm_statistics([no_intensity, soudelor]).at[0, "energy"] == 0
    assert np.isnan(compute_storm_statistics([no_intensity]).at[0, "energy"])


def test_lulls_are_measured_in_climatological_years():
    reference_genesis = np.array(["1990-07-10", "1990-08-10", "1991-08-20", "1991-09-10"], "datetime64[s]")
    genesis = np.array(["2000-09-01", "2000-08-01", "2001-07-01"], "datetime64[s]")
    np.testing.assert_allclose(compute_lulls(genesis, reference_genesis) ** 2, [0.5, np.nan, 0.25])


def test_anomalies_remove_annual_cycle():
    genesis = np.datetime64("2001-01-01", "s") + np.arange(365) * np.timedelta64(1, "D")
    noise = np.resize([1.0, -1.0], 365)
    values = (15 + 6 * np.sin(2 * np.pi * np.arange(365) / 365.25) + 2 * noise)[:, None]
    np.testing.assert_allclose(
        fit_climatology(values, genesis).compute_anomalies(values, genesis)[:, 0], noise, atol=0.02
    )


def test_weights_match_sklearn_nonnegative_ridge():
    anomalies, spell_index, sign = make_synthetic_anomalies(12, 30)
    model = fit_classifier(anomalies, spell_index, sign)
    is_labelled = sign != 0
    reference = Ridge(model.penalty * is_labelled.sum(), positive=True, tol=1e-12).fit(
        anomalies[is_labelled], sign[is_labelled]
    )
    np.testing.assert_allclose(model.weights, reference.coef_, atol=1e-5)
    assert model.weights[0] > 0 == model.weights[2]


def test_probabilities_are_calibrated_on_synthetic_data():
    model = fit_classifier(*make_synthetic_anomalies(150, 20))
    anomalies, _, sign = make_synthetic_anomalies(3000, 6, seed=1)
    el_nino_probability = np.array(
        [model.predict_probabilities(storms)[0] for storms in np.split(anomalies, 3000)]
    )
    for low, high in ((0, 0.2), (0.2, 0.5), (0.5, 1)):
        is_in_bin = (el_nino_probability >= low) & (el_nino_probability < high)
        assert (sign[::6][is_in_bin] == 1).mean() == pytest.approx(
            el_nino_probability[is_in_bin].mean(), abs=0.06
        )


def test_probabilities_are_uniform_without_signal():
    anomalies, spell_index, sign = make_synthetic_anomalies(12, 30)
    model = fit_classifier(anomalies[:, 2:], spell_index, sign)
    assert model.predict_probabilities(np.ones((5, 1))) == pytest.approx([1 / 3] * 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("year", "expected_phase"), [(1997, EL_NINO), (2015, EL_NINO), (1999, LA_NINA), (2010, LA_NINA)]
)
@pytest.mark.parametrize("complete", [True, False])
def test_classify_storms_identifies_strong_episodes(archive, year, expected_phase, complete):
    classification = classify_storms(get_season_tracks(archive, year), archive, complete)
    assert classification.predicted_phase == expected_phase
    assert sum(classification.probabilities.values()) == pytest.approx(1)
    assert sum(classification.contributions.values()) == pytest.approx(classification.scores.mean())
    assert ("lull" in classification.contributions) == complete


def test_mean_anomalies_preserve_physical_sign(archive):
    """El Niño storms form further south (negative latitude anomaly) and east (positive longitude)."""
    mean_anomalies = classify_storms(get_season_tracks(archive, 1997), archive).mean_anomalies
    assert mean_anomalies["genesis_lat"] < 0 < mean_anomalies["genesis_lon"]


def test_training_excludes_classified_episode(archive):
    tracks = get_season_tracks(archive, 1999)
    same_episode = find_spell_indices(archive.start_times) == find_spell_indices(tracks[0].time[:1])

    def perturb_track(track):
        delay = np.timedelta64(track.season == 2000, "D")
        return replace(track, lon=track.lon + 30, wind_ms=2 * track.wind_ms, time=track.time + delay)

    altered = [
        perturb_track(track) if is_in_episode else track
        for track, is_in_episode in zip(archive.tracks, same_episode, strict=True)
    ]
    assert same_episode.sum() > 2 * len(tracks)
    altered_result = classify_storms(tracks, Archive("altered", "", tuple(altered)), complete=True)
    assert altered_result.probabilities == classify_storms(tracks, archive, complete=True).probabilities


def test_single_storm_without_intensity_is_unclear(archive):
    classification = classify_storms([make_track([15, 16, 17, 18], [142, 141, 139, 137])], archive)
    assert classification.predicted_phase == UNCLEAR
    assert "energy" not in classification.contributions
    assert list(classification.to_table()["oni_phase"]) == ["Unknown"]


def test_classify_storms_ignores_forecast_fixes_and_other_basins(archive):
    observed = make_track([15, 16], [142, 141])
    forecast = make_track([15, 16, 10, 9], [142, 141, 170, 171], is_forecast=[0, 0, 1, 1])
    classification = classify_storms([forecast, make_track([25, 26], [-70, -71])], archive)
    assert classification.skipped_count == 1
    assert classification.probabilities == classify_storms([observed], archive).probabilities


def test_classify_storms_rejects_invalid_track_sets(archive, soudelor):
    for tracks, message in (
        ([], "no storm to classify"),
        ([make_track([-15, -16], [150, 151])], "no storm to classify"),
        (archive.tracks, "too few episodes"),
        ([soudelor] * (MAX_CLASSIFIED_STORMS + 1), "limit"),
    ):
        with pytest.raises(InputError, match=message):
            classify_storms(tracks, archive)


def test_passage_percent_counts_each_storm_once_per_cell():
    percent = compute_passage_percent([make_track([11, 12, 16], [141, 142, 142]), make_track([13], [143])])
    assert (percent[2, 8], percent[3, 8], percent.sum()) == (100, 50, 150)


@pytest.mark.slow
def test_storm_count_interval_matches_scipy(archive):
    seasons = count_storms_near_taiwan(archive)
    assert list(seasons["season"]) == list(range(1980, 2025))
    assert list(seasons.set_index("season").loc[[1997, 1999, 2013], "phase"]) == [EL_NINO, LA_NINA, NEUTRAL]
    el_nino_counts = seasons.loc[seasons["phase"] == EL_NINO, "storms"]
    interval = compute_mean_storm_counts(seasons).loc[EL_NINO, ["low", "high"]]
    assert list(interval) == pytest.approx(ttest_1samp(el_nino_counts, 0).confidence_interval())


def test_flood_percent_interval_matches_scipy():
    times = np.array(["1997-08-01"] * 10 + ["1999-08-01"] * 4, "datetime64[s]")
    storms = [StormRecord("", time, 100, None, 50, time, True, i < 3, False) for i, time in enumerate(times)]
    ungauged, out_of_range = replace(storms[5], peak_cms=None), replace(storms[5], closest_km=1100)
    floods = compute_flood_percent([*storms, ungauged, out_of_range])
    assert compute_flood_percent([]).empty
    assert list(floods.index) == [EL_NINO, LA_NINA]
    for phase, (count, cases) in zip(floods.index, ((3, 10), (0, 4)), strict=True):
        assert list(floods.loc[phase, ["low", "high"]] / 100) == pytest.approx(
            binomtest(count, cases).proportion_ci()
        )
