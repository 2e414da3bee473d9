"""Retrieval scores of every method, and disparity errors beside the baseline's."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio

import baseline
import wavflows
from common import DATA, header, pairs, row
from wavcore import Archive
from wavcore.methods import METHODS
from wavcore.pipeline.disparity_map import write_disparity

SETS = {
    "satellite": {"methods": list(METHODS)},
    "vistex": {"tile": 128},
    "landuse": {"labels": "folder"},
}


def read(path):
    with rasterio.open(path) as file:
        return file.read(1)


def retrieval(folder):
    header("Set", "Method", "ARR %", "ANMRR", "mAP")
    for name, options in SETS.items():
        wavflows.index(DATA / name, folder / name, monitor=False, **options)
        for method, scores in wavflows.evaluate(folder / name, monitor=False).methods.items():
            row(f"`{name}`", method, f"{100 * scores.arr:.1f}", f"{scores.anmrr:.3f}", f"{scores.map:.3f}")
    size = Archive(folder / "satellite").info()["bytes_per_pixel"]
    print(f"\nWith every method, `satellite` takes {size:.1f} bytes per pixel.")


def disparity(folder):
    header("Set", "Off by over", "OpenCV SGBM %", "Wavdex %")
    for name, tolerance in (("satellite", 3), ("closerange", 2)):
        shares = []
        for scene, views in pairs(name).items():
            if (path := DATA / "truth" / f"{scene}.tif").exists():
                write_disparity(*views, folder / "ours.tif")
                maps = baseline.disparity(*map(baseline.read_grey, views)), read(folder / "ours.tif")
                truth = read(path)
                shares.append(
                    [(np.abs(each - truth)[np.isfinite(truth)] > tolerance).mean() for each in maps]
                )
        row(f"`{name}`", f"{tolerance} px", *(f"{100 * share:.1f}" for share in np.mean(shares, axis=0)))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        retrieval(Path(scratch))
        disparity(Path(scratch))
