"""What `wavdex query --each` takes for a folder of chips, against one `wavdex query` for one of them.

python benchmarks/each.py [CHIPS]
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from common import DATA, WAVDEX, header, pairs, read, row, seconds, write

SIDE = 256


def wavdex(*arguments):
    return subprocess.run([WAVDEX, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def cut_chips(folder, count, sides):
    """At random offsets, from each scene in turn. Returns the files of the first."""
    rng, scenes = np.random.default_rng(0), [[*map(read, views)] for views in pairs("satellite").values()]
    for number in range(count):
        views = dict(zip(("left", "right"), scenes[number % len(scenes)], strict=True))
        y, x = rng.integers(np.subtract(views["right"].shape[1:], SIDE))
        for side in sides:
            name = f"{number:04}_{side}.tif" if len(sides) == 2 else f"{number:04}.tif"
            write(folder / name, views[side][:, y : y + SIDE, x : x + SIDE])
    return sorted(folder.glob("0000*"))


def measure(store, folder, count, sides):
    first = cut_chips(folder, count, sides)
    wavdex("query", store, *first)  # so that no kernel is still to be compiled
    one, printed = seconds(lambda: wavdex("query", store, *first, "--json"), repeats=3), []
    each = seconds(lambda: printed.append(wavdex("query", store, "--each", folder, "--json")), repeats=2)
    answered = len({hit["chip"] for hit in json.loads(printed[0])["hits"]})
    row(folder.name, answered, f"{one:.2f}", f"{each:.2f}", f"{each / one:.1f}")


def main(count=200):
    with TemporaryDirectory() as name:
        wavdex("index", DATA / "satellite/pairs.csv", store := Path(name, "store"), "--no-monitor")
        header(f"Chips of {SIDE} pixels", "Answered", "One query, s", "--each, s", "Ratio")
        measure(store, Path(name, "images"), int(count), ["right"])
        measure(store, Path(name, "pairs"), int(count), ["left", "right"])


if __name__ == "__main__":
    main(*sys.argv[1:])
