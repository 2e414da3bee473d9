"""Queries on a million tiles, and all pairs of 100,000. The signatures are blends of real ones.

A store is kept in the folder given, if any, and used again.
"""

import sys
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import wavflows
from common import DATA, header, pairs, read, row, seconds, watched, write
from wavcore import Archive, Query
from wavcore.indexing.planning import scene_blocks
from wavcore.indexing.publishing import publish
from wavcore.methods import GG_DISPARITY
from wavcore.store import batches
from wavcore.store.root import Store

SIDE = 2048  # of each made-up scene, which has 64 tiles
METHODS = ["wavcov", "wavcov-ri", "GG", "SIRV-RDCL-3N-GG-D-1"]


def synthesise(real, path, tiles):
    """Each tile is a random blend of three from one real scene."""
    store, rng = Store(path), np.random.default_rng(0)
    store.settings, store.methods = replace(real.store.settings, stride=256), real.store.methods
    store.save()
    catalogue, scenes = batches.read_catalogue(real.store.batches), []
    for scene in real.snapshot.scenes:
        stored = [catalogue[block].products for block in scene_blocks(scene, real.store)]
        products = {
            name: np.concatenate([batches.read_product(name, each[name]) for each in stored])
            for name in stored[0]
        }
        whole = np.flatnonzero(~np.isnan(products[batches.signatures_of(GG_DISPARITY)][:, 0, 0]))
        blocks = []
        for number in range(-(-tiles // (64 * len(real.snapshot.scenes)))):
            name = f"{scene.id}-{number}"
            scenes.append(replace(scene, id=name, key=name, label=scene.id, width=SIDE, height=SIDE))
            ((block, boxes),) = scene_blocks(scenes[-1], store).items()
            picks, shares = rng.choice(whole, (64, 3)), rng.dirichlet([1] * 3, 64).astype(np.float32)
            blend = {
                name: np.einsum("tp,tp...->t...", shares, each[picks].astype(np.float32)).astype(each.dtype)
                for name, each in products.items()
            }
            blocks.append((block, [box[:2] for box in boxes], blend))
        batches.write_batch(store.batches / uuid.uuid4().hex, blocks, list(products))
    took = seconds(
        lambda: publish(store, scenes, real.snapshot.methods, batches.read_catalogue(store.batches), None)
    )
    print(f"\nPublishing {64 * len(scenes):,} tiles took {took:.0f} s.", flush=True)


def milliseconds(archive, examples, method):
    times = [seconds(partial(archive.search, [example], method=method)) for example in examples]
    return f"{1000 * np.median(times):.0f}"


def queries(folder):
    rng, asked = np.random.default_rng(1), []
    for number, views in enumerate(pairs("satellite").values()):
        x, y = rng.integers(768, size=2)
        write(folder / f"{number}.tif", read(views[1])[:, y : y + 256, x : x + 256])
        asked.append(Query(*views, window=(x, y, 256, 256)))
    header("Method", "Stored tile, ms", "256 x 256 image, ms", "Of the exact top 20, %", "Cold command, s")
    for method in METHODS:
        quick, exact, shares = Archive(folder / "million"), Archive(folder / "million"), []
        exact.snapshot.indexes = lambda name: []
        hits = [quick.search([query], method=method).hits for query in asked]
        tiles = [each[5] for each in hits]
        for example in (*asked, *tiles):
            found, expected = (
                {(h.scene, h.x, h.y) for h in a.search([example], method=method).hits} for a in (quick, exact)
            )
            shares.append(len(found & expected) / 20)
        del exact
        stereo, images = method.startswith("SIRV"), sorted(folder.glob("*.tif"))
        warm = milliseconds(quick, tiles, method), "" if stereo else milliseconds(quick, images, method)
        example = ["--scene", tiles[0].scene] if stereo else images[:1]
        cold = min(watched("query", folder / "million", *example, "--method", method)[0] for _ in range(2))
        row(method, *warm, f"{100 * np.mean(shares):.1f}", f"{cold:.1f}")


def all_pairs(folder):
    header("All pairs", "Queries", "Seconds", "Peak of a worker, GB")
    for method, count in (("GG", 100_000), ("wavcov", 6000), ("SIRV-RDCL-3N-GG-D-1", 6000)):
        took, peak = watched(
            "evaluate", folder / "tenth", "--method", method, "--queries", count, "--no-monitor"
        )
        row(method, f"{count:,}", f"{took:.0f}", f"{peak / 1e9:.2f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        wavflows.index(DATA / "satellite", folder / "real", stride=64, signatures_only=True, monitor=False)
        for name, count in (("million", 1_000_000), ("tenth", 100_000)):
            if not (folder / name).exists():
                synthesise(Archive(folder / "real"), folder / name, count)
        queries(folder)
        all_pairs(folder)
