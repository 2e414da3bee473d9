"""The JSON API under the search page. It names scenes and uploads, and never a path."""

import re
import threading
import weakref
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

import wavcore
from wavcore import Answers, Archive, Place, Results, Tile, WavdexError, Window
from wavcore.errors import StoreError
from wavcore.kernels import Array
from wavcore.search import explanations
from wavcore.search.hits import Table, hits_at
from wavcore.search.maps import likeness_map
from wavcore.search.thumbnails import as_jpeg
from wavcore.store import locks
from wavcore.viewer import tables
from wavcore.viewer.uploads import MOST_BYTES, Uploads

Texts = Annotated[tuple[str, ...], Query()]
_FORMS = "tile:SCENE@X,Y, window:SCENE@X,Y,W,H, lonlat:LON,LAT, lonlat:SCENE@LON,LAT or upload:ID"
Examples = Annotated[tuple[str, ...], Query(description=f"{_FORMS}; a pair is upload:LEFT,RIGHT")]
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


async def _body(request: Request) -> bytes:
    content = bytearray()
    async for part in request.stream():
        content += part
        if len(content) > MOST_BYTES:
            raise HTTPException(413, f"An upload has at most {MOST_BYTES >> 20} MB.")
    return bytes(content)


Body = Annotated[bytes, Depends(_body)]


def _options(
    posted: Body,
    method: str | None = None,
    k: Annotated[int | None, Query(ge=1, le=200)] = None,
    min_score: float | None = None,
    text: str | None = None,
    relief: float | None = None,
    other_scenes: bool = False,
    overlapping: bool = False,
    rerank: bool = True,
    where: Texts = (),
    in_scene: Texts = (),
    not_scene: Texts = (),
    bbox: Annotated[tuple[float, ...], Query(description="West, south, east and north, in turn")] = (),
    within: Annotated[str | None, Query(description="GeoJSON. A large one is the body of a POST.")] = None,
    since: str | None = None,
) -> dict[str, Any]:
    """The keywords of `Archive.search`."""
    if posted and within is not None:
        raise WavdexError("Give the area either as `within` or as the body, not as both.")
    return {
        "method": method,
        "k": k,
        "min_score": min_score,
        "text": text,
        "relief": relief,
        "other_scenes": other_scenes,
        "overlapping": overlapping,
        "rerank": rerank,
        "where": where,
        "in_scenes": in_scene,
        "not_scenes": not_scene,
        "bbox": bbox or None,
        "within": posted or None if within is None else within.encode(),  # a text would name a file
        "since": since,
    }


Options = Annotated[dict[str, Any], Depends(_options)]


class Desk:
    """What the requests share. They run in threads, and searches take turns."""

    def __init__(self, store: str | Path) -> None:
        self.archive, self.uploads, self.turn = Archive(store), Uploads(), threading.RLock()
        self._remembered = lru_cache(16)(self._search)
        weakref.finalize(self, (held := ExitStack()).close)
        held.enter_context(locks.reading(self.archive.store.path))
        with suppress(WavdexError):  # so that the first click need not wait for the disk
            first = self.archive.snapshot.drawn(1)
            self.archive.search(hits_at(self.archive.snapshot, first))
            self.archive.thumbnails.tile(0, "relief")

    def lasting[Answer](self, answer: Callable[[], Answer | None]) -> Answer | None:
        """From the snapshot in use or, if later runs have deleted what that needs, from the latest."""
        snapshot = self.archive.snapshot
        with suppress(StoreError):
            if (found := answer()) is not None:
                return found
        with self.turn:
            if snapshot is self.archive.snapshot:
                self.archive.refresh()
        return answer()

    def search(self, options: Options, like: Examples = (), unlike: Texts = ()) -> Results:
        with self.turn:
            return self._remembered(self.archive.snapshot.number, like, unlike, **options)

    def each(
        self,
        like: Examples,
        options: Options,
        unlike: Texts = (),
        name: Annotated[tuple[str, ...], Query(description="What to call each `like`, in turn")] = (),
    ) -> Answers:
        if name and not len(name) == len(set(name)) == len(like):
            raise WavdexError("Give a different `name` for each `like`, or none.")
        chips, faults = {}, {}
        for chip, text in zip(name or like, like, strict=True):
            try:
                chips[chip] = self.example(text)
            except WavdexError as error:
                faults[chip] = wavcore.Answer(chip, error=str(error))
        with self.turn:
            found = self.archive.query_each(chips, [*map(self.example, unlike)], **options)
        by_chip = faults | {answer.chip: answer for answer in found}
        return Answers(map(by_chip.__getitem__, dict.fromkeys(name or like)))

    def _search(self, _snapshot: int, like: Sequence[str], unlike: Sequence[str], **options: Any) -> Results:
        return self.archive.search([*map(self.example, like)], [*map(self.example, unlike)], **options)

    def example(self, text: str) -> Tile | Window | Place | wavcore.Query:
        if tile := re.fullmatch(r"tile:(.+)@(\d{1,9}),(\d{1,9})", text, re.DOTALL):
            return Tile(tile[1], int(tile[2]), int(tile[3]))
        if window := re.fullmatch(r"window:(.+)@(\d{1,9}(?:,\d{1,9}){3})", text, re.DOTALL):
            return Window(window[1], *map(int, window[2].split(",")))
        if place := re.fullmatch(r"lonlat:(?:(.+)@)?([^,@]+),([^,@]+)", text, re.DOTALL):
            with suppress(ValueError):
                return Place(float(place[2]), float(place[3]), place[1])
        if upload := re.fullmatch(r"upload:(\w+)(?:,(\w+))?", text):
            return wavcore.Query(
                self.uploads.path(upload[1]), self.uploads.path(upload[2]) if upload[2] else None
            )
        raise WavdexError(f"An example is {_FORMS}, not {text!r}.")


