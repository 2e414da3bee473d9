"""Source and store on a SeaweedFS server that the tests start."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
from s3fs import S3FileSystem

from conftest import contents, wavdex
from processes import addresses, free_ports, started, wait_for
from scenes import save, save_pairs, texture
from wavcore import Archive, WavdexError
from wavcore.indexing import learning
from wavcore.indexing.upkeep import verify
from wavcore.locations import file_system, listing, path_of
from wavcore.methods import sketches
from wavcore.search import candidates, norms
from wavcore.store import locks, slots
from wavcore.store.root import Store

pytestmark = pytest.mark.xdist_group("s3")
KEY, SECRET = "wavdex-test-key", "wavdex-test-secret"


@pytest.fixture(scope="module", autouse=True)
def server(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed")
    folder = tmp_path_factory.mktemp("seaweed")
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.config": folder / "s3.json"}
    options |= {"master.telemetry": "false", "master.peers": "none", "s3.port.iceberg": 0}
    options |= {"master.volumeSizeLimitMB": 64, "volume.max": 50, "volume.preStopSeconds": 0}
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in (options | ports).items())]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    with started(command, **quiet) as weed, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        settings = {"ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}", "EC2_METADATA_DISABLED": "true"}
        for name, value in (settings | {"ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}).items():
            patch.setenv(f"AWS_{name}", value)

        def ready():
            assert weed.poll() is None
            if ports["s3.port"] in [link.laddr.port for link in weed.net_connections("tcp")]:
                with suppress(OSError):
                    file_system(path_of("s3://bucket")).makedirs("bucket", exist_ok=True)
                    return path_of("s3://bucket/ready").write_text("yes")
            return False

        wait_for(ready)
        assert addresses(weed) == {"127.0.0.1"}
        yield
        weed.kill()


def upload(folder, url):
    for name in listing(folder):
        path_of(f"{url}/{name}").write_bytes((folder / name).read_bytes())
    return url


def test_a_bucket_gives_the_results_of_a_folder(index, evaluate, source, store):
    save(save_pairs(source, 2) / "é dir" / "a b.png", texture(5))
    remote, bucket = upload(source, "s3://bucket/one/scenes"), "s3://bucket/one/store"
    index()
    shown = wavdex("index", remote, bucket, "--tile", 64, "--no-monitor", "--workers", 1)
    assert contents(bucket) == contents(store)
    assert evaluate(bucket).methods["GG"].summary == evaluate().methods["GG"].summary
    assert Archive(bucket).query(f"{remote}/s1/right.tif", window=(0, 0, 64, 64)).hits[0].scene == "s1"
    assert "1     s0" in wavdex("query", bucket, f"{remote}/s0/right.tif", "--window", "0,0,64,64").stdout
    assert index(remote, bucket).indexed == 0
    written = b"".join(path_of(f"{bucket}/{name}").read_bytes() for name in listing(path_of(bucket)))
    assert not any(each.encode() in written or each in shown.stdout + shown.stderr for each in (KEY, SECRET))

    for each in (source, path_of(remote)):
        (each / "é dir/a b.png").write_bytes(save(store.parent / "new.png", texture(6)).read_bytes())
        for name in ("left.tif", "right.tif"):
            (each / "s0" / name).unlink()
    chunk = next(
        name for name in listing(path_of(bucket)) if "gg-disparity@2/c." in name and "batches" in name
    )
    path_of(f"{bucket}/{chunk}").unlink()
    assert verify(Store(bucket))
    assert (index(prune=True).removed, index(remote, bucket, prune=True).removed) == (["s0"], ["s0"])
    assert contents(bucket) == contents(store)
    assert not verify(Store(bucket))


def test_a_manifest_in_a_bucket_with_many_scenes(index, source, store):
    for number in range(70):
        save(source / f"images/{number}.tif", np.roll(texture(0, (64, 64)), number))
    (source / "lists").mkdir()
    (source / "lists/m.csv").write_text("left\n" + "".join(f"../images/{n}.tif\n" for n in range(70)))
    manifest = upload(source, "s3://bucket/two") + "/lists/m.csv"
    assert (index(manifest, methods=["GG"]).indexed, index(manifest, methods=["GG"]).indexed) == (70, 0)


def test_one_run_at_a_time_and_a_dead_ones_lock_runs_out(monkeypatch):
    url, quick = "s3://bucket/three", "from wavcore.store import locks, root; locks.RENEWAL_SECONDS = 0.1"
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.2)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2)
    script = f"{quick}\nwith root.Store({url!r}).locked():\n print(flush=True); import time; time.sleep(99)"
    with started([sys.executable, "-c", script]) as holder:
        holder.stdout.readline()
        with pytest.raises(WavdexError, match="Another run"), Store(url).locked():
            pass
        holder.kill()
    with (store := Store(url)).locked():
        store.save()
        path_of(f"{url}/.lease").write_text("taken over while this run was asleep")
        with pytest.raises(WavdexError, match="Another run"):
            store.save()
    path_of(f"{url}/.lease").unlink()
    with Store(url).locked():
        time.sleep(0.3)
    assert ".lease" not in listing(path_of(url))


@pytest.fixture
def requests(monkeypatch):
    """The method, the key or prefix, and the bytes returned, of each."""
    made, call = [], S3FileSystem._call_s3

    async def counted(self, method, *given, **options):
        answer = await call(self, method, *given, **options)
        size = answer.get("ContentLength", 0) if method == "get_object" else 0
        made.append((method, options.get("Key") or options.get("Prefix", ""), size))
        return answer

    monkeypatch.setattr(S3FileSystem, "_call_s3", counted)
    return made


def test_a_query_and_a_run_touch_only_what_they_need(index, source, store, requests, monkeypatch):
    for owner, name, value in (
        (sketches, "LARGE", 100),
        (learning, "SMALL", 0),
        (candidates, "_FIRST_LISTS", 2),
        (norms, "_SAMPLE", 4),
    ):
        monkeypatch.setattr(owner, name, value)
    for number in range(6):
        save(source / f"{number}.tif", texture(number, (512, 512), 0.6 + number / 3))
    index(stride=16, methods=["wavcov"], signatures_only=True)
    bucket = upload(store, "s3://bucket/five")
    requests.clear()
    assert Archive(bucket).query_tile("3", 99, 99).hits == Archive(store).query_tile("3", 99, 99).hits
    assert {method for method, *_ in requests} <= {"get_object", "head_object"}
    assert not any("batches" in key for _, key, _ in requests)
    assert sum(size for *_, size in requests) < 0.65 * sum(
        size for size, _ in listing(store / "segments").values()
    )

    save(source / "new.tif", texture(9))
    requests.clear()
    assert index(store=bucket, methods=["wavcov"]).indexed == 1
    assert not any(key.startswith(("five/batches/1-", "five/segments/1-")) for _, key, _ in requests)
    listed = {key.removeprefix("five/") for method, key, _ in requests if method.startswith("list")}
    assert {key for key in listed if "/2-" not in key and not key.startswith(("damaged", "."))} == set()
    assert Archive(bucket).query_tile("new").hits[0].scene == "new"


@pytest.mark.parametrize("retried_by_the_client", [False, True])
def test_a_write_whose_answer_is_lost_keeps_the_lock_and_the_snapshot(
    index, source, monkeypatch, retried_by_the_client
):
    put, bucket, lost = slots.Slot._put, f"s3://bucket/six/{retried_by_the_client}", []

    def put_and_lose_the_answer(slot, content):
        lost.append(put(slot, content))
        if retried_by_the_client:
            put(slot, content)  # which fails its condition
        raise ConnectionResetError

    monkeypatch.setattr(slots.Slot, "_put", put_and_lose_the_answer)
    save(source / "a.tif", texture(0))
    assert index(store=bucket, methods=["GG"]).scenes == 1
    assert (Archive(bucket).snapshot.number, len(lost) > 3) == (1, True)
    assert ".lease" not in listing(path_of(bucket))


def test_mistakes_are_named_and_never_echo_a_key(source):
    path_of("s3://bucket/four/theirs.txt").write_text("no store")
    assert "not a wavdex store" in wavdex("index", save_pairs(source, 1), "s3://bucket/four", status=1).stderr
    assert list(listing(path_of("s3://bucket/four"))) == ["theirs.txt"]
    for url, wrong in (
        (f"s3://{KEY}:{SECRET}@bucket/x", {}),
        ("s3://bucket/one/store", {"AWS_SECRET_ACCESS_KEY": SECRET + "2"}),
    ):
        assert SECRET not in wavdex("info", url, status=1, **wrong).stderr
