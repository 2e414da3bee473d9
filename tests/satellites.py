"""Raw pairs of known geometry: any direction of parallax, a turned left view, drift and RPCs."""

from dataclasses import dataclass

import numpy as np
from rasterio.rpc import RPC
from scipy import ndimage

from scenes import save, texture

ORIGIN = np.array([5.0, 44.0])
GROUND_HEIGHT = 700
METRES_PER_PIXEL_OF_PARALLAX = 2
DEGREES_PER_PIXEL = np.array([1 / np.cos(np.radians(44)), -1]) * 0.5 / 111_195


def terrain(seed, shape):
    """Detail at every scale, as real ground has and tracking needs."""
    layers = [texture([seed, n], shape, grain) - 128.0 for n, grain in enumerate((0.9, 2.5, 7))]
    return (128 + sum(layers) / 1.6).clip(1, 255)


def town(seed, shape, tallest=9):
    """Disparity of scattered buildings on gently rolling ground."""
    rng = np.random.default_rng([seed, 7])
    swell = ndimage.gaussian_filter(rng.normal(size=shape), 30)
    heights = swell / swell.std() * tallest / 12
    for y in range(10, shape[0] - 40, 64):
        for x in range(10, shape[1] - 40, 64):
            top, side = y + rng.integers(20), x + rng.integers(20)
            heights[top : top + 34, side : side + 34] += rng.uniform(0.3, 1) * tallest
    return ndimage.gaussian_filter(heights, 2)


def turned(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


@dataclass
class RawPair:
    """The left view's centre shows the right view's, moved by `shift`."""

    seed: int = 0
    shape: tuple = (384, 384)
    left_shape: tuple = (420, 440)
    parallax: float = 80
    turn: float = 0
    shift: tuple = (0, 0)
    drift: float = 0
    tallest: float = 9

    def __post_init__(self):
        self.disparity = town(self.seed, self.shape, self.tallest)
        y, x = np.indices(self.shape)
        self.matches = self.to_left(np.stack([x, y], axis=-1), self.disparity)
        self.matches += (self.drift * np.sin(x / 420) * np.cos(y / 500))[..., None] * turned(
            self.parallax + self.turn
        )[:, 1]
        low = np.minimum(self.matches.min(axis=(0, 1)), 0).astype(int) - 2
        high = np.maximum(self.matches.max(axis=(0, 1)), self.left_shape[::-1]).astype(int) + 2
        ground = terrain(self.seed, tuple(high - low)[::-1])
        self.right = (
            ndimage.map_coordinates(ground, np.moveaxis(self.matches - low, -1, 0)[::-1])
            .clip(1, 255)
            .round()
            .astype(np.uint8)
        )
        self.left = (
            ground[-low[1] :, -low[0] :][: self.left_shape[0], : self.left_shape[1]].round().astype(np.uint8)
        )

    def to_left(self, points, disparity):
        moved = (
            points
            + np.multiply.outer(disparity, turned(self.parallax)[:, 0])
            - np.divide(self.shape[::-1], 2)
        )
        return (moved + self.shift) @ turned(self.turn).T + np.divide(self.left_shape[::-1], 2)

    def to_right(self, places, heights):
        """The right camera leans too, so that a wrong height puts a pixel in the wrong place."""
        return (places - ORIGIN) / DEGREES_PER_PIXEL + np.multiply.outer(heights - GROUND_HEIGHT, [0.3, -0.2])

    def rpcs(self):
        """Of the left and the right view. Their own mean height is far below the ground."""
        steps = np.vstack([np.zeros(3), np.eye(3)]) * [0.01, 0.01, 500] + [*ORIGIN, 200]
        rights = self.to_right(steps[:, :2], steps[:, 2])
        lefts = self.to_left(rights, (steps[:, 2] - GROUND_HEIGHT) / METRES_PER_PIXEL_OF_PARALLAX)
        return [_linear_rpc(pixels) for pixels in (lefts, rights)]

    def save(self, folder, rpcs=False):
        profiles = [{"rpcs": each} for each in self.rpcs()] if rpcs else [{}, {}]
        return save(folder / "left.tif", self.left, **profiles[0]), save(
            folder / "right.tif", self.right, **profiles[1]
        )


def _linear_rpc(pixels):
    sample, line = ([first, *(others - first), *[0] * 16] for first, *others in pixels.T / 1000)
    one = [1, *[0] * 19]
    return RPC(
        height_off=200, height_scale=500,
        lat_off=ORIGIN[1], lat_scale=0.01, long_off=ORIGIN[0], long_scale=0.01,
        line_off=0, line_scale=1000, samp_off=0, samp_scale=1000,
        line_num_coeff=line, line_den_coeff=one, samp_num_coeff=sample, samp_den_coeff=one,
    )  # fmt: skip
