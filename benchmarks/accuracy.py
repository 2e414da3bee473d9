"""Retrieval scores of every method, disparity errors beside the baseline's, and rectification errors."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import baseline
import plain
import wavflows
from common import DATA, SETS, header, pairs, read, row
from wavcore import Archive
from wavcore.pairs.disparity_map import write_disparity
from wavcore.pairs.rectified_pair import write_rectified
from wavcore.sources.listing import list_scenes
from wavcore.stereo import MATCHERS

SINGLE_METHODS = [
    "GG",
    "GG+moments",
    "GG+entropy",
    "GG+laplace",
    "GG+reverse",
    "GG+symmetric",
    "SIRV-3N",
    "SIRV-8N",
]
SINGLES = {name: SETS[name] for name in ("vistex", "landuse")}
VARIANTS = ["GG", "SIRV-3N", "BGG-RDCL-1+ml", "SIRV-RDCL-3N-1+tyler", "SIRV-RDCL-3N-GG-D-1+tyler"]


def score(source, store, **options):
    wavflows.index(source, store, monitor=False, **options)
    return wavflows.evaluate(store, monitor=False, methods=options.get("methods", [])).methods


def stereo(folder):
    source, store = DATA / "satellite", folder / "satellite"
    score(source, store)
    print(f"\nBy default, `satellite` takes {Archive(store).info()['bytes_per_pixel']:.1f} bytes per pixel.")
    scores = wavflows.compare(source, store, monitor=False)[1].methods | score(
        source, store, methods=VARIANTS
    )
    header("Method", "ARR %", "ANMRR", "ANMRR `+subband`")
    for name, each in scores.items():
        if "+subband" not in name:
            warped = scores.get(f"{name}+subband")
            row(name, f"{100 * each.arr:.1f}", f"{each.anmrr:.3f}", f"{warped.anmrr:.3f}" if warped else "")
    header("Model", "Mean KS distance")
    for name, distance in Archive(store).goodness_of_fit().items():
        row(f"`{name}`", f"{distance:.3f}")
    header("Matcher", "ANMRR of SIRV-RDCL-3N-GG-D-1")
    for matcher in ("block", "variational"):
        (each,) = score(source, folder / matcher, disparity=matcher, methods=["SIRV-RDCL-3N-GG-D-1"]).values()
        row(f"`{matcher}`", f"{each.anmrr:.3f}")


def single(folder):
    found = [
        score(DATA / name, folder / name, methods=SINGLE_METHODS, **options)
        for name, options in SINGLES.items()
    ]
    header("Method", *(f"`{name}` ARR %" for name in SINGLES))
    for method in SINGLE_METHODS:
        row(method, *(f"{100 * scores[method].arr:.1f}" for scores in found))


def disparity(folder):
    def ours(matcher, views):
        write_disparity(*views, folder / "ours.tif", matcher, overwrite=True)
        return read(folder / "ours.tif")[0]

    matchers = {"OpenCV SGBM": lambda views: baseline.disparity(*map(baseline.read_grey, views))}
    header("Matcher", "`satellite` %", "`closerange` %")
    for title, match in (matchers | {f"`{name}`": partial(ours, name) for name in MATCHERS}).items():
        row(
            title, *(f"{100 * bad_share(match, *each):.1f}" for each in (("satellite", 3), ("closerange", 2)))
        )


def bad_share(match, name, tolerance):
    shares = []
    for scene, views in pairs(name).items():
        if (path := DATA / "truth" / f"{scene}.tif").exists():
            truth = read(path)[0]
            shares.append(1 - (np.abs(match(views) - truth)[np.isfinite(truth)] <= tolerance).mean())
    return np.mean(shares)


def rectification(folder):
    header("Pair", "Matches", "Median vertical error, px")
    for scene in list_scenes(DATA / "raw"):
        write_rectified(*map(Path, scene.paths[::-1]), folder, overwrite=True)
        errors = plain.vertical_errors(folder / "left.tif", folder / "right.tif")
        row(f"`{scene.id}`", f"{len(errors):,}", f"{np.median(errors):.2f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for measure in (disparity, rectification, single, stereo):
            measure(Path(scratch))
