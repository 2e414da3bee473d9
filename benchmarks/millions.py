"""A store of ten million made-up tiles, beside one of ten thousand. It needs 60 GB of disk and 16 of memory.

Give a folder to keep the stores in, and then any of the names in `MEASURES`.
"""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import httpx
import numpy as np
import psutil

from common import WAVDEX, header, pairs, read, row, seconds, watched, write
from made_up import TILE_DEGREES, Maker, corner_of
from wavcore import Archive, Query, Tile
from wavcore.locations import listing
from wavcore.methods import METHODS
from wavcore.methods.sketches import Sketch
from wavcore.search.filters import Filters, Scope
from wavcore.search.rankings import Ranking
from wavcore.store.snapshots import in_parts

NAMES = ["wavcov", "wavcov-ri", "GG", "SIRV-RDCL-3N-GG-D-1"]
WEST, SOUTH = corner_of(502)
FILTERS = {
    "none": {},
    "10%": {"where": ["lot=10..19"]},
    "1%": {"where": ["lot=7"]},
    "0.01%": {"bbox": [WEST, SOUTH, WEST + 39.5 * TILE_DEGREES, SOUTH + 24.5 * TILE_DEGREES]},
}


def stored_tiles(count, seed=4):
    rng = np.random.default_rng(seed)
    return [
        Tile(f"made-{rng.integers(1000):05}", *rng.integers(25_600, size=2).tolist()) for _ in range(count)
    ]


def crops():
    """Of the real pairs, off their grid."""
    rng = np.random.default_rng(5)
    return [
        Query(*views, window=(*rng.integers(768, size=2), 256, 256)) for views in pairs("satellite").values()
    ]


def milliseconds(archive, examples, **options):
    """The median of one call for each."""
    return 1000 * np.median([seconds(partial(archive.search, [each], **options)) for each in examples])


def warm(archive):
    """Once other queries have run, and the system has cached the files."""
    milliseconds(Archive(archive.store.path), asked := stored_tiles(60, seed=2))
    milliseconds(archive, stored_tiles(200, seed=3))
    return milliseconds(archive, asked)


def recall(folder, _maker):
    """Against a scan of every tile, with the same re-ranking."""
    archive, examples = Archive(folder / "large"), [*crops(), *stored_tiles(23)]
    snapshot = archive.snapshot
    header("Method", "Filter", "Of the exact top 20, %", "Fewest hits", "Stored tile, ms")
    for name in NAMES:
        asked = [archive.search([example], method=name) for example in examples]
        queries = {
            term: np.concatenate([each.likeness.signatures[term] for each in asked])
            for term in asked[0].likeness.signatures
        }
        scan = Ranking(snapshot, asked[0].likeness.search.method, np.arange(snapshot.count), most_held=0)
        distances = scan.distances(queries, rerank=True)
        for title, chosen in FILTERS.items() if name == "wavcov" else [("none", {})]:
            allowed = Scope(snapshot, Filters(**chosen)).allowed()
            shares, counts = [], []
            for number, example in enumerate(examples):
                hits = archive.search([example], method=name, overlapping=True, **chosen).hits
                exact = scan.rows[scan.order(distances.of(number))]
                exact = (exact if allowed is None else exact[allowed[exact]])[:20]
                shares.append(np.isin(exact, [archive.row_of(hit) for hit in hits]).mean())
                counts.append(len(hits))
            took = milliseconds(archive, stored_tiles(23), method=name, **chosen)
            row(name, title, f"{100 * np.mean(shares):.1f}", min(counts), f"{took:.0f}")
        del scan, distances


def speed(folder, _maker):
    """The flat index holds the default method's vectors, as float32."""
    archive = Archive(folder / "large")
    snapshot, method = archive.snapshot, archive.snapshot.require(METHODS["wavcov"])
    sketch = Sketch(
        method, {term.name: snapshot.learned.indexes["wavcov"][term.name] for term in method.terms}
    )
    flat = faiss.IndexFlatIP(sum(sketch.widths.values()))
    flat.codes.resize(snapshot.count * flat.code_size)  # or growing would hold two copies
    flat.reset()
    for rows in in_parts(np.arange(snapshot.count)):
        flat.add(vectors := sketch.of_tiles(snapshot.signatures_at(method, rows)))
    theirs = 1000 * np.median([seconds(partial(flat.search, each[None], 20)) for each in vectors[:9]])
    del flat
    ours = warm(archive)
    header("Tiles", "FAISS flat, ms", "A whole query, ms", "Ratio")
    row(f"{snapshot.count:,}", f"{theirs:.0f}", f"{ours:.1f}", f"{theirs / ours:.1f}")


