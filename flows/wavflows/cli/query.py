"""`wavdex query`."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from wavflows.cli import terminal
from wavflows.cli.options import (
    Json,
    NoRerank,
    Overwrite,
    Picture,
    Single,
    Store,
    WhiteLevel,
    writable,
)
from wavflows.runtime.environment import set_defaults
from wavflows.runtime.signals import stopping_at_once


def query(
    store: Store,
    image: Annotated[str | None, Argument(help="An image, or the left view of a pair.")] = None,
    right: Annotated[str | None, Argument(help="The right view.")] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="[default: wavkind, or the store's best]")
    ] = None,
    k: Annotated[
        int | None, Option("-k", help="How many hits. [default: 20, or all with --min-score]")
    ] = None,
    min_score: Annotated[
        float | None, Option(metavar="SCORE", help="Only hits that score this, 0 to 1.")
    ] = None,
    text: Annotated[str | None, Option(metavar="WORDS", help="What to find. It needs siglip.")] = None,
    window: Annotated[
        str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="Use this part of it, or of --scene.")
    ] = None,
    scene: Annotated[str | None, Option(metavar="ID", help="Search for a part of this scene.")] = None,
    at: Annotated[str | None, Option(metavar="X,Y", help="A pixel of its tile. [default: 0,0]")] = None,
    lonlat: Annotated[str | None, Option(metavar="LON,LAT", help="Search for the tile on this spot.")] = None,
    each: Annotated[str | None, Option(metavar="FOLDER", help="Answer each image or pair in it.")] = None,
    single: Single = False,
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
    within: Annotated[str | None, Option(metavar="AREA.geojson", help="Or only here.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Look only at what was indexed since.")] = None,
    overlapping: Annotated[bool, Option("--overlapping", help="Keep all the tiles of one place.")] = False,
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
    likeness: Annotated[
        Path | None,
        Option("--map", metavar="OUT.tif", callback=writable(".tif", ".tiff"), help="Map each tile's score."),
    ] = None,
    overwrite: Overwrite = False,
    no_rerank: NoRerank = False,
    as_json: Json = False,
) -> None:
    """Find the tiles most like an image, a pair, a place, some words, or each chip in a folder."""
    if each is not None:  # before NumPy loads; idle BLAS threads spin, and would take the cores from ours
        set_defaults({"OPENBLAS_NUM_THREADS": "1"})
    from wavcore import Answers, Archive, Results, WavdexError
    from wavcore.outputs.targets import check_targets, replacing
    from wavcore.search.chips import chips_in
    from wavcore.viewer import tables
    from wavflows.cli import arguments

    reading: dict[str, Any] = {"white_level": white_level, "pixel_size": pixel_size, "rate": rate}
    wanted = arguments.first_example([*filter(None, (image, right))], window, scene, at, lonlat, **reading)
    wanted += arguments.examples(like, **reading)
    unwanted = arguments.examples(unlike, **reading)
    if each is not None and (wanted or picture or likeness):
        raise WavdexError("--each makes one table. It takes no other wanted example, --picture or --map.")
    if each is None and (single or not (wanted or text is not None)):
        raise WavdexError("--single is for --each." if single else arguments.NO_EXAMPLE)
    chips = {} if each is None else chips_in(each, single, **reading)
    files = arguments.files_of([*wanted, *unwanted, *chips.values()], **reading)
    archive, targets = Archive(store), [*filter(None, (picture, csv, geojson, likeness))]
    check_targets(targets, chain(files, [within], archive.inputs()), overwrite)
    options: dict[str, Any] = {
        "method": method,
        "k": k,
        "min_score": min_score,
        "text": text,
        "relief": relief,
        "overlapping": overlapping,
        "rerank": not no_rerank,
        "other_scenes": other_scenes,
        "not_scenes": not_scenes or [],
        "in_scenes": in_scenes or [],
        "where": where or [],
        "bbox": None if bbox is None else arguments.numbers(bbox, "--bbox"),
        "within": within,
        "since": since,
    }
    found: Results | Answers
    with stopping_at_once():
        found = (
            archive.query_each(chips, unwanted, **options)
            if chips
            else archive.search(wanted, unwanted, **options)
        )
    if likeness and isinstance(found, Results):  # first, since it may be refused
        found.notes.extend(archive.write_map(found, likeness, overwrite))
    if picture and isinstance(found, Results):
        from wavcore.viewer.pictures import save_contact_sheet

        with replacing(picture) as draft:
            save_contact_sheet(archive, found, draft)
    if csv:
        with replacing(csv) as draft:
            draft.write_text(tables.as_csv(found.table()), "utf-8-sig", newline="")
    if geojson:
        with replacing(geojson) as draft:
            draft.write_text(tables.as_geojson(found.table()), "utf-8")
    # Last, since a pipe into `head` may end the command here.
    if isinstance(found, Results):
        terminal.show_hits(found, as_json)
    else:
        terminal.show_answers(found, as_json)
        if any(answer.error for answer in found):
            raise Exit(terminal.SOME_SCENES_FAILED)
