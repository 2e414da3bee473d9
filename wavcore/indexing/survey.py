"""A first look at new and changed scenes: their content, size, white level and resolution."""

from dataclasses import dataclass, replace
from pathlib import Path

from wavcore.errors import SceneError, is_passing, reason_for
from wavcore.indexing.upgrade import former_digest, was_misread
from wavcore.pairs.guides import find_guide
from wavcore.rasters.cameras import unused_cameras
from wavcore.rasters.georeference import Camera
from wavcore.rasters.opening import open_views
from wavcore.rasters.reader import Raster
from wavcore.rasters.variables import Variable
from wavcore.settings import Settings
from wavcore.sources.scenes import SURVEYED, Scene, span_of
from wavcore.sources.versions import content_hash, digest, token


@dataclass
class Survey:
    scenes: list[Scene]
    stored: dict[str, Scene]
    """By id, the versions that the store has of some of them."""
    settings: Settings

    @property
    def name(self) -> str:
        return span_of([scene.id for scene in self.scenes])

    def split(self) -> list[Survey]:
        """In two, unless it is one scene."""
        halves = (self.scenes[::2], self.scenes[1::2]) if self.scenes[1:] else ()
        return [replace(self, scenes=scenes) for scenes in halves]

    def abandoned(self, reason: str) -> Survey:
        return replace(self, scenes=[replace(s, failure=reason, tried=s.attempt) for s in self.scenes])


def survey_scenes(survey: Survey) -> Survey:
    for place, scene in enumerate(survey.scenes):
        try:
            survey.scenes[place] = _inspect(replace(scene), survey.stored.get(scene.id), survey.settings)
        except Exception as error:
            lasting = not is_passing(error) and scene.is_unchanged(scene.files)
            scene.failure, scene.tried = reason_for(error), scene.attempt if lasting else ""
    return survey


def _inspect(scene: Scene, stored: Scene | None, settings: Settings) -> Scene:
    with open_views(scene.images, settings.band_numbers, scene.masks) as files:
        views = files[:2]
        _, _, scene.width, scene.height = views[0].box
        # One with large pixels may yet be enlarged, once the archive's resolution is known.
        if min(scene.width, scene.height) < settings.tile and not (scene.pixel_size or views[0].resolution):
            raise SceneError(too_small(scene, settings))
        if scene.disparity:
            _check_disparity(files[2], views[scene.disparity_on_left])
        scene.digest = digest(scene.files)
        scene.key = scene.version = token(scene.digest, scene.reading, *map(_tags, files), _variables(scene))
        if stored and stored.version == scene.version:
            return scene.taking(stored, *SURVEYED)
        scene.dtypes = [view.dtype for view in views]
        scene.white_levels = _white_levels(views, scene.white_level or settings.white_level)
        scene.colour = not views[0].is_grey
        scene.cameras = scene.is_pair and all(view.camera for view in views)
        scene.needs_heights = scene.cameras and isinstance(views[0].georeference, Camera)
        if stored and not stored.version:
            stored.digest = stored.digest or former_digest(stored, scene)
            if stored.digest == scene.digest and not was_misread(stored, scene, files, settings):
                return scene.taking(stored, "key", "resolution", "guide", "notes")
        if scene.is_pair:
            scene.guide = [list(part) for part in find_guide(views, vouched=bool(scene.disparity))]
        scene.resolution = [scene.pixel_size] * 2 if scene.pixel_size else views[0].resolution
        scene.notes = unused_cameras(views)
    return scene


def too_small(scene: Scene, settings: Settings) -> str:
    return f"At {scene.width} x {scene.height} pixels it is smaller than a tile of {settings.tile}."


def _tags(file: Raster) -> list[str]:
    """With any mask that GDAL found beside it."""
    masks = [name for name in file.dataset.files if name.lower().endswith(".msk")]
    return [
        file.tags,
        *(content_hash(str(file.path.with_name(Path(name).name))) for name in masks if file.path),
    ]


def _variables(scene: Scene) -> list[str]:
    return [variable.name for image in scene.files if (variable := Variable.parse(image))]


def _white_levels(views: list[Raster], given: float | None) -> list[float]:
    """Views of one data type share the higher level, since they come from one sensor."""
    own = [(view.dtype, view.white_level(given)) for view in views]
    return [max(level for other, level in own if other == dtype) for dtype, _ in own]


def _check_disparity(file: Raster, view: Raster) -> None:
    if file.box != view.box:
        sizes = " but ".join(f"{each.name} is {each.box.width} x {each.box.height}" for each in (file, view))
        raise SceneError(f"A disparity has the size of its view, and {sizes}.")
    if not file.is_grey:
        raise SceneError(f"{file.name} is in colour. A disparity is one band of numbers.")
