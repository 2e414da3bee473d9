"""Each numerical step beside the baseline's, on one core, over every satellite pair."""

import baseline  # isort: skip  (first, to hold BLAS to one thread)

from collections import deque
from functools import partial

import numpy as np

import plain
from common import header, pairs, row, seconds
from wavcore.models import bgg, ggd, gsp, sirv
from wavcore.planes import Plane
from wavcore.stereo import Geometry, match, measure, register, variational
from wavcore.transforms import decompose


def tiles(plane):
    return np.ascontiguousarray(plane.reshape(4, 256, 4, 256).swapaxes(1, 2).reshape(16, 256, 256))


def compare(step, peer, unit, amount, ours, theirs):
    ours_rate, peer_rate = amount / seconds(ours, 3), amount / seconds(theirs, 3)
    row(step, peer, f"{peer_rate:.3g} {unit}", f"{ours_rate:.3g} {unit}", f"{ours_rate / peer_rate:.1f}x")


def matchers(name):
    views = [[baseline.read_grey(path) for path in pair] for pair in pairs(name).values()]
    planes = [(Plane.whole(right), Plane.whole(left)) for left, right in views]
    for step, ours in {
        "`sgm`": lambda: [match(right, left) for left, right in views],
        "Registration and `sgm`": lambda: [measure(*pair, register(*pair, Geometry())) for pair in planes],
    }.items():
        amount = sum(left.size for left, _ in views) / 1e6
        compare(
            f"{step}, `{name}`",
            "OpenCV SGBM",
            "Mpixel/s",
            amount,
            ours,
            lambda: [baseline.disparity(*pair) for pair in views],
        )


def solver(left, right, passes=40):
    start, weights = match(right, left).disparity, np.gradient(right, axis=1) ** 2 + 50
    problem = (
        start,
        weights,
        float(start.min()) + 1,
        float(start.max()) - 1,
        0.1 * variational.total_variation(start),
        passes,
    )
    compare(
        "`variational` passes",
        "NumPy, float32",
        "Mpixel/s",
        passes * start.size / 1e6,
        lambda: variational.solve(*problem),
        lambda: plain.variational(*problem),
    )


def divergences(views):
    """Of distinct signatures: the tiles of both views, on three grids."""
    subbands = [[decompose(tiles(view)) for view in pair] for pair in views]
    laws = np.concatenate([ggd.fit(first) for first, _ in subbands])
    vectors, radii = (np.concatenate([model.fit(*pair) for pair in subbands]) for model in (sirv, bgg))
    factors = np.zeros((9, len(vectors), 8, 8))
    factors[:, :, *np.tril_indices(8)] = vectors[..., 2:].swapaxes(0, 1)
    scatters, (scales, shapes) = factors @ factors.swapaxes(2, 3), vectors[..., :2].T.astype(float)
    by_band = [
        [
            plain.fit_bgg(*each)
            for pair in subbands
            for each in zip(*(view.bands[band] for view in pair), strict=True)
        ]
        for band in range(9)
    ]
    bivariates = [[np.array(each) for each in zip(*band, strict=True)] for band in by_band]
    for model, signatures, peer, plainly in (
        (ggd, laws, "SciPy", lambda: sum(map(baseline.ggd_kld, *laws.T.astype(float), strict=True))),
        (
            sirv,
            vectors,
            "NumPy and SciPy",
            lambda: sum(map(baseline.sirv_kld, scatters, shapes, scales, strict=True)),
        ),
        (bgg, radii, "NumPy and SciPy", lambda: sum(plain.bgg_kld(*band) for band in bivariates)),
    ):
        step = f"All-pairs {model.__name__.rpartition('.')[2].upper()} KLD"
        compare(
            step,
            peer,
            "M pairs/s",
            len(laws) ** 2 / 1e6,
            partial(model.divergences, signatures, signatures),
            plainly,
        )
    exact = sum(map(baseline.ggd_kld, *laws.T.astype(float), strict=True))
    errors = np.abs(ggd.divergences(laws, laws) - exact) / np.maximum(exact, 1e-6)
    print(
        f"\nThe largest relative error of the GGD KLD, among {len(laws):,} signatures, is {errors.max():.1e}."
    )


def main():
    paths = pairs("satellite").values()
    views = [[baseline.read_grey(path) for path in pair] for pair in paths]
    planes = [[tiles(plane) for plane in baseline.views(*pair)[:2]] for pair in paths]
    subbands = [[decompose(stack).pack().unpack() for stack in pair] for pair in planes]
    bands = [[[tile for band in view.bands[:-1] for tile in band] for view in pair] for pair in subbands]
    pixels = "Mpixel/s", len(views) * 1024**2 / 1e6

    header("Step", "Peer", "Peer's speed", "Wavdex", "Ratio")
    for name in ("satellite", "closerange"):
        matchers(name)
    solver(*views[0])
    for step, keep in (
        ("9/7 transform", partial(deque, maxlen=0)),
        ("9/7 transform, all kept in new memory", list),
    ):
        compare(
            step,
            "PyWavelets",
            *pixels,
            lambda keep=keep: keep(decompose(right) for right, _ in planes),
            lambda keep=keep: keep(baseline.details(right) for right, _ in planes),
        )
    compare(
        "GGD fit",
        "NumPy Newton",
        *pixels,
        lambda: [ggd.fit(right) for right, _ in subbands],
        lambda: [baseline.fit_ggd(band) for right, _ in bands for band in right],
    )
    compare(
        "SIRV fit",
        "NumPy",
        *pixels,
        lambda: [sirv.fit(*pair) for pair in subbands],
        lambda: [list(map(baseline.fit_sirv, *pair, strict=True)) for pair in bands],
    )
    compare(
        "BGG fit",
        "NumPy",
        *pixels,
        lambda: [bgg.fit(*pair) for pair in subbands],
        lambda: [list(map(plain.fit_bgg, *pair, strict=True)) for pair in bands],
    )
    some = planes[1][0][:4]
    for peer, fit in (("pyrtools and SciPy", ()), ("pyrtools, NumPy Newton", (baseline.fit_ggd,))):
        compare(
            "GSP-3 features",
            peer,
            "Mpixel/s",
            some.size / 1e6,
            lambda: [gsp.features(tile, 3) for tile in some],
            lambda fit=fit: [plain.gsp(tile, 3, *fit) for tile in some],
        )

    fitted = zip((ggd.fit(right).swapaxes(0, 1).reshape(-1, 2) for right, _ in subbands), bands, strict=True)
    errors = [
        np.abs(laws / [plain.fit_ggd_exactly(band) for band in right] - 1) for laws, (right, _) in fitted
    ]
    divergences(
        [
            [np.roll(view, shift, (0, 1)) for view in pair[::side]]
            for pair in views
            for side in (1, -1)
            for shift in (0, 85, 170)
        ]
    )
    worst = np.max(errors, axis=2)
    print(f"Of {worst.size:,} GGD fits, {(worst >= 1e-3).sum()} are over 0.1% from exact ML.")


if __name__ == "__main__":
    main()
