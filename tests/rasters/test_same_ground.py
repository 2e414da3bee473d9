"""However a file stores the ground, it is read alike and found again."""

import http.server
import os
import threading

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rasterio.enums import ColorInterp, Resampling
from rasterio.transform import from_origin
from rasterio.vrt import WarpedVRT

import satellites
from conftest import contents, wavdex
from satellites import RawPair
from scenes import load, pair, save, save_pair, save_pairs, texture
from wavcore import Archive
from wavcore.methods import GG_DISPARITY
from wavcore.models import ggd
from wavcore.models.contrast import standard_colour, standard_grey
from wavcore.planes import Box
from wavcore.rasters.opening import open_views
from wavcore.sources.listing import list_scenes

RGB = np.stack([texture(0), texture(1, grain=3), texture(2)])
LUMINANCE = np.tensordot([0.299, 0.587, 0.114], RGB, 1)
CORNER = np.add(*np.indices((128, 128))) < 60
SIRV = "SIRV-RDCL-3N-GG-D-1"
ON_MAP = {"crs": "EPSG:32631", "transform": from_origin(500_000, 4_800_000, 0.5, 0.5)}


def grey(path, box=None, size=None):
    with open_views([path]) as (view,):
        view = view.resized(*size) if size else view
        return view.plane(box or view.box, 255).pixels


def tagged(path, **tags):
    with rasterio.open(path, "r+") as file:
        for name, value in tags.items():
            setattr(file, name, value)
    return path


def vrt(path, source, bands):
    """`bands` holds each band's data type and no-data value."""
    body = "".join(
        f'<VRTRasterBand dataType="{kind}" band="{n}">'
        f"{f'<NoDataValue>{mark}</NoDataValue>' * (mark is not None)}"
        f"<SimpleSource><SourceFilename>{source}</SourceFilename><SourceBand>{n}</SourceBand></SimpleSource>"
        "</VRTRasterBand>"
        for n, (kind, mark) in enumerate(bands, 1)
    )
    path.write_text(f'<VRTDataset rasterXSize="128" rasterYSize="128">{body}</VRTDataset>')
    return path


def first(results):
    return results.hits[0].scene, results.hits[0].x, results.hits[0].y


@given(st.floats(-6, 4), st.floats(-20, 20))
def test_standard_tiles_have_no_gain_or_offset(log_gain, offset):
    gain, tiles, hues = 10**log_gain, LUMINANCE[None], RGB[None, :2, ::2, ::2] - 120.0
    changed = (gain * (tiles + 100 * offset)).astype(np.float32)
    np.testing.assert_allclose(standard_grey(changed), standard_grey(tiles), atol=0.01)
    np.testing.assert_allclose(standard_colour(changed, gain * hues), standard_colour(tiles, hues), atol=0.01)
    assert np.percentile(standard_grey(changed), [1, 99]) == pytest.approx([48, 208], abs=4)


def test_a_flat_tile_stays_flat_and_a_speck_shows():
    tiles = np.full((2, 64, 64), 1000, np.float32)
    tiles[0, ::3] += 0.001
    tiles[1, 9, 9] = 1010
    assert np.ptp(standard_grey(tiles), axis=(1, 2)).tolist() == [0, 160]


