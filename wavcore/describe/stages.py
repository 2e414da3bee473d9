"""The one order of stages from pixels to signatures."""

from collections.abc import Callable, Sequence
from functools import partial

from wavcore.describe.patch import Patch

Watcher = Callable[[str, Callable[[], object]], None]
"""Is given the name of each stage, and a function that it must call to run it."""


def unwatched(_name: str, stage: Callable[[], object]) -> None:
    stage()


def describe(patches: Sequence[Patch], read: Callable[[], None], watch: Watcher = unwatched) -> None:
    """Take patches of one recipe through the stages that it needs. `read` gives them their pixels.

    A patch that fails keeps its `error`, and the others go on.
    """
    recipe, settings = patches[0].recipe, patches[0].settings
    watch("read", read)
    for name, is_needed in (
        ("rectify", recipe.match),
        ("disparity", recipe.match),
        ("decompose", recipe.decompose),
        ("quantize", recipe.decompose and settings.quantizer),
        ("fit", recipe.fit),
    ):
        if is_needed:
            watch(name, partial(_advance, patches, name))


def _advance(patches: Sequence[Patch], stage: str) -> None:
    for patch in patches:
        if patch.tiles and not patch.error:
            try:
                getattr(patch, stage)()
            except Exception as error:
                patch.error = error
