"""The search page in headless Chromium, and its API."""

import shutil

import cv2
import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from rasterio.transform import from_origin

from conftest import InlineRunner, command
from processes import addresses, started
from scenes import pair, save, save_pairs, texture
from wavcore import Archive, Tile
from wavcore.indexing.options import IndexOptions
from wavcore.viewer.api import make_app
from wavflows import remove
from wavflows.flows.steps import run_index

pytestmark = pytest.mark.xdist_group("page")
ODD = "<img src=x onerror=alert(1)> & é@1,2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    save_pairs(folder / "source", shape=(256, 384))
    place = {"crs": "EPSG:4326", "transform": from_origin(2.3, 48.9, 1e-5, 1e-5)}
    save(folder / f"source/{ODD}.tif", texture(7, (256, 256), 1.1), **place)
    run_index(InlineRunner(), str(folder / "source"), str(folder / "store"), IndexOptions(tile=128))
    shutil.rmtree(folder / "source/s2")
    return folder


@pytest.fixture(scope="module")
def api(folder):
    with started(command("serve", folder / "store", "--port", 0, "--no-browser")) as server:
        with httpx.Client(base_url=server.stdout.readline().strip(), timeout=120) as client:
            assert addresses(server) == {"127.0.0.1"}
            yield client
        server.terminate()
        assert "Traceback" not in server.communicate()[1]


@pytest.fixture
def page(api):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.route(
            lambda url: not url.startswith(str(api.base_url)),
            lambda route: (faults.append(route), route.abort()),
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        yield page
        assert faults == []


def test_the_api_answers_as_the_library_does(api, folder):
    asked = {"like": ["tile:s0@0,0", f"tile:{ODD}@0,128"], "unlike": "tile:s1@0,0", "relief": 0.4, "k": 7}
    hits = api.get("/api/search", params=asked).json()["hits"]
    same = (
        Archive(folder / "store").search([Tile("s0"), Tile(ODD, 0, 128)], [Tile("s1")], relief=0.4, k=7).hits
    )
    assert [(hit["scene"], hit["x"], hit["distance"]) for hit in hits] == [
        (h.scene, h.x, h.distance) for h in same
    ]
    assert api.get("/api/search.csv", params=asked).text.count("\n") == 8
    boxed = api.get("/api/search.geojson", params={"like": "tile:s0@0,0", "bbox": [2, 48, 3, 49]}).json()
    assert len(boxed["features"]) == 4


@pytest.mark.parametrize("scene", ["s1", "s2"], ids=["from the source", "from the store"])
def test_pictures(api, scene):
    def picture(path, **parameters):
        return cv2.imdecode(
            np.frombuffer(api.get(path, params=parameters).content, np.uint8), cv2.IMREAD_GRAYSCALE
        )

    right = pair(int(scene[1]), (256, 384), grain=0.6 + 0.5 * int(scene[1]))[1].astype(int)
    assert np.abs(picture("/api/scene.jpg", id=scene) - right).mean() < 2
    for view in ("right", "left"):
        assert (
            np.abs(
                picture("/api/picture.jpg", of=f"tile:{scene}@128,0", view=view) - right[:128, 128:256]
            ).mean()
            < 3
        )
    assert picture("/api/picture.jpg", of=f"tile:{scene}@128,0", view="relief").std() > 20


def test_a_left_view_that_was_not_kept_comes_from_the_source(index, source, store):
    index(save_pairs(source, 1), methods=["wavcov-ri"])
    archive = Archive(store)
    assert set(archive.rebuild("s0")) == {"right", "heights"}
    left, right = (archive.thumbnails.tile(0, view).astype(int) for view in ("left", "right"))
    assert np.corrcoef(*(cv2.blur(each.astype(float), (7, 7)).ravel() for each in (left, right)))[0, 1] > 0.7


def test_no_request_reaches_a_file_outside_the_archive(api, folder):
    secret = save(folder / "secret.tif", texture(1))
    part = f"<SimpleSource><SourceFilename>{secret}</SourceFilename></SimpleSource>"
    band = f'<VRTRasterBand dataType="Byte">{part}</VRTRasterBand>'
    mosaic = f'<VRTDataset rasterXSize="128" rasterYSize="128">{band}</VRTDataset>'.encode()
    for content in (mosaic, b"\xff\xd8\xff" + mosaic, b"", secret.read_bytes()[:999]):
        assert api.post("/api/uploads", content=content).status_code == 400
    for example in (str(secret), f"upload:{secret}", "upload:secret", f"tile:{secret}@0,0"):
        assert api.get("/api/picture.jpg", params={"of": example}).status_code == 400
    assert api.get("/%2e%2e/api.py").status_code == 404
    assert api.get("/api/archive", headers={"Host": "elsewhere.example"}).status_code == 400


def test_uploads_are_limited(api, tmp_path):
    wide = save(tmp_path / "wide.png", np.zeros((8, 5000), np.uint8))
    assert "4096 pixels" in api.post("/api/uploads", content=wide.read_bytes()).json()["detail"]
    assert api.post("/api/uploads", content=bytes((64 << 20) + 1)).status_code == 413


def test_click_mark_search_again_and_share(page, api):
    from playwright.sync_api import expect

    page.goto(str(api.base_url))
    expect(page.get_by_text("Click a tile")).to_be_visible()
    page.get_by_role("button", name="s1", exact=True).click()
    expect(page.locator("#scene-name")).to_have_text("s1")
    page.locator("#heat").click(position={"x": 5, "y": 5})
    hits = page.locator("#hits li")
    expect(hits.first).to_contain_text("1. s1", timeout=30_000)
    expect(hits.first.get_by_alt_text("Disparity")).to_be_visible()
    expect(page.locator("#parts")).to_contain_text("texture")
    expect(page.locator("#map polygon")).to_have_count(4)
    expect(hits.filter(has_text=ODD)).to_have_count(4)

    hits.nth(1).focus()
    for key in ("g", "ArrowRight", "b", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".example")).to_have_count(3)
    page.get_by_label("Method").select_option("wavcov-ri")
    page.get_by_label("Share of relief").fill("0.5")
    page.get_by_label("Other scenes only").check()
    expect(hits.filter(has_text=". s1")).to_have_count(0)
    expect(page.get_by_role("status")).to_contain_text("wavcov-ri+weights=")
    shown = hits.all_text_contents()
    page.goto(page.url)
    expect(hits).to_have_text(shown)