def test_what_is_stored_for_a_scene_depends_on_that_scene_alone(index, source, store, tmp_path):
    hot, saturated = texture(0) / np.float32(255), texture(1).astype(np.uint16) * 8
    for name, pixels in {"float": hot, "eleven": saturated}.items():
        save(tmp_path / f"alone/{name}.tif", pixels)
    index(tmp_path / "alone", tmp_path / "clean", methods=["GG"])
    hot[5, 5], saturated[5, 5] = 9, 65535
    save(source / "dark.tif", texture(2).astype(np.uint16) // 3)
    index(methods=["GG"])
    for name, pixels in {"float": hot, "eleven": saturated, "sixteen": texture(3) * np.uint16(257)}.items():
        save(source / f"{name}.tif", pixels)
    index()
    untouched = {key: value for key, value in contents(tmp_path / "clean").items() if key[1:3] != (0, 0)}
    assert untouched.items() <= contents(store).items()
    levels = {scene.id: scene.white_levels for scene in Archive(store).snapshot.scenes}
    assert levels == {"dark": [255], "eleven": [4095], "float": [1], "sixteen": [65535]}
    found = Archive(store).query(source / "eleven.tif", window=(64, 0, 64, 64), method="GG")
    assert (first(found), found.hits[0].distance < 1e-6) == (("eleven", 64, 0), True)


def test_a_place_is_found_after_any_gain_and_offset_or_a_stretched_jpeg(index, source, store, tmp_path):
    scenes = [texture(seed, (256, 256), 1 + seed / 9).astype(np.uint16) * (2 + seed) for seed in range(6)]
    for number, pixels in enumerate(scenes):
        save(source / f"{number}.tif", pixels)
    scenes[0][140, 140] = 65535
    index(tile=128)
    archive = Archive(store)
    for number, pixels in enumerate(scenes):
        tile = pixels[128:, 128:].astype(float)
        low, high = np.percentile(tile, [1, 99])
        stretched = (255 * (tile - low) / (high - low)).clip(0, 255).round().astype(np.uint8)
        Image.fromarray(stretched).save(tmp_path / "q.jpg", quality=75)
        for query in (tile * 1e-6, tile * 40 - 9000, tile * 0.001 + 290, stretched, tmp_path / "q.jpg"):
            assert first(archive.query(query)) == (str(number), 128, 128)


@pytest.mark.parametrize(("gain", "offset"), [(1e-5, 0), (0.002, 280), (200, 0)])
def test_a_pair_is_matched_at_any_gain(index, source, store, gain, offset):
    index(save_pairs(source, relief=3))
    views = (gain * load(source / f"s1/{side}.tif")[0].astype(float) + offset for side in ("left", "right"))
    results = Archive(store).query(*views, window=(64, 0, 64, 64), relief=1)
    assert (first(results), results.hits[0].distance < 0.1) == (("s1", 64, 0), True)


@pytest.mark.parametrize(("fill", "dtype", "reach"), [(0, "u1", 60), (-9999, "f4", 60), (255, "u1", 150)])
def test_an_untagged_collar_is_a_gap_but_a_lake_is_not(tmp_path, fill, dtype, reach):
    pixels = np.tile(RGB.clip(1, 254), (2, 2)).astype(dtype)
    collar = np.add(*np.indices((256, 256))) < reach
    pixels[:, collar] = pixels[:, 170:220, 170:220] = fill
    path = save(tmp_path / "a.tif", pixels)
    np.testing.assert_array_equal(np.isnan(grey(path)), collar)
    np.testing.assert_array_equal(np.isnan(grey(path, Box(10, 10, 99, 99))), collar[10:109, 10:109])
    halved = grey(path, size=(128, 128))
    assert np.isnan(halved[collar[::2, ::2]]).all()
    assert np.isnan(halved).mean() < 1.4 * collar.mean()


def test_a_collar_is_found_from_inside_a_large_scene_and_through_jpeg(tmp_path):
    pixels = np.tile(texture(0), (20, 20))
    collar = np.add(*np.indices(pixels.shape)) < 900
    pixels[collar], window = 0, Box(400, 400, 128, 128)
    np.testing.assert_array_equal(
        np.isnan(grey(save(tmp_path / "a.tif", pixels), window)), collar[400:528, 400:528]
    )
    assert np.isnan(grey(save(tmp_path / "a.jpg", pixels), window))[collar[400:528, 400:528]].all()


def test_glare_a_saturated_roof_and_water_that_jpeg_flattened_are_no_collar(tmp_path):
    water = np.where(np.arange(256) < 150, 40, texture(0, (256, 256))).astype(np.uint8)
    assert not np.isnan(grey(save(tmp_path / "a.jpg", water))).any()
    glare = (texture(0, (256, 256)) + 5.0 * np.arange(60, -196, -1).clip(0)).clip(0, 255).astype(np.uint8)
    assert (glare[:, :9] == 255).all()
    assert not np.isnan(grey(save(tmp_path / "glare.tif", glare))).any()
    pixels = texture(0)
    pixels[:30, 20:90] = 255
    assert not np.isnan(grey(save(tmp_path / "a.tif", pixels))).any()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "float32"])
