"""DTW of one query against a whole archive.

One DTW matrix cannot be vectorised, because each cell depends on its neighbours. Series of similar length are
therefore interleaved in blocks of `LANE_COUNT`, and the innermost loop runs over the lanes of a block.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

from ..arrays import Floats, Ints

LANE_COUNT = 32


@dataclass(frozen=True)
class PackedSeries:
    """Interleaved series. `values` is (dimension, row, lane); block b holds rows `bounds[b]:bounds[b+1]`."""

    values: Floats
    bounds: Ints
    lengths: Ints  # Indexed by block * LANE_COUNT + lane; 0 in unused lanes.
    lane_indices: Ints  # Each series' index into `lengths`.


def pack_series(series: Sequence[Floats]) -> PackedSeries:
    """Interleave `series` by length. Requires at least one, each (length, dimension) and non-empty."""
    lengths = np.array([len(sequence) for sequence in series])
    lane_indices = np.argsort(np.argsort(lengths, kind="stable"))
    lane_lengths = np.zeros(math.ceil(len(series) / LANE_COUNT) * LANE_COUNT, dtype=np.int64)
    lane_lengths[lane_indices] = lengths
    bounds = np.concatenate([[0], np.cumsum(lane_lengths.reshape(-1, LANE_COUNT).max(axis=1))])
    values = np.zeros((series[0].shape[1], bounds[-1], LANE_COUNT))
    for sequence, lane_index in zip(series, lane_indices, strict=True):
        first_row = bounds[lane_index // LANE_COUNT]
        values[:, first_row : first_row + len(sequence), lane_index % LANE_COUNT] = sequence.T
    return PackedSeries(values, bounds, lane_lengths, lane_indices)


def compute_cityblock_dtw(query: Floats, archive: PackedSeries) -> Floats:
    """Return the distance from `query` (length, dimension) to each series of `archive`.

    The distance is the sum over dimensions of a separate DTW with cost |a - b|, in the unit of the input:
    D(i, j) = |a_i - b_j| + min(D(i-1, j-1), D(i-1, j), D(i, j-1)).
    """
    total = np.zeros(len(archive.lengths))
    for column, values in zip(query.T.copy(), archive.values, strict=True):
        work_rows = np.empty((2, len(column) + 1, LANE_COUNT))
        _add_cityblock_costs(column, values, archive.bounds, archive.lengths, work_rows, total)
    return total[archive.lane_indices]


def compute_subsequence_dtw(query: Floats, archive: PackedSeries) -> tuple[Floats, Ints, Ints]:
    """Match `query` (length, 3) against the best subsequence of each 3-dimensional series of `archive`.

    Return three arrays with one value per series: the sum of squared Euclidean distances along the warping
    path, the start index and the exclusive stop index.
    """
    best = np.full((3, len(archive.lengths)), np.inf)
    work_rows = np.zeros((4, len(query) + 1, LANE_COUNT))
    _find_best_subsequences(
        np.ascontiguousarray(query), archive.values, archive.bounds, archive.lengths, work_rows, best
    )
    cost, start, stop = best[:, archive.lane_indices]
    return cost, start.astype(np.int64), stop.astype(np.int64)


# Both kernels take preallocated work arrays, which halves numba's compilation time.
@numba.njit(nogil=True)
def _add_cityblock_costs(
    query: Floats, values: Floats, bounds: Ints, lengths: Ints, work_rows: Floats, total: Floats
) -> None:
    """Add each lane's one-dimensional DTW cost to `total`. `work_rows` holds two rows of the cost matrix."""
    query_length = len(query)
    for block in range(len(bounds) - 1):
        for i in range(query_length + 1):
            for lane in range(LANE_COUNT):
                work_rows[0, i, lane] = np.inf if i else 0.0
        for j in range(bounds[block + 1] - bounds[block]):
            previous_row, current_row = work_rows[j % 2], work_rows[1 - j % 2]
            points = values[bounds[block] + j]
            for lane in range(LANE_COUNT):
                current_row[0, lane] = np.inf
            for i in range(query_length):
                value = query[i]
                for lane in range(LANE_COUNT):
                    diagonal, left = previous_row[i, lane], current_row[i, lane]
                    above = previous_row[i + 1, lane]
                    min_cost = diagonal if diagonal < left else left
                    min_cost = min_cost if min_cost < above else above
                    current_row[i + 1, lane] = min_cost + abs(value - points[lane])
            for lane in range(LANE_COUNT):
                if lengths[block * LANE_COUNT + lane] == j + 1:
                    total[block * LANE_COUNT + lane] += current_row[query_length, lane]


@numba.njit(nogil=True)
def _find_best_subsequences(
    query: Floats, values: Floats, bounds: Ints, lengths: Ints, work_rows: Floats, best: Floats
) -> None:
    """Fill `best` (3, lanes) with each lane's minimum cost, and the start and stop of that subsequence.

    `work_rows` holds two rows of the cost matrix, then two of the index at which each cell's path starts.
    """
    query_length = len(query)
    for block in range(len(bounds) - 1):
        for i in range(1, query_length + 1):
            for lane in range(LANE_COUNT):
                work_rows[0, i, lane] = np.inf
        for j in range(bounds[block + 1] - bounds[block]):
            previous_row, current_row = work_rows[j % 2], work_rows[1 - j % 2]
            previous_starts, current_starts = work_rows[2 + j % 2], work_rows[3 - j % 2]
            row = bounds[block] + j
            for lane in range(LANE_COUNT):
                previous_starts[0, lane] = j
            for i in range(query_length):
                x, y, z = query[i, 0], query[i, 1], query[i, 2]
                for lane in range(LANE_COUNT):
                    cost, start = previous_row[i, lane], previous_starts[i, lane]
                    if current_row[i, lane] < cost:
                        cost, start = current_row[i, lane], current_starts[i, lane]
                    if previous_row[i + 1, lane] < cost:
                        cost, start = previous_row[i + 1, lane], previous_starts[i + 1, lane]
                    dx, dy, dz = x - values[0, row, lane], y - values[1, row, lane], z - values[2, row, lane]
                    current_row[i + 1, lane] = cost + dx * dx + dy * dy + dz * dz
                    current_starts[i + 1, lane] = start
            for lane in range(LANE_COUNT):
                lane_index = block * LANE_COUNT + lane
                if j < lengths[lane_index] and current_row[query_length, lane] < best[0, lane_index]:
                    best[0, lane_index] = current_row[query_length, lane]
                    best[1, lane_index] = current_starts[query_length, lane]
                    best[2, lane_index] = j + 1
