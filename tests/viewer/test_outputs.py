"""Filters, explanations, and results as files."""

import csv
import json

import numpy as np
import pytest
from pyarrow import parquet
from rasterio.features import is_valid_geom
from rasterio.transform import from_origin

from conftest import wavdex
from scenes import save, save_pair, texture
from wavcore import Archive, Hit, Tile, WavdexError
from wavcore.methods import METHODS
from wavcore.search import explanations
from wavcore.search.hits import table_of
from wavcore.viewer import tables

ROWS = [
    "left,Date,cloud,lon",
    "paris.tif,20210304,5,=1+1",
    "fiji.tif,2021/6/30 10:15,12.5,",
    "plain.tif,,40,",
]


@pytest.fixture
def archive(index, source, store):
    for seed, (name, lon, lat) in enumerate([("paris", 2.3, 48.9), ("fiji", 179.999, -17)]):
        save(
            source / f"{name}.tif",
            texture(seed),
            crs="EPSG:4326",
            transform=from_origin(lon, lat, 1e-5, 1e-5),
        )
    save(source / "plain.tif", texture(2))
    (source / "m.csv").write_text("\n".join(ROWS))
    index(source / "m.csv", resolution=0)
    return Archive(store)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"in_scenes": ["fiji", "plain"], "not_scenes": ["plain"]}, {"fiji": 4}),
        ({"where": ["DATE=2021..2021-06"]}, {"paris": 4, "fiji": 4}),
        ({"where": ["date=2021-03-05.."]}, {"fiji": 4}),
        ({"where": ["date=..2021-03-04", "cloud=5"]}, {"paris": 4}),
        ({"where": ["cloud=6..100"]}, {"fiji": 4, "plain": 4}),
        ({"where": ["label=PLAIN"]}, {"plain": 4}),
        ({"where": ["cloud=99"]}, {}),
        ({"bbox": [2, 48, 2.3005, 49]}, {"paris": 2}),
        ({"bbox": [-179.9999, -18, -179, -16]}, {"fiji": 2}),
        ({"bbox": [179, -18, -179, -16]}, {"fiji": 4}),
        ({"bbox": [-180, -90, 180, 90]}, {"paris": 4, "fiji": 4}),
    ],
    ids=str,
)
def test_filters(archive, options, expected):
    names, counts = np.unique(
        [hit.scene for hit in archive.query(texture(9), **options).hits], return_counts=True
    )
    assert dict(zip(names.tolist(), counts, strict=True)) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": ["sensor=a"]}, "label, date, cloud"),
        ({"where": ["cloud>=5"]}, "LOW..HIGH"),
        ({"where": ["date=04/03/2021.."]}, "ambiguous"),
        ({"where": ["cloud=2021-03.."]}, "needs dates such as"),
        ({"bbox": [2, 49, 3, 48]}, "WEST,SOUTH"),
    ],
)
def test_a_wrong_filter_is_explained(archive, options, cause):
    with pytest.raises(WavdexError, match=cause):
        archive.query(texture(9), **options)


def test_hits_are_not_copies_of_one_spot(index, source, store):
    save(source / "a.tif", texture(0, (256, 256)))
    index(stride=16)
    apart, every = (
        Archive(store).query_tile("a", 96, 96, k=8, overlapping=kept).hits for kept in (False, True)
    )

    def most_shared(hits):
        gaps = np.abs([(a.x - b.x, a.y - b.y) for a in hits for b in hits if a is not b])
        return (64 - gaps).clip(0).prod(axis=1).max() / 64**2

    assert (len(apart), apart[0]) == (8, every[0])
    assert most_shared(apart) < 0.25 < 0.7 < most_shared(every)


