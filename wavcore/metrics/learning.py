"""Maps, learned from an archive without labels, to vectors that compare by Euclidean distance.

A signature here has its features in the first row. Further rows, where they differ from it, describe
the same ground otherwise: half of it, and then compressed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from wavcore.kernels import Array

SAMPLE = 3072
"""The most signatures that whitening learns from."""

_STEPS = 2048
_NEIGHBOURS, _ROUNDS = 5, 3
_RIDGE = 0.3
_FEW = 8  # with so few tiles, neighbours are unlike, and whitening has all but faded out
_CHANGE_WEIGHTS = (1.0, 0.08)
_RADIUS, _LEAST_RADIUS = 0.3, 0.05


@dataclass(frozen=True)
class Metric:
    mean: Array
    axes: Array
    radius: float = 0.0
    """If not zero, it is appended, and the vector is then scaled to length 1."""
    turn: Array | None = None
    """An orthogonal matrix for exports, which keeps them in the basis of earlier metrics."""

    def exported(self, vectors: Array) -> Array:
        """Rows of embedded signatures, in the basis that lasts."""
        return vectors if self.turn is None else vectors @ self.turn

    def embed(self, signatures: Array) -> Array:
        """Of shape (tiles, 1, size). NaN stays NaN.

        Unit vectors come as float16 multiples of 1/2048. Float32 sums of their products are exact, so
        a distance is the same however it is computed, and a duplicate's is zero.
        """
        vectors = (signatures[:, 0] - self.mean) @ self.axes.astype(float)
        if not self.radius:
            return vectors[:, None].astype(np.float32)
        return (np.rint(_on_sphere(vectors, self.radius) * _STEPS) / _STEPS)[:, None].astype(np.float16)


def learn_ranges(parts: Iterable[Array]) -> Metric | None:
    """Each feature from 0 to 1 over the archive, as Lasmar et al. have it; a constant one is dropped."""
    ends = [end(part[:, 0], axis=0) for part in parts if len(part) for end in (np.min, np.max)]
    if not ends:
        return None
    low, spans = np.min(ends, axis=0).astype(float), np.ptp(ends, axis=0).astype(float)
    return Metric(low, np.diag(np.divide(1, spans, out=np.zeros_like(spans), where=spans > 0)))


def learn_whitening(parts: Iterable[Array], size: int) -> Metric | None:
    """Shrink the directions in which near neighbours differ, since those do not tell textures apart."""
    if (sample := _sample(parts)) is None:
        return None
    mean = sample[:, 0].mean(axis=0)
    centred, changes = sample[:, 0] - mean, (sample[:, 1:] - sample[:, :1]).swapaxes(0, 1)
    weighted = (
        _weighted(each[each.any(axis=1)], w) for w, each in zip(_CHANGE_WEIGHTS, changes, strict=False)
    )
    nuisance = np.vstack([centred[:0], *weighted])
    # Faint fixed directions make up the number of axes for a tiny archive.
    spare = np.random.default_rng(0).normal(0, 1e-4, (size, len(mean)))
    axes = _principal_axes(np.vstack([_weighted(centred), nuisance, _weighted(spare)]), size - 1)
    count = len(sample)
    for _ in range(_ROUNDS if count > _NEIGHBOURS else 0):
        vectors = centred @ axes
        within = _scatter((vectors[:, None] - vectors[_neighbours(vectors)]).reshape(-1, size - 1))
        ridge = np.trace(within) * (_RIDGE / size + (_FEW / count) ** 2) + 1e-9
        moves = nuisance @ axes
        values, directions = np.linalg.eigh(within + moves.T @ moves)
        axes = axes @ (directions / np.sqrt(1 + values / ridge))
    return Metric(mean, axes.astype(np.float32), _radius(centred @ axes))


def aligned(metric: Metric, earlier: Metric, parts: Iterable[Array]) -> Metric:
    """With the turn that brings these signatures nearest to their earlier exports (orthogonal Procrustes).

    Axes of near-equal variance are arbitrary, so one more scene would otherwise turn every vector.
    """
    if np.array_equal(metric.axes, earlier.axes) and np.array_equal(metric.mean, earlier.mean):
        return replace(metric, turn=earlier.turn)
    if (sample := _sample(parts)) is None:
        return metric
    now, before = (each.embed(sample)[:, 0].astype(np.float32) for each in (metric, earlier))
    left, _, right = np.linalg.svd(now.T.astype(float) @ earlier.exported(before))
    return replace(metric, turn=(left @ right).astype(np.float32))


def squared_distances(items: Array, queries: Array) -> Array:
    """With a row for each query."""
    items, queries = items[:, 0], queries[:, 0]
    squares = (-2 * queries) @ items.T
    squares += np.einsum("ij,ij->i", queries, queries)[:, None]
    squares += np.einsum("ij,ij->i", items, items)
    return squares


def euclidean_distances(items: Array, queries: Array) -> Array:
    return np.sqrt(squared_distances(items.astype(float), queries.astype(float)).clip(0))


def _sample(parts: Iterable[Array]) -> Array | None:
    """Chosen and ordered by a hash of each signature, so that neither order nor duplicates matter."""
    kept: dict[int, Array] = {}
    for part in parts:
        bits = part[:, 0].view(np.uint16)
        factors = np.random.default_rng(0).integers(1 << 63, size=bits.shape[1], dtype=np.uint64) | np.uint64(
            1
        )
        hashes = np.einsum("ij,j->i", bits, factors, dtype=np.uint64)
        lowest = np.flatnonzero(hashes <= max(kept)) if len(kept) == SAMPLE else range(len(part))
        kept |= {int(hashes[row]): part[row].copy() for row in lowest}
        kept = dict(sorted(kept.items(), key=itemgetter(0))[:SAMPLE])
    return np.array(list(kept.values()), float) if kept else None


def _neighbours(vectors: Array) -> Array:
    units = _on_sphere(vectors, _radius(vectors)).astype(np.float32)
    likeness, rows, nearest = units @ units.T, np.arange(len(units)), []
    likeness[rows, rows] = -2
    for _ in range(_NEIGHBOURS):
        nearest.append(likeness.argmax(axis=1))
        likeness[rows, nearest[-1]] = -2
    return np.transpose(nearest)


def _principal_axes(rows: Array, count: int) -> Array:
    """As columns. With few rows, their products with one another are the far smaller matrix."""
    if len(rows) >= rows.shape[1]:
        return np.linalg.eigh(rows.T @ rows)[1][:, -count:]
    axes = rows.T @ np.linalg.eigh(rows @ rows.T)[1][:, -count:]
    return axes / np.linalg.norm(axes, axis=0)


def _weighted(rows: Array, weight: float = 1) -> Array:
    """So that the sum of their outer products is that weight times their scatter."""
    return rows * np.sqrt(weight / max(len(rows), 1))


def _scatter(rows: Array) -> Array:
    return rows.T @ rows / max(len(rows), 1)


def _radius(vectors: Array) -> float:
    return max(_RADIUS * float(np.median(np.linalg.norm(vectors, axis=1))), _LEAST_RADIUS)


def _on_sphere(vectors: Array, radius: float) -> Array:
    """Directions compare better than places. The radius keeps those near the mean from being mere noise."""
    lifted = np.column_stack([vectors, np.full(len(vectors), radius)])
    return lifted / np.linalg.norm(lifted, axis=1, keepdims=True)
