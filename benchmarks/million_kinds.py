"""wavkind on a million made-up tiles. It needs 8 GB of disk."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from common import header, row
from made_up import Maker
from millions import crops, milliseconds
from wavcore import Archive, Tile
from wavcore.search.rankings import Ranking

SCENES = 100

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        Maker(Path(scratch), ["wavkind"]).add(store := Path(scratch, "store"), SCENES)
        archive, rng = Archive(store), np.random.default_rng(4)
        tiles = [Tile(f"made-{n:05}", *rng.integers(25_600, size=2).tolist()) for n in range(0, SCENES, 5)]
        header("Query", "Of the exact top 20, %", "Warm, ms")
        for title, examples in (("A stored tile", tiles), ("A window of a pair", crops())):
            shares = []
            for example in examples:
                results = archive.search([example], overlapping=True)
                asked = results.likeness
                scan = Ranking(archive.snapshot, asked.search.method, np.arange(archive.snapshot.count), 0)
                exact = scan.order(scan.distances(asked.signatures, rerank=True).of(0))[:20]
                shares.append(np.isin(exact, list(map(archive.row_of, results.hits))).mean())
            row(title, f"{100 * np.mean(shares):.1f}", f"{milliseconds(archive, examples):.0f}")
