"""Bringing a store of format 1 up to date: from its coefficients, unless those came from a misreading."""

from collections.abc import Sequence
from pathlib import Path

from rasterio.enums import ColorInterp, MaskFlags

from wavcore.indexing.holdings import Holdings
from wavcore.rasters.bands import meanings
from wavcore.rasters.georeference import Camera, OrthoReady
from wavcore.rasters.mosaics import is_mosaic
from wavcore.rasters.reader import Raster
from wavcore.rasters.resolution import differs
from wavcore.settings import Settings
from wavcore.sources.scenes import Scene
from wavcore.sources.versions import digest

_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


def former_digest(stored: Scene, listed: Scene) -> str:
    """Format 1 kept none. Equal names and stamps vouch for the listed files, or the old ones are read."""
    names = [[Path(file).name for file in scene.files] for scene in (stored, listed)]
    if stored.stamps == listed.stamps and names[0] == names[1]:
        return listed.digest
    return digest(stored.files) if stored.is_unchanged(stored.files) else ""


def was_misread(stored: Scene, listed: Scene, files: Sequence[Raster], settings: Settings) -> bool:
    """Whether reading these same files today may give other pixels or places than format 1 stored."""
    facts = ("white_levels", "colour", "reading")
    return (
        any(getattr(stored, fact) != getattr(listed, fact) for fact in facts)
        or bool(listed.sidecars)
        or any(file.is_scaled for file in files)
        or any(_reads_otherwise(view, stored, settings) for view in files[:2])
    )


def _reads_otherwise(view: Raster, stored: Scene, settings: Settings) -> bool:
    file, tagged = view.dataset, list(view.dataset.colorinterp)
    bands = [tagged.index(each) + 1 for each in _RGB] if set(_RGB) <= set(tagged) else [1, 2, 3]
    alpha_unheeded = "alpha" in meanings(file) and MaskFlags.alpha not in file.mask_flag_enums[0]
    marks = set(file.nodatavals) - {None}
    masked_too = MaskFlags.per_dataset in file.mask_flag_enums[0]
    return (
        (not settings.bands and view.bands not in ([1], bands))
        or alpha_unheeded
        or bool(marks and (len(marks) > 1 or masked_too or (file.count > 1 and view.dtype != "uint8")))
        or not set(view.fill(view.bands) or ()) <= marks
        or (
            differs(stored.resolution, settings.resolution)
            and bool(file.overviews(1) or is_mosaic(view.name))
        )
        or isinstance(view.georeference, Camera if settings.dem else OrthoReady)
        or bool(view.camera and not stored.cameras and stored.is_pair)
    )


def out_of_reach(scenes: list[Scene], holdings: Holdings) -> list[str]:
    """The ids of the stored scenes that need their files to be brought up to date, and have lost them."""
    work = holdings.missing(scenes)
    needy = {job.scene.key: job.scene for recipe, job in work if recipe.views_read and job.stored}
    return sorted(scene.id for scene in needy.values() if not scene.is_unchanged(scene.files))
