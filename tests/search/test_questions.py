"""What an analyst asks: by place, within an area, since a date, many at once, and as a map."""

import csv
import json
import pickle
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from fastapi.testclient import TestClient
from pyarrow import parquet
from pyproj import Transformer
from rasterio.transform import Affine, from_origin
from typer.testing import CliRunner

from conftest import InlineRunner, wavdex
from satellites import RawPair, turned
from scenes import pair, save, save_pair, texture
from wavcore import Archive, Place, Tile, WavdexError, Window
from wavcore.indexing.options import IndexOptions
from wavcore.search import ground
from wavcore.search.dates import moment
from wavcore.store.tables import SceneTable
from wavcore.viewer.api import make_app
from wavflows.cli import app
from wavflows.flows.steps import run_index

pytestmark = pytest.mark.xdist_group("questions")
UTM, EAST, NORTH = "EPSG:32617", 436_000, 3_354_000
GROUND, ODD = texture(0, (220, 220)), "<b>odd&"


def lonlat(x, y):
    """Of a point in the pixels of the scene `june`."""
    return Transformer.from_crs(UTM, "EPSG:4326", always_xy=True).transform(EAST + x, NORTH - y)


def on_map(x=0, y=0):
    return {"crs": UTM, "transform": from_origin(EAST + x, NORTH - y, 1, 1)}


def ring(left, top, right, bottom):
    return [lonlat(*xy) for xy in [(left, top), (left, bottom), (right, bottom), (right, top), (left, top)]]


def spots(hits):
    return [(hit.scene, hit.x, hit.y) for hit in hits]


def run(*arguments):
    """In this process, which is quicker. Returns what the command printed."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`march` shows the ground of `june` on another grid, and `twin` is `june` with no place."""
    source = tmp_path_factory.mktemp("questions") / "source"
    noise = np.random.default_rng(0).normal(0, 1, (192, 192))
    save(source / "june.tif", GROUND[:192, :192], **on_map())
    save(source / "march.tif", (GROUND[6:198, 10:202] + noise).clip(1, 255).astype("u1"), **on_map(10, 6))
    save(source / "twin.png", GROUND[:192, :192])
    save(source / "field.tif", texture(1, grain=2), **on_map(512, 64))
    save(
        source / "fiji.tif",
        texture(2, grain=3),
        crs="EPSG:4326",
        transform=from_origin(179.999, -17, 1e-5, 1e-5),
    )
    save_pair(source / "pair", 3, grain=1.6)
    rows = [
        "id,left,right,date,geometry",
        "june,june.tif,,2021-06-01,",
        "field,field.tif,,,=1+1",
        "fiji,fiji.tif,,,",
    ]
    rows += [f"{ODD},pair/left.tif,pair/right.tif,,", "march,march.tif,,1 March 2020,", "twin,twin.png,,,"]
    for count in (5, 7):
        (source / "m.csv").write_text("\n".join(rows[:count]))
        (source.parent / "between").write_text(datetime.now(UTC).isoformat())
        options = IndexOptions(tile=64, resolution=0, methods=["wavcov"])
        report = run_index(InlineRunner(), str(source / "m.csv"), str(source.parent / "store"), options)
    assert report.notes == {"twin": ["It is a copy of 'june'."]}
    return source.parent


@pytest.fixture(scope="module")
def archive(folder):
    return Archive(folder / "store")


@pytest.fixture(scope="module")
def api(folder):
    return TestClient(make_app(folder / "store"), base_url="http://localhost")


@pytest.mark.parametrize(
    ("place", "tile", "noted"),
    [
        (Place(*lonlat(70, 130)), ("june", 64, 128), True),
        (Place(*lonlat(70, 130), "march"), ("march", 0, 64), False),
        (Place(*lonlat(2, 2)), ("june", 0, 0), False),
        (Place(-179.9999, -17.001), ("fiji", 64, 64), False),
        (Place(180.0001, -17.001), ("fiji", 64, 64), False),
    ],
)
def test_a_place_is_the_tile_on_it(archive, place, tile, noted):
    results = archive.search([place])
    assert spots([results.query]) == [tile]
    assert ["taken last" in note and "march" in note for note in results.notes] == [True] * noted


