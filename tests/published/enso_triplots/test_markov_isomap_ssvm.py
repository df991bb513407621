import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import norm
from sklearn.datasets import make_moons
from sklearn.manifold import Isomap
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC

from core.errors import InputError
from core.published.enso_triplots.isomap import compute_isomap
from core.published.enso_triplots.markov import (
    MotionChanges,
    compute_code_lengths,
    compute_markov_distances,
    compute_motion_changes,
)
from core.published.enso_triplots.ssvm import SSVM_NU, fit_ssvm
from core.tracks.track import Track


def make_track(lat, lon):
    times = np.datetime64("2000-01-01") + np.arange(len(lat)) * np.timedelta64(6, "h")
    return Track.from_arrays("test", times, lat, lon)


def test_heading_changes_wrap_around_due_west():
    changes = compute_motion_changes([make_track([10, 10.1, 10], [140, 139, 138])])
    assert changes.heading_deg == pytest.approx([2 * np.degrees(np.arctan(0.1))])


def test_motion_changes_respect_storm_boundaries_and_threshold():
    storms = [
        make_track([10, 11, 13], [140] * 3),
        make_track([14, 15, 19, 22], [140] * 4),
        make_track([5], [150]),
    ]
    assert list(compute_motion_changes(storms).pace_deg) == [1, 3, -1]
    assert list(compute_motion_changes(storms, threshold_deg=2).pace_deg) == [1, -1]
    with pytest.raises(InputError, match="Raise the pace threshold"):
        compute_markov_distances([compute_motion_changes(storms, threshold_deg=0.5)])


def test_stationary_storm_has_no_heading_change():
    changes = compute_motion_changes([make_track([10, 11, 11, 12], [140] * 4)])
    assert (list(changes.pace_deg), list(changes.heading_deg)) == ([-1, 1], [])


def test_code_lengths_match_quantised_normal():
    rng = np.random.default_rng(0)
    coded, fitted = rng.normal(0, 1, 200), rng.normal(0.5, 2, 100)
    model = norm(fitted.mean(), fitted.std())
    assert compute_code_lengths([coded, fitted], 0.1)[0, 1] == pytest.approx(
        -np.log(model.cdf(coded + 0.05) - model.cdf(coded - 0.05)).sum(), rel=1e-4
    )
    assert (compute_code_lengths([np.zeros(9), coded * 1e-3], 0.1) > 0).all()


def test_markov_distances_weight_pace_and_heading_by_alpha():
    pace, heading = np.random.default_rng(1).normal(size=(2, 300)) * [[0.4], [30]]
    sets = [
        MotionChanges(pace, heading),
        MotionChanges(pace, heading),
        MotionChanges(2 * pace, heading),
        MotionChanges(pace, 2 * heading),
    ]
    by_pace, by_heading = compute_markov_distances(sets, 1), compute_markov_distances(sets, 0)
    assert list(by_pace[0] > 0) == [False, False, True, False]
    assert list(by_heading[0] > 0) == [False, False, False, True]
    np.testing.assert_allclose(compute_markov_distances(sets, 0.8), 0.8 * by_pace + 0.2 * by_heading)


def test_isomap_matches_sklearn_on_connected_graph():
    points = np.random.default_rng(2).random((50, 4))
    embedding = compute_isomap(squareform(pdist(points)), 6, 3)
    assert embedding.component_count == 1
    reference = Isomap(n_neighbors=6, n_components=3).fit_transform(points)
    np.testing.assert_allclose(pdist(embedding.coordinates), pdist(reference), atol=1e-8)


def test_isomap_joins_and_counts_disconnected_components():
    line = np.array([0, 1, 1, 2, 50, 51, 52, 90, 91, 92.0])[:, None]
    embedding = compute_isomap(squareform(pdist(line)), 2, 2)
    assert embedding.component_count == 3
    np.testing.assert_allclose(pdist(embedding.coordinates), pdist(line), atol=0.05)
    with pytest.raises(InputError, match="from 1 to 9"):
        compute_isomap(squareform(pdist(line)), 10)


@pytest.mark.parametrize(("settings", "tolerance"), [({}, 0.05), ({"sharpness": 2000}, 1e-3)])
def test_ssvm_matches_squared_hinge_svm(settings, tolerance):
    points, labels = make_moons(160, noise=0.3, random_state=0)
    training_points, test_points = points[:80], points[80:]
    svm = fit_ssvm(training_points, labels[:80] == 1, **settings)
    reference = LinearSVC(C=SSVM_NU / 2, loss="squared_hinge", dual=False, tol=1e-10, max_iter=10_000)
    reference.fit(rbf_kernel(training_points, gamma=svm.gamma), labels[:80])
    expected = reference.decision_function(rbf_kernel(test_points, training_points, gamma=svm.gamma))
    np.testing.assert_allclose(
        svm.compute_decision_values(test_points), expected, atol=tolerance, rtol=tolerance
    )
    assert ((svm.compute_decision_values(test_points) > 0) == labels[80:]).mean() > 0.8
