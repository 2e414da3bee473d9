"""Where tiles lie on the Earth."""

import json

import numpy as np
import pytest
import shapely
from pyproj import Transformer
from rasterio.transform import Affine, from_bounds, from_origin

from conftest import wavdex
from satellites import DEGREES_PER_PIXEL, GROUND_HEIGHT, ORIGIN, RawPair
from scenes import save, texture
from wavcore import Archive
from wavcore.rasters.opening import open_views
from wavcore.search.hits import table_of
from wavcore.viewer.tables import as_geojson

PAIR = RawPair()
RPCS = PAIR.rpcs()[1]
CLOSE = from_bounds(
    *(ORIGIN + [-10, 400] * DEGREES_PER_PIXEL), *(ORIGIN + [400, -10] * DEGREES_PER_PIXEL), 50, 50
)


def hits(store, **options):
    return Archive(store).query(texture(9), k=99, overlapping=True, **options).hits


def worst_error(store, height=lambda places: GROUND_HEIGHT):
    """In pixels, between tiles' centres and where their stored places are seen."""
    found = hits(store)
    places = np.array([[hit.lon, hit.lat] for hit in found])
    centres = [[hit.x + hit.width / 2 - 0.5, hit.y + hit.height / 2 - 0.5] for hit in found]
    return np.abs(PAIR.to_right(places, np.broadcast_to(height(places), len(places))) - centres).max()


def rpc_text(rpcs):
    lines = []
    for name, value in rpcs.to_gdal().items():
        values = value.split()
        lines += (
            [f"{name}_{n}: {each}" for n, each in enumerate(values, 1)]
            if values[1:]
            else [f"{name}: {value}"]
        )
    return "\n".join(lines) + "\n"


def pam(lon):
    return (
        f"<PAMDataset><SRS>EPSG:4326</SRS><GeoTransform>{lon},1e-5,0,45,0,-1e-5</GeoTransform></PAMDataset>"
    )


def test_sidecars_that_come_change_and_go(index, source, store):
    save(source / "a.tif", texture(0))
    index(resolution=0)
    for lon in (10, 20):
        (source / "a.tif.aux.xml").write_text(pam(lon))
        assert (index().indexed, hits(store)[0].lon) == (1, pytest.approx(lon, abs=0.01))
    (source / "a.tif.aux.xml").write_text(
        pam(20).replace("<SRS>", '<Metadata><MDI key="a">b</MDI></Metadata><SRS>')
    )
    assert index().indexed == 0
    (source / "a.tif.aux.xml").write_text("<PAMDataset><SRS>EPSG:4326</SRS></PAMDataset>")
    for lon in (30, 40):
        (source / "A.TfW").write_text(f"1e-5\n0\n0\n-1e-5\n{lon}\n45\n")
        assert (index().indexed, hits(store)[0].lon) == (1, pytest.approx(lon, abs=0.01))
    (source / "A.TfW").unlink()
    assert (index().indexed, hits(store)[0].lon) == (1, None)


@pytest.mark.parametrize("name", ["a_rpc.txt", "a_RPC.txt", "A_Rpc.Txt"])
def test_rpcs_are_found_in_any_letter_case(index, source, store, name):
    save(source / "a.tif", PAIR.right)
    index(tile=128)
    (source / name).write_text(rpc_text(RPCS))
    assert (index(tile=128).indexed, worst_error(store, lambda places: 200) < 0.1) == (1, True)


