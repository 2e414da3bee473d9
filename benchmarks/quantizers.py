"""The compression study in both domains, quantized stores, and files of real codecs."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import wavflows
from common import DATA, SETS, header, read, row, seconds, tiles_of, write
from wavcore import Archive, Query
from wavcore.sources.listing import list_scenes
from wavcore.viewer import summaries

VISTEX = DATA / "vistex"
METHODS = ["GG", "wavcov"]
RATE = 0.5


def table(rows):
    header(*rows[0])
    for cells in rows[1:]:
        row(*cells)


def studies(folder):
    for wavelet in ("9/7", "dct"):
        report = wavflows.study(VISTEX, tile=128, wavelet=wavelet, monitor=False)
        table(summaries.scheme_table(report))
        table(summaries.coding_table(report))
        for scheme in ("UQ", "UQ-AR", "DPE", "DPE-GG", "MPQ", "DPQ"):
            arr = [
                [f"{100 * report.scores[scheme, q, a].arr:.1f}" for a in report.rates] for q in report.rates
            ]
            table(
                [
                    [scheme, *map(str, report.rates)],
                    *([rate, *cells] for rate, cells in zip(report.rates, arr, strict=True)),
                ]
            )


def study_time(folder):
    header("", "Study, s", "`index` and `evaluate` with GG, s", "Ratio")
    for monitor in (False, True):
        store = folder / f"once-{monitor}"
        once = seconds(
            lambda s=store, m=monitor: wavflows.index(VISTEX, s, tile=128, methods=["GG"], monitor=m)
        )
        once += seconds(lambda s=store, m=monitor: wavflows.evaluate(s, monitor=m))
        study = seconds(lambda m=monitor: wavflows.study(VISTEX, tile=128, monitor=m))
        row(
            "With Prefect" if monitor else "`--no-monitor`",
            f"{study:.1f}",
            f"{once:.1f}",
            f"{study / once:.1f}x",
        )


def stores(folder):
    header("Archive", "Quantizer", "Estimate, bpp", "Coefficients stored, bpp", "Whole store, bpp", "Scores")
    for name, quantizer, rate in [
        ("vistex", None, None),
        *(("vistex", "uq", rate) for rate in (0.1, 0.5, 1.5)),
        *(("vistex", quantizer, 0.5) for quantizer in ("mpq", "dpq")),
        *(("satellite", *each) for each in ((None, None), ("uq", 0.5))),
    ]:
        store = folder / f"{name}-{quantizer}-{rate}"
        wavflows.index(DATA / name, store, quantizer=quantizer, rate=rate, monitor=False, **SETS[name])
        info = Archive(store).info()
        sizes = [
            8 * sum(each[kind] for each in info["quantized"].values()) for kind in ("estimated", "stored")
        ]
        found = wavflows.evaluate(store, monitor=False).methods
        scores = ", ".join(
            f"{method} {100 * each.arr:.1f}" for method, each in found.items() if method != "wavcov-ri"
        )
        row(
            name,
            f"{quantizer} {rate}",
            *(f"{size:.3f}" for size in sizes),
            f"{8 * info['bytes_per_pixel']:.2f}",
            scores,
        )


def encode(source, target, codec):
    """A whole image at RATE bits per pixel or just under. Deep data is first scaled to 8 bits."""
    bands = read(source)
    bands = bands if bands.dtype == np.uint8 else np.rint(bands * (255 / 4095)).astype(np.uint8)
    if codec == "png":
        return write(target, bands)
    image = Image.fromarray(np.moveaxis(bands, 0, 2).squeeze())
    target.parent.mkdir(parents=True, exist_ok=True)
    if codec == "jp2":
        return image.save(
            target, quality_layers=[8 * len(bands) / RATE], irreversible=True, mct=int(len(bands) == 3)
        )
    for quality in range(95, 0, -1):
        image.save(file := io.BytesIO(), "JPEG", quality=quality, optimize=True)
        if 8 * file.tell() <= RATE * bands[0].size:
            break
    return target.write_bytes(file.getvalue())


def arr(store, scenes, side, method):
    archive, shares = Archive(store), []
    for scene in scenes:
        boxes = tiles_of(scene.paths[0], side)
        for box in boxes:
            hits = archive.search(
                [Query(*scene.paths[::-1], window=box)], method=method, k=len(boxes), overlapping=True
            ).hits
            shares.append(np.mean([hit.scene == scene.id for hit in hits]))
    return f"{100 * np.mean(shares):.1f}"


def codecs(folder):
    """Right views only, so that GG and wavcov see the same."""
    header("Set", "Queries", "Archive", *METHODS)
    for name in ("vistex", "satellite"):
        side, sources = (
            SETS[name].get("tile", 256),
            {codec: folder / name / codec for codec in ("png", "jp2", "jpg")},
        )
        for codec, source in sources.items():
            for scene in list_scenes(DATA / name):
                encode(scene.paths[0], source / f"{scene.id}.{codec}", codec)
            wavflows.index(
                source, source.with_suffix(".store"), tile=side, methods=METHODS, single=True, monitor=False
            )
        for queries, archive in (
            ("png", "png"),
            ("jp2", "png"),
            ("png", "jp2"),
            ("jpg", "png"),
            ("png", "jpg"),
        ):
            store, scenes = sources[archive].with_suffix(".store"), list_scenes(sources[queries], single=True)
            row(f"`{name}`", queries, archive, *(arr(store, scenes, side, method) for method in METHODS))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for measure in (study_time, studies, stores, codecs):
            measure(Path(scratch))
