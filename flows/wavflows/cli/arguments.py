"""Examples and lists of numbers, as the command line spells them."""

from functools import partial
from typing import Any

from wavcore import Query, Tile, WavdexError
from wavcore.locations import path_of


def examples(
    image: str | None,
    right: str | None,
    window: str | None,
    scene: str | None,
    at: str | None,
    like: list[str] | None,
    unlike: list[str] | None,
    **reading: Any,
) -> tuple[list[Query | Tile], list[Query | Tile]]:
    """Those wanted, and those not."""
    query: partial[Query] = partial(Query, **reading)
    wanted, unwanted = ([_example(text, query) for text in texts or []] for texts in (like, unlike))
    if (image and scene) or (window and not image) or (at and not scene) or not (image or scene or like):
        raise WavdexError(
            "Give either an image or pair, perhaps with --window, or --scene, perhaps with --at."
        )
    if image:
        wanted.insert(
            0,
            query(image, right, window=integers(window, "--window", "X,Y,WIDTH,HEIGHT") if window else None),
        )
    if scene:
        wanted.insert(0, Tile(scene, *integers(at or "0,0", "--at", "X,Y")))
    if any(reading.values()) and not any(isinstance(each, Query) for each in wanted + unwanted):
        raise WavdexError(
            "--white-level, --pixel-size and --rate say how to read an image, not a stored tile."
        )
    return wanted, unwanted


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
