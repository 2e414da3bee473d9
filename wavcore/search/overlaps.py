"""Keeping hits from being copies of one spot."""

from wavcore.kernels import Array


def apart(tiles: Array, count: int) -> list[int]:
    """The first few rows of a ranked tile table that overlap no earlier one kept by a quarter or more."""
    kept: list[int] = []
    by_scene: dict[int, list[list[int]]] = {}
    for place, (scene, x, y, width, height) in enumerate(tiles.tolist()):
        earlier = by_scene.setdefault(scene, [])
        if all(
            4 * max(width - abs(x - a), 0) * max(height - abs(y - b), 0) < width * height for a, b in earlier
        ):
            earlier.append([x, y])
            kept.append(place)
            if len(kept) == count:
                break
    return kept
