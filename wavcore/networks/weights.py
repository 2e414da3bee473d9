"""Finding a network's published weights: on the Hugging Face hub, or in a folder that the user names."""

import hashlib
import os
from pathlib import Path

from huggingface_hub import cached_assets_path, snapshot_download

from wavcore.errors import WavdexError, reason_for

_WEIGHTS = "model.safetensors"
_FILES = [_WEIGHTS, "*.json", "spiece.model"]


def cache_folder(sha256: str) -> Path:
    """For what is made from these weights on this machine."""
    return cached_assets_path("wavdex", "networks", sha256[:16])


def weights_folder(hub_name: str, variable: str, sha256: str) -> Path:
    """The one that this environment variable names, or else the hub's copy.

    A folder is checked once and then remembered, so only a machine's first use reaches the hub.
    """
    record, given = cache_folder(sha256) / "folder.txt", os.environ.get(variable)
    folder = Path(given).expanduser().resolve() if given else None
    known = Path(record.read_text("utf-8")) if record.exists() else None
    if known and folder in (None, known) and (known / _WEIGHTS).exists():
        return known
    folder = folder or _download(hub_name, variable)
    try:
        with (folder / _WEIGHTS).open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise WavdexError(f"{variable} must name a copy of {hub_name}. {reason_for(error)}") from None
    if found != sha256:
        raise WavdexError(
            f"{folder} does not hold the weights of {hub_name} that wavdex knows, "
            "and a store's signatures must all come from the same."
        )
    record.write_text(str(folder), "utf-8")
    return folder


def _download(hub_name: str, variable: str) -> Path:
    try:
        # One connection serves: all but one of the files are tiny.
        return Path(snapshot_download(hub_name, allow_patterns=_FILES, max_workers=1))
    except Exception as error:
        raise WavdexError(
            f"{hub_name} cannot be fetched from the Hugging Face hub; {variable} can name a folder that "
            f"holds it. {reason_for(error)}"
        ) from error
