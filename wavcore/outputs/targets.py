"""An output takes its name only when it is whole, and never takes an input's."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from wavcore.errors import WavdexError
from wavcore.locations import is_remote
from wavcore.rasters.mosaics import members
from wavcore.rasters.variables import file_of


def check_targets(targets: Sequence[Path], inputs: Iterable[object], overwrite: bool) -> None:
    """Refuse, before any work, a name that would destroy something. `inputs` are read only if one exists."""
    for number, target in enumerate(targets):
        real = target.resolve()
        if real in (earlier.resolve() for earlier in targets[:number]):
            raise WavdexError(f"{target} is named twice. Choose another name.")
        if store := next((folder for folder in real.parents if _is_store(folder)), None):
            raise WavdexError(f"{target} lies inside the store {store}. Name a file elsewhere.")
        if target.is_dir():
            raise WavdexError(f"{target} is a folder. Name a file to write.")
    if existing := [target for target in targets if target.exists()]:
        taken = {_identity(str(target)): target for target in existing}
        for image in (str(each) for each in inputs if each and not is_remote(each)):
            for file in (own := os.path.expanduser(file_of(image)), *members(own)):  # noqa: PTH111
                if same := taken.get(_identity(file)):
                    raise WavdexError(
                        f"{same} is an input: an image, a manifest or a DEM. Choose another name."
                    )
        if not overwrite:
            raise WavdexError(f"{existing[0]} exists already. Give --overwrite to replace it.")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A draft to write beside `target`, which becomes it if all goes well."""
    real = target.resolve()
    if not real.parent.is_dir():
        raise WavdexError(f"There is no folder {target.parent} to write into.")
    with TemporaryDirectory(prefix=".wavdex-", dir=real.parent) as folder:
        yield (draft := Path(folder, target.name))
        with draft.open("rb") as written:
            os.fsync(written.fileno())  # some file systems report a full disk only now
        draft.replace(real)


def _is_store(folder: Path) -> bool:
    return (folder / "zarr.json").is_file() and (folder / "batches").is_dir()


def _identity(file: str) -> tuple[int, int] | None:
    """The same for every link to a file."""
    try:
        status = Path(file).stat()
    except OSError, ValueError:
        return None
    return status.st_dev, status.st_ino
