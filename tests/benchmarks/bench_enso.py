"""Box counting: scaling with the point count, and a comparison with a k-d tree's pair count."""

import numpy as np
from scipy.spatial import KDTree

from core.published.enso_triplots.triplot import DIVISIONS, count_boxes
from tests.benchmarks.timing import measure_min_seconds


def run_benchmarks():
    points = np.random.default_rng(0).random((1_000_000, 6))
    yield (
        "Box counting, a million points in 6-D",
        "ten runs on a tenth of them",
        measure_min_seconds(lambda: count_boxes([points])),
        10 * measure_min_seconds(lambda: count_boxes([points[:100_000]])),
    )
    subset = points[:10_000]
    yield (
        "Self-plot of 10,000 points in 6-D",
        "SciPy's KDTree.count_neighbors",
        measure_min_seconds(lambda: count_boxes([subset])),
        measure_min_seconds(
            lambda: KDTree(subset).count_neighbors(KDTree(subset), 0.5 / np.array(DIVISIONS), p=np.inf)
        ),
    )
