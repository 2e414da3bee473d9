"""`wavdex query`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wavflows.cli import terminal
from wavflows.cli.options import (
    Json,
    NoRerank,
    Overwrite,
    Picture,
    Store,
    WhiteLevel,
    writable,
)
from wavflows.runtime.signals import stopping_at_once


def query(
    store: Store,
    image: Annotated[str | None, Argument(help="An image, or the left view of a pair.")] = None,
    right: Annotated[str | None, Argument(help="The right view.")] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="[default: wavcov, or the store's best]")
    ] = None,
    k: Annotated[int, Option("-k", help="How many hits.")] = 20,
    window: Annotated[str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="Use this part of it.")] = None,
    scene: Annotated[str | None, Option(metavar="ID", help="Search for a stored tile of this scene.")] = None,
    at: Annotated[str | None, Option(metavar="X,Y", help="A pixel of that tile. [default: 0,0]")] = None,
    like: Annotated[
        list[str] | None, Option(metavar="EXAMPLE", help="Another example: IMAGE, LEFT,RIGHT or SCENE@X,Y.")
    ] = None,
    unlike: Annotated[list[str] | None, Option(metavar="EXAMPLE", help="An unwanted one.")] = None,
    relief: Annotated[float | None, Option(metavar="SHARE", help="From 0, texture alone, to 1.")] = None,
    other_scenes: Annotated[bool, Option("--other-scenes", help="Leave out the query's own scene.")] = False,
    not_scenes: Annotated[
        list[str] | None, Option("--not-scene", metavar="ID", help="Leave this one out.")
    ] = None,
    in_scenes: Annotated[
        list[str] | None, Option("--in-scene", metavar="ID", help="Look only in these.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Or a range: date=2021..2022-06.")
    ] = None,
    bbox: Annotated[str | None, Option(metavar="WEST,SOUTH,EAST,NORTH", help="Look only here.")] = None,
    overlapping: Annotated[bool, Option("--overlapping", help="Keep hits that overlap better ones.")] = False,
    white_level: WhiteLevel = None,
    pixel_size: Annotated[
        float | None, Option(metavar="METRES", help="The query's resolution. [default: from the file]")
    ] = None,
    rate: Annotated[float | None, Option(metavar="BPP", help="Quantize the query to this first.")] = None,
    picture: Picture = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE.csv", callback=writable(".csv"), help="Write the hits.")
    ] = None,
    geojson: Annotated[
        Path | None,
        Option(metavar="FILE", callback=writable(".geojson", ".json"), help="Or their footprints."),
    ] = None,
    overwrite: Overwrite = False,
    no_rerank: NoRerank = False,
    as_json: Json = False,
) -> None:
    """Find the tiles most like an image, a pair or a stored tile."""
    from wavcore import Archive, Query
    from wavcore.outputs.targets import check_targets, replacing
    from wavcore.viewer import tables
    from wavflows.cli import arguments

    wanted, unwanted = arguments.examples(
        image,
        right,
        window,
        scene,
        at,
        like,
        unlike,
        white_level=white_level,
        pixel_size=pixel_size,
        rate=rate,
    )
    files = [view for each in wanted + unwanted if isinstance(each, Query) for view in each.views]
    archive = Archive(store)
    check_targets([*filter(None, (picture, csv, geojson))], chain(files, archive.inputs()), overwrite)
    with stopping_at_once():
        results = archive.search(
            wanted,
            unwanted,
            method=method,
            k=k,
            relief=relief,
            other_scenes=other_scenes,
            not_scenes=not_scenes or [],
            in_scenes=in_scenes or [],
            where=where or [],
            bbox=None if bbox is None else arguments.numbers(bbox, "--bbox"),
            overlapping=overlapping,
            rerank=not no_rerank,
        )
    if picture:
        from wavcore.viewer.pictures import save_contact_sheet

        with replacing(picture) as draft:
            save_contact_sheet(archive, results, draft)
    if csv:
        with replacing(csv) as draft:
            draft.write_text(tables.as_csv(results.hits), "utf-8-sig", newline="")
    if geojson:
        with replacing(geojson) as draft:
            draft.write_text(tables.as_geojson(results.hits), "utf-8")
    terminal.show_hits(results, as_json)  # last, since a pipe into `head` may end the command here
