"""Every method, from the pixels of its views to its distances, beside plain libraries on one core."""

import baseline  # isort: skip  (first, to hold BLAS to one thread)

import csv
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pywt
from scipy.spatial.distance import cdist

import inputs
import plain
from common import header, read, row, seconds
from wavcore.methods import METHODS
from wavcore.models.contrast import standard_colour, standard_grey
from wavcore.stereo.compensation import visible_coefficients
from wavcore.transforms import decompose
from wavcore.transforms.downsampling import downsample

TILES, ITEMS = 30, 1000


def planes_of(manifest):
    """Stacks of tiles by view. Both sides start from the same ones."""
    stacks = []
    for pair in csv.DictReader(manifest.read_text().splitlines()):
        left, right = (manifest.parent / pair[side] for side in ("left", "right"))
        red, green, blue = read(right).astype(np.float32)
        stacks.append([*baseline.views(left, right), baseline.read_grey(left), red - green, blue - green])
    tiles = (
        np.array(stacks)
        .reshape(len(stacks), 6, -1, 256, 5, 256)
        .transpose(1, 0, 2, 4, 3, 5)
        .reshape(6, -1, 256, 256)
    )
    return dict(zip(("right", "compensated", "disparity", "left"), tiles, strict=False)) | {
        "colour": downsample(tiles[4:].swapaxes(0, 1))
    }


def gg_db4(tile):
    return [
        baseline.fit_ggd(band)
        for level in pywt.wavedec2(tile, "db4", "periodization", 4)[1:]
        for band in level
    ]


def peer_of(term):
    """How plain libraries fit one tile, and compare all pairs of those fits. None for what they lack."""
    model, _, rest = term.name.partition("-")

    def by_band(fit, *tiles):
        return [fit(*bands) for bands in zip(*map(baseline.details, tiles[:2]), strict=True)]

    def summed(divergences, fits):
        return sum(
            divergences(*(np.array(each, float) for each in zip(*band, strict=True)))
            for band in zip(*fits, strict=True)
        )

    if model == "sirv":
        window = round((int(rest.rpartition("-")[2][:-1]) + 1) ** 0.5)
        return partial(by_band, partial(plain.fit_sirv, window=window)), partial(summed, baseline.sirv_kld)
    if model == "bgg":
        return partial(by_band, plain.fit_bgg), partial(summed, plain.bgg_kld)
    if model == "gsp":
        return partial(plain.gsp, orientations=int(rest), fit=baseline.fit_ggd), lambda fits: cdist(
            fits, fits
        )
    if model == "gg":
        return gg_db4 if rest == "db4" else partial(by_band, baseline.fit_ggd), partial(
            summed, baseline.ggd_kld
        )
    return None


def times(planes, term):
    """Seconds to fit and to compare: ours, then the peer's."""

    def view(name):
        if name == "visible":
            return visible_coefficients(planes["disparity"] > 20, decompose(planes["right"]))
        if term.standardised:
            return (
                standard_colour(planes["right"], planes[name])
                if name == "colour"
                else standard_grey(planes[name])
            )
        return planes[name] if term.of_pixels else decompose(planes[name])

    def fit():
        return term.fit(*map(view, term.views))

    fits, many = fit(), np.arange(ITEMS) % TILES
    fits = term.learn([fits]).embed(fits).astype(np.float32) if term.learn else fits
    items = (
        fits[many] * np.random.default_rng(0).normal(1, 0.1, (ITEMS, *fits.shape[1:])).clip(0.7, 1.3)
    ).astype(np.float32)
    ours = [seconds(fit, 2), seconds(lambda: term.divergences(items, items), 3)]
    if not (peer := peer_of(term)):
        return [*ours, np.nan, np.nan]
    views, theirs = [planes[name] for name in term.views if name in planes], []
    fitting = seconds(lambda: theirs.extend(map(peer[0], *views, strict=True)))
    return [*ours, fitting, seconds(lambda: peer[1]([theirs[each] for each in many]))]


def main():
    with TemporaryDirectory() as folder:
        planes = planes_of(inputs.towns(Path(folder) / "towns", TILES // 15))
    timed = cache(partial(times, planes))
    header("Method", "Fit, ms a tile", "Against the peer", "Compare, M pairs/s", "Against the peer")
    for name, method in METHODS.items():
        if any(term.prepare for term in method.terms):  # networks.py times these
            continue
        fitting, comparing, *peer = np.sum([timed(term) for term in method.terms], axis=0)
        ratios = ["" if np.isnan(each) else f"{each:.1f}x" for each in np.divide(peer, [fitting, comparing])]
        row(name, f"{1000 * fitting / TILES:.2f}", ratios[0], f"{ITEMS**2 / 1e6 / comparing:.3g}", ratios[1])


if __name__ == "__main__":
    main()
