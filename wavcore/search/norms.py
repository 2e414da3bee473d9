"""What is usual in an archive, as a sample of its tiles shows it."""

from functools import cached_property

import numpy as np

from wavcore.kernels import Array
from wavcore.methods import PARTS, Method, Signatures
from wavcore.metrics.calibration import Calibration
from wavcore.models.parts import PartMetric
from wavcore.store.snapshots import Snapshot, in_parts

_SAMPLE = 128
_ORDINARY = 0.9  # the share of tiles that are not strange at all
_PARTS_AT_ONCE = 1024


class Norms:
    """For one method."""

    def __init__(self, snapshot: Snapshot, method: Method) -> None:
        self._snapshot, self._method = snapshot, method

    @cached_property
    def _rows(self) -> Array:
        for count in (_SAMPLE, 64 * _SAMPLE):  # the second is for a method that few tiles have
            rows = self._snapshot.comparable(self._method, self._snapshot.drawn(count))
            if 2 * len(rows) >= min(_SAMPLE, self._snapshot.count):
                break
        return rows[:_SAMPLE]

    @cached_property
    def _sample(self) -> dict[str, Array]:
        return self._snapshot.signatures_at(self._method, self._rows)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.of(self._method.distances(self._sample, self._sample))

    def strangeness(self, examples: Signatures) -> Array:
        """For each, how many times further from the archive's mean it is than ordinary tiles; at least 1.

        Blocks compare directions, so noise or a page of text would otherwise pass for its nearest tile.
        """
        count = len(next(iter(examples.values())))
        total, weights = np.zeros(count), np.zeros(count)
        for term, weight in self._method.weights.items() if self._method.blocks else ():
            own, usual = (_lengths(each[term.name]) for each in (examples, self._sample))
            if len(usual := usual[usual > 0]):
                total += weight * np.nan_to_num(own / np.quantile(usual, _ORDINARY))
                weights += weight * ~np.isnan(own)
        return np.maximum(total / np.maximum(weights, 1e-9), 1)

    def part_distances(self, rows: Array, parts: Array) -> Array:
        """From a small query's parts to these tiles, on the scale of whole tiles. NaN for one with none."""
        if self._part_metric is None:
            return np.full(len(rows), np.nan)
        metric, gain = self._part_metric
        stored = (self._snapshot.signatures(PARTS, some) for some in in_parts(rows, _PARTS_AT_ONCE))
        return gain * np.concatenate([metric.distances(each, parts) for each in stored])

    @cached_property
    def _part_metric(self) -> tuple[PartMetric, float] | None:
        sample = self._snapshot.signatures(PARTS, self._rows).astype(np.float32)
        if not len(sample := sample[~np.isnan(sample[:, 0, 0])]):
            return None
        metric = PartMetric(sample)
        usual = np.median([metric.distances(sample, each[:1]) for each in sample[:16]])
        return metric, self.calibration.far / max(float(usual), 0.5)


def _lengths(embedded: Array) -> Array:
    """Of the vectors before they became units. Their last number was then a constant."""
    last = embedded[:, 0, -1].clip(1e-3, 1)
    return np.sqrt(1 - last**2) / last
