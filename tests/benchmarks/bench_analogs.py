"""Analog searches over the CMA archive. Each baseline library must give the same distances."""

import numpy as np
from dtaidistance import dtw
from dtaidistance.subsequence.dtw import subsequence_alignment
from tslearn.metrics import dtw_path_from_metric

from core.analogs.search import (
    MIN_FOLLOWING_FIX_COUNT,
    compute_match_coordinates,
    extract_passage_segment,
    find_analogs,
)
from core.io.archives import load_archive
from core.tracks.archive import Archive
from core.workspace.scenario import Scenario
from tests.benchmarks.timing import measure_min_seconds

PAPER_METRIC_TASK = "One paper-metric DTW query over the CMA archive"


def run_benchmarks():
    cma = load_archive("cma")
    yield from benchmark_paper_metric(cma)
    soudelor = Scenario(cma.find("Soudelor 2015"), at="2015-08-06T00:00")
    passage_segment = extract_passage_segment(
        soudelor.forcing_track.track, soudelor.forcing_track.approach.time
    )
    yield benchmark_subsequence_search("The default analog search", soudelor.history, cma, "default")
    yield benchmark_subsequence_search("The analog search along a forecast", passage_segment, cma, "ahead")


def benchmark_subsequence_search(task, track, archive, method):
    """Time one search. dtaidistance gets precomputed series, and does not compute the start of each match."""
    search = find_analogs(track, archive, len(archive), method)
    query = compute_match_coordinates(search.query, method)
    trailing_fix_count = MIN_FOLLOWING_FIX_COUNT if method == "default" else 0
    series = [
        compute_match_coordinates(analog.track, method)[: len(analog.track) - trailing_fix_count].copy()
        for analog in search.analogs
    ]

    def run_dtaidistance():
        matches = (subsequence_alignment(query, candidate, penalty=0, use_c=True) for candidate in series)
        return np.array([match.matching_function().min() for match in matches])

    distances = [analog.distance for analog in search.analogs]
    np.testing.assert_allclose(run_dtaidistance() * np.sqrt(len(query)), distances)
    measured_s = measure_min_seconds(lambda: find_analogs(track, archive, 10, method), 50)
    return task, "dtaidistance's subsequence search", measured_s, measure_min_seconds(run_dtaidistance, 10)


def benchmark_paper_metric(cma):
    history = cma.find("Neoguri 2019").take(slice(11))
    all_analogs = find_analogs(history, cma, len(cma), "paper").analogs
    tracks = [history, *(analog.track for analog in all_analogs)]
    axes = [
        [compute_match_coordinates(track, "paper")[:, axis].copy() for track in tracks] for axis in (0, 1)
    ]

    def run_dtaidistance():
        options = {
            "block": ((0, 1), (1, len(tracks))),
            "compact": True,
            "parallel": False,
            "inner_dist": "euclidean",
        }
        return np.sum([dtw.distance_matrix_fast(series, **options) for series in axes], axis=0)

    def run_tslearn():
        axis_distances = [
            [dtw_path_from_metric(query, candidate, metric="cityblock")[1] for candidate in candidates]
            for query, *candidates in axes
        ]
        return np.sum(axis_distances, axis=0)

    measured_s = measure_min_seconds(lambda: find_analogs(history, cma, 10, "paper"), 50)
    for name, run_baseline in (("dtaidistance's C batch call", run_dtaidistance), ("tslearn", run_tslearn)):
        np.testing.assert_allclose(run_baseline(), [analog.distance for analog in all_analogs])
        yield PAPER_METRIC_TASK, name, measured_s, measure_min_seconds(run_baseline)
    tenfold_archive = Archive("tenfold", "", cma.tracks * 10)
    tenfold_s = measure_min_seconds(lambda: find_analogs(history, tenfold_archive, 10, "paper"), 50)
    yield "The same on ten times the archive", "once the archive", tenfold_s, measured_s
