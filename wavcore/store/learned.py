"""A version of the metric: all that was learned from the archive, and that every segment must share."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wavcore.kernels import Array
from wavcore.locations import new_path
from wavcore.metrics.learning import Metric
from wavcore.store.bundles import Bundle, drafting
from wavcore.store.indexes import Centres
from wavcore.store.records import MetricRecord


class Trained(NamedTuple):
    """An index with no tiles yet."""

    widths: dict[str, int]
    content: Array


class Learned(Bundle[MetricRecord]):
    def __init__(self, path: Path) -> None:
        super().__init__(path, MetricRecord)
        self.metric, self.centres = (
            cache(self._metric),
            cache(lambda name: Centres(self.trained(name).content)),
        )

    @property
    def indexes(self) -> dict[str, dict[str, int]]:
        """For each, the width of each term in its vectors."""
        return self.record.indexes or {}

    def trained(self, index: str) -> Trained:
        return Trained(self.indexes[index], self.content(f"{index}.faiss"))

    def _metric(self, term: str) -> Metric:
        turn = self.read(f"{term}/turn") if self.has(f"{term}/turn") else None
        return Metric(self.read(f"{term}/mean"), self.read(f"{term}/axes"), self.record.radii[term], turn)


def write_learned(
    prefix: Path,
    terms: list[str],
    metrics: Mapping[str, Metric],
    indexes: Mapping[str, Trained] | None,
    next_id: int,
) -> Learned:
    """The arguments are as in `MetricRecord`."""
    with drafting(path := new_path(prefix)) as draft:
        for term, metric in metrics.items():
            for name, values in {"mean": metric.mean, "axes": metric.axes, "turn": metric.turn}.items():
                if values is not None:
                    draft.append(f"{term}/{name}", values)
        for name, trained in (indexes or {}).items():
            (draft.folder / f"{name}.faiss").write_bytes(trained.content.data)
        radii = {term: metric.radius for term, metric in metrics.items()}
        widths = None if indexes is None else {name: trained.widths for name, trained in indexes.items()}
        draft.seal(MetricRecord(next_id=next_id, terms=terms, radii=radii, indexes=widths))
    return Learned(path)
