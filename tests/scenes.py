"""Seeded textures, stereo pairs and files for tests."""

import numpy as np
import rasterio
from scipy import ndimage

from wavcore.methods import METHODS

WAVELET_METHODS = {name: each for name, each in METHODS.items() if not any(term.fetch for term in each.terms)}
SMALL_TILE_METHODS = [name for name, method in WAVELET_METHODS.items() if method.least_side(levels=3) <= 64]


def texture(seed, shape=(128, 128), grain=1.0):
    """Grey levels whose contrast varies from place to place, so that subbands are heavy-tailed."""
    rng = np.random.default_rng(seed)
    detail = ndimage.gaussian_filter(rng.normal(size=shape), grain)
    contrast = ndimage.gaussian_filter(rng.normal(size=shape), 6)
    detail *= np.exp(0.4 * contrast / contrast.std())
    return np.rint(128 + 25 * detail / detail.std()).clip(1, 255).astype(np.uint8)


def pair(seed, shape=(128, 128), shift=3.0, relief=1.5, grain=1.0):
    """The left view, the right view, and u such that right(x) = left(x + u)."""
    rng = np.random.default_rng([seed, 1])
    hills = ndimage.gaussian_filter(rng.normal(size=shape), 16)
    u = shift + relief * hills / hills.std()
    pad = int(np.abs(u).max()) + 4
    ground = texture(seed, (shape[0], shape[1] + 2 * pad), grain)
    y, x = np.indices(shape)
    right = ndimage.map_coordinates(ground.astype(float), [y, x + pad + u], order=3)
    right += rng.normal(0, 1, shape)
    return ground[:, pad:-pad], np.rint(right).clip(1, 255).astype(np.uint8), u


def save(path, pixels, **profile):
    """Write (height, width) or (bands, height, width) pixels in the format that the name implies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    bands = pixels.reshape(-1, *pixels.shape[-2:])
    count, height, width = bands.shape
    with rasterio.open(path, "w", None, width, height, count, dtype=bands.dtype, **profile) as file:
        file.write(bands)
    return path


def load(path):
    with rasterio.open(path) as file:
        return file.read()


def save_pair(folder, seed, **options):
    left, right, _ = pair(seed, **options)
    return save(folder / "left.tif", left), save(folder / "right.tif", right)


def save_pairs(folder, count=3, seed=0, **options):
    """Scenes s0, s1, ... of ever coarser grain."""
    for number in range(count):
        save_pair(folder / f"s{number}", seed + number, grain=0.6 + 0.5 * number, **options)
    return folder
