"""The wavdex library: transforms, stereo matching, models, the store and search.

    from wavcore import Archive

    hits = Archive("store").query("left.tif", "right.tif", k=5).hits

Indexing and evaluation run as flows; see `wavflows`.
"""

from typing import TYPE_CHECKING, Any

from wavcore.errors import WavdexError

if TYPE_CHECKING:
    from wavcore.archive import Answer, Answers, Archive, Hit, Place, Query, Results, Tile, Window

__all__ = [
    "Answer",
    "Answers",
    "Archive",
    "Hit",
    "Place",
    "Query",
    "Results",
    "Tile",
    "WavdexError",
    "Window",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `wavdex --help` does not wait for Numba, Zarr and GDAL.
    if name in __all__:
        from wavcore import archive

        return getattr(archive, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