def test_a_dropped_pair_and_errors(page, api, tmp_path):
    from playwright.sync_api import expect

    left, right, _ = pair(9, (160, 160), grain=1.6)
    page.goto(str(api.base_url))
    expect(page.locator("#scene")).to_be_visible()
    page.locator("#files").set_input_files(
        [save(tmp_path / "right.png", right), save(tmp_path / "left.png", left)]
    )
    expect(page.locator("#hits li").first).to_contain_text("1. s2", timeout=60_000)
    (tmp_path / "notes.txt").write_text("no picture")
    page.locator("#files").set_input_files(tmp_path / "notes.txt")
    expect(page.get_by_role("status")).to_contain_text("not a whole TIFF")
    page.goto(f"{api.base_url}?like=upload:gone")
    expect(page.get_by_role("status")).to_contain_text("no longer on the server")


def test_an_open_page_keeps_its_pictures_while_runs_prune_and_merge(index, source, store):
    index(save_pairs(source, 4), workers=1)
    shutil.rmtree(source)
    with TestClient(make_app(store), base_url="http://localhost") as client:

        def picture(scene, x):
            return client.get("/api/picture.jpg", params={"of": f"tile:{scene}@{x},0", "view": "relief"})

        remove(store, "s0")
        assert [picture(scene, 0).status_code for scene in ("s0", "s3")] == [200, 200]
        remove(store, "s1")
        remove(store, "s2")
        assert client.get("/api/scene", params={"id": "s3"}).json()["tiles"][1] == [64, 0, 64, 64]
        assert picture("s3", 64).content != picture("s3", 0).content
        assert picture("s3", 64).status_code == 200
