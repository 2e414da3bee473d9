"""Re-ranking a shortlist by diffusion (Zhou et al. 2004): what is like the query's likes comes nearer."""

import numpy as np
from scipy.linalg import lapack

from wavcore.kernels import Array, kernel

SHORTLIST = 128

_NEIGHBOURS = 10
_ONE_WAY = 0.1  # the worth of a link that is not returned
_DAMPING = 0.9
_FAINT = 1e-3


def diffuse(to_query: Array, between: Array) -> Array:
    """New distances for a shortlist, from its ascending distances to the query and those within it.

    None grows, so the shortlist stays ahead of the rest, and the nearest item stays first.
    """
    graph = np.zeros((len(to_query) + 1,) * 2, np.float32)
    graph[0, 1:], graph[1:, 0], graph[1:, 1:] = to_query, to_query, between
    # Duplicates are one node, or they would link only to each other. So are a stored tile and its query.
    distinct, nodes = np.unique((graph == 0).argmax(axis=1), return_inverse=True)
    source = np.eye(len(distinct), 1)
    heat = lapack.dposv(_laplacian(graph[distinct][:, distinct].copy()), source, overwrite_a=True)[1][:, 0]
    shrunk = (to_query * np.sqrt(_FAINT / (_FAINT + heat[nodes[1:]] / heat[0]))).astype(np.float32)
    shrunk[nodes[1:] == nodes[1]] = min(shrunk[0], np.nextafter(shrunk.min(), np.float32(0)))
    return shrunk


@kernel
def _laplacian(distances: Array) -> Array:
    """I - damping x the normalised graph, in which a node's n-th neighbour has the weight 1 / n."""
    count = len(distances)
    links, nearest = np.zeros((count, count)), np.empty(_NEIGHBOURS + 1, np.int64)
    for node in range(count):
        row, found = distances[node], 0
        for other in range(count):
            if other != node and (found < _NEIGHBOURS or row[other] < row[nearest[found - 1]]):
                place = found
                while place and row[other] < row[nearest[place - 1]]:
                    nearest[place], place = nearest[place - 1], place - 1
                nearest[place], found = other, min(found + 1, _NEIGHBOURS)
        for rank in range(found):
            links[node, nearest[rank]] = 1 / (rank + 1)
    links = np.sqrt(links * links.T) + _ONE_WAY / 2 * (links + links.T)
    scales = 1 / np.sqrt(links.sum(axis=1) + 1e-30)
    return np.eye(count) - _DAMPING * scales * links * scales.reshape(-1, 1)
