from collections import Counter

import numpy as np
import pytest
import shapely

from core.enso.episodes import load_episodes
from core.enso.groups import StormGroup
from core.errors import InputError
from core.geo import compute_distance_km, load_land_rings
from core.published.enso_triplots.features import (
    build_point_sets,
    compute_fix_features,
    compute_land_distance_km,
)
from core.published.enso_triplots.triplot import count_boxes
from core.tracks.archive import Archive
from core.tracks.track import Track


def sample_sierpinski_points(rng, count):
    corners = np.array([[0, 0], [1, 0], [0, 1]])[rng.integers(3, size=(count, 20))]
    return (corners * 0.5 ** np.arange(1, 21)[:, None]).sum(axis=1)


@pytest.mark.parametrize(
    ("sample_points", "dimension"),
    [
        (lambda rng, n: rng.random((n, 1)) * [1, 0.6, 0.3], 1),
        (lambda rng, n: np.column_stack([rng.random((n, 2)), np.full(n, 0.4)]), 2),
        (sample_sierpinski_points, np.log(3) / np.log(2)),
    ],
    ids=["line", "plane", "Sierpinski"],
)
def test_self_plot_slope_equals_fractal_dimension(sample_points, dimension):
    counts = count_boxes([sample_points(np.random.default_rng(0), 20_000)], divisions=(8, 16, 32, 64, 128))
    assert counts.compute_self_plot(0).slope == pytest.approx(dimension, abs=0.03)


def test_pair_counts_match_brute_force():
    rng = np.random.default_rng(1)
    sets = rng.random((300, 3)), rng.random((200, 3)) ** 2
    counts = count_boxes(sets, divisions=(3, 7))
    for i, divisions in enumerate((3, 7)):
        first, second = (
            Counter(tuple(int(x * divisions) for x in point) for point in point_set) for point_set in sets
        )
        assert np.exp(counts.compute_self_plot(0).log_pairs[i]) == pytest.approx(
            sum(n * (n - 1) / 2 for n in first.values())
        )
        assert np.exp(counts.compute_cross_plot(0, 1).log_pairs[i]) == pytest.approx(
            sum(first[cell] * second[cell] for cell in first)
        )


def test_count_boxes_visits_only_occupied_cells():
    # There are 10^18 cells: iterating over them, or over pairs of points, would time out.
    points = np.random.default_rng(2).random((200_000, 6))
    assert count_boxes([points], divisions=(1000,)).products.item() == len(points)


def test_distance_is_zero_for_equal_sets_and_increases_with_offset():
    cloud = np.random.default_rng(3).random((500, 2)) * 0.4
    distances = count_boxes([cloud, cloud, cloud + 0.1, cloud + 0.3, cloud + 0.6]).compute_distances()
    assert distances[0, 1] == 0
    assert (np.diff(distances[0, 1:]) > 0).all()
    np.testing.assert_allclose(distances, distances.T)


def test_tiny_sets_have_nan_slope_and_finite_distance():
    counts = count_boxes([np.ones((1, 2)), np.empty((0, 2))])
    assert np.isnan(counts.compute_self_plot(0).slope)
    assert np.isfinite(counts.compute_distances()).all()


def test_land_distance_matches_brute_force():
    rng = np.random.default_rng(4)
    lat, lon = rng.uniform(0, 50, 150), rng.uniform(100, 190, 150)
    rings = load_land_rings("basin")
    is_land = sum(shapely.contains_xy(shapely.Polygon(ring), lon, lat) for ring in rings) % 2 == 1
    shore = shapely.get_coordinates(shapely.segmentize(shapely.MultiLineString(rings), 0.05))
    nearest = [
        compute_distance_km(y, x, shore[:, 1], shore[:, 0]).min() for y, x in zip(lat, lon, strict=True)
    ]
    assert 10 < is_land.sum() < 100
    np.testing.assert_allclose(compute_land_distance_km(lat, lon), np.where(is_land, 0, nearest), atol=6)
    yushan_km, ocean_km = compute_land_distance_km(np.array([23.47, 25.0]), np.array([120.96, 170.0]))
    assert yushan_km == 0 < ocean_km


def test_fix_features_derive_steering_from_motion_within_each_storm():
    times = np.arange("2000-01-01T00", "2000-01-01T18", 6, dtype="datetime64[h]")
    north = Track.from_arrays("north", times, [10, 11, 12], [140] * 3, pressure_hpa=[950, np.nan, 880])
    east = Track.from_arrays("east", times, [0, 0, 0], [179, 180, -179])
    fixes = compute_fix_features(Archive("test", "test", (north, east)))
    degree_per_step_ms = 111_195 / 21_600
    np.testing.assert_allclose(fixes["v_ms"], [degree_per_step_ms] * 3 + [0] * 3, atol=1e-3)
    np.testing.assert_allclose(fixes["u_ms"], [0] * 3 + [degree_per_step_ms] * 3, atol=1e-3)

    groups = [StormGroup(load_episodes()[0], (north, east))]
    np.testing.assert_allclose(
        build_point_sets(groups, fixes, ["lat", "pressure_hpa"])[0], [[0.2, 0.5], [0.24, 0]]
    )
    with pytest.raises(InputError, match="Choose at least one"):
        build_point_sets(groups, fixes, [])
