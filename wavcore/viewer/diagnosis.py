"""Where an evaluation's method fails, and how well the models fit."""

import numpy as np
from matplotlib.figure import Figure

from wavcore.archive import Archive
from wavcore.kernels import Array
from wavcore.models import ggd
from wavcore.pipeline.evaluation import EvaluationReport
from wavcore.pipeline.stored import StoredTiles
from wavcore.store import arrays
from wavcore.terms import GG_RIGHT
from wavcore.viewer.pictures import Panel, sheet, shortened
from wavcore.viewer.thumbnails import Thumbnails

_WORST, _HITS, _TILES = 5, 6, 3


def class_rates(archive: Archive, report: EvaluationReport) -> dict[str, dict[str, float]]:
    """The ARR of each class by each method."""
    rates: dict[str, dict[str, float]] = {}
    for method in report.methods:
        rows, scores = _scored(report, method)
        names, classes = np.unique(_labels(archive, rows), return_inverse=True)
        for name, rate in zip(
            names.tolist(), np.bincount(classes, scores[:, 0]) / np.bincount(classes), strict=True
        ):
            rates.setdefault(name, {})[method] = rate
    return rates


def worst_queries(archive: Archive, report: EvaluationReport, method: str) -> Figure:
    """Each with its first hits: green if they are of its class."""
    queries, scores, neighbours = (
        arrays.read(report.results / method / n) for n in ("queries", "scores", "neighbours")
    )
    tile, panels, columns = Thumbnails(archive.store, archive.snapshot).tile, list[Panel](), 1
    for place in np.argsort(-np.nan_to_num(scores[:, 1], nan=-1), kind="stable")[:_WORST]:
        others = neighbours[place][neighbours[place] != queries[place]]
        rows = np.append(queries[place], others[: min(_HITS, neighbours.shape[1] - 1)])
        (own, *labels), columns = _labels(archive, rows).tolist(), len(rows)
        panels.append((tile(rows[0]), f"{shortened(own)}\nquery, NMRR {scores[place, 1]:.2f}", "tab:blue"))
        for row, label in zip(rows[1:], labels, strict=True):
            panels.append((tile(row), shortened(label), "tab:green" if label == own else "tab:red"))
    return sheet(panels, columns)


def densities(archive: Archive) -> Figure:
    """A few tiles' HL bands, each under its fitted GGD."""
    snapshot, levels = archive.snapshot, archive.store.settings.levels
    rows = np.random.default_rng(0).permutation(len(snapshot.tiles))[:_TILES]
    stored, figure = (
        StoredTiles(archive.store, snapshot),
        Figure(figsize=(10, 2.2 * len(rows)), layout="constrained"),
    )
    for row, panels in zip(rows, figure.subplots(len(rows), levels, squeeze=False), strict=True):
        bands, laws = (
            stored.ready_to_fit(row, [GG_RIGHT]).subbands("right").bands,
            snapshot.signatures(GG_RIGHT)[row],
        )
        for level, axes in enumerate(panels):
            reach = max(float(np.percentile(np.abs(bands[3 * level]), 99.8)), 0.01)
            edges = np.linspace(-reach, reach, 42)
            axes.stairs(
                np.histogram(bands[3 * level], edges)[0] / bands[3 * level].size,
                edges,
                fill=True,
                color="0.8",
            )
            axes.plot((edges[1:] + edges[:-1]) / 2, np.diff(ggd.probabilities(laws[3 * level], edges)))
            scene = shortened(snapshot.scene_ids[snapshot.tiles[row, 0]])
            axes.set_title(
                f"{scene}, level {level + 1}, shape {laws[3 * level, 1]:.2f}", fontsize=8, parse_math=False
            )
            axes.set(yscale="log", ylim=(1e-4, 1))
    return figure


def _scored(report: EvaluationReport, method: str) -> tuple[Array, Array]:
    rows, scores = (arrays.read(report.results / method / name) for name in ("queries", "scores"))
    return rows[~np.isnan(scores[:, 0])], scores[~np.isnan(scores[:, 0])]


def _labels(archive: Archive, rows: Array) -> Array:
    return archive.snapshot.scene_labels[archive.snapshot.tiles[rows, 0]]