@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_zero_alpha_is_a_gap_beside_nodata(tmp_path, dtype, count):
    bands = np.stack([*[texture(0).clip(2)] * count, 255 * ~CORNER]).astype(dtype)
    bands[:count, 100:, 100:] = 1
    meanings = [ColorInterp.gray, *[ColorInterp.undefined] * (count - 1), ColorInterp.alpha]
    path = tagged(save(tmp_path / "a.tif", bands, nodata=1, photometric="minisblack"), colorinterp=meanings)
    np.testing.assert_allclose(grey(path), np.where(CORNER | (bands[0] == 1), np.nan, bands[0]), atol=1e-3)


def test_each_band_has_its_own_type_and_nodata(tmp_path):
    bands = RGB.astype(np.uint16)
    bands[1, CORNER], bands[2, 90:99, 90:99], bands[0, 70, 70] = 999, 998, 999
    kinds = [("UInt16", 0), ("UInt16", 999), ("Float32", 998)]
    found = grey(vrt(tmp_path / "a.vrt", save(tmp_path / "a.tif", bands), kinds))
    expected = np.tensordot([0.299, 0.587, 0.114], bands, 1)
    np.testing.assert_allclose(found, np.where(CORNER | (bands[2] == 998), np.nan, expected), atol=1e-3)


@pytest.mark.parametrize(
    "names",
    [
        ("Blue", "Green", "Red", "NIR"),
        ("B", "G", "R", "near infrared"),
        ("Coastal Blue", "band 2 (blue)", "GREEN", "Red Edge", "red"),
    ],
)
def test_described_bands(tmp_path, names):
    order = {4: [RGB[2], RGB[1], RGB[0], 255 * ~CORNER], 5: [RGB[1], RGB[2], RGB[1], RGB[2], RGB[0]]}[
        len(names)
    ]
    path = tagged(save(tmp_path / "a.tif", np.uint8(order)), descriptions=names)  # four bytes are tagged RGBA
    np.testing.assert_allclose(grey(path), LUMINANCE, atol=1e-3)


def test_scale_and_offset(index, source, store):
    save(source / "plain.tif", RGB / np.float32(255))
    stored = np.uint16(RGB * np.reshape([10, 20, 40], (3, 1, 1)) + 1000)
    scales = [1 / 2550, 1 / 5100, 1 / 10200]
    path = tagged(
        save(source / "scaled.tif", stored), scales=scales, offsets=[-1000 * each for each in scales]
    )
    np.testing.assert_allclose(255 * grey(path), LUMINANCE, atol=1e-3)
    index(methods=["GG"])
    assert Archive(store).query_tile("plain").hits[1].distance < 1e-4
    with open_views([path]) as (view,):
        assert view.white_level(3550) == pytest.approx(1)


def test_texture_never_comes_from_overviews(tmp_path):
    path = save(tmp_path / "a.tif", texture(0, grain=0.4))
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2, 4], Resampling.nearest)
    means = texture(0, grain=0.4).reshape(64, 2, 64, 2).mean(axis=(1, 3))
    for each in (path, vrt(tmp_path / "a.vrt", path, [("Byte", None)])):
        np.testing.assert_allclose(grey(each, size=(64, 64)), means, atol=0.51)


@pytest.mark.parametrize("name", ["NETCDF:a.nc:Band{}", 'netcdf:"a.nc":Band{}', 'HDF5:"a.nc"://Band{}'])
def test_a_manifest_names_variables(index, source, store, name):
    rasterio.shutil.copy(
        save(source / "a.tif", RGB, **ON_MAP), source / "a.nc", driver="netCDF", format="NC4"
    )
    (source / "m.csv").write_text("\n".join(["left", name.format(1), name.format(2), "a.nc"]))
    report = index(source / "m.csv")
    assert "Name one variable" in report.failed["a"]
    band = RGB[1, ::-1] if name.startswith("HDF5") else RGB[1]  # which does not know that rows run north
    results = Archive(store).query(band[:64, 64:])
    assert (first(results), results.hits[0].distance, index(source / "m.csv").indexed) == (
        ("a/Band2", 64, 0),
        0,
        0,
    )


