"""The subcommands that read a store."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from wavflows import terminal
from wavflows.commands.options import (
    Json,
    Methods,
    NoBrowser,
    NoRerank,
    Overwrite,
    Picture,
    Store,
    WhiteLevel,
    writable,
)
from wavflows.environment import set_defaults
from wavflows.signals import stopping_at_once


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
    from wavcore.outputs import check_targets, replacing
    from wavcore.viewer import tables
    from wavflows.commands import arguments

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


def serve(
    store: Store,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8417,
    host: Annotated[str, Option(help="Anyone who can reach it can see the archive.")] = "127.0.0.1",
    no_browser: NoBrowser = False,
) -> None:
    """Open a search page on this machine, until Ctrl-C."""
    # Before NumPy loads. Idle BLAS threads spin, and would take the cores from the pictures.
    set_defaults({"OPENBLAS_NUM_THREADS": "1"})
    from wavflows.page import show_page

    show_page(store, host, port, open_browser=not no_browser)


def info(store: Store, as_json: Json = False) -> None:
    """Describe a store, and list the scenes that failed."""
    from wavcore import Archive

    (terminal.show_json if as_json else terminal.show_info)(Archive(store).info())


def verify(store: Store) -> None:
    """Read every chunk of a store. Exits with 1 if any is missing or damaged."""
    from wavcore.pipeline import upkeep
    from wavcore.store import root

    faults = upkeep.verify(root.Store(store))
    terminal.say("\n".join(faults) or "The store is sound.")
    if faults:
        raise typer.Exit(1)


def goodness(store: Store, methods: Methods = None, as_json: Json = False) -> None:
    """Measure how well each model fits the archive (Kolmogorov-Smirnov)."""
    from wavcore import Archive

    (terminal.show_json if as_json else terminal.show_goodness)(Archive(store).goodness_of_fit(methods or []))


def export(
    store: Store,
    out: Annotated[Path, Argument(metavar="FILE.parquet", callback=writable(".parquet"))],
    methods: Methods = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the tile table and the signatures as Parquet."""
    from wavcore import Archive
    from wavcore.methods import method_named
    from wavcore.outputs import check_targets, replacing
    from wavcore.viewer.tables import write_parquet

    archive = Archive(store)
    check_targets([out], archive.inputs(), overwrite)
    snapshot = archive.snapshot
    chosen = [*map(method_named, methods or [])] or [*filter(snapshot.holds, snapshot.methods)]
    with replacing(out) as draft:
        write_parquet(snapshot, chosen, draft)


def rebuild(
    store: Store,
    scene: str,
    folder: Path,
    at: Annotated[str, Option(metavar="X,Y", help="A pixel of the tile.")] = "0,0",
    overwrite: Overwrite = False,
) -> None:
    """Write a tile's views and heights from the store alone, as float32 TIFFs in FOLDER."""
    from wavcore import Archive
    from wavcore.pipeline.exports import write_images
    from wavflows.commands import arguments

    archive = Archive(store)
    images = archive.rebuild(scene, *arguments.integers(at, "--at", "X,Y"))
    for path in write_images(images, folder, archive.inputs(), overwrite):
        terminal.say(str(path))
