"""The SOM of track vectors: training, cell assignment and quality measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints

MAP_SIZES = (3, 4, 5)
PUBLISHED_MAP_SIZE = 4
DEFAULT_MAP_SEED, DEFAULT_MAP_EPOCHS = 0, 40
# MiniSom decays the learning rate and the neighbourhood radius to a third of their initial values.
_INITIAL_LEARNING_RATE = 0.5


@dataclass(frozen=True, eq=False)
class TrackMap:
    """A trained square SOM. `weights` has a row per cell (row-major); `members` maps storm ids to cells."""

    size: int
    weights: Floats
    members: dict[str, int]

    def find_cell(self, vector: Floats) -> int:
        """Return the cell whose weights are nearest to `vector` (the best-matching unit)."""
        return int(np.linalg.norm(self.weights - vector, axis=1).argmin())

    def compute_cell_distance(self, first: int, second: int) -> int:
        """Return the Manhattan distance between two cells: 1 across a side, 2 across a corner."""
        return int(np.abs(np.subtract(divmod(first, self.size), divmod(second, self.size))).sum())


@dataclass(frozen=True, eq=False)
class MapStability:
    """The agreement of a map with others that differ only in their seed.

    `rand_indices` has the adjusted Rand index with each (Hubert and Arabie 1985): 1 for identical clusters,
    and about 0 for random ones. `jaccard_by_cell` is each cell's Jaccard index with the most similar cell of
    another map, averaged over the maps (Hennig 2007); NaN for an empty cell. Neither depends on cell
    numbering.
    """

    rand_indices: Floats
    jaccard_by_cell: Floats


def train_map(
    vectors: dict[str, Floats], size: int, seed: int = DEFAULT_MAP_SEED, epochs: int = DEFAULT_MAP_EPOCHS
) -> TrackMap:
    """Train a `size` × `size` SOM on `vectors`, keyed by storm id. An epoch presents each vector once.

    The update is Kohonen's rule, w += rate * h * (x - w), with a Gaussian neighbourhood h whose initial sigma
    is `size` / 2.
    """
    from minisom import MiniSom

    data = np.array(list(vectors.values()))
    som = MiniSom(
        size, size, data.shape[1], sigma=size / 2, learning_rate=_INITIAL_LEARNING_RATE, random_seed=seed
    )
    som.random_weights_init(data)
    som.train(data, epochs, random_order=True, use_epochs=True)
    unassigned_map = TrackMap(size, som.get_weights().reshape(size * size, -1).round(2), {})
    cell_by_storm = {storm_id: unassigned_map.find_cell(vector) for storm_id, vector in vectors.items()}
    return TrackMap(size, unassigned_map.weights, cell_by_storm)


def compute_quantisation_error(track_map: TrackMap, vectors: Floats) -> float:
    """Return mean(min ‖x - w‖) over the rows x of `vectors` (storms, grid cells) and the cell weights w."""
    return float(_compute_distances(vectors, track_map.weights).min(axis=1).mean())


def compute_single_cell_error(vectors: Floats) -> float:
    """Return the quantisation error of a baseline map whose only cell is the mean of `vectors`."""
    return float(np.linalg.norm(vectors - vectors.mean(axis=0), axis=1).mean())


def compute_topographic_error(track_map: TrackMap, vectors: Floats) -> float:
    """Return the fraction of `vectors` (storms, grid cells) whose two nearest SOM cells are not adjacent.

    Cells that touch at a side or a corner are adjacent.
    """
    nearest, second = _compute_distances(vectors, track_map.weights).argsort(axis=1)[:, :2].T
    return float(1 - _build_adjacency(track_map.size)[nearest, second].mean())


def compute_u_matrix(track_map: TrackMap) -> Floats:
    """Return each cell's mean Euclidean distance to the weights of its adjacent cells, as (size²,)."""
    adjacency = _build_adjacency(track_map.size)
    distances = _compute_distances(track_map.weights, track_map.weights)
    return np.asarray((distances * adjacency).sum(axis=1) / adjacency.sum(axis=1))


def compute_stability(track_map: TrackMap, others: Sequence[TrackMap]) -> MapStability:
    """Compare the clusters of `track_map` with those of `others`, which are trained on the same storms."""
    from sklearn.metrics import adjusted_rand_score

    labels = np.array(list(track_map.members.values()))
    other_labels = [np.array([other.members[storm] for storm in track_map.members]) for other in others]
    return MapStability(
        np.array([adjusted_rand_score(labels, cells) for cells in other_labels]),
        np.mean([_compute_max_jaccard(labels, cells, track_map.size**2) for cells in other_labels], axis=0),
    )


def compute_majority_class_accuracy(counts: pd.DataFrame) -> float:
    """Return the fraction of storms in the most frequent class. `counts` is (cells, classes)."""
    return float(counts.sum().max() / counts.to_numpy().sum())


def compute_majority_vote_accuracy(counts: pd.DataFrame) -> float:
    """Return the fraction of storms whose class is the most frequent among the other storms of their cell.

    `counts` is (cells, classes). A tie among n classes counts as 1/n. Each storm is excluded from its own
    vote; otherwise small cells would inflate the score.
    """
    table, correct_count = counts.to_numpy(), 0.0
    for cell, true_class in np.argwhere(table):
        votes = table[cell] - (np.arange(table.shape[1]) == true_class)
        is_majority = votes == votes.max()
        correct_count += table[cell, true_class] * is_majority[true_class] / is_majority.sum()
    return float(correct_count / table.sum())


def _compute_max_jaccard(labels: Ints, other_labels: Ints, cell_count: int) -> Floats:
    intersection_sizes = np.zeros((cell_count, cell_count))
    np.add.at(intersection_sizes, (labels, other_labels), 1)
    cell_sizes = intersection_sizes.sum(axis=1)
    union_sizes = cell_sizes[:, None] + intersection_sizes.sum(axis=0) - intersection_sizes
    return np.where(cell_sizes > 0, (intersection_sizes / union_sizes.clip(min=1)).max(axis=1), np.nan)


def _compute_distances(vectors: Floats, weights: Floats) -> Floats:
    return np.column_stack([np.linalg.norm(vectors - cell, axis=1) for cell in weights])


def _build_adjacency(size: int) -> Bools:
    rows, columns = np.divmod(np.arange(size * size), size)
    return np.asarray(np.maximum(abs(rows[:, None] - rows), abs(columns[:, None] - columns)) == 1)