def test_a_pleiades_tile_needs_its_dim_file(index, source, store):
    tags = {name.replace("_COEFF", "_COEFF_{}"): value.split() for name, value in RPCS.to_gdal().items()}
    fields = "".join(
        f"<{name.format(n)}>{value}</{name.format(n)}>"
        for name, values in tags.items()
        for n, value in enumerate(values, 1)
    )
    model = f"<Inverse_Model>{fields}</Inverse_Model><RFM_Validity>{fields}</RFM_Validity>"
    for column in (1, 2):
        save(source / f"IMG_PHR1A_P_001_R1C{column}.TIF", texture(column))
    (source / "RPC_PHR1A_P_001.XML").write_text(
        f"<Dimap_Document><Rational_Function_Model><Global_RFM>{model}</Global_RFM>"
        "</Rational_Function_Model></Dimap_Document>"
    )
    report = index()
    assert {hit.scene[-4:]: hit.lon is not None for hit in hits(store)} == {"R1C1": True, "R1C2": False}
    assert ["DIM file" in note for note in report.notes["IMG_PHR1A_P_001_R1C2"]] == [True]
    (source / "DIM_PHR1A_P_001.XML").write_text(
        "<Dimap_Document><Raster_Data><Raster_Dimensions><Tile_Set><Regular_Tiling>"
        '<NTILES_SIZE nrows="128" ncols="128"/><NTILES_COUNT ntiles_R="1" ntiles_C="2"/>'
        "</Regular_Tiling></Tile_Set></Raster_Dimensions><Data_Access><Data_Files>"
        '<Data_File tile_R="1" tile_C="1"><DATA_FILE_PATH href="IMG_PHR1A_P_001_R1C1.TIF"/></Data_File>'
        '<Data_File tile_R="1" tile_C="2"><DATA_FILE_PATH href="IMG_PHR1A_P_001_R1C2.TIF"/></Data_File>'
        "</Data_Files></Data_Access></Raster_Data></Dimap_Document>"
    )
    index()
    lons = {hit.scene[-4:]: hit.lon for hit in hits(store) if (hit.x, hit.y) == (0, 0)}
    assert lons["R1C2"] - lons["R1C1"] == pytest.approx(128 * DEGREES_PER_PIXEL[0], rel=0.01)


def laid_on_a_map(path, shift=0):
    """The right view as if all its ground were at 100 m, and then moved."""
    corner = ORIGIN + (np.multiply(GROUND_HEIGHT - 100, [0.3, -0.2]) - 0.5 + shift) * DEGREES_PER_PIXEL
    grid = Affine.translation(*corner) @ Affine.scale(*DEGREES_PER_PIXEL)
    return save(path, PAIR.right, rpcs=RPCS, crs="EPSG:4326", transform=grid)


def test_an_ortho_ready_file_is_placed_by_its_rpcs_where_heights_are_known(index, source, store, tmp_path):
    laid_on_a_map(source / "right.tif")
    dem = save(tmp_path / "dem.tif", np.full((50, 50), GROUND_HEIGHT, "f4"), crs="EPSG:4326", transform=CLOSE)
    index(tile=128)
    index(tile=128, store=tmp_path / "draped", dem=dem)
    save(source / "left.tif", PAIR.left, rpcs=PAIR.rpcs()[0])
    index(tile=128, store=tmp_path / "stereo", methods=["GG"])
    assert worst_error(store, lambda places: 100) < 0.1
    assert (worst_error(tmp_path / "draped") < 0.1, worst_error(tmp_path / "stereo") < 4) == (True, True)


def test_rpcs_that_outlived_an_orthorectification_are_not_used(tmp_path):
    with open_views([laid_on_a_map(tmp_path / "a.tif", shift=100)]) as (view,):
        centre = view.box.centre[None]
        np.testing.assert_array_equal(
            view.georeference.ground(centre, np.array([700])), view.projection.ground(centre)
        )


@pytest.mark.parametrize("slope", [0, 0.4])
def test_a_dem_clipped_close_round_a_mountain(index, source, store, tmp_path, slope):
    def height(places):
        return GROUND_HEIGHT + slope * (0.5 * (places[..., 0] - ORIGIN[0]) / DEGREES_PER_PIXEL[0] - 90)

    centres = np.stack(CLOSE @ np.meshgrid(*[np.arange(50) + 0.5] * 2), axis=-1)
    dem = save(tmp_path / "dem.tif", height(centres).astype("f4"), crs="EPSG:4326", transform=CLOSE)
    save(source / "a.tif", PAIR.right, rpcs=RPCS)
    index(tile=128, dem=dem)
    assert worst_error(store, height) < 0.1