@pytest.mark.parametrize(
    ("example", "cause"),
    [
        (Place(*lonlat(70, 130)[::-1]), "look swapped"),
        (Place(35, 139), "look swapped"),
        (Place(*lonlat(300, 100)), r"latitude 30\.\d+\.$"),
        (Place(float("nan"), 0), "No tile covers"),
        (Place(*lonlat(70, 130), "field"), "These do: june, march"),
        (Window("june", 150, 0, 64, 64), "outside the image"),
        (Window("jun", 0, 0, 64, 64), "Did you mean"),
    ],
)
def test_a_wrong_place_is_explained(archive, example, cause):
    with pytest.raises(WavdexError, match=cause):
        archive.search([example])


def test_a_window_of_a_pair_is_that_of_its_files(archive, folder):
    views = (folder / f"source/pair/{side}.tif" for side in ("left", "right"))
    assert (
        archive.search([Window(ODD, 20, 30, 80, 64)]).hits
        == archive.query(*views, window=(20, 30, 80, 64)).hits
    )
    found = archive.search([Window("june", 10, 6, 64, 64)], other_scenes=True, k=99)
    assert (spots(found.hits)[0], found.notes) == (("march", 0, 0), [])
    assert {hit.scene for hit in found.hits} == {"march", "field", "fiji", ODD}


def test_a_window_needs_its_source(index, source, store):
    save(source / "a.tif", texture(0))
    index(methods=["GG"])
    save(source / "a.tif", texture(1), compress="deflate")
    assert "have changed" in Archive(store).search([Window("a", 0, 0, 64, 64)]).notes[0]
    source.rename(source.with_name("moved"))
    with pytest.raises(WavdexError, match=r"a\.tif is no longer there"):
        Archive(store).search([Window("a", 0, 0, 64, 64)])


HOLED = {"type": "Polygon", "coordinates": [ring(5, 5, 187, 187), ring(60, 60, 132, 132)]}
AROUND_THE_HOLE = {("june", x, y) for x in (0, 64, 128) for y in (0, 64, 128)} - {("june", 64, 64)}
ACROSS = [
    [[179.9999, -17.0001], [-179.9, -17.0001], [-179.9, -17.0002], [179.9999, -17.0002], [179.9999, -17.0001]]
]


@pytest.mark.parametrize(
    ("area", "expected"),
    [
        (HOLED, AROUND_THE_HOLE),
        (shapely.geometry.shape(HOLED), AROUND_THE_HOLE),
        (json.dumps({"type": "Feature", "geometry": HOLED}).encode("utf-8-sig"), AROUND_THE_HOLE),
        (json.dumps(HOLED).encode("utf-16"), AROUND_THE_HOLE),
        (geopandas.GeoSeries([shapely.geometry.shape(HOLED)], crs=4326).to_crs(UTM), AROUND_THE_HOLE),
        ({"type": "Polygon", "coordinates": ACROSS}, {("fiji", 64, 0)}),
        ({"type": "Point", "coordinates": [*lonlat(70, 3), 12]}, {("june", 64, 0)}),
        (
            {"type": "MultiPolygon", "coordinates": [[ring(1, 1, 5, 5)], [ring(520, 70, 530, 80)]]},
            {("june", 0, 0), ("field", 0, 0)},
        ),
        (shapely.box(-180, -90, 180, 0), {("fiji", x, y) for x in (0, 64) for y in (0, 64)}),
        (shapely.box(0, 0, 1, 1), set()),
    ],
    ids=["hole", "Shapely", "BOM", "UTF-16", "UTM", "across 180", "point", "two parts", "south", "elsewhere"],
)
def test_within(archive, area, expected):
    found = archive.query_tile("june", within=area, not_scenes=["march"], overlapping=True, k=99)
    assert (set(spots(found.hits)), "No tile is left" in "".join(found.notes)) == (expected, not expected)


