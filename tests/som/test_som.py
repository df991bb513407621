from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

from core.records.passages import OFFSETS_H
from core.som.fcc import (
    DURATION_FRACTIONS,
    FloodCurve,
    FloodTiming,
    compute_fcc,
    compute_peak_timing,
    fit_flood_curve,
)
from core.som.grid import RASTER_SIZE, Grid
from core.som.track_map import TrackMap, compute_majority_vote_accuracy, compute_stability, train_map
from tests.storms import make_straight_track


def make_uniform_grid(width):
    origins = range(0, RASTER_SIZE, width)
    return Grid(116, 20, tuple((column, row, width) for row in origins for column in origins))


def test_grid_tiles_published_zone_with_277_cells(shihmen):
    grid = shihmen.model.grid
    widths = np.array([width for _, _, width in grid.cells])
    assert (grid.west, grid.south, len(widths)) == (116, 20, 277)
    assert set(widths) == {1, 2, 4, 8}
    np.testing.assert_array_equal(np.bincount(grid.raster.ravel()), widths**2)


@pytest.mark.parametrize(
    ("width", "expected_profile"),
    [(8, [0, 1, 0]), (4, [0, 0.8, 2, 0.8, 0]), (2, [0, 1.5, 3, 1.5, 0]), (1, [0, 1, 2.5, 4, 2.5, 1, 0])],
)
def test_encode_track_assigns_published_weights(width, expected_profile):
    zonal_track = make_straight_track((25.1, 130), (25.1, 110))
    rows = make_uniform_grid(width).encode_track(zonal_track).reshape(RASTER_SIZE // width, -1)
    first = 20 // width - len(expected_profile) // 2
    assert (rows == rows[:, :1]).all()
    assert rows[first : first + len(expected_profile), 0].tolist() == expected_profile


def test_encode_track_returns_zeros_outside_zone():
    assert not make_uniform_grid(4).encode_track(make_straight_track((10, 130), (12, 110))).any()


def test_train_map_separates_clusters_deterministically():
    grid = make_uniform_grid(4)
    vectors = {
        f"west {i}": grid.encode_track(make_straight_track((21 + i / 9, 130), (21, 110))) for i in range(9)
    }
    vectors |= {
        f"north {i}": grid.encode_track(make_straight_track((15, 124 + i / 9), (35, 125))) for i in range(9)
    }
    members = train_map(vectors, 3).members
    assert members == train_map(vectors, 3).members
    assert not {members[f"west {i}"] for i in range(9)} & {members[f"north {i}"] for i in range(9)}


def test_bundled_map_preserves_topology(shihmen):
    som = shihmen.model.maps[4]
    distances = {
        pair: np.linalg.norm(np.subtract(*som.weights[list(pair)])) for pair in combinations(range(16), 2)
    }
    adjacent_distances, remote_distances = (
        [distance for pair, distance in distances.items() if som.compute_cell_distance(*pair) in steps]
        for steps in ((1,), (4, 5, 6))
    )
    assert np.mean(adjacent_distances) < 0.85 * np.mean(remote_distances)


def test_stability_is_invariant_to_cell_numbering():
    def make_map(*cells):
        return TrackMap(2, np.zeros((4, 1)), dict(zip("abcd", cells, strict=True)))

    stability = compute_stability(make_map(0, 0, 1, 1), [make_map(3, 3, 2, 2), make_map(0, 0, 1, 2)])
    np.testing.assert_allclose(stability.rand_indices, [1, 4 / 7])
    np.testing.assert_allclose(stability.jaccard_by_cell, [1, 0.75, np.nan, np.nan])


def test_majority_vote_accuracy_is_leave_one_out():
    assert compute_majority_vote_accuracy(pd.DataFrame([[3, 1], [0, 4]])) == 7 / 8
    assert compute_majority_vote_accuracy(pd.DataFrame([[1, 1], [1, 1]])) == 0


def test_single_component_fcc_matches_beta_cdf():
    curve = FloodCurve(0, ((1000, -73 + 193 * 0.4, 20),))
    timing = FloodTiming(-73, 120, 0, 0)
    fcc = compute_fcc(curve, timing, 1)
    np.testing.assert_allclose(fcc.cumulative, beta(9, 13).cdf(DURATION_FRACTIONS), atol=1e-3)
    assert fcc.td_h == 193
    assert compute_peak_timing(curve, timing, 1).tp_h == pytest.approx(0.4 * 193, abs=0.5)


def test_get_span_h_returns_bounds_of_each_scheme():
    timing = FloodTiming(entry_h=-30, exit_h=25, rise_h=-10, rain_end_h=12)
    assert [timing.get_span_h(scheme) for scheme in (1, 2, 3)] == [(-30, 25), (-10, 25), (-10, 12)]


def test_fit_flood_curve_recovers_synthetic_curve():
    truth = FloodCurve(40, ((3000, 2, 900), (800, 10, 60))).compute_inflow_cms(OFFSETS_H)
    np.testing.assert_allclose(
        fit_flood_curve(truth, np.ones(len(OFFSETS_H))).compute_inflow_cms(OFFSETS_H), truth, atol=10
    )
