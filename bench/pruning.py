"""Shortest paths between all pairs of nodes, by SciPy."""

import numpy as np
from harness import Work, serve
from products import numba_product
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import distance_matrix


def scipy_paths(kind: str, node_count: int, mean_degree: int, method: str) -> Work:
    """The graph has the distribution of the one in pruning.go. A weight of 0 is a missing edge."""
    random = np.random.default_rng(1)
    if kind == "plane":
        points = random.random((node_count, 2))
        weights = distance_matrix(points, points)
        weights[weights > np.sqrt(mean_degree / (np.pi * node_count))] = 0
    else:
        weights = random.random((node_count, node_count))
        weights[random.random(weights.shape) >= mean_degree / node_count] = 0
    graph = csr_array(weights)
    return lambda: shortest_path(graph, method=method)


if __name__ == "__main__":
    serve(numba_product, scipy_paths)