def test_the_source_of_a_warped_or_nested_vrt_is_no_scene(source):
    with (
        rasterio.open(save(source / "a.tif", RGB, **ON_MAP)) as file,
        WarpedVRT(file, crs="EPSG:4326") as warped,
    ):
        rasterio.shutil.copy(warped, source / "warped.vrt", driver="VRT")
    assert [scene.id for scene in list_scenes(source)] == ["warped"]
    vrt(source / "outer.vrt", "warped.vrt", [("Byte", None)])
    assert [scene.id for scene in list_scenes(source)] == ["outer"]


@pytest.mark.parametrize("settings", [{}, {"quantizer": "dpq", "rate": 4}], ids=["plain", "quantized"])
def test_relief_is_compared_in_one_unit(index, source, store, tmp_path, monkeypatch, settings):
    monkeypatch.setattr(satellites, "METRES_PER_PIXEL_OF_PARALLAX", 6)
    RawPair(0).save(source / "cameras", rpcs=True)
    for seed in (1, 2):
        RawPair(seed).save(source / f"plain{seed}")
    index(tile=128, **settings)
    bare = RawPair(0).save(tmp_path / "bare")
    for method, relief in (("wavcov", 1), ("wavcov-ri", 1), (SIRV, None), (SIRV, 0.9)):
        found = Archive(store).query(*bare, window=(128, 128, 128, 128), method=method, relief=relief)
        assert first(found) == ("cameras", 128, 128)


def test_heights_are_compared_in_metres_where_both_have_them(index, source, store, monkeypatch):
    for name, metres in (("low", 2), ("tall", 6), ("unknown", None)):
        monkeypatch.setattr(satellites, "METRES_PER_PIXEL_OF_PARALLAX", metres)
        RawPair().save(source / name, rpcs=bool(metres))
    index(tile=128)
    archive = Archive(store)
    hits = archive.query_tile("low", 128, 128, method=SIRV, relief=1, k=27, overlapping=True).hits
    distances = {hit.scene: hit.distance for hit in hits if (hit.x, hit.y) == (128, 128)}
    laws = archive.snapshot.signatures(GG_DISPARITY)[4:5]
    assert distances["tall"] == pytest.approx(
        ggd.divergences(laws * np.float32([3, 1]), laws).item(), rel=0.2
    )
    assert distances["unknown"] < distances["tall"] / 20


@pytest.mark.parametrize("method", ["wavcov", SIRV])
@pytest.mark.parametrize("shift", [3, 50])
def test_swapped_views_find_the_place(index, source, store, method, shift):
    for seed in range(3):
        left, right = save_pair(source / f"s{seed}", seed, shape=(256, 384), shift=shift)
        save(left, np.uint8(pair(seed, (256, 384), shift)[0] // 2 + texture(20 + seed, (256, 384), 0.5) // 4))
    index(tile=128)
    archive = Archive(store)
    for x in (128, 128 + shift):  # where the tile lies in either view
        assert first(archive.query(right, left, window=(x, 128, 128, 128), method=method)) == ("s2", 128, 128)
    whole, swapped = (archive.query(*views, method=method).hits for views in ((left, right), (right, left)))
    assert whole == swapped


@pytest.mark.parametrize("allowed", [False, True])
def test_gdal_asks_for_instance_keys_only_on_request(tmp_path, monkeypatch, allowed):
    asked = []

    class Mock(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_PUT = do_HEAD = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        address = f"127.0.0.1:{server.server_port}"
        variables = {
            "CPL_AWS_EC2_API_ROOT_URL": f"http://{address}",
            "CPL_AWS_AUTODETECT_EC2": "NO",  # as on an instance
            "AWS_EC2_METADATA_DISABLED": str(not allowed),
            "AWS_S3_ENDPOINT": address,
            "AWS_HTTPS": "NO",
            "AWS_VIRTUAL_HOSTING": "NO",
            "HOME": str(tmp_path),
        }
        image = vrt(tmp_path / "a.vrt", "/vsis3/bucket/a.tif", [("Byte", None)])
        # In a new process, since GDAL keeps any keys that an earlier test gave it.
        done = wavdex("disparity", image, image, tmp_path / "out.tif", status=1, **variables)
        server.shutdown()
    assert "cannot be read" in done.stderr
    assert any("latest" in path for path in asked) == allowed