@pytest.mark.parametrize(
    ("area", "cause"),
    [
        ("nowhere.geojson", "no file"),
        (b"PK\x03\x04\xff", "takes GeoJSON"),
        (b"[1, 2]", "takes GeoJSON"),
        ({"type": "Polygon", "coordinates": [[[0, 0], [1, 1]]]}, "takes GeoJSON"),
        ({"type": "FeatureCollection", "features": [{"type": "Feature", "geometry": None}]}, "no geometry"),
        (shapely.box(EAST, NORTH, EAST + 1, NORTH + 1), "in degrees"),
    ],
)
def test_a_wrong_area_is_explained(archive, area, cause):
    with pytest.raises(WavdexError, match=cause):
        archive.query_tile("june", within=area)


def test_since(index, source, store):
    def scenes(since):
        return {hit.scene for hit in Archive(store).query(texture(9), since=since, method="GG", k=99).hits}

    for seed, name in enumerate("abc"):
        save(source / f"{name}.tif", texture(seed))
    index(methods=["GG"])
    between = datetime.now()
    save(source / "b.tif", texture(7), compress="deflate")
    save(source / "d.tif", texture(8))
    (source / "c.tif").touch()
    index(methods=["wavcov"], relearn=True)
    assert (scenes(between), scenes(between.isoformat())) == ({"b", "d"},) * 2
    assert (scenes(date.today() - timedelta(1)), scenes(str(date.today() + timedelta(1)))) == (
        {*"abcd"},
        set(),
    )
    with pytest.raises(WavdexError, match="no date such as"):
        scenes("soon")


@pytest.mark.parametrize("text", ["2021-03-04T18:30+02:00", "4 March 2021 16:30 UTC", "2021/3/4 11:30 -0500"])
def test_a_time_keeps_its_zone(text):
    assert moment(text) == datetime(2021, 3, 4, 16, 30, tzinfo=UTC)


def test_older_stores_have_no_times(tmp_path, folder):
    shutil.unpack_archive(Path(__file__).parents[1] / "format1/stores.zip", tmp_path)
    former = Archive(next(tmp_path.glob("*/batches")).parent).query_tile("colour", since="2001")
    assert (former.hits, "does not say when 5" in former.notes[0]) == ([], True)
    part = parquet.read_table(next((folder / "store/scenes").glob("*/scenes.parquet")))
    mixed = SceneTable([part.slice(0, 1).drop_columns(["indexed", "fingerprint"]), part.slice(1)], folder)
    assert [entry.indexed is None for entry in mixed.entries].count(True) == 1


@pytest.mark.parametrize("k", [1, 5, 12, 99])
def test_each_place_is_one_hit(archive, k):
    every = archive.query_tile("june", 64, 64, overlapping=True, k=99).hits
    hits = archive.query_tile("june", 64, 64, k=k).hits
    assert (len(every), len(hits)) == (39, min(k, 9 + 3 * 4))
    shown = [each for hit in hits for each in (hit, *hit.folded)]
    assert sorted(spots(shown)) == sorted(spots(every[: len(shown)]))
    for first, second in combinations(hits, 2):
        if first.geometry and second.geometry:
            assert first.geometry.intersection(second.geometry).area < 0.25 * first.geometry.area
    assert {hits[0].scene, *hits[0].also_in} >= {"june", "twin"}
    if k == 99:
        assert [sorted([hit.scene, *hit.also_in]) for hit in hits].count(["june", "march", "twin"]) == 9


@pytest.mark.parametrize("options", [{"other_scenes": True}, {"where": ["date=2020"]}])
def test_the_same_ground_is_found_at_another_date(archive, options):
    assert spots(archive.query_tile("june", 64, 64, **options).hits)[0] == ("march", 64, 64)


def test_overlaps_are_measured_as_shapely_does():
    rng, square = np.random.default_rng(0), np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) - 0.5
    shifts = rng.integers(-2, 3, (300, 2)) / 2  # so that edges lie on each other, or nearly
    others = [square + shift + rng.normal(0, error, (4, 2)) for shift in shifts for error in (0, 1e-7)]
    others += [
        square @ turned(angle) * size + xy for angle, size, *xy in rng.uniform(0.2, [90, 2, 1, 1], (300, 4))
    ]
    own, shapes = shapely.Polygon(square), shapely.polygons(others)
    expected = shapely.area(shapely.intersection(own, shapes)) / np.minimum(shapely.area(shapes), 1)
    np.testing.assert_allclose(ground.shared_with_tile(np.array(others)), expected, atol=1e-6)


