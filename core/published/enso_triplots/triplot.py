"""Tri-plots (Traina et al. 2001): the number of point pairs in the same grid cell, against cell size.

Self-plot: log Σ C(C-1)/2. Cross-plot: log Σ C_A C_B. Both are plotted against log r, the cell's side; logs
are natural. A self-plot's slope is the correlation dimension of its points.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...arrays import Floats

# Cells along each axis. On a finer grid, two episodes have almost no cell in common in six dimensions.
DIVISIONS = (2, 3, 4, 6, 8, 12, 16)


@dataclass(frozen=True, eq=False)
class PairCountPlot:
    """Log pair counts at the cell sizes with any pair, and their least-squares line (NaN below two sizes)."""

    log_radius: Floats
    log_pairs: Floats
    slope: float
    intercept: float


@dataclass(frozen=True, eq=False)
class BoxCounts:
    """`products[r, a, b]` is Σ C_a C_b over the cells of side `radii[r]`; `point_counts` is per set."""

    radii: Floats
    products: Floats
    point_counts: Floats

    def compute_self_plot(self, index: int) -> PairCountPlot:
        """Return the self-plot of the set at `index`."""
        return self._fit_plot((self.products[:, index, index] - self.point_counts[index]) / 2)

    def compute_cross_plot(self, first_index: int, second_index: int) -> PairCountPlot:
        """Return the cross-plot of the sets at `first_index` and `second_index`."""
        return self._fit_plot(self.products[:, first_index, second_index])

    def fit_self_plot_lines(self) -> pd.DataFrame:
        """Return the `slope` and `intercept` of each set's self-plot."""
        plots = map(self.compute_self_plot, range(len(self.point_counts)))
        return pd.DataFrame([{"slope": plot.slope, "intercept": plot.intercept} for plot in plots])

    def compute_distances(self) -> Floats:
        """Return the (sets, sets) Cauchy-Schwarz divergence of the histograms, averaged over cell sizes.

        D = (log Σ C_a² + log Σ C_b²) / 2 - log Σ C_a C_b, which is zero for equal sets and never negative.
        One is added to every sum, so that D is finite for sets with no cell in common.
        """
        mean_log_products = np.log1p(self.products).mean(axis=0)
        diagonal = np.diag(mean_log_products)
        return np.asarray(np.maximum((diagonal[:, None] + diagonal) / 2 - mean_log_products, 0))

    def _fit_plot(self, pair_counts: Floats) -> PairCountPlot:
        log_radius, log_pairs = np.log(self.radii[pair_counts > 0]), np.log(pair_counts[pair_counts > 0])
        slope, intercept = np.polyfit(log_radius, log_pairs, 1) if len(log_radius) > 1 else (np.nan, np.nan)
        return PairCountPlot(log_radius, log_pairs, float(slope), float(intercept))


def count_boxes(point_sets: Sequence[Floats], divisions: Sequence[int] = DIVISIONS) -> BoxCounts:
    """Count `point_sets`, each (points, dimensions) in the unit cube, on a grid for each of `divisions`.

    Only occupied cells are stored, by hashing, so the time is linear in the number of points and independent
    of the number of cells.
    """
    points = np.concatenate(point_sets)
    point_counts = np.array([len(point_set) for point_set in point_sets])
    offsets = np.concatenate([[0], point_counts.cumsum()])
    products = []
    for division_count in divisions:
        cell_coordinates = np.minimum((points * division_count).astype(np.int64), division_count - 1)
        cell, occupied = pd.factorize(
            np.ravel_multi_index(tuple(cell_coordinates.T), (division_count,) * points.shape[1])
        )
        counts = csr_array(
            (np.ones(len(cell)), cell, offsets), shape=(len(point_counts), len(occupied))
        ).tocsc()
        counts.sum_duplicates()
        products.append((counts @ counts.T).toarray())
    return BoxCounts(1 / np.array(divisions), np.array(products), point_counts.astype(float))
