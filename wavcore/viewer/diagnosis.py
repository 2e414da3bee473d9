"""Where an evaluation's method fails, and how well the models fit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wavcore.archive import Archive
from wavcore.kernels import Array
from wavcore.methods import GG_RIGHT
from wavcore.models import ggd
from wavcore.search.rebuilding import StoredTiles
from wavcore.store import arrays
from wavcore.studies.evaluation import EvaluationReport
from wavcore.viewer.pictures import Panel, sheet, shortened

_WORST, _HITS, _MISSES, _TILES = 5, 6, 3, 3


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
    """Each with its first hits, and its first misses among the stored neighbours."""
    queries, scores, neighbours = (
        arrays.read(report.results / method / n) for n in ("queries", "scores", "neighbours")
    )
    tile, panels, columns = archive.thumbnails.tile, list[Panel](), 1
    for place in np.argsort(-np.nan_to_num(scores[:, 1], nan=-1), kind="stable")[:_WORST]:
        own, *labels = _labels(archive, np.append(queries[place], neighbours[place])).tolist()
        others = [rank for rank, row in enumerate(neighbours[place]) if row != queries[place]]
        misses = [rank for rank in others if labels[rank] != own][:_MISSES]
        ranks = sorted([*dict.fromkeys(misses + others)][: min(_HITS, neighbours.shape[1] - 1)])
        columns = 1 + len(ranks)
        panels.append(
            (tile(queries[place]), f"{shortened(own)}\nquery, NMRR {scores[place, 1]:.2f}", "tab:blue")
        )
        for rank in ranks:
            caption = f"{shortened(labels[rank])}\nrank {rank + 1}"
            panels.append(
                (tile(neighbours[place, rank]), caption, "tab:green" if labels[rank] == own else "tab:red")
            )
    return sheet(panels, columns)


def densities(archive: Archive) -> Figure:
    """A few tiles' HL bands, each under its fitted GGD."""
    snapshot, levels = archive.snapshot, archive.store.settings.levels
    rows = snapshot.drawn(_TILES)
    stored, figure = StoredTiles(archive.store, snapshot), Figure(figsize=(10, 2.2 * len(rows)))
    # Margins and ticks are given, since working them out would take seconds.
    margins = {
        "left": 0.06,
        "right": 0.98,
        "top": 1 - 0.2 / len(rows),
        "bottom": 0.13 / len(rows),
        "hspace": 0.55,
        "wspace": 0.3,
    }
    grid = figure.subplots(len(rows), levels, squeeze=False, gridspec_kw=margins)
    for row, panels in zip(rows, grid, strict=True):
        bands = stored.ready_to_fit(row, [GG_RIGHT]).subbands("right").bands
        scene, x, y = snapshot.tiles([row])[0, :3]
        name = f"{shortened(snapshot.scene_ids[scene])} ({x}, {y})"
        for level, axes in enumerate(panels):
            law = snapshot.signatures(GG_RIGHT, [row])[0, 3 * level]
            _draw_density(axes, bands[3 * level], law)
            axes.set_title(
                f"{name}\nlevel {level + 1}, shape {law[1]:.2f}", fontsize=8, parse_math=False, y=1
            )
    return figure


def _draw_density(axes: Axes, band: Array, law: Array) -> None:
    reach = max(float(np.percentile(np.abs(band), 99.8)), 0.01)
    edges = np.linspace(-reach, reach, 42)
    counted, fitted = np.histogram(band, edges)[0] / band.size, np.diff(ggd.probabilities(law, edges))
    axes.stairs(np.log10(counted.clip(1e-4)), edges, baseline=-4, fill=True, color="0.8")
    axes.plot((edges[1:] + edges[:-1]) / 2, np.log10(fitted.clip(1e-5)))
    axes.set_yticks([-4, -2, 0], ["0.01%", "1%", "100%"])
    axes.locator_params("x", nbins=4)
    axes.set_ylim(-4, 0)


def _scored(report: EvaluationReport, method: str) -> tuple[Array, Array]:
    rows, scores = (arrays.read(report.results / method / name) for name in ("queries", "scores"))
    return rows[~np.isnan(scores[:, 0])], scores[~np.isnan(scores[:, 0])]


def _labels(archive: Archive, rows: Array) -> Array:
    return archive.snapshot.scene_labels[archive.snapshot.numbering.scenes(rows)]