def test_many_copies_leave_room_for_k_hits_and_blank_scenes_are_no_copies(index, source, store):
    for number in range(12):
        save(source / f"copy{number:02}.tif", texture(0), blockysize=number + 1)
    for level in (0, 9):
        save(source / f"blank{level}.tif", np.full((64, 64), level, np.uint8))
    report = index(methods=["GG"])
    assert report.notes == {f"copy{n:02}": ["It is a copy of 'copy00'."] for n in range(1, 12)}
    assert [each["scene"] for each in Archive(store).info()["notes"]] == list(report.notes)
    assert [len(hit.folded) for hit in Archive(store).query_tile("copy03", k=6).hits] == [11] * 4 + [0] * 2
    assert index().notes == {}


@pytest.fixture(scope="module")
def chips(folder):
    for number in range(1, 4):  # as the views of one scene are named, were there only two
        save(folder / f"chips/img_{number}.png", texture(number, (64, 80), grain=number))
    for side, view in zip(("left", "right"), pair(5, grain=1.6), strict=False):
        save(folder / f"chips/=p_{side}.tif", view)
    (folder / "chips/broken.tif").write_text("no image")
    return folder / "chips"


def test_each_chip_is_answered_as_it_is_alone(archive, chips):
    answers = archive.query_each(chips, k=3, not_scenes=["fiji"])
    views = {"=p": ["=p_left.tif", "=p_right.tif"], **{f"img_{n}.png": [f"img_{n}.png"] for n in (1, 2, 3)}}
    assert {answer.chip: answer.hits for answer in answers if not answer.error} == {
        chip: archive.query(*(chips / name for name in names), k=3, not_scenes=["fiji"]).hits
        for chip, names in views.items()
    }
    assert (answers[1].chip, "cannot be read" in answers[1].error) == ("broken.tif", True)
    assert answers.to_geodataframe().groupby("chip").size().tolist() == [3, 1, 3, 3, 3]
    assert len(archive.query_each(chips, single=True, k=1)) == 6
    for options in ({"method": "nonsense"}, {"where": ["nonsense=1"]}):
        with pytest.raises(WavdexError, match="nonsense"):
            archive.query_each(chips, **options)


def test_each_from_the_command_line(folder, chips, tmp_path):
    files = ["--csv", tmp_path / "a.csv", "--geojson", tmp_path / "a.geojson"]
    done = wavdex("query", folder / "store", "--each", chips, "-k", 2, "--json", *files, status=3)
    printed, rows = json.loads(done.stdout), [*csv.DictReader(files[1].read_text("utf-8-sig").splitlines())]
    assert [row["chip"] for row in rows[:4]] == ["'=p", "'=p", "broken.tif", "img_1.png"]
    assert [(hit["scene"], hit["distance"]) for hit in printed["hits"]] == [
        (row["scene"], float(row["distance"])) for row in rows if not row["error"]
    ]
    assert geopandas.read_file(files[3])["chip"].tolist()[1:3] == ["=p", "broken.tif"]
    lines = run("query", folder / "store", "--each", chips, "-k", 2).splitlines()
    assert (len(lines), lines[0][:4], lines[-1][:19]) == (10, "Chip", "Failed: broken.tif:")


