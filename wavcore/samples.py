"""A small stereo archive made from scikit-image's photographs, so that the demo downloads nothing."""

from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import data, io

from wavcore.kernels import Array
from wavcore.stereo import compensate

SIDE = 512
QUERY_WINDOW = np.s_[150:310, 200:360]


def render_pair(texture: Array, disparity: Array, rng: np.random.Generator) -> list[Array]:
    """The left and right views of a texture on a relief, given as the left view's disparity."""
    left = 0.95 * compensate(texture.astype(np.float32), -disparity.astype(np.float32)) + 4
    noisy = [view + rng.normal(0, 1.0, view.shape) for view in (left, texture)]
    return [np.rint(view).clip(0, 255).astype(np.uint8) for view in noisy]


def write_demo(folder: Path) -> tuple[Path, Path, Path]:
    """Write the archive and a query that is no tile of it; returns the archive and the query's two views.

    Each texture lies once on a plain and once under city blocks, so only relief tells the two apart.
    """
    rng = np.random.default_rng(0)
    textures = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
    pairs = {
        f"{name}-{ground}": render_pair(texture, relief(rng), rng)
        for name, texture in textures.items()
        for ground, relief in {"plain": _plain, "blocks": _blocks}.items()
    }
    pairs["motorcycle"] = list(data.stereo_motorcycle()[:2])
    for scene, views in pairs.items():
        _save(folder / "archive" / scene, views)
    unseen = render_pair(np.flipud(textures["gravel"]), _blocks(rng), rng)
    left, right = _save(folder / "query", [view[QUERY_WINDOW] for view in unseen])
    return folder / "archive", left, right


def _plain(rng: np.random.Generator) -> Array:
    swell = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), 80)
    return 3 + swell / swell.std()


def _blocks(rng: np.random.Generator) -> Array:
    return np.kron(rng.uniform(-4, 6, (SIDE // 32, SIDE // 32)), np.ones((32, 32)))


def _save(folder: Path, views: list[Array]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / "left.png", folder / "right.png"]
    for path, view in zip(paths, views, strict=True):
        if not path.exists():  # a rewritten file would be indexed again
            io.imsave(path, view, check_contrast=False)
    return paths
