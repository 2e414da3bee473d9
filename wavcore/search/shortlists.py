"""Candidates from a large archive, by a FAISS scan of compact codes. Exact distances then order them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wavcore.kernels import Array

_TRAINING = 20_000
_SHORT = 128
_AT_ONCE = 1 << 16


def build(vectors_of: Callable[[Array], Array], rows: Array, by_product: bool) -> Array:
    """The bytes of an index of these rows, which ranks by inner product or else by distance."""
    import faiss

    sample = _padded(vectors_of(rows[:: len(rows) // _TRAINING + 1]))
    size = sample.shape[1]
    metric = faiss.METRIC_INNER_PRODUCT if by_product else faiss.METRIC_L2
    index: Any
    if size <= _SHORT and not by_product:  # few numbers must each be exact, and are quick to scan
        index = faiss.IndexScalarQuantizer(size, faiss.ScalarQuantizer.QT_fp16, metric)
    else:
        index = faiss.IndexPQFastScan(size, size if size <= 128 else size // 2, 4, metric)
        index.pq.cp.min_points_per_centroid = 1
    index.train(np.resize(sample, (max(len(sample), 16), size)))
    for start in range(0, len(rows), _AT_ONCE):
        index.add(_padded(vectors_of(rows[start : start + _AT_ONCE])))
    return np.asarray(faiss.serialize_index(index))


def load(serialised: Array) -> Any:
    import faiss

    return faiss.deserialize_index(serialised)


def nearest(index: Any, vector: Array, count: int) -> Array:
    """Places in the index's rows."""
    places = index.search(_padded(vector), min(count, index.ntotal))[1][0]
    return places[places >= 0]


def _padded(vectors: Array) -> Array:
    return np.pad(np.nan_to_num(vectors.astype(np.float32)), [(0, 0), (0, -vectors.shape[1] % 8)])
