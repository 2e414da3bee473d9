"""Each numerical step beside the baseline's, on one core, over every satellite pair."""

import baseline  # isort: skip  (first, to hold BLAS to one thread)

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
    ours_rate, peer_rate = amount / seconds(ours, 3), amount / seconds(theirs, 2)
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


def main():
    paths = pairs("satellite").values()
    views = [[baseline.read_grey(path) for path in pair] for pair in paths]
    planes = [[tiles(plane) for plane in baseline.views(*pair)[:2]] for pair in paths]
    subbands = [[decompose(stack) for stack in pair] for pair in planes]
    bands = [[[tile for band in view.bands[:-1] for tile in band] for view in pair] for pair in subbands]
    pixels = "Mpixel/s", len(views) * 1024**2 / 1e6

    header("Step", "Peer", "Peer's speed", "Wavdex", "Ratio")
    for name in ("satellite", "closerange"):
        matchers(name)
    solver(*views[0])
    compare(
        "9/7 transform",
        "PyWavelets",
        *pixels,
        lambda: [decompose(right) for right, _ in planes],
        lambda: [baseline.details(right) for right, _ in planes],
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
        lambda: [list(map(baseline.fit_sirv, *pair)) for pair in bands],
    )
    compare(
        "BGG fit",
        "NumPy",
        *pixels,
        lambda: [bgg.fit(*pair) for pair in subbands],
        lambda: [list(map(plain.fit_bgg, *pair)) for pair in bands],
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

    laws = np.tile(np.concatenate([ggd.fit(right) for right, _ in subbands]), (6, 1, 1))
    vectors = np.tile(np.concatenate([sirv.fit(*pair) for pair in subbands]), (6, 1, 1))
    factors = np.zeros((9, len(vectors), 8, 8))
    factors[:, :, *np.tril_indices(8)] = vectors[..., 2:].swapaxes(0, 1)
    scatters, (scales, shapes) = factors @ factors.swapaxes(2, 3), vectors[..., :2].T.astype(float)
    all_pairs = "M pairs/s", len(laws) ** 2 / 1e6
    compare(
        "All-pairs GGD KLD",
        "SciPy",
        *all_pairs,
        lambda: ggd.divergences(laws, laws),
        lambda: sum(map(baseline.ggd_kld, *laws.T.astype(float))),
    )
    compare(
        "All-pairs SIRV KLD",
        "NumPy and SciPy",
        *all_pairs,
        lambda: sirv.divergences(vectors, vectors),
        lambda: sum(map(baseline.sirv_kld, scatters, shapes, scales)),
    )
    radii = np.tile(np.concatenate([bgg.fit(*pair) for pair in subbands]), (6, 1, 1))
    fitted = zip(*(plain.fit_bgg(*each) for pair in bands for each in zip(*pair, strict=True)), strict=True)
    by_band = [np.reshape(each, (-1, 9, 16, *each.shape[1:])) for each in map(np.array, fitted)]
    betas, matrices = (np.concatenate([*each] * 6, axis=1) for each in by_band)
    compare(
        "All-pairs BGG KLD",
        "NumPy and SciPy",
        *all_pairs,
        lambda: bgg.divergences(radii, radii),
        lambda: sum(map(plain.bgg_kld, betas, matrices)),
    )


if __name__ == "__main__":
    main()
