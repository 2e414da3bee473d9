"""What the header of a manifest means, however its names are spelled."""

import difflib
import re

from wavcore.errors import WavdexError

_FILES = ("left", "right", "mask", "left_mask", "disparity")
COLUMNS = (
    *("left", "right", "id", "label", "white_level", "pixel_size", "mask", "left_mask"),
    *("disparity", "disparity_view", "disparity_sign", "disparity_scale"),
)
_SYNONYMS = {"cloudmask": "mask", "rightmask": "mask", "rightcloudmask": "mask", "leftcloudmask": "left_mask"}
_SPELLINGS = {name.replace("_", ""): name for name in COLUMNS} | _SYNONYMS
_OF_FILES = re.compile("image|img|view|file(name)?|path|raster|map|url")
_METRES = re.compile(r"(in)?(m|met(re|er)s?)((per)?(px|pixel))?")
_UNITS = {"pixel_size": _METRES, "white_level": re.compile("dn|value")}
_NEARLY = 0.8


def column_name(cell: str) -> str:
    """The name under which a column that means nothing to wavdex is kept."""
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def column_names(cells: list[str]) -> list[str]:
    """`RightImage` is `right`, and `pixel size (m)` is `pixel_size`, unless another column is just that."""
    plain = [_SPELLINGS.get(_letters(cell)) for cell in cells]
    loose = (name if (name := _meaning(cell)) not in plain else None for cell in cells)
    return [own or guess or column_name(cell) for own, guess, cell in zip(plain, loose, cells, strict=True)]


def check_header(cells: list[str]) -> None:
    """Refuse a column that would be read twice, or be passed over though it seems meant for wavdex."""
    names = column_names(cells)
    for name in COLUMNS:
        if names.count(name) > 1:
            alike = " and ".join(repr(cell) for cell, own in zip(cells, names, strict=True) if own == name)
            raise WavdexError(f"there are two `{name}` columns: {alike}.")
    for cell in (cell for cell, name in zip(cells, names, strict=True) if name not in COLUMNS):
        if "right" not in names and _seems_right(cell):
            raise WavdexError(f"if {cell!r} holds the right views, name it `right`.")
        for name, unit in (("white_level", ""), ("pixel_size", " and give it in metres")):
            letters = name.replace("_", "")
            nearly = difflib.SequenceMatcher(None, _letters(cell), letters).ratio() > _NEARLY
            if name not in names and (nearly or _letters(cell).startswith(letters)):
                raise WavdexError(f"if {cell!r} is the {name.replace('_', ' ')}, name it `{name}`{unit}.")


def _letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _meaning(cell: str) -> str | None:
    letters = _letters(cell)
    if (name := _SPELLINGS.get(_OF_FILES.sub("", letters))) in _FILES:
        return name
    for name, unit in _UNITS.items():
        if letters.startswith(start := name.replace("_", "")) and unit.fullmatch(letters.removeprefix(start)):
            return name
    return None


def _seems_right(cell: str) -> bool:
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", cell)]
    return any(sorted(word) == sorted("right") for word in words) or bool(
        re.match("right(?!s)", _letters(cell))
    )
