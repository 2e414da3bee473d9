"""Whole commands, start-up included, beside the baseline script on the same cores."""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio

from common import DATA, WAVDEX, header, pairs, row, seconds
from page import clicks
from wavcore import Archive


def write_rolled(folder, number):
    """A distinct pair: one of the real ones rolled vertically, in its own file format."""
    real = list(pairs("satellite").values())
    turn, which = divmod(number, len(real))
    names = [
        f"{number:04d}_{side}{path.suffix}" for side, path in zip(("left", "right"), real[which], strict=True)
    ]
    for name, path in zip(names, real[which], strict=True):
        with rasterio.open(path) as source, rasterio.open(folder / name, "w", **source.profile) as target:
            target.write(np.roll(source.read(), 33 * turn, axis=1))
    return ",".join(names)


def timed(*command):
    return seconds(lambda: subprocess.run(list(map(str, command)), check=True, capture_output=True))


def measure(manifest, store):
    peer = timed(sys.executable, Path(__file__).with_name("baseline.py"), manifest, "--no-score")
    row("`baseline.py --no-score`", f"{peer:.1f}", "")
    stereo = ["--method", "SIRV-RDCL-3N-GG-D-1"]
    for flags in ([*stereo, "--no-monitor"], stereo, []):
        shutil.rmtree(store, ignore_errors=True)
        ours = timed(WAVDEX, "index", manifest, store, *flags)
        row(f"`{' '.join(['wavdex index', *flags])}`", f"{ours:.1f}", f"{peer / ours:.2f}x")
    row("`wavdex index` again", f"{timed(WAVDEX, 'index', manifest, store):.1f}", "")
    for flags in (["--no-monitor"], []):
        row(
            f"`{' '.join(['wavdex evaluate', *flags])}`",
            f"{timed(WAVDEX, 'evaluate', store, *flags):.1f}",
            "",
        )
    views, archive = next(iter(pairs("satellite").values())), Archive(store)
    row(
        "`wavdex query`, a pair",
        f"{timed(WAVDEX, 'query', store, *views, '--window', '0,0,256,256'):.1f}",
        "",
    )
    row(
        "`Archive.query`, warm",
        f"{seconds(lambda: archive.query(*views, window=(0, 0, 256, 256)), 5):.3f}",
        "",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pairs", type=int, default=480, help="size of the large archive; 10 MB of disk each"
    )
    count = parser.parse_args().pairs
    with TemporaryDirectory() as name:
        folder, real = Path(name), DATA / "satellite/pairs.csv"
        os.environ["WAVDEX_HOME"] = str(folder / "home")
        first = timed(WAVDEX, "index", real, folder / "store")
        print(f"\nThe first run, which creates the Prefect database and any kernels missing: {first:.1f} s")
        header(f"{len(pairs('satellite'))} pairs", "Seconds", "Against the baseline")
        measure(real, folder / "store")

        with ProcessPoolExecutor() as pool:
            rows = list(pool.map(partial(write_rolled, folder), range(count)))
        (folder / "pairs.csv").write_text("\n".join(["left,right", *rows]))
        header(f"{count} pairs", "Seconds", "Against the baseline")
        measure(folder / "pairs.csv", folder / "store")
        clicks(folder / "store")


if __name__ == "__main__":
    main()
