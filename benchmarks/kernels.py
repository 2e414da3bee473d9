"""Each numerical step beside the baseline's, on one core, over every satellite pair."""

import baseline  # isort: skip  (first, to hold BLAS to one thread)

import numpy as np

from common import header, pairs, row, seconds
from wavcore.models import ggd, sirv
from wavcore.stereo import match
from wavcore.transforms import decompose


def tiles(plane):
    return np.ascontiguousarray(plane.reshape(4, 256, 4, 256).swapaxes(1, 2).reshape(16, 256, 256))


def compare(step, peer, unit, amount, ours, theirs):
    ours_rate, peer_rate = amount / seconds(ours, 3), amount / seconds(theirs, 2)
    row(step, peer, f"{peer_rate:.3g} {unit}", f"{ours_rate:.3g} {unit}", f"{ours_rate / peer_rate:.1f}x")


def main():
    paths = pairs("satellite").values()
    views = [[baseline.read_grey(path) for path in pair] for pair in paths]
    planes = [[tiles(plane) for plane in baseline.views(*pair)[:2]] for pair in paths]
    subbands = [[decompose(stack) for stack in pair] for pair in planes]
    bands = [[[tile for band in view.bands[:-1] for tile in band] for view in pair] for pair in subbands]
    pixels = "Mpixel/s", len(views) * 1024**2 / 1e6

    header("Step", "Peer", "Peer's speed", "Wavdex", "Ratio")
    compare(
        "Disparity",
        "OpenCV SGBM",
        *pixels,
        lambda: [match(right, left) for left, right in views],
        lambda: [baseline.disparity(left, right) for left, right in views],
    )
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


if __name__ == "__main__":
    main()
