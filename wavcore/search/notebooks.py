"""Hits as pictures in a notebook: HTML that needs no server, script or style sheet."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from pathlib import Path

from wavcore.errors import WavdexError
from wavcore.search.hits import Hit
from wavcore.search.queries import Query
from wavcore.search.thumbnails import Thumbnails, as_jpeg
from wavcore.store.root import Store
from wavcore.store.snapshots import Snapshot

_MOST_HITS = 48
_FIGURE = "margin:0;width:160px;font-size:12px;overflow-wrap:anywhere"
_PICTURE = "width:160px;height:160px;object-fit:contain;display:block"


def as_html(
    store: Path, method: str, query: Query | Hit | None, hits: Sequence[Hit], notes: Sequence[str]
) -> str:
    """The store is opened afresh, so that results need not hold on to it."""
    thumbnails = None
    with suppress(WavdexError, OSError):
        thumbnails = Thumbnails(opened := Store(store), Snapshot(opened))
    figures = [_figure(thumbnails, query, ["Query"])] if query else []
    for rank, hit in enumerate(hits[:_MOST_HITS], 1):
        lines = [f"{rank}. {hit.scene}", f"({hit.x}, {hit.y}), score {hit.score:.2f}"]
        lines += [f"{hit.lon:.5f}, {hit.lat:.5f}"] if hit.footprint else []
        lines += [f"Also in {', '.join(hit.also_in)}"] if hit.also_in else []
        figures.append(_figure(thumbnails, hit, lines))
    summary = f"{len(hits):,} {'hit' if len(hits) == 1 else 'hits'} by {method}"
    summary += f", of which the first {_MOST_HITS} are shown." if len(hits) > _MOST_HITS else "."
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(" ".join([summary, *notes]))}</p>'
        f'<div style="display:flex;flex-wrap:wrap;gap:8px">{"".join(figures)}</div></div>'
    )


def _figure(thumbnails: Thumbnails | None, example: Query | Hit, lines: list[str]) -> str:
    shown = f'<div style="{_PICTURE}">No picture is left.</div>'
    with suppress(WavdexError, OSError):  # its file or its scene may have gone
        if thumbnails and (picture := thumbnails.example(example)) is not None:
            address = f"data:image/jpeg;base64,{base64.b64encode(as_jpeg(picture)).decode()}"
            shown = f'<img style="{_PICTURE}" alt="{escape(lines[0])}" src="{address}">'
    caption = "<br>".join(map(escape, lines))
    return f'<figure style="{_FIGURE}">{shown}<figcaption>{caption}</figcaption></figure>'
