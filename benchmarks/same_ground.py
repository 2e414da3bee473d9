"""How often a tile of `satellite` finds its own place first, as users' copies of it come."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import wavflows
from common import DATA, header, pairs, read, row, tiles_of
from wavcore import Archive, WavdexError

METHODS = ["wavkind", "wavcov", "wavcov-ri", "SIRV-RDCL-3N-GG-D-1"]
RANDOM = np.random.default_rng(0)


def rescaled(tile):
    return 10 ** RANDOM.uniform(-4, 2) * (tile + RANDOM.uniform(-2, 2) * float(tile.max()))


def stretched(tile, percent=1, axis=None):
    low, high = np.percentile(tile, [percent, 100 - percent], axis=axis, keepdims=True)
    return (255 * (tile - low) / (high - low)).clip(0, 255).round().astype(np.uint8)


def as_jpeg(tile):
    Image.fromarray(tile.squeeze()).save(file := io.BytesIO(), "JPEG", quality=75)
    return np.array(Image.open(file))


COPIES = {
    "The tile": lambda tile: tile,
    "A random gain and offset": rescaled,
    "8 bits, stretched from 1 to 99%": stretched,
    "That as a JPEG of quality 75": lambda tile: as_jpeg(stretched(tile)),
    "Each band stretched from 2 to 98%, as that JPEG": lambda tile: as_jpeg(stretched(tile, 2, (0, 1))),
}


def share_found(archive, method, query_of):
    found = []
    for scene, files in pairs("satellite").items():
        views = [np.moveaxis(read(file), 0, 2) for file in files]
        for x, y, side, _ in tiles_of(files[1], 256):
            query = query_of(*(view[y : y + side, x : x + side] for view in views))
            try:
                (hit,) = archive.query(*query, method=method, k=1).hits
                found.append((hit.scene, hit.x, hit.y) == (scene, x, y))
            except WavdexError:  # a stereo method refuses crops that share too little ground
                found.append(False)
    return f"{100 * np.mean(found):.1f}"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        wavflows.index(DATA / "satellite", store := Path(scratch, "store"), monitor=False)
        archive = Archive(store)
        header("Query", *METHODS[:3], f"GG, or for pairs {METHODS[3]}")
        for title, copy in COPIES.items():
            row(
                title,
                *(
                    share_found(archive, m, lambda _, right, copy=copy: [copy(right)])
                    for m in (*METHODS[:3], "GG")
                ),
            )
        for title, order in (("Both views cropped alike", 1), ("Those swapped", -1)):
            row(
                title, *(share_found(archive, m, lambda *views, order=order: views[::order]) for m in METHODS)
            )
