"""What the benchmarks share: the images, a clock and a table."""

import csv
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import psutil
import rasterio

if not os.environ.get("WAVDEX_DATA"):
    sys.exit("Set WAVDEX_DATA to the folder of benchmark images; docs/benchmarks.md describes it.")
DATA = Path(os.environ["WAVDEX_DATA"]).resolve()


WAVDEX = Path(sys.executable).with_name("wavdex")
SETS = {"satellite": {}, "vistex": {"tile": 128}, "landuse": {"labels": "folder"}}
"""How each is indexed."""


def read(path):
    with rasterio.open(path) as file:
        return file.read()


def write(path, bands, **profile):
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", None, *bands.shape[::-1], dtype=bands.dtype, **profile) as file:
        file.write(bands)


def tiles_of(path, side):
    with rasterio.open(path) as file:
        return [(x, y, side, side) for y in range(0, file.height, side) for x in range(0, file.width, side)]


def other_dates():
    """The pairs whose views were taken on different days."""
    return {id: views for id, views in pairs("satellite").items() if id.startswith(("JAX", "OMA"))}


def pairs(name):
    """The left and right files of a set, by id."""
    rows = csv.DictReader((DATA / name / "pairs.csv").read_text().splitlines())
    return {row["id"]: (DATA / name / row["left"], DATA / name / row["right"]) for row in rows}


def seconds(function, repeats=1):
    """The fastest of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def watched(*arguments):
    """The seconds that a command takes, and the most memory that one of its workers holds."""
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as output:
        process = psutil.Popen([WAVDEX, *map(str, arguments)], stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max([peak, *(child.memory_info().rss for child in process.children(recursive=True))])
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        output.seek(0)
        assert not process.wait(), output.read().decode()
    return time.perf_counter() - start, peak


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