def test_the_command_line_and_the_api_answer_as_python_does(archive, api, folder, tmp_path):
    (area := tmp_path / "area.geojson").write_text(json.dumps(HOLED), "utf-8-sig")
    (lon, lat), since = lonlat(70, 130), (folder / "between").read_text()
    for example, words, like in (
        (Place(lon, lat), ["--lonlat", f"{lon},{lat}"], f"lonlat:{lon},{lat}"),
        (
            Place(lon, lat, "march"),
            ["--lonlat", f"{lon},{lat}", "--scene", "march"],
            f"lonlat:march@{lon},{lat}",
        ),
        (Window(ODD, 8, 9, 70, 64), ["--scene", ODD, "--window", "8,9,70,64"], f"window:{ODD}@8,9,70,64"),
    ):
        expected = [(h.scene, h.distance) for h in archive.search([example], within=area, since=since).hits]
        asked = {"like": like, "since": since}
        answers = [
            json.loads(run("query", folder / "store", *words, "--within", area, "--since", since, "--json")),
            api.get("/api/search", params=asked | {"within": json.dumps(HOLED)}).json(),
            api.post("/api/search", params=asked, content=area.read_bytes()).json(),
            api.post("/api/each", params=asked, content=area.read_bytes()).json(),
        ]
        assert [scene for scene, _ in expected] == ["march"] * 9
        assert [[(h["scene"], h["distance"]) for h in each["hits"]] for each in answers] == [expected] * 4
        assert api.get("/api/picture.jpg", params={"of": like}).status_code == 200


def test_the_api_takes_no_path_and_goes_on_after_a_bad_chip(api, chips, tmp_path):
    (area := tmp_path / "area.geojson").write_text(json.dumps(HOLED))
    for within in (str(area), json.dumps(str(area))):
        assert api.get("/api/search", params={"like": "tile:june@0,0", "within": within}).status_code == 400
    upload = api.post("/api/uploads", content=(chips / "img_1.png").read_bytes()).json()["id"]
    asked = {"like": ["upload:gone", f"upload:{upload}", "lonlat:1,2"], "name": [*"abc"], "k": 2}
    rows = csv.DictReader(api.get("/api/each.csv", params=asked).content.decode("utf-8-sig").splitlines())
    assert [(row["chip"], bool(row["error"])) for row in rows] == [
        ("a", True),
        *[("b", False)] * 2,
        ("c", True),
    ]


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--lonlat", "1"],
        ["--lonlat", "1,2", "--at", "0,0"],
        ["--window", "0,0,64,64"],
        ["--each", ".", "--scene", "june"],
        ["--each", "nowhere"],
    ],
    ids=str,
)
def test_options_that_do_not_go_together(folder, words):
    with pytest.raises(WavdexError, match=r"--lonlat|--each"):
        run("query", folder / "store", *words)


