"""Hits as a contact sheet."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from wavcore.archive import Archive
from wavcore.kernels import Array
from wavcore.search.results import Results
from wavcore.search.thumbnails import Thumbnails

Panel = tuple[Array | None, str, str]
"""A picture, its caption and the caption's colour."""

_COLUMNS = 7
_MOST_HITS = 48
_CAPTION = 26
_SIDE, _GAP, _HEADING = 192, 8, 40  # pixels

warnings.filterwarnings("ignore", "Glyph .* missing")  # a scene's name may be in any script


def save_contact_sheet(archive: Archive, results: Results, path: Path) -> None:
    """The first example and the first hits."""
    thumbnails = Thumbnails(archive.store, archive.snapshot)  # afresh, as the source is now
    count = len(results.likeness.looks)
    title = f"First of {count} examples" if count > 1 else "Query" if count else "Words"
    blank = np.full((_SIDE, _SIDE, 3), 255, np.uint8)  # None would be drawn as a missing source
    first = thumbnails.example(results.query) if results.query else blank
    panels = [(first, f"{title}\n{results.method}", "tab:blue")]
    for rank, hit in enumerate(results.hits[:_MOST_HITS], 1):
        caption = f"{rank}. {shortened(hit.scene)}\n({hit.x}, {hit.y})  score {hit.score:.2f}"
        panels.append((thumbnails.example(hit), caption, "black"))
    sheet(panels, min(len(panels), _COLUMNS)).savefig(path)


def shortened(name: str) -> str:
    return name if len(name) <= _CAPTION else "…" + name[1 - _CAPTION :]


def sheet(panels: Sequence[Panel], columns: int) -> Figure:
    """One picture with captions over it, since a set of axes for each panel would take seconds."""
    across, down = _SIDE + _GAP, _SIDE + _HEADING
    canvas = np.full(
        (math.ceil(len(panels) / columns) * down + _GAP, columns * across + _GAP, 3), 255, np.uint8
    )
    figure = Figure(figsize=(canvas.shape[1] / 100, len(canvas) / 100), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[])
    for place, (picture, caption, colour) in enumerate(panels):
        x, y = place % columns * across + _GAP, place // columns * down + _HEADING
        axes.text(
            x + _SIDE / 2,
            y - 5,
            caption,
            fontsize=8,
            color=colour,
            ha="center",
            va="bottom",
            parse_math=False,
        )
        if picture is None:
            axes.text(
                x + _SIDE / 2,
                y + _SIDE / 2,
                "source changed\nor missing",
                ha="center",
                va="center",
                color="grey",
            )
        else:
            width, height = (max(side * _SIDE // max(picture.shape[:2]), 1) for side in picture.shape[1::-1])
            fitted = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
            x, y = x + (_SIDE - width) // 2, y + (_SIDE - height) // 2
            canvas[y : y + height, x : x + width] = np.atleast_3d(fitted)
    axes.imshow(canvas, interpolation="none")
    return figure
