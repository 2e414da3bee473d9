"""Examples and lists of numbers, as the command line spells them."""

from functools import partial
from typing import Any

from wavcore import Place, Query, Tile, WavdexError, Window
from wavcore.locations import path_of

type Example = Query | Tile | Place | Window

NO_EXAMPLE = (
    "Give either an image or pair, perhaps with --window, or --scene, perhaps with --at or --window, "
    "or --lonlat, perhaps with --scene, or --text, or --each."
)


def first_example(
    views: list[str],
    window: str | None,
    scene: str | None,
    at: str | None,
    lonlat: str | None,
    **reading: Any,
) -> list[Example]:
    """The one that is not spelled as for `--like`, if any."""
    box = integers(window, "--window", "X,Y,WIDTH,HEIGHT") if window else None
    parts = [each for each in (window, at, lonlat) if each is not None]
    if views and not (scene or at or lonlat):
        return [partial(Query, window=box, **reading)(*views)]
    if views or len(parts) > 1 or (parts and not scene and lonlat is None):
        raise WavdexError(NO_EXAMPLE)
    if lonlat is not None:
        if len(spot := numbers(lonlat, "--lonlat")) != 2:
            raise WavdexError(f"--lonlat takes LON,LAT in degrees, such as -81.66,30.32, not {lonlat!r}.")
        return [Place(spot[0], spot[1], scene)]
    if not scene:
        return []
    return [Window(scene, *box) if box else Tile(scene, *integers(at or "0,0", "--at", "X,Y"))]


def examples(texts: list[str] | None, **reading: Any) -> list[Example]:
    return [_example(text, partial(Query, **reading)) for text in texts or []]


def files_of(examples: list[Example], **reading: Any) -> list[object]:
    """Those of the images among them, which alone can be read in some way."""
    files: list[object] = [view for each in examples if isinstance(each, Query) for view in each.views]
    if any(reading.values()) and not files:
        raise WavdexError(
            "--white-level, --pixel-size and --rate say how to read an image, not a stored tile or scene."
        )
    return files


def integers(text: str, option: str, form: str) -> tuple[int, ...]:
    parts = text.replace(",", " ").split()
    if len(parts) != len(form.split(",")) or not all(part.isdecimal() and len(part) < 10 for part in parts):
        raise WavdexError(f"{option} takes {form} as whole numbers of pixels, not {text!r}.")
    return tuple(map(int, parts))


def numbers(text: str, option: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise WavdexError(f"{option} takes numbers with commas between them, not {text!r}.") from None


def _example(text: str, query: partial[Query]) -> Query | Tile:
    """Files come first, since their names may hold any of the separators."""
    commas = [place for place, letter in enumerate(text) if letter == ","]
    for views in ([text], *([text[:place], text[place + 1 :]] for place in commas)):
        if all(path_of(view).is_file() for view in views):
            return query(*views)
    scene, separator, pixel = text.rpartition("@")
    if not separator:
        raise WavdexError(f"{text!r} is no image file, nor two as LEFT,RIGHT, nor a tile as SCENE@X,Y.")
    return Tile(scene, *integers(pixel, "SCENE@", "X,Y"))
