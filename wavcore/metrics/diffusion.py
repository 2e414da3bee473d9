"""Re-ranking a shortlist by diffusion (Zhou et al. 2004): what is like the query's likes comes nearer."""

import numpy as np

from wavcore.kernels import Array, kernel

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
    heat = spread(graph, np.eye(1, len(graph)))[0]
    shrunk = (to_query * np.sqrt(_FAINT / (_FAINT + heat[1:] / heat[0]))).astype(np.float32)
    shrunk[between[0] == 0] = min(shrunk[0], np.nextafter(shrunk.min(), np.float32(0)))
    return shrunk


def spread(distances: Array, sources: Array) -> Array:
    """For each row of `sources`, the heat at each item once it has flowed along the links of neighbours."""
    # Duplicates are one node, or they would link only to each other. So are a stored tile and its query.
    distinct, nodes = np.unique((distances == 0).argmax(axis=1), return_inverse=True)
    links = _links(distances, distinct)
    return np.array([_heat(*links, np.bincount(nodes, each))[nodes] for each in sources])


@kernel
def _links(distances: Array, items: Array) -> tuple[Array, Array]:
    """Each node's neighbours, and half the normalised weight of each link: its other end adds the rest.

    The n-th neighbour is worth 1 / n.
    """
    count = len(items)
    most = min(_NEIGHBOURS, count - 1)
    nearest, least = np.empty((count, most + 1), np.int64), np.empty(most + 1, np.float32)
    for node in range(count):
        row, own, found = distances[items[node]], nearest[node], 0
        for other in range(count):
            distance = row[items[other]]
            if other != node and (found < most or distance < least[found - 1]):
                place = found
                while place and distance < least[place - 1]:
                    own[place], least[place], place = own[place - 1], least[place - 1], place - 1
                own[place], least[place], found = other, distance, min(found + 1, most)
    weights, degrees = np.empty((count, most)), np.full(count, 1e-30)
    for node in range(count):
        for rank in range(most):
            other, weight = nearest[node, rank], _ONE_WAY / 2 / (rank + 1)
            for back in range(most):
                if nearest[other, back] == node:
                    weight += 0.5 / np.sqrt((rank + 1) * (back + 1))
            weights[node, rank] = weight
            degrees[node] += weight
            degrees[other] += weight
    for node in range(count):
        for rank in range(most):
            weights[node, rank] /= np.sqrt(degrees[node] * degrees[nearest[node, rank]])
    return nearest, weights


@kernel
def _heat(nearest: Array, weights: Array, sources: Array) -> Array:
    """Solves (I - damping x the graph) heat = sources, by conjugate gradients."""
    count, most = weights.shape
    heat, residual, direction = np.zeros(count), sources.copy(), sources.copy()
    size = (residual * residual).sum()
    for _ in range(count + 20):
        if size < 1e-20:
            break
        image = direction.copy()
        for node in range(count):
            for rank in range(most):
                other, weight = nearest[node, rank], _DAMPING * weights[node, rank]
                image[node] -= weight * direction[other]
                image[other] -= weight * direction[node]
        step = size / (direction * image).sum()
        heat += step * direction
        residual -= step * image
        previous, size = size, (residual * residual).sum()
        direction = residual + size / previous * direction
    return heat
