from dataclasses import replace

import numpy as np
import pytest
from minisom import MiniSom

from core.errors import InputError
from core.published.inflow_fcc.map_view import MapSettings, build_map_view
from core.som.track_map import (
    compute_quantisation_error,
    compute_topographic_error,
    compute_u_matrix,
)
from core.workspace.scenario import Scenario

CUSTOM_SETTINGS = MapSettings(size=5, seed=7, epochs=1, storms="floods", seasons=(1990, 2019))


@pytest.fixture(scope="module")
def map_view(shihmen, soudelor):
    return build_map_view(shihmen.model, CUSTOM_SETTINGS, soudelor)


def test_quality_measures_match_minisom(map_view):
    track_map, vectors = map_view.track_map, map_view.vectors
    reference = MiniSom(5, 5, vectors.shape[1])
    reference.get_weights()[:] = track_map.weights.reshape(5, 5, -1)
    assert compute_quantisation_error(track_map, vectors) == pytest.approx(
        reference.quantization_error(vectors)
    )
    topographic_error = compute_topographic_error(track_map, vectors)
    assert 0 < topographic_error == pytest.approx(reference.topographic_error(vectors))
    actual = compute_u_matrix(track_map)
    np.testing.assert_allclose(actual / actual.max(), reference.distance_map(scaling="mean").ravel())


def test_each_setting_changes_map_weights(shihmen, map_view):
    flood_ids = {flood.record.storm_id for flood in shihmen.model.floods}
    assert all(
        storm.storm_id in flood_ids and 1990 <= storm.season <= 2019 for storm in map_view.training_storms
    )
    for change in ({"seed": 8}, {"epochs": 2}, {"storms": "classed"}, {"seasons": (1991, 2018)}):
        other = build_map_view(shihmen.model, replace(CUSTOM_SETTINGS, **change))
        assert not np.array_equal(other.track_map.weights, map_view.track_map.weights)
    with pytest.raises(InputError, match="storms for 25 cells"):
        build_map_view(shihmen.model, replace(CUSTOM_SETTINGS, seasons=(2000, 2001)))
    with pytest.raises(InputError, match="from 1 to 200"):
        MapSettings(epochs=10**6)


def test_class_counts_exclude_forecast_storm(shihmen, soudelor):
    track = Scenario(soudelor, at=np.datetime64("2015-08-06T00")).forcing_track.track
    all_counts = build_map_view(shihmen.model, MapSettings()).class_counts
    other_counts = build_map_view(shihmen.model, MapSettings(), track).class_counts
    assert other_counts.sum().sum() == all_counts.sum().sum() - 1
