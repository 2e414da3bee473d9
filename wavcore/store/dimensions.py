"""The names of each array's dimensions, by which xarray opens it."""

_BY_ARRAY = {
    "disparity": "tile y x",
    "occluded": "tile y x",
    "maps": "tile output input",
    "places": "tile point lonlat",
    "tile": "tile",
    "box": "tile xywh",
    "codes": "tile coefficient",
    "steps": "tile band",
    "words": "word",
    "streams": "tile field",
    "side": "tile band parameter",
    "means": "tile plane",
    "mean": "feature",
    "axes": "feature axis",
    "turn": "coordinate exported",
    "tiles": "tile sxywh",
    "id": "scene",
    "label": "scene",
    "items": "item",
    "queries": "query",
    "scores": "query score",
    "neighbours": "query rank",
    "neighbour_distances": "query rank",
    "distances": "query item",
    "precision": "hits",
    "recall": "hits",
}


def dimensions(array: str, count: int) -> list[str]:
    """Any array but those in the table holds the signatures of a term."""
    return _BY_ARRAY.get(array, f"tile {array}_band {array}_parameter").split()[:count]
