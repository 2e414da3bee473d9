"""A first look at new scenes: their size, their data type, and the white level their data suggests."""

from dataclasses import dataclass, field

from wavcore.errors import SceneError
from wavcore.rasters.radiometry import white_level
from wavcore.rasters.reader import open_views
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


def survey_scenes(survey: Survey) -> Survey:
    for scene in survey.scenes:
        try:
            _inspect(scene, survey)
        except SceneError as error:
            scene.failure = str(error)
    return survey


def _inspect(scene: Scene, survey: Survey) -> None:
    if NO_PARTNER in scene.paths:
        raise SceneError(f"{scene.paths[0]!r} is named as one view of a pair, but the other is not there.")
    with open_views(scene.paths) as views:
        _, _, width, height = views[0].box
        if min(width, height) < survey.settings.tile:
            raise SceneError(
                f"At {width} x {height} pixels it is smaller than a tile of {survey.settings.tile}."
            )
        own = scene.white_level or survey.settings.white_level
        for view in views:
            if white_level(view.dtype, own, survey.archive_levels) is None:
                survey.new_levels[view.dtype] = max(view.own_level(), survey.new_levels.get(view.dtype, 0))
        scene.width, scene.height, scene.dtypes = width, height, [view.dtype for view in views]
