"""Tests of the ENSO scores: cross-validation, permutation tests and the bundled table."""

import numpy as np
import pandas as pd
import pytest

from core.enso.classification import classify_storms
from core.enso.groups import list_episode_groups
from core.published.enso_triplots.features import compute_fix_features
from core.published.enso_triplots.ssvm import fit_ssvm
from core.published.enso_triplots.validation import (
    compute_leave_pair_out_errors,
    compute_nested_errors,
    compute_protocol_errors,
    cross_validate,
)
from core.scores import load_bundled_scores
from core.verify.enso import compute_permutation_p_values
from core.verify.enso_paper import score_paper_tables
from core.verify.parallel import configure_workers


@pytest.mark.slow
def test_verify_enso_reproduces_bundled_scores(cli, no_records):
    computed = cli("verify", "enso", "--permutations", 1, "--processes", 2)
    bundled = load_bundled_scores("enso")
    # P-values depend on the number of permutations. Rounding may move one of the 120 fifths.
    pd.testing.assert_frame_equal(
        *(table[table["metric"] != "p_value"] for table in (computed, bundled)), atol=0.01
    )


@pytest.mark.slow
def test_bundled_episode_error_matches_classify_storms(archive):
    misclassified = []
    for group in list_episode_groups(archive):
        warm, _, cold = classify_storms(group.tracks, archive, complete=True).probabilities.values()
        misclassified.append((warm > cold) != (group.episode.peak_c > 0))
    bundled = load_bundled_scores("enso").set_index(["method", "case", "metric"])["value"]
    assert np.mean(misclassified) == pytest.approx(bundled["default", "episodes", "error"], abs=1e-3)


def test_nested_errors_match_brute_force():
    rng = np.random.default_rng(3)
    warm, episode = np.arange(8) % 2 == 0, np.arange(8).repeat(3)
    labels = warm[episode]
    settings = [rng.normal(size=(24, 2)) + signal * labels[:, None] for signal in (0.5, 0.9, 0.7)]
    errors, selected = compute_nested_errors(
        [compute_leave_pair_out_errors(points, warm) for points in settings]
    )
    assert len(set(selected)) > 1
    for held_out in range(8):
        is_training = episode != held_out
        best = np.argmin(
            [
                cross_validate(points[is_training], labels[is_training], episode[is_training])[1]
                for points in settings
            ]
        )
        svm = fit_ssvm(settings[best][is_training], labels[is_training])
        misclassified = (svm.compute_decision_values(settings[best][~is_training]) > 0) != warm[held_out]
        assert (selected[held_out], errors[held_out]) == (best, misclassified.mean())


@pytest.mark.slow
def test_dask_cluster_scores_match_local_scores(archive):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    cluster_options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "n_workers": 1,
        "threads_per_worker": 2,
    }
    fixes = compute_fix_features(archive)
    with (
        distributed.LocalCluster(**cluster_options) as cluster,
        configure_workers(cluster_address=cluster.scheduler_address),
    ):
        cluster_scores = list(score_paper_tables(archive, fixes, 3))
        assert cluster.scheduler.n_tasks > 0
    assert cluster_scores == list(score_paper_tables(archive, fixes, 3))


def test_ten_fold_error_is_optimistic_for_clustered_episodes():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(12, 5)).repeat(5, axis=0) + rng.normal(0, 0.05, (60, 5))
    ten_fold, episode_out = compute_protocol_errors(points, np.arange(12) < 7)[:, 1]
    assert ten_fold == 0
    assert episode_out > 0.25


def test_permutation_p_values_separate_skilled_from_unskilled():
    warm = np.arange(20) < 10
    predictions = np.array([warm, np.arange(20) % 2 == 0])
    skilled, unskilled = compute_permutation_p_values(
        lambda labels: (predictions != labels).mean(axis=1), warm, 999
    )
    assert skilled == 0.001
    assert unskilled == pytest.approx(0.672, abs=0.05)  # hypergeometric: five or more of ten right


def test_verify_enso_rejects_invalid_options(cli_error, tmp_path):
    assert "from 1 to" in cli_error("verify", "enso", "--permutations", 0)
    assert "gone.nc cannot be used" in cli_error("verify", "enso", "--winds", tmp_path / "gone.nc")