def test_a_dem_above_the_geoid_is_converted_or_refused(source, store, tmp_path):
    save(source / "a.tif", PAIR.right, rpcs=RPCS)
    dem = np.full((50, 50), GROUND_HEIGHT - 50, "f4")
    options = ["--dem", save(tmp_path / "dem.tif", dem, crs="EPSG:4326+3855", transform=CLOSE), "--tile", 128]
    run = ["index", source, store, *options, "--method", "GG", "--no-monitor", "--workers", 1]
    grids = {"PROJ_USER_WRITABLE_DIRECTORY": str(tmp_path / "grids")}
    assert "Put PROJ's grid us_nga_egm08_25.tif in" in wavdex(*run, status=1, **grids).stderr
    geoid = np.full((4, 4), 50, "f4")
    save(tmp_path / "grids/us_nga_egm08_25.tif", geoid, crs="EPSG:4326", transform=from_origin(3, 46, 1, 1))
    wavdex(*run, **grids)
    assert worst_error(store) < 0.1


@pytest.mark.parametrize(
    ("crs", "grid"),
    [
        ("EPSG:4326", from_origin(200, 20, 1e-4, 1e-4)),
        ("EPSG:4326", from_origin(179.995, 20, 1e-4, 1e-4)),
        ("EPSG:32660", Affine.translation(833_600, 1000) @ Affine.rotation(30) @ Affine.scale(10, -10)),
        ("EPSG:3031", from_origin(-40_000, 30_000, 1000, 1000)),
        ("EPSG:3413", from_origin(-64_000, 64_000, 1000, 1000)),
        ("EPSG:2263", Affine.translation(990_000, 200_000) @ Affine.rotation(45) @ Affine.scale(30, -30)),
    ],
    ids=["past 180", "across 180", "turned across 180", "round a pole", "at a pole", "turned, in feet"],
)
def test_footprints_and_boxes_in_any_crs(index, source, store, crs, grid):
    save(source / "a.tif", texture(0), crs=crs, transform=grid)
    index(resolution=0, methods=["GG"])
    found, to_degrees = hits(store), Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    features = json.loads(as_geojson(table_of(found)))["features"]
    shapes = [shapely.from_geojson(json.dumps(feature["geometry"])) for feature in features]
    assert all(shapely.is_valid(shapes))
    assert np.abs([*shapely.bounds(shapes).ravel(), *(hit.lon for hit in found)]).max() <= 180
    for x, y in np.random.default_rng(0).uniform(3, 61, (12, 2)) + np.repeat(
        [[0, 0], [64, 0], [0, 64]], 4, 0
    ):
        lon, lat = to_degrees.transform(*grid @ (x, y))
        lon, own = (lon + 180) % 360 - 180, [(x // 64 * 64, y // 64 * 64)]
        holding = shapely.contains_xy(shapes, lon, lat)
        assert [(hit.x, hit.y) for hit, holds in zip(found, holding, strict=True) if holds] == own
        assert [(hit.x, hit.y) for hit in hits(store, bbox=[lon, lat, lon + 1e-7, lat + 1e-7])] == own


@pytest.mark.parametrize(
    ("crs", "grid", "metres"),
    [
        ("EPSG:3031", from_origin(-64, 64, 1, 1), [1 / 0.97277] * 2),  # its scale factor at the pole
        ("EPSG:4326", from_origin(179.99936, 0, 1e-5, 1e-5), [1.11319, 1.10574]),
        ("EPSG:2263", from_origin(990_000, 200_000, 1, 1), [0.3048] * 2),
    ],
)
def test_pixel_sizes(tmp_path, crs, grid, metres):
    with open_views([save(tmp_path / "a.tif", texture(0), crs=crs, transform=grid)]) as (view,):
        assert view.resolution == pytest.approx(metres, rel=1e-4)
