"""What a large archive keeps so that a query need not meet every tile."""

from collections.abc import Iterator, Mapping

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import Method
from wavcore.search import shortlists

LARGE = 100_000
"""Up to so many tiles, every query is exact."""


def can_sketch(method: Method) -> bool:
    return not method.then and all(term.sketch for term in method.terms)


def index_name(method: Method) -> str:
    """Blocks are weighed on the query's side, so their index serves any weights."""
    if method.blocks:
        return method.name.partition("+")[0]
    return "+".join(f"{term.name}={weight:g}" for term, weight in method.weights.items())


def vectors(
    method: Method, signatures: Mapping[str, Array], rows: Array | slice, of_query: bool = False
) -> Array:
    """Their inner product, for blocks, or else their distance, orders tiles roughly as the method does."""
    parts = []
    for term, weight in method.weights.items():
        assert term.sketch
        gain = (weight if of_query else 1) if method.blocks else weight**0.5
        parts.append(gain * term.sketch(signatures[term.name][rows].astype(np.float32)))
    return np.hstack(parts)


def groups(method: Method, signatures: Mapping[str, Array]) -> list[Array]:
    """The rows of the tiles that have the same terms, since only those compare by one formula."""
    kinds = sum(~np.isnan(signatures[term.name][:, 0, 0]) << bit for bit, term in enumerate(method.terms))
    kinds = np.where(method.can_compare(signatures), kinds, 0)
    return [np.flatnonzero(kinds == kind) for kind in np.flatnonzero(np.bincount(kinds)) if kind]


def build(method: Method, signatures: Mapping[str, Array]) -> Iterator[tuple[Array, Array]]:
    """For each group, its rows and the bytes of its index."""
    for rows in groups(method, signatures):
        yield rows, shortlists.build(lambda some: vectors(method, signatures, some), rows, method.blocks)
