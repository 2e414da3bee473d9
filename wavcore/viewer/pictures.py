"""Hits as a contact sheet."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from wavcore.archive import Archive
from wavcore.kernels import Array
from wavcore.results import Hit, Results
from wavcore.viewer.thumbnails import Thumbnails, stretched

Panel = tuple[Array | None, str, str]
"""A picture, its caption and the caption's colour."""

_COLUMNS = 7
_MOST_HITS = 48
_CAPTION = 26

warnings.filterwarnings("ignore", "Glyph .* missing")  # a scene's name may be in any script


def save_contact_sheet(archive: Archive, results: Results, path: Path) -> None:
    """The first example and the first hits."""
    tile, query = Thumbnails(archive.store, archive.snapshot).tile, results.query
    shown = (
        tile(archive.row_of(query)) if isinstance(query, Hit) else None if query is None else stretched(query)
    )
    panels = [(shown, f"Query\n{results.method}", "tab:blue")]
    for rank, hit in enumerate(results.hits[:_MOST_HITS], 1):
        caption = f"{rank}. {shortened(hit.scene)}\n({hit.x}, {hit.y})  distance {hit.distance:.3g}"
        panels.append((tile(archive.row_of(hit)), caption, "black"))
    sheet(panels, min(len(panels), _COLUMNS)).savefig(path)


def shortened(name: str) -> str:
    return name if len(name) <= _CAPTION else "…" + name[1 - _CAPTION :]


def sheet(panels: Sequence[Panel], columns: int) -> Figure:
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(2 * columns, 2.4 * rows), layout="constrained")
    for axes, (picture, caption, colour) in zip(
        figure.subplots(rows, columns, squeeze=False).flat, panels, strict=False
    ):
        axes.set_title(caption, fontsize=8, color=colour, parse_math=False)
        if picture is None:
            axes.text(0.5, 0.5, "source changed\nor missing", ha="center", va="center", color="grey")
        else:
            axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
    for axes in figure.axes:
        axes.set_axis_off()
    return figure