def make_app(store: str | Path, hosts: Sequence[str] = ("127.0.0.1", "localhost")) -> FastAPI:
    """`hosts` are the names it answers to, so that another site cannot reach it by renaming itself."""
    # The interactive documentation would load its scripts from another host.
    app, desk = (
        FastAPI(title="wavdex", docs_url=None, redoc_url=None, openapi_url="/api/openapi.json"),
        Desk(store),
    )
    archive, searched, answered = desk.archive, Depends(desk.search), Depends(desk.each)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=list(hosts))

    @app.middleware("http")
    async def restrict(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(WavdexError)
    def explain(_: Request, error: WavdexError) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    def rows_of(scene: str) -> Array:
        return archive.snapshot.rows_of_scene(archive.scene_row(scene))

    @app.get("/api/archive")
    def describe() -> dict[str, Any]:
        """What can be searched. It also moves on to the latest run."""
        with desk.turn:
            archive.refresh()
            snapshot = archive.snapshot
            relief = {
                m.name: any(t.is_relief and t.name in snapshot.terms for t in m.weights)
                for m in archive.methods
            }
            return {"name": archive.store.path.name, "tiles": snapshot.count, "methods": relief}

    @app.get("/api/scenes")
    def scenes(containing: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> dict[str, Any]:
        snapshot = archive.snapshot
        ids = snapshot.scene_ids[snapshot.table.counts > 0].tolist()
        found = [scene for scene in ids if containing.casefold() in scene.casefold()]
        return {"count": len(found), "scenes": found[:limit]}

    @app.get("/api/scene")
    def scene(id: str) -> dict[str, Any]:
        """Its size, and each tile's x, y, width and height."""
        found = archive.snapshot.scene(archive.scene_row(id))
        own = {name: getattr(found, name) for name in ("id", "width", "height", "is_pair", "properties")}
        return own | {"tiles": desk.lasting(lambda: archive.snapshot.tiles(rows_of(id))[:, 1:].tolist())}

    @app.get("/api/scene.jpg")
    def scene_picture(id: str) -> Response:
        return _jpeg(desk.lasting(lambda: archive.thumbnails.scene(archive.scene_row(id))))

    @app.get("/api/picture.jpg")
    def picture(of: str, view: Literal["right", "left", "relief"] = "right") -> Response:
        """Of an example or a hit, spelled as for `like`."""
        example = desk.example(of)
        return _jpeg(desk.lasting(lambda: archive.thumbnails.example(example, view)))

    @app.post("/api/uploads")
    def upload(content: Body) -> dict[str, str]:
        """The body is one image file."""
        return {"id": desk.uploads.add(content)}

    def get_or_post(path: str) -> Callable[[Callable[..., Any]], Any]:
        """The body of a POST is the area to look within."""
        return lambda route: app.get(path)(app.post(path)(route))

    @get_or_post("/api/search")
    def search(results: Results = searched) -> dict[str, Any]:
        pairs = (archive.snapshot.scene(archive.scene_row(hit.scene)).is_pair for hit in results.hits)
        hits = [asdict(hit) | {"is_pair": pair} for hit, pair in zip(results.hits, pairs, strict=True)]
        return {"method": results.method, "notes": results.notes, "hits": hits}

    @get_or_post("/api/search.csv")
    def search_csv(results: Results = searched) -> Response:
        return _csv(results.table())

    @get_or_post("/api/search.geojson")
    def search_geojson(results: Results = searched) -> Response:
        return _geojson(results.table())

    @get_or_post("/api/search.tif")
    def search_map(results: Results = searched) -> Response:
        """The score of every tile that the filters leave, as a COG."""
        with desk.turn:
            content, _ = likeness_map(archive.store.settings, results)
        return Response(content, media_type="image/tiff; application=geotiff; profile=cloud-optimized")

    @get_or_post("/api/each")
    def each(answers: Answers = answered) -> dict[str, Any]:
        """Each `like` is answered on its own."""
        return answers.as_json()

    @get_or_post("/api/each.csv")
    def each_csv(answers: Answers = answered) -> Response:
        return _csv(answers.table())

    @get_or_post("/api/each.geojson")
    def each_geojson(answers: Answers = answered) -> Response:
        return _geojson(answers.table())

    @get_or_post("/api/why")
    def why(scene: str, x: int, y: int, results: Results = searched) -> dict[str, dict[str, float]]:
        """What makes up one tile's distance."""
        return explanations.why(archive.snapshot, results, archive.row_of(Tile(scene, x, y)))

    @get_or_post("/api/heat")
    def heat(scene: str, results: Results = searched) -> list[float | None]:
        """For each tile of a scene, the share of the archive that is less like the examples."""
        return [
            None if np.isnan(each) else each for each in explanations.resemblance(results, rows_of(scene))
        ]

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _csv(table: Table) -> Response:
    return Response(tables.as_csv(table).encode("utf-8-sig"), media_type="text/csv")


def _geojson(table: Table) -> Response:
    return Response(tables.as_geojson(table), media_type="application/geo+json")


def _jpeg(picture: Array | None) -> Response:
    if picture is None:
        raise HTTPException(404, "Neither the source nor the store has this picture.")
    return Response(as_jpeg(picture), media_type="image/jpeg")
