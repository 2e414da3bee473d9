"""The hits of a query as a contact sheet."""

import math
import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wavcore.archive import Archive
from wavcore.errors import SceneError
from wavcore.kernels import Array
from wavcore.pipeline.planning import scene_levels
from wavcore.planes import Box
from wavcore.rasters.reader import open_views
from wavcore.results import Hit, Results

_COLUMNS = 7
_MOST_HITS = 48
_CAPTION = 26


def save_contact_sheet(archive: Archive, results: Results, path: Path) -> None:
    """The query and its first hits, each stretched to its own contrast."""
    hits = results.hits[:_MOST_HITS]
    columns = min(len(hits) + 1, _COLUMNS)
    rows = math.ceil((len(hits) + 1) / columns)
    figure = Figure(figsize=(2 * columns, 2.4 * rows), layout="constrained")
    first, *others = figure.subplots(rows, columns, squeeze=False).flat
    query = _tile_pixels(archive, results.query) if isinstance(results.query, Hit) else results.query
    _show(first, query, f"Query\n{results.method}", "tab:blue")
    for rank, (axes, hit) in enumerate(zip(others, hits, strict=False), 1):
        scene = hit.scene if len(hit.scene) <= _CAPTION else "…" + hit.scene[1 - _CAPTION :]
        caption = f"{rank}. {scene}\n({hit.x}, {hit.y})  distance {hit.distance:.3g}"
        _show(axes, _tile_pixels(archive, hit), caption, "black")
    for axes in figure.axes:
        axes.set_axis_off()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a scene's name may be in any script
        figure.savefig(path)


def _tile_pixels(archive: Archive, hit: Hit) -> Array | None:
    scene = archive.snapshot.scene(archive.snapshot.scene_rows[hit.scene])
    if not scene.is_unchanged(scene.paths[:1]):
        return None
    tile = Box(hit.x, hit.y, hit.width, hit.height)
    try:
        with open_views(scene.paths[:1], archive.store.settings.band_numbers) as (view,):
            return view.plane(tile, scene_levels(scene, archive.store)[0]).pixels
    except SceneError:
        return None


def _show(axes: Axes, pixels: Array | None, caption: str, colour: str) -> None:
    axes.set_title(caption, fontsize=8, color=colour, parse_math=False)
    if pixels is None:
        axes.text(0.5, 0.5, "source changed\nor missing", ha="center", va="center", color="grey")
    else:
        low, high = np.nanpercentile(pixels, [0.5, 99.5])
        axes.imshow(pixels, cmap="gray", vmin=low, vmax=high)