def test_a_query_writes_its_hits(archive, source, store, tmp_path):
    files = {
        option: tmp_path / f"hits.{suffix}"
        for option, suffix in (("--csv", "csv"), ("--geojson", "geojson"), ("--picture", "png"))
    }
    wavdex(
        "query",
        store,
        "--scene",
        "paris",
        "--where",
        "cloud=..50",
        *(word for each in files.items() for word in each),
    )
    rows = list(csv.DictReader(files["--csv"].read_text("utf-8-sig").splitlines()))
    assert (len(rows), rows[0]["scene"], rows[0]["date"], rows[0]["manifest_lon"]) == (
        12,
        "paris",
        "20210304",
        "'=1+1",
    )
    assert float(rows[0]["lon"]) == pytest.approx(2.30032, abs=1e-6)
    assert any(row["lat"].startswith("-17") for row in rows)
    features = json.loads(files["--geojson"].read_text())["features"]
    kinds = [each["geometry"] and each["geometry"]["type"] for each in features]
    assert [kinds.count(kind) for kind in ("Polygon", "MultiPolygon", None)] == [6, 2, 4]
    assert all(is_valid_geom(each["geometry"]) for each in features if each["geometry"])
    assert (
        "manifest" in wavdex("query", store, "--scene", "paris", "--csv", source / "m.csv", status=1).stderr
    )


@pytest.mark.parametrize("west", [10, 179.5, -180.5])
@pytest.mark.parametrize("turn", [1, -1])
def test_rings_are_closed_anticlockwise_and_in_range(west, turn):
    corners = [[(west + x + 180) % 360 - 180, y] for x, y in [(0, 0), (1, 0), (1, 2), (0, 2)][::turn]]
    hit = Hit("a", 0, 0, 1, 1, 0, "", west + 0.5, 1, corners)
    (feature,) = json.loads(tables.as_geojson(table_of([hit])))["features"]
    shape = feature["geometry"]
    rings = [
        np.array(each[0])
        for each in ([shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"])
    ]
    areas = [(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 for x, y in (ring.T for ring in rings)]
    assert (min(areas) > 0, sum(areas)) == (True, pytest.approx(2))
    assert all((ring[0] == ring[-1]).all() and np.abs(ring[:, 0]).max() <= 180 for ring in rings)


def test_export(archive, index, source, store, tmp_path):
    index(save_pair(tmp_path / "more/zone", 0)[0].parents[1])
    wavdex("export", store, tmp_path / "all.parquet")
    table, snapshot = parquet.read_table(tmp_path / "all.parquet").to_pydict(), Archive(store).snapshot
    assert table["scene"] == np.repeat(["fiji", "paris", "plain", "zone"], 4).tolist()
    assert (table["x"][:2], table["date"][4], table["lon"][8]) == ([0, 64], "20210304", None)
    np.testing.assert_array_equal(
        table["gg-right"], snapshot.signatures(METHODS["GG"].terms[0]).reshape(16, -1)
    )
    assert [each is None for each in table["wavcov-relief"]] == [True] * 12 + [False] * 4


def test_the_evaluation_report(index, source, store, tmp_path):
    for seed, name in enumerate(["<i>a", "b", "c"]):
        save(source / f"{name}.tif", texture(seed, grain=1 + (name == "c")))
    index()
    wavdex(
        "evaluate", store, "--no-monitor", "--workers", 1, "--method", "GG", "--report", tmp_path / "r.html"
    )
    page = (tmp_path / "r.html").read_text()
    assert page.count('src="data:image/') == page.count("src=") == 3
    assert "<td>c</td><td>100.0%</td>" in page
    assert ("<i>" in page, "&lt;i&gt;a" in page) == (False, True)


@pytest.mark.parametrize("method", ["wavcov", "GG-RL-GG-D"])
def test_why_and_where(index, source, store, method):
    for name, seed, grain, relief in (("own", 0, 0.7, 0.1), ("hills", 1, 0.7, 5), ("coarse", 2, 1.1, 0.1)):
        save_pair(source / name, seed, shape=(256, 384), grain=grain, relief=relief)
    index(tile=128, methods=[method])
    archive = Archive(store)
    results, snapshot = archive.query_tile("own", relief=0.3), archive.snapshot
    hills, coarse = (
        explanations.why(snapshot, results, archive.row_of(Tile(name))) for name in ("hills", "coarse")
    )
    assert hills["parts"]["relief"] > coarse["parts"]["relief"] + 0.2
    assert [sum(each.values()) for each in coarse.values()] == pytest.approx([1, 1])
    assert max(coarse["scales"], key=coarse["scales"].get) == "2 px"
    heat = explanations.resemblance(results, np.arange(18)).reshape(3, 6)
    assert (heat[2, 0], heat.mean(axis=1).argmax()) == (1, 2)
