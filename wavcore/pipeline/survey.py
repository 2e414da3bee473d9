"""A first look at new scenes: their size, data type, resolution and likely white level."""

from dataclasses import dataclass, field, replace

from wavcore.errors import SceneError
from wavcore.pipeline.guides import find_guide
from wavcore.rasters.cameras import unused_cameras
from wavcore.rasters.radiometry import white_level
from wavcore.rasters.reader import Raster, open_views
from wavcore.rasters.scenes import NO_PARTNER, Scene
from wavcore.settings import Settings


@dataclass
class Survey:
    scenes: list[Scene]
    settings: Settings
    archive_levels: dict[str, float]
    new_levels: dict[str, float] = field(default_factory=dict)
    """For data types that the archive has no level for yet."""

    @property
    def name(self) -> str:
        return f"{len(self.scenes)} scenes"

    def split(self) -> list[Survey]:
        """In two, unless it is one scene."""
        halves = (self.scenes[::2], self.scenes[1::2]) if self.scenes[1:] else ()
        return [replace(self, scenes=scenes, new_levels={}) for scenes in halves]

    def abandoned(self, reason: str) -> Survey:
        return replace(self, scenes=[replace(scene, failure=reason) for scene in self.scenes])


def survey_scenes(survey: Survey) -> Survey:
    for scene in survey.scenes:
        try:
            _inspect(scene, survey)
        except SceneError as error:
            scene.failure = str(error)
            if not scene.is_unchanged(scene.files):  # out of reach for a while, so try it next time
                scene.tried = []
    return survey


def _inspect(scene: Scene, survey: Survey) -> None:
    if NO_PARTNER in scene.paths:
        raise SceneError(f"{scene.paths[0]!r} is named as one view of a pair, but the other is not there.")
    with open_views(scene.images, survey.settings.band_numbers, scene.masks) as files:
        views = files[:2]
        _, _, width, height = views[0].box
        if min(width, height) < survey.settings.tile:
            raise SceneError(
                f"At {width} x {height} pixels it is smaller than a tile of {survey.settings.tile}."
            )
        own = scene.white_level or survey.settings.white_level
        for view in views:
            if white_level(view.dtype, own, survey.archive_levels) is None:
                survey.new_levels[view.dtype] = max(view.own_level(), survey.new_levels.get(view.dtype, 0))
        if scene.disparity:
            _check_disparity(files[2], views[scene.disparity_on_left])
        if scene.is_pair:
            scene.guide = [list(part) for part in find_guide(views, vouched=bool(scene.disparity))]
        scene.resolution = [scene.pixel_size] * 2 if scene.pixel_size else views[0].resolution
        scene.needs_heights = scene.is_pair and all(view.camera for view in views) and not views[0].projection
        scene.colour = not views[0].is_grey
        scene.notes = unused_cameras(views)
        scene.width, scene.height, scene.dtypes = width, height, [view.dtype for view in views]


def _check_disparity(file: Raster, view: Raster) -> None:
    if file.box != view.box:
        sizes = " but ".join(f"{each.name} is {each.box.width} x {each.box.height}" for each in (file, view))
        raise SceneError(f"A disparity has the size of its view, and {sizes}.")
    if not file.is_grey:
        raise SceneError(f"{file.name} is in colour. A disparity is one band of numbers.")
