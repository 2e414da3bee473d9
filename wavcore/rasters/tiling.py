"""Where tiles lie in a scene, and how they are grouped into blocks that fit in memory."""

from functools import lru_cache

import numpy as np

from wavcore.planes import Box

BLOCK = 2048


def cover(scene: Box) -> list[Box]:
    """Blocks that do not overlap, for writing a whole image."""
    xs, ys = (range(0, side, BLOCK) for side in scene[2:])
    return [Box(scene.x + x, scene.y + y, BLOCK, BLOCK).inside(scene) for y in ys for x in xs]


@lru_cache(16)  # many scenes have one size
def blocks(width: int, height: int, tile: int, stride: int) -> list[list[Box]]:
    """The tiles of a scene, block by block. The last tile each way moves inward to cover the edge."""
    columns, rows = _runs(width, tile, stride), _runs(height, tile, stride)
    return [[Box(x, y, tile, tile) for y in ys for x in xs] for ys in rows for xs in columns]


def _runs(length: int, tile: int, stride: int) -> list[list[int]]:
    starts = [*range(0, length - tile, stride), length - tile]
    return [run.tolist() for run in np.array_split(starts, -(-len(starts) // (BLOCK // tile)))]
