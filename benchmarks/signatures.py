"""Retrieval by our own methods, and the tables of Lasmar et al. (2008)."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import wavflows
from common import DATA, SETS, header, other_dates, read, row, tiles_of, write
from wavcore import Archive, Query
from wavcore.sources.listing import list_scenes

METHODS = ["wavkind", "wavcov", "wavcov-ri"]
PUBLISHED = {"GG-db4": 73.3, "PS": 76.1, "GSP-3": 79.4, "GSP-4": 81.1, "GSP-5": 82.8, "GSP-6": 83.0}


def both(measure):
    """Without re-ranking, then with it."""
    return " / ".join(measure(rerank) for rerank in (False, True))


def scores(name, store, method):
    def measure(rerank):
        found = wavflows.evaluate(store, methods=[method], rerank=rerank, monitor=False).methods[method]
        return f"{found.anmrr:.3f}" if name == "satellite" else f"{100 * found.arr:.1f}"

    return both(measure)


def first_hits(store, method):
    archive = Archive(store)
    asked = [
        (Query(right, window=box), (scene, *box[:2]))
        for scene, (_, right) in other_dates().items()
        for box in tiles_of(right, 256)
    ]

    def measure(rerank):
        hits = (archive.search([query], method=method, k=1, rerank=rerank).hits[0] for query, _ in asked)
        right = [(hit.scene, hit.x, hit.y) == own for hit, (_, own) in zip(hits, asked, strict=True)]
        return f"{100 * np.mean(right):.1f}"

    return both(measure)


def our_own(folder):
    dates = folder / "dates.csv"
    dates.write_text("id,left\n" + "".join(f"{id},{left}\n" for id, (left, _) in other_dates().items()))
    for name, options in (SETS | {"dates": {}}).items():
        source = dates if name == "dates" else DATA / name
        wavflows.index(source, folder / name, methods=METHODS, monitor=False, **options)
    header("Method", "`satellite` ANMRR", "`vistex` ARR %", "`landuse` ARR %", "Other date, first hit %")
    greys = {
        "wavkind": "wavkind+weights=0.25,1,0.25,0,0.1",
        "wavcov": "wavcov+weights=1,0,0.5,0.25",
        "wavcov-ri": "wavcov-ri+weights=1,0,0.1",
    }
    for own in METHODS:
        for title, method in ((own, own), (f"{own}, grey", greys[own])):
            row(
                title,
                *(scores(name, folder / name, method) for name in SETS),
                first_hits(folder / "dates", method),
            )


def unseen(folder):
    """Half of each class is indexed, and the other half queries it."""
    columns = []
    for name, options in SETS.items():
        side, asked = options.get("tile", 256), []
        for number, scene in enumerate(list_scenes(DATA / name)):
            views = [Path(path) for path in scene.paths[::-1]]
            copies = [folder / f"{name}-half" / view.relative_to(DATA / name) for view in views]
            boxes = tiles_of(views[-1], side)
            held_out = boxes[len(boxes) // 2 :] if len(boxes) > 1 else boxes[: number % 2]
            label = scene.folder if "labels" in options else scene.id
            asked += [(Query(*views, window=box), label) for box in held_out]
            for view, copy in zip(views, copies, strict=True) if held_out != boxes else ():
                write(copy, read(view)[:, : held_out[0][1] if held_out else None])
        wavflows.index(
            folder / f"{name}-half", folder / f"{name}-store", methods=METHODS, monitor=False, **options
        )
        columns.append([precision(Archive(folder / f"{name}-store"), asked, method) for method in METHODS])
    header("Method", *(f"`{name}` ARR %" for name in SETS))
    for method, cells in zip(METHODS, zip(*columns, strict=True), strict=True):
        row(f"{method}, unseen queries", *cells)


def precision(archive, asked, method):
    labels = archive.snapshot.scene_labels[archive.snapshot.tiles()[:, 0]].tolist()

    def measure(rerank):
        found = (
            (archive.search([q], method=method, k=labels.count(own), overlapping=True, rerank=rerank), own)
            for q, own in asked
        )
        return (
            f"{100 * np.mean([np.mean([hit.label == own for hit in each.hits]) for each, own in found]):.1f}"
        )

    return both(measure)


def lasmar(folder):
    report = wavflows.compare(DATA / "vistex", folder / "lasmar", tile=128, monitor=False)[1]
    header("Method", "Features", "Published ARR %", "ARR %", "`+raw`", "Recall in the first 40, %")
    for name, published in PUBLISHED.items():
        own, raw = report.methods[name], report.methods.get(f"{name}+raw")
        cells = [
            f"{100 * value:.1f}" if value else "" for value in (own.arr, raw and raw.arr, own.recall[39])
        ]
        row(name, report.features[name], published, *cells)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for measure in (our_own, unseen, lasmar):
            measure(Path(scratch))