def test_a_plain_query_loads_no_geometry_library(folder):
    script = (
        f"import sys, wavcore; wavcore.Archive({str(folder / 'store')!r}).query_tile('june');"
        "print({'shapely', 'pyproj', 'geopandas'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_results_in_a_notebook(archive):
    results, tags, texts = pickle.loads(pickle.dumps(archive.query_tile(ODD, k=99))), [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(results._repr_html_())
    assert (tags.count("img"), "b" in tags, f"1. {ODD}" in texts) == (len(results.hits) + 1, False, True)
    frame = results.to_geodataframe()
    assert frame["distance"].tolist() == [hit.distance for hit in results.hits]
    field = frame[frame["scene"] == "field"]
    assert field.to_crs(UTM).total_bounds == pytest.approx(
        [EAST + 512, NORTH - 192, EAST + 640, NORTH - 64], abs=0.01
    )
    assert (set(field["manifest_geometry"]), frame.geometry[0]) == ({"=1+1"}, None)
    assert archive.query_tile(ODD, where=["label=none"]).to_geodataframe().empty


def test_an_export_is_geoparquet(folder, index, source, store, tmp_path):
    run("export", folder / "store", tmp_path / "placed.parquet")
    frame = geopandas.read_parquet(tmp_path / "placed.parquet")
    assert frame[frame["scene"] == "june"].to_crs(UTM).area.tolist() == pytest.approx([64**2] * 9, rel=1e-4)
    save(source / "a.tif", texture(0))
    index(methods=["GG"])
    run("export", store, tmp_path / "plain.parquet")
    assert geopandas.read_parquet(tmp_path / "plain.parquet").geometry.isna().tolist() == [True] * 4


def likeness(archive, results, hits):
    return results.likeness.scores(np.array([*map(archive.row_of, hits)]))


def sampled(path, places):
    with rasterio.open(path) as file:
        points = Transformer.from_crs("EPSG:4326", file.crs, always_xy=True).itransform(places)
        return np.ravel([*file.sample(points)])


def test_a_map_of_several_scenes(archive, api, folder, tmp_path):
    scenes, out = ["june", "march", "field", "twin"], tmp_path / "map.tif"
    words = [
        "query",
        folder / "store",
        "--scene",
        "june",
        *(f"--in-scene={each}" for each in scenes),
        "--map",
        out,
    ]
    run(*words)
    results = archive.query_tile("june", in_scenes=scenes)
    june, march, field = likeness(archive, results, [Tile(each, 64, 64) for each in scenes[:3]])
    found = sampled(out, [lonlat(100, 100), lonlat(600, 150), lonlat(300, 100), lonlat(600, 10)])
    np.testing.assert_allclose(found, [max(june, march), field, np.nan, np.nan], rtol=1e-6)
    with rasterio.open(out) as file:
        assert (file.dtypes, file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (("float32",), "COG")
        assert tuple(file.bounds) == pytest.approx([EAST, NORTH - 198, EAST + 640, NORTH], abs=0.01)
    assert (
        api.get("/api/search.tif", params={"like": "tile:june@0,0", "in_scene": scenes}).content
        == out.read_bytes()
    )
    with pytest.raises(WavdexError, match="--overwrite"):
        run(*words)
    with pytest.raises(WavdexError, match="is an input"):
        archive.write_map(results, folder / "source/field.tif", overwrite=True)
    assert "no place on Earth" in archive.write_map(results, out, overwrite=True)[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "spread over"),
        ({"in_scenes": ["twin", ODD]}, "cannot share"),
        ({"where": ["label=none"]}, "no tile"),
    ],
)
def test_a_map_that_cannot_be_is_refused(archive, tmp_path, options, cause):
    with pytest.raises(WavdexError, match=cause):
        archive.write_map(archive.query_tile("june", **options), tmp_path / "map.tif")
    assert not [*tmp_path.iterdir()]


def test_a_scene_with_no_place_gets_its_pixel_grid(archive, tmp_path):
    archive.write_map(results := archive.query_tile("june", in_scenes=["twin"]), tmp_path / "map.tif")
    tiles = [Tile("twin", x, y) for y in (0, 64, 128) for x in (0, 64, 128)]
    with rasterio.open(tmp_path / "map.tif") as file:
        expected = np.kron(likeness(archive, results, tiles).reshape(3, 3), np.ones((64, 64)))
        np.testing.assert_allclose(file.read(1), expected, rtol=1e-6)
        assert (file.crs, file.transform.is_identity) == (None, True)


@pytest.mark.parametrize(
    "place",
    [
        {
            "crs": UTM,
            "transform": Affine.translation(EAST, NORTH) @ Affine.rotation(30) @ Affine.scale(2, -2),
        },
        {"crs": "EPSG:4326", "transform": from_origin(179.999, -17, 1e-5, 1e-5)},
        {"crs": "EPSG:3031", "transform": from_origin(-70, 60, 1, 1)},
        {"rpcs": RawPair(shape=(64, 64)).rpcs()[1]},
    ],
    ids=["turned", "across 180", "round a pole", "RPCs"],
)
def test_each_tile_has_its_own_likeness_at_its_centre(index, source, store, tmp_path, place):
    save(source / "a.tif", texture(0, (136, 160)), **place)
    index(stride=24, methods=["GG"])
    archive = Archive(store)
    results = archive.query_tile("a", overlapping=True, k=99)
    archive.write_map(results, tmp_path / "map.tif")
    places = [(hit.lon, hit.lat) for hit in results.hits]
    np.testing.assert_allclose(
        sampled(tmp_path / "map.tif", places), likeness(archive, results, results.hits), 1e-6
    )
    assert [archive.search([Place(*each)], k=1).hits[0].lon for each in places] == [lon for lon, _ in places]
