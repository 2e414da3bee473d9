"""Files as users have them."""

import os

import numpy as np
import pytest
import rasterio
from PIL import Image, ImageOps

from conftest import contents
from scenes import save, save_pair, texture
from wavcore import Archive, WavdexError
from wavcore.rasters.opening import open_views

RGB = np.stack([texture(0), texture(1, grain=3), texture(0) // 2])


def signatures(store):
    found = {}
    for (scene, *rest), values in contents(store).items():
        found.setdefault(scene, {})[tuple(rest)] = values
    return found


def grey(path):
    with open_views([path]) as (view,):
        return view.plane(view.box, 255).pixels


@pytest.mark.parametrize("pixels", [RGB, texture(0).astype(np.uint16) * 16], ids=["colour", "deep"])
def test_any_lossless_container_gives_one_signature(index, source, store, pixels):
    save(source / "plain.tif", pixels)
    save(
        source / "tiled.tif",
        pixels,
        tiled=True,
        blockxsize=32,
        blockysize=32,
        compress="lzw",
        interleave="band",
    )
    save(source / "a.png", pixels)
    save(source / "b.jp2", pixels, reversible=True, quality=100)
    save(source / "c.ntf", pixels)
    save(source / "d.img", pixels)
    assert index().scenes == 6
    first, *others = signatures(store).values()
    assert others == [first] * 5


def test_a_palette_and_its_transparency(tmp_path):
    image = Image.fromarray(np.moveaxis(RGB, 0, 2)).quantize(16)
    image.save(tmp_path / "a.png", transparency=bytes([0, 0] + [255] * 14))
    expected = np.array(image.convert("RGB")) @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(
        grey(tmp_path / "a.png"), np.where(np.array(image) < 2, np.nan, expected), rtol=1e-5
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(tmp_path, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(texture(0, (40, 70))).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as image:
        np.testing.assert_allclose(grey(tmp_path / "a.jpg"), ImageOps.exif_transpose(image), atol=1)


def test_what_lies_in_a_gap_never_matters(index, source, store):
    hidden = np.add(*np.indices((128, 128))) < 40
    save(source / "alpha.png", np.vstack([np.where(hidden, 9, RGB), np.uint8([255 * ~hidden])]))
    save(source / "nan.tif", np.where(hidden, np.nan, RGB).astype(np.float32))
    save(
        source / "one-band.tif",
        np.stack([*RGB[:2], np.where(hidden, -999, RGB[2].astype(int))]).astype(np.int16),
        nodata=-999,
    )
    save(source / "cloudy.tif", np.where(hidden, 255, RGB))
    save(source / "clouds/mask.png", hidden.astype(np.uint8))
    rows = ["left,Cloud mask", "alpha.png", "nan.tif", "one-band.tif", "cloudy.tif,clouds/mask.png"]
    (source / "m.csv").write_text("\n".join(rows))
    index(source / "m.csv", white_level=255)
    first, *others = signatures(store).values()
    assert others == [first] * 3


def test_a_coarse_mask_drops_cloudy_tiles_and_is_watched(index, source):
    save_pair(source / "a", 0)
    save(source / "m.png", np.uint8([[0, 0], [0, 7]]))
    (source / "m.csv").write_text("left,right,mask,left_mask\na/left.tif,a/right.tif,m.png,m.png")
    assert index(source / "m.csv").items == 3
    save(source / "m.png", np.zeros((4, 4), np.uint8))
    assert index(source / "m.csv").items == 4
    save(source / "m.png", np.zeros((4, 9), np.uint8))
    assert "A mask has the shape of its view" in index(source / "m.csv").failed["a"]


def test_a_mosaic_is_one_scene(index, source, store, tmp_path):
    parts = ""
    for x in (0, 64):
        save(source / f"tiles/R1C{x}.tif", texture(0)[:, x : x + 64])
        size = 'yOff="0" xSize="64" ySize="128"'
        parts += f'<SimpleSource><SourceFilename relativeToVRT="1">tiles/R1C{x}.tif</SourceFilename>'
        parts += f'<SrcRect xOff="0" {size}/><DstRect xOff="{x}" {size}/></SimpleSource>'
    band = f'<VRTRasterBand dataType="Byte" band="1">{parts}</VRTRasterBand>'
    (source / "whole.vrt").write_text(f'<VRTDataset rasterXSize="128" rasterYSize="128">{band}</VRTDataset>')
    save(source / "same.tif", texture(0))
    index()
    found = signatures(store)
    assert found == {"whole": found["same"], "same": found["same"]}
    save(source / "tiles/R1C0.tif", texture(1)[:, :64])
    assert index().indexed == 1
    (source / "tiles/R1C0.tif").unlink()
    assert index().unreachable == ["whole"]


def test_other_columns_stay_with_the_tiles(index, source, store):
    save(source / "été 1.tif", texture(0))
    (source / "m.csv").write_text("left;Date;Sensor name\nété 1.tif;2021-03-04;=WV3", "utf-8-sig")
    index(source / "m.csv")
    assert Archive(store).query(texture(1)).hits[0].properties == {
        "date": "2021-03-04",
        "sensor_name": "=WV3",
    }
    (source / "m.csv").write_text("left,date\nété 1.tif,2022-01-01", "utf-8")
    assert index(source / "m.csv").indexed == 0
    assert Archive(store).query(texture(1)).hits[0].properties == {"date": "2022-01-01"}


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg", "a.jp2", "a.ntf", "a.bmp", "a.ppm"])
def test_a_truncated_file_names_itself(index, source, name):
    path = save(source / name, np.tile(RGB, (2, 2)))
    os.truncate(path, path.stat().st_size * 2 // 3)
    assert name in index().failed["a"]


def test_an_image_past_the_limit_is_refused_unread(tmp_path):
    profile = {"dtype": "uint8", "sparse_ok": True, "tiled": True}
    rasterio.open(tmp_path / "a.tif", "w", "GTiff", 1_000_001, 300, 1, **profile).close()
    with pytest.raises(WavdexError, match="limit of 1,000,000"):
        grey(tmp_path / "a.tif")


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_a_png_of_few_bits_reaches_white(tmp_path, bits):
    pixels = np.uint8(np.add(*np.indices((64, 64))) % 2**bits)
    np.testing.assert_allclose(
        grey(save(tmp_path / "a.png", pixels, nbits=bits)), pixels / (2**bits - 1) * 255, rtol=1e-6
    )
