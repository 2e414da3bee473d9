"""The small files beside an image that say where it lies or how to read it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

_ENDING = re.compile(
    r"(\.[a-z0-9]+)?(\.aux\.xml|\.aux|\.msk|\.hdr)$|(_rpc|_rpb|\.rpc|_metadata)\.(txt|xml)$"
    r"|\.(rpb|rpc|imd|xml|wld|prj|tab|[a-z0-9]{2,4}w)$"
)
_PRODUCT = re.compile(r"^(?:dim|rpc)_")
_TILE = re.compile(r"^img_(.+?)(?:(?:_rgb|_ned)?_r(\d+)c(\d+))?$")


class Sidecars:
    """Those among the names in one folder, in any letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_stem = defaultdict[str, list[str]](list)
        for name in names:
            if ending := _ENDING.search(name.lower()):
                stem = name.lower()[: ending.start()]
                # A Pléiades product has one DIM_ and one RPC_ file for all its IMG_ tiles.
                for each in {stem, name.lower().rpartition(".")[0], _PRODUCT.sub("img_", stem)}:
                    self._by_stem[each].append(name)

    def of(self, image: str) -> list[str]:
        stem = image.lower().rpartition(".")[0] or image.lower()
        stems = {stem, image.lower(), _TILE.sub(r"img_\1", stem)}
        return sorted({name for each in stems for name in self._by_stem.get(each, ()) if name != image})


def has_odd_case(path: Path) -> bool:
    """Whether a local image has a sidecar that GDAL finds only by listing the folder."""
    try:
        names = _in_folder(path.parent, path.parent.stat().st_mtime_ns).of(path.name)
    except OSError:
        return False
    endings = (name.removeprefix(path.stem).removeprefix(path.suffix) for name in names)
    return any(not (ending.islower() or ending.isupper()) for ending in endings) or any(
        not name.startswith(path.stem) for name in names
    )


@lru_cache(16)
def _in_folder(folder: Path, _changed: int) -> Sidecars:
    return Sidecars(os.listdir(folder))  # noqa: PTH208  (pathlib is slow for a long list)


def lacks_tile_offset(image: Path, read_with_it: Iterable[str]) -> bool:
    """Whether it is a later tile of a Pléiades product, whose RPCs GDAL read with no DIM file that lists it.

    Only that file says where the tile lies in its product. Without it GDAL gives the first tile's RPCs.
    """
    tile = _TILE.match(image.stem.lower())
    if not (tile and tile[2]) or (int(tile[2]), int(tile[3])) == (1, 1):
        return False
    names = {Path(file).name[:4].upper(): Path(file).name for file in read_with_it}
    listed = "DIM_" in names and image.name.encode() in image.with_name(names["DIM_"]).read_bytes()
    return "RPC_" in names and not listed
