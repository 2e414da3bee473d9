"""What the benchmarks share: the images, a clock and a table."""

import csv
import os
import sys
import time
from pathlib import Path

if not os.environ.get("WAVDEX_DATA"):
    sys.exit("Set WAVDEX_DATA to the folder of benchmark images; docs/benchmarks.md describes it.")
DATA = Path(os.environ["WAVDEX_DATA"])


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


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
