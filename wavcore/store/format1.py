"""Reading what a store of format 1 holds. `pipeline/upgrade.py` brings such a store up to date."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wavcore.methods import Method
from wavcore.rasters.radiometry import BYTE_LEVEL
from wavcore.rasters.scenes import Scene
from wavcore.terms import Term


def scene_from(record: dict[str, Any], given_level: float | None, levels: Mapping[str, float]) -> Scene:
    """The archive then had one white level for each data type, and a failure stood by the stamps alone."""
    stamps_tried = record.pop("tried")
    scene = Scene(**record)
    given = scene.white_level or given_level
    scene.white_levels = [given or levels.get(dtype, BYTE_LEVEL) for dtype in scene.dtypes]
    scene.cameras = scene.needs_heights
    scene.from_manifest = scene.source.lower().endswith((".csv", ".tsv", ".txt"))
    scene.tried = scene.attempt if scene.failure and stamps_tried == scene.stamps else ""
    return scene


def as_first_defined(method: Method) -> Method:
    """With the tiles' own gain and offset, and with relief in metres or pixels as it came."""
    return method.with_terms(_first_revision)


def _first_revision(term: Term) -> Term:
    views = ("height",) if term.in_metres else term.views
    return replace(term, views=views, standardised=False, in_metres=None, revision=1)
