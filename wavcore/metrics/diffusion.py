"""Re-ranking a shortlist by diffusion (Zhou et al. 2004): what is like the query's likes comes nearer."""

import numpy as np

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
    heat = _heat(_laplacian(graph[distinct][:, distinct].copy()))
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


@kernel
def _heat(laplacian: Array) -> Array:
    """From a source at node 0, by conjugate gradients. LAPACK's threads take far longer to wake."""
    count = len(laplacian)
    heat, residual, image = np.zeros(count), np.zeros(count), np.zeros(count)
    residual[0] = size = 1.0
    direction = residual.copy()
    for _ in range(count + 20):
        for i in range(count):
            total = 0.0
            for j in range(count):
                total += laplacian[i, j] * direction[j]
            image[i] = total
        step = size / (direction * image).sum()
        heat += step * direction
        residual -= step * image
        previous, size = size, (residual * residual).sum()
        if size < 1e-20:
            break
        direction = residual + size / previous * direction
    return heat
