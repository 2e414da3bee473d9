"""Where tiles lie in a scene, and how they are grouped into blocks that fit in memory."""

from typing import NamedTuple

import numpy as np

BLOCK = 2048


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def slices(self, within: "Box") -> tuple[slice, slice]:
        """Rows and columns of this box in an array that covers `within`."""
        x, y = self.x - within.x, self.y - within.y
        return slice(y, y + self.height), slice(x, x + self.width)

    def grown(self, sideways: int, vertically: int, grid: int, limit: "Box") -> "Box":
        """With these margins, starting at a multiple of `grid`, and cut to a `limit` at the origin."""
        x, y = max(self.x - sideways, 0) // grid * grid, max(self.y - vertically, 0) // grid * grid
        right = min(self.x + self.width + sideways, limit.width)
        return Box(x, y, right - x, min(self.y + self.height + vertically, limit.height) - y)


def bounds(boxes: list[Box]) -> Box:
    x, y = min(box.x for box in boxes), min(box.y for box in boxes)
    right, bottom = max(box.x + box.width for box in boxes), max(box.y + box.height for box in boxes)
    return Box(x, y, right - x, bottom - y)


def blocks(width: int, height: int, tile: int, stride: int) -> list[list[Box]]:
    """The tiles of a scene, block by block. The last tile each way moves inward to cover the edge."""
    columns, rows = _runs(width, tile, stride), _runs(height, tile, stride)
    return [[Box(x, y, tile, tile) for y in ys for x in xs] for ys in rows for xs in columns]


def _runs(length: int, tile: int, stride: int) -> list[list[int]]:
    starts = [*range(0, length - tile, stride), length - tile]
    return [run.tolist() for run in np.array_split(starts, -(-len(starts) // (BLOCK // tile)))]
