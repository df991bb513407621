"""Isomap embedding of a distance matrix, with support for a disconnected neighbour graph."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree, shortest_path

from ...arrays import Floats
from ...errors import InputError

ISOMAP_DIMENSIONS = 5
# SciPy treats a near-zero length as a missing edge, but identical items must stay connected.
_MIN_EDGE_LENGTH = 1e-7


@dataclass(frozen=True, eq=False)
class Embedding:
    """`coordinates` is (items, dimensions), by decreasing variance. `component_count` is before joining."""

    coordinates: Floats
    component_count: int


def compute_isomap(distances: Floats, neighbour_count: int, dimensions: int = ISOMAP_DIMENSIONS) -> Embedding:
    """Embed the symmetric `distances` (items, items) by classical scaling of their geodesic distances.

    Each item is connected to its `neighbour_count` nearest, and disconnected components are joined along the
    minimum spanning tree. Raises `InputError` unless 1 <= `neighbour_count` < the number of items.
    """
    item_count = len(distances)
    if not 1 <= neighbour_count < item_count:
        raise InputError(
            "k is {k}, with {count} items. Choose k from 1 to {max_k}.",
            k=neighbour_count,
            count=item_count,
            max_k=item_count - 1,
        )
    lengths = np.maximum(distances / (distances.max() or 1), _MIN_EDGE_LENGTH) * (1 - np.eye(item_count))
    adjacency = np.zeros((item_count, item_count), dtype=bool)
    nearest = np.argsort(lengths, axis=1)[:, 1 : neighbour_count + 1]
    np.put_along_axis(adjacency, nearest, True, axis=1)
    component_count, component = connected_components(adjacency, directed=False)
    adjacency |= (minimum_spanning_tree(lengths).toarray() > 0) & (component[:, None] != component)
    geodesics = shortest_path(lengths * adjacency, directed=False) * distances.max()
    return Embedding(_apply_classical_scaling(geodesics, dimensions), int(component_count))


def _apply_classical_scaling(distances: Floats, dimensions: int) -> Floats:
    """Return the classical MDS coordinates: the leading eigenvectors of the double-centred -D²/2.

    The tests compare it with scikit-learn, whose import alone takes longer than rendering the page.
    """
    centring = np.eye(len(distances)) - 1 / len(distances)
    eigenvalues, eigenvectors = np.linalg.eigh(centring @ (distances**2 / -2) @ centring)
    eigenvalues, eigenvectors = eigenvalues[::-1][:dimensions], eigenvectors[:, ::-1][:, :dimensions]
    # An eigenvector's sign is arbitrary. Make its largest coordinate positive, for reproducible charts.
    largest = np.take_along_axis(eigenvectors, abs(eigenvectors).argmax(axis=0)[None], axis=0)
    return np.asarray(eigenvectors * np.sign(largest) * np.sqrt(eigenvalues.clip(0)))
