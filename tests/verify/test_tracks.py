"""Tests of the track protocol, the bootstrap interval and parallel execution."""

import socket
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from core.errors import InputError
from core.io.archives import load_archive
from core.scores import build_score_table, load_bundled_scores
from core.track_forecast.model import load_bundled_model
from core.verify import parallel
from core.verify.analog_counts import score_analog_counts
from core.verify.score_rows import bootstrap_mean_rows
from core.verify.tracks import score_track_protocol, split_archive


def index_scores(table):
    return table.set_index(["method", "case", "metric"])["value"]


@pytest.mark.slow
def test_protocol_reproduces_case_counts_and_persistence_errors(records):
    split = split_archive(load_archive("cma"))
    assert split.training.seasons.max() == 2019
    # Persistence and the cases need no fit; a small archive makes the analog search fast.
    split = replace(
        split,
        training=replace(split.training, tracks=split.training.tracks[-5:]),
    )
    computed = index_scores(build_score_table(score_track_protocol(split, load_bundled_model(2025))))
    bundled = index_scores(load_bundled_scores("tracks"))
    for case, count, error_km in (("24h", 1651, 189), ("48h", 1283, 460), ("72h", 969, 745)):
        assert computed["default", case, "cases"] == count
        key = "persistence", case, "mean_error_km"
        assert computed[key] == pytest.approx(error_km, rel=0.01)
        assert computed[key] == pytest.approx(bundled[key], abs=0.001)


def test_intervals_resample_storms_not_cases():
    by_storm = np.random.default_rng(0).normal(100, 30, 80)
    errors = np.append(by_storm.repeat(25), np.nan)
    mean, low, high = (row[-1] for row in bootstrap_mean_rows("m", "c", "e", errors, np.arange(2001) // 25))
    assert mean == pytest.approx(by_storm.mean())
    assert (high - low) / 2 == pytest.approx(1.96 * stats.sem(by_storm), rel=0.08)


@pytest.fixture(scope="module")
def run_scoring(archive):
    split = split_archive(archive)
    split = replace(
        split,
        training=replace(split.training, tracks=split.training.tracks[-60:]),
        test_tracks=split.test_tracks[:10],
    )
    return lambda: list(score_analog_counts(split, load_bundled_model(2020), (5, 8), 2))


@pytest.fixture(scope="module")
def serial_scores(run_scoring):
    with parallel.configure_workers(1):
        rows = run_scoring()
    assert {"paper_8", "default_5", "analog_mean"} < {row[0] for row in rows}
    assert np.isfinite([row[-1] for row in rows]).all()
    return rows


@pytest.mark.slow
def test_multiprocess_scores_match_serial_scores(run_scoring, serial_scores):
    with parallel.configure_workers(2):
        assert run_scoring() == serial_scores


@pytest.mark.slow
def test_dask_cluster_scores_match_serial_scores(run_scoring, serial_scores):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    cluster_options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **cluster_options) as cluster,
        parallel.configure_workers(cluster_address=cluster.scheduler_address),
    ):
        assert run_scoring() == serial_scores
        assert cluster.scheduler.n_tasks > 0


def test_unreachable_cluster_raises_input_error(monkeypatch):
    pytest.importorskip("distributed", reason="needs the dask extra")
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{non_listening_socket.getsockname()[1]}"
        with (
            pytest.raises(InputError, match="No Dask scheduler"),
            parallel.configure_workers(cluster_address=address),
        ):
            pass


def test_verify_tracks_requires_records_and_valid_sample_size(cli_error, no_records):
    assert "data download cma" in cli_error("verify", "tracks")
    assert "--sample" in cli_error("verify", "tracks", "--sample", 1)