def cold(folder, _maker):
    """Whole commands."""
    write(crop := folder / "crop.tif", read(pairs("satellite")["KM_226"][1])[:, 99:355, 99:355])
    header("Query", "10,000 tiles, s", "10 million, s", "Ratio")
    for title, example in (("Stored tile", ["--scene", "made-00000"]), ("Image", [crop])):
        runs = [
            [watched("query", folder / name, *example)[0] for name in ("small", "large")] for _ in range(5)
        ]
        small, large = np.median(runs, axis=0)
        row(title, f"{small:.2f}", f"{large:.2f}", f"{large / small:.2f}")


def serving(folder, _maker):
    command = [WAVDEX, "serve", folder / "large", "--port", "0", "--no-browser"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, peak = server.stdout.readline().strip().rstrip("/"), 0
            for number, tile in enumerate(stored_tiles(400)):
                chosen = [
                    {},
                    {"method": NAMES[number // 3 % 4]},
                    FILTERS[["10%", "1%", "0.01%"][number // 3 % 3]],
                ]
                asked = {"like": "tile:{}@{},{}".format(*tile), **chosen[number % 3]}
                httpx.get(f"{url}/api/search", params=asked, timeout=99).raise_for_status()
                peak = max(peak, (memory := server.memory_info()).rss - memory.shared)
        finally:
            server.terminate()
    header("Searches", "Most private memory, GB")
    row(400, f"{peak / 1e9:.2f}")


def adding(folder, _maker):
    """A real pair, repeated to this size, through the whole command."""
    header("Tiles added", "To 10,000: MB", "s", "To 10 million: MB", "s")
    for repeats in (1, 4):
        costs = []
        for trial in range(3):
            scene = folder / "new" / f"added-{repeats}-{trial}"
            for side, view in zip(("left", "right"), pairs("satellite")["KM_226"], strict=True):
                write(
                    scene / f"{side}.tif", np.roll(np.tile(read(view), (repeats, repeats)), trial + 1, axis=1)
                )
            for store in (folder / "small", folder / "large"):
                before, (took, _) = listing(store), watched("index", scene.parent, store, "--no-monitor")
                written = sum(stamp[0] for name, stamp in listing(store).items() if before.get(name) != stamp)
                costs += [written / 1e6, took]
                watched("remove", store, scene.name)
            shutil.rmtree(scene.parent)
        row(16 * repeats**2, *(f"{each:.2f}" for each in np.median(np.reshape(costs, (-1, 4)), axis=0)))


def publishing(folder, maker):
    """One full segment, from batches that are really stored, with the default methods."""
    maker.add(store := folder / "million", 104, stored=True)
    write(folder / "one/scene.tif", read(pairs("satellite")["KM_226"][1])[:, :256, :256])
    took, peak = watched("index", folder / "one", store, "--relearn", "--no-monitor")
    (segment,) = Archive(store).snapshot.segments
    size = sum(stamp[0] for stamp in listing(segment.bundle.path).values())
    header("Tiles", "Seconds", "Peak of a worker, GB", "Bytes per tile in it")
    row(f"{(count := Archive(store).snapshot.count):,}", f"{took:.0f}", f"{peak / 1e9:.2f}", size // count)
    shutil.rmtree(store)


def evaluating(folder, maker):
    maker.add(store := folder / "tenth", 10)
    header("6,000 queries of 100,000 tiles", "Seconds", "Peak of a worker, GB")
    for method in ("GG", "wavcov", "SIRV-RDCL-3N-GG-D-1"):
        took, peak = watched("evaluate", store, "--method", method, "--queries", 6000, "--no-monitor")
        row(method, f"{took:.0f}", f"{peak / 1e9:.2f}")
    shutil.rmtree(store)


def year(folder, maker):
    """A scene of 4,096 tiles a night. It changes the large store."""
    header("Night", "Tiles", "Segments", "Query, ms")
    for night in range(366):
        if night:
            maker.add(folder / "large", 1, side=64)
        if night in (0, 63, 191, 255, 319, 365):
            archive = Archive(folder / "large")
            row(night, f"{archive.snapshot.count:,}", len(archive.snapshot.segments), f"{warm(archive):.1f}")


MEASURES = recall, speed, cold, serving, adding, publishing, evaluating, year

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        maker = Maker(folder)
        for name, scenes in (("small", 1), ("large", 1000)):
            if not (folder / name).exists():
                maker.add(folder / name, scenes)
        for measure in MEASURES:
            if measure.__name__ in sys.argv[2:] or not sys.argv[2:]:
                measure(folder, maker)
