"""FAISS inverted files. The centres are part of the metric, so the lists of all segments correspond.

FAISS is imported on first use, since a small archive has no index.
"""

import math
from pathlib import Path
from typing import Any, cast

import numpy as np

from wavcore.kernels import Array
from wavcore.store.mapped import MappedFile

_SHORT = 128
_SAMPLES_PER_LIST, _LEAST_SAMPLE = 40, 20_000
_ID_BYTES = 8


def list_count(tiles: int) -> int:
    return int(2 ** (math.log2(tiles) // 2))


def sample_size(tiles: int) -> int:
    """How many of so many tiles to train on."""
    return max(_SAMPLES_PER_LIST * list_count(tiles), _LEAST_SAMPLE)


def train(sample: Array, tiles: int, by_product: bool) -> Array:
    """The bytes of an empty index for about so many tiles. It ranks by inner product or by distance."""
    import faiss

    width, lists = _padded(sample[:1]).shape[1], min(list_count(tiles), len(sample))
    metric = faiss.METRIC_INNER_PRODUCT if by_product else faiss.METRIC_L2
    # Few numbers must each be exact, and are quick to scan anyway.
    code = (
        faiss.ScalarQuantizer.QT_fp16 if width <= _SHORT and not by_product else faiss.ScalarQuantizer.QT_8bit
    )
    index = faiss.IndexIVFScalarQuantizer(faiss.IndexFlat(width, metric), width, lists, code, metric, False)
    index.cp.min_points_per_centroid = 1
    index.train(_padded(sample))
    return np.asarray(faiss.serialize_index(index))


class Centres:
    """An empty index, from the bytes that `train` gave."""

    def __init__(self, trained: Array) -> None:
        import faiss

        self._index: Any = faiss.deserialize_index(trained)

    def by_nearness(self, vector: Array) -> Array:
        """The numbers of all lists, the likeliest first."""
        return self._index.quantizer.search(_padded(vector), self._index.nlist)[1][0]


class ListsDraft(Centres):
    def add(self, vectors: Array, ids: Array) -> None:
        self._index.add_with_ids(_padded(vectors), ids)

    def write(self, path: Path) -> Array:
        """Without the centres. Returns where in the file each list starts, and where the last one ends."""
        import faiss

        index = self._index
        index.quantizer.reset()
        try:
            faiss.write_index(index, str(path))
        except RuntimeError as error:
            raise OSError(f"{path} could not be written. Is the disk full? {error}") from None
        sizes = [index.invlists.list_size(number) for number in range(index.nlist)]
        bounds = np.cumsum([0, *sizes]) * (index.code_size + _ID_BYTES)
        return bounds + path.stat().st_size - bounds[-1]  # the lists come last


class Lists:
    """A segment's lists for one kind of tile. Only those that are searched are read."""

    def __init__(self, file: MappedFile, bounds: Array) -> None:
        import faiss

        self._file, self._bounds = file, bounds
        self.are_filled = np.diff(bounds) > 0
        file.require(np.array([0]), bounds[:1])
        self._index = cast(
            Any, faiss.read_index(file.local_name, faiss.IO_FLAG_MMAP | faiss.IO_FLAG_READ_ONLY)
        )
        cast(Any, faiss.downcast_InvertedLists(self._index.invlists)).prefetch_nthread = 0

    def search(self, vector: Array, lists: Array, count: int, allowed: Array | None) -> tuple[Array, Array]:
        """The ids of up to `count` tiles in these lists, and their keys, of which the lowest is best.

        `allowed` has a bit for each tile id, the lowest bit first.
        """
        import faiss

        lists, vector = lists[self.are_filled[lists]], _padded(vector)
        keys, ids = np.empty(count, np.float32), np.full(count, -1, np.int64)
        if len(lists):
            self._file.require(self._bounds[lists], self._bounds[lists + 1])
            options: Any = faiss.SearchParametersIVF()
            options.nprobe, to_centres = len(lists), np.zeros(len(lists), np.float32)
            options.sel = selector = (
                None if allowed is None else faiss.IDSelectorBitmap(len(allowed), faiss.swig_ptr(allowed))
            )
            # The wrapper for NumPy takes no selector.
            given = map(faiss.swig_ptr, (lists, to_centres, keys, ids))
            self._index.search_preassigned_c(1, faiss.swig_ptr(vector), count, *given, False, options)
            del selector  # which FAISS only borrowed
        sign = -1 if self._index.metric_type == faiss.METRIC_INNER_PRODUCT else 1
        return ids[ids >= 0], sign * keys[ids >= 0]


def _padded(vectors: Array) -> Array:
    """FAISS's fast code takes sixteen numbers at a time."""
    if not (lacking := -vectors.shape[1] % 16):
        return vectors
    return np.hstack([vectors, np.zeros((len(vectors), lacking), np.float32)])
