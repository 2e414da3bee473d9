"""One huge pair, many small scenes, a store built in steps, and random kills. Name any of `MEASURES`."""

import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil
import rasterio
from rasterio.windows import Window

import wavflows
from common import DATA, SETS, WAVDEX, header, pairs, read, row, watched, write
from wavcore import Archive
from wavcore.indexing import learning
from wavcore.indexing.upkeep import verify
from wavcore.locations import listing


def write_huge(folder, side, tiled):
    """A real 16-bit pair, repeated."""
    folder.mkdir()
    layout = {"tiled": True, "blockxsize": 512, "blockysize": 512} if tiled else {}
    for name, path in zip(("left", "right"), pairs("satellite")["KM_226"], strict=True):
        band = np.tile(read(path), -(-side // 1024))[..., :side]
        with rasterio.open(
            folder / f"{name}.tif", "w", None, side, side, 1, dtype="uint16", **layout
        ) as file:
            for y in range(0, side, 1024):
                file.write(band[:, : side - y], window=Window(0, y, side, min(1024, side - y)))


def huge(folder):
    header(
        "Side",
        "Layout",
        "Options",
        "Seconds",
        "Seconds per Gpixel",
        "Peak of a worker, GB",
        "Bytes per pixel",
    )
    for side, tiled, options in (
        (9487, True, []),
        (9487, False, ["--signatures-only"]),
        (30_000, True, []),
        (30_000, False, ["--signatures-only"]),
    ):
        write_huge(folder / "pair", side, tiled)
        took, peak = watched("index", folder / "pair", folder / "store", "--no-monitor", *options)
        size = Archive(folder / "store").info()["bytes_per_pixel"]
        figures = f"{took:.0f}", f"{took / side**2 * 1e9:.0f}", f"{peak / 1e9:.2f}", f"{size:.2f}"
        row(f"{side:,}", "tiled" if tiled else "striped", " ".join(options), *figures)
        for name in ("pair", "store"):
            shutil.rmtree(folder / name)


def many(folder, count=100_000):
    """Links to 1,000 crops of 64 x 64, in one folder."""
    source, rng, images = folder / "scenes", np.random.default_rng(0), sorted(DATA.glob("vistex/*.png"))
    for number in range(count):
        if number < 1000:
            x, y = rng.integers(448, size=2)
            write(source / f"{number}.tif", read(images[number % len(images)])[:1, y : y + 64, x : x + 64])
        else:
            os.link(source / f"{number % 1000}.tif", source / f"{number}.tif")
    command = "index", source, folder / "many", "--tile", 64, "--method", "GG"
    (first, peak), (again, _) = watched(*command), watched(*command)
    header("Scenes", "First run, s", "Peak of a worker, GB", "Batches", "Files", "Finding nothing new, s")
    batches, files = len(list(folder.glob("many/batches/*/zarr.json"))), len(listing(folder / "many"))
    row(f"{count:,}", f"{first:.0f}", f"{peak / 1e9:.2f}", batches, files, f"{again:.1f}")


def steps(folder):
    """Each set arrives in ten random parts. The last column forces a large archive's rule on it."""
    usual, when_doubled = {"SMALL": learning.SMALL}, {"SMALL": 0, "EXACT_GROWTH": learning.LARGE_GROWTH}
    header("Set", "Method", "ANMRR at once", "In ten steps", "Learning only when doubled")
    for name, options in SETS.items():
        scenes = pairs(name).values() if name == "satellite" else zip(sorted(DATA.glob(f"{name}/**/*.*g")))
        scenes = random.Random(0).sample(scenes := list(scenes), len(scenes))
        scores = []
        for rule, parts in (usual, 1), (usual, 10), (when_doubled, 10):
            store, source = folder / "store", folder / "source"
            for part in range(parts):
                for file in (file for files in scenes[part::parts] for file in files):
                    (copy := source / file.relative_to(DATA / name)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, copy)
                with patch.multiple(learning, **rule):
                    wavflows.index(source, store, methods=["wavcov", "wavcov-ri"], monitor=False, **options)
            scores.append(wavflows.evaluate(store, methods=["wavcov", "wavcov-ri"], monitor=False).methods)
            for each in (store, source):
                shutil.rmtree(each)
        for method in scores[0]:
            row(name, method, *(f"{each[method].anmrr:.4f}" for each in scores))


def signatures(store):
    snapshot = Archive(store).snapshot
    return [snapshot.signatures(term).tobytes() for term in snapshot.require(snapshot.methods[0]).terms]


def kills(folder, rounds=50):
    """Each round adds `closerange` to a store of `raw`, and kills the flow or a worker at a random moment."""
    rng, sound = random.Random(0), 0
    command = "index", DATA / "closerange", folder / "killed", "--no-monitor"
    watched("index", DATA / "raw", folder / "start", "--no-monitor")
    for number in range(-1, rounds):
        shutil.rmtree(folder / "killed", ignore_errors=True)
        shutil.copytree(folder / "start", folder / "killed")
        if number < 0:
            (took, _), clean = watched(*command), signatures(folder / "killed")
            continue
        flow = psutil.Popen(
            [WAVDEX, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        time.sleep(rng.uniform(0.25, 1) * took)
        with suppress(psutil.Error, IndexError):
            (flow.children(recursive=True)[-1] if number % 5 == 0 else flow).kill()
        flow.wait()
        Archive(folder / "killed").query_tile("gizeh")
        watched(*command)
        sound += signatures(folder / "killed") == clean and not verify(Archive(folder / "killed").store)
    header("Rounds", "Ended as the clean run, and verified")
    row(rounds, sound)


MEASURES = huge, many, steps, kills

if __name__ == "__main__":
    for measure in MEASURES:
        if measure.__name__ in sys.argv or not sys.argv[1:]:
            with TemporaryDirectory() as scratch:
                os.environ["WAVDEX_HOME"] = f"{scratch}/home"
                measure(Path(scratch))
