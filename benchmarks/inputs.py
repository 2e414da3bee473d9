"""Archives to time. Each function writes one into a folder, and returns its manifest."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import rasterio
from scipy import ndimage

from common import DATA, pairs, read, write
from wavcore.samples import render_pair

_ROWS, _COLUMNS, _SIDE = 3, 5, 256


def rolled(folder, count):
    """The real pairs, each rolled vertically into many distinct ones, in their own file formats."""
    return _archive(_write_rolled, folder, count)


def towns(folder, count):
    """Mosaics of aerial photographs on a random relief. No setting or kernel was tuned on these."""
    return _archive(_write_town, folder, count)


def _archive(write_pair, folder, count):
    folder.mkdir()
    with ProcessPoolExecutor() as pool:
        rows = [",".join(names) for names in pool.map(partial(write_pair, folder), range(count))]
    (folder / "pairs.csv").write_text("\n".join(["left,right", *rows]))
    return folder / "pairs.csv"


def _write_rolled(folder, number):
    real = list(pairs("satellite").values())
    turn, which = divmod(number, len(real))
    names = [f"{number:04d}_{side}{real[which][0].suffix}" for side in ("left", "right")]
    for name, path in zip(names, real[which], strict=True):
        with rasterio.open(path) as source, rasterio.open(folder / name, "w", **source.profile) as target:
            target.write(np.roll(source.read(), 33 * turn, axis=1))
    return names


def _square(photograph):
    """A few are some pixels short."""
    missing = np.subtract(_SIDE, photograph.shape[1:]).clip(0)
    return np.pad(photograph, [(0, 0), *((0, each) for each in missing)], "reflect")[:, :_SIDE, :_SIDE]


def _write_town(folder, number):
    rng, shape = np.random.default_rng(number), (_ROWS * _SIDE, _COLUMNS * _SIDE)
    photographs = rng.choice(sorted(DATA.glob("landuse/*/*.png")), (_ROWS, _COLUMNS))
    ground = np.block([[_square(read(path)) for path in row] for row in photographs])
    hills = ndimage.zoom(
        rng.normal(0, 6, (_ROWS + 1, _COLUMNS + 1)), np.divide(shape, (_ROWS + 1, _COLUMNS + 1)), order=1
    )
    plots = np.floor_divide(shape, 64)
    houses = np.kron(rng.exponential(8, plots) * (rng.random(plots) < 0.3), np.ones((64, 64)))
    views = np.stack([render_pair(band, hills + houses, rng) for band in ground], axis=1)
    names = [f"{number:04d}_{side}.tif" for side in ("left", "right")]
    for name, view in zip(names, views, strict=True):
        write(folder / name, view, tiled=True, compress=["none", "deflate", "zstd"][number % 3])
    return names
