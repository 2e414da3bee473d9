"""Every command and interface, start-up included, beside the baseline script on the same cores."""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
from common import DATA, WAVDEX, header, row, seconds
from page import clicks
from wavcore import Archive

HERE = Path(__file__).parent.resolve()
SIRV = "SIRV-RDCL-3N-GG-D-1"
BASELINE = sys.executable, HERE / "baseline.py"
compiled = []


def run(*command, **variables):
    """Its seconds and its output."""
    done, environment = [], os.environ | {"PYTHONPATH": str(HERE), "NUMBA_DEBUG_CACHE": "1"} | variables
    options = {"check": True, "capture_output": True, "text": True, "env": environment}
    os.sync()  # or it would pay for writing what the last one left
    for manifest in (each for each in command if isinstance(each, Path) and each.suffix == ".csv"):
        for file in filter(Path.is_file, manifest.parent.rglob("*")):  # every side finds its source cached
            file.read_bytes()
    taken = seconds(lambda: done.append(subprocess.run(list(map(str, command)), **options)))
    compiled.extend(line for line in done[0].stdout.splitlines() if "data saved" in line)
    return taken, done[0].stdout


def wavdex(*arguments):
    return run(WAVDEX, *arguments)[0]


def script(code, *arguments, **variables):
    return run(sys.executable, "-c", f"import sys; given = sys.argv[1:]; {code}", *arguments, **variables)[0]


def show(title, ours, peer=None):
    row(title, f"{ours:.3g}", *((f"{peer:.3g}", f"{peer / ours:.2f}x") if peer else ("", "")))
    return ours


def new_store():
    shutil.rmtree("store", ignore_errors=True)
    return "store"


@contextmanager
def own_server():
    """The variables that send a flow to a server that is already up, as a deployment's is."""
    with subprocess.Popen(
        [WAVDEX, "ui", "--no-browser"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as ui:
        try:
            yield {
                "PREFECT_API_URL": ui.stdout.readline().strip().replace("/runs", "/api"),
                "PREFECT_HOME": "client",
            }
        finally:
            ui.terminate()


def baseline_seconds(manifest):
    """To index, and to score. One run gives both, and each is given the script's start-up."""
    start_up, (whole, output) = run(*BASELINE, "--help")[0], run(*BASELINE, manifest)
    indexing = json.loads(output)["index_seconds"]
    return start_up + indexing, whole - indexing


def archive_commands(manifest, prefect_start_up=None):
    indexing, scoring = baseline_seconds(manifest)
    index = f"(*given, {{'methods': ['{SIRV}']}})"
    whole = show("`index`, SIRV alone", wavdex("index", manifest, new_store(), "--method", SIRV), indexing)
    bare = wavdex("index", manifest, new_store(), "--method", SIRV, "--no-monitor")
    show("the same with `--no-monitor`", bare, indexing)
    if prefect_start_up:
        one = show(
            "the same with `--workers 1`",
            wavdex("index", manifest, new_store(), "--method", SIRV, "--no-monitor", "--workers", 1),
        )
    python = f"import wavflows; wavflows.index(*given, methods=['{SIRV}'])"
    show("from Python, with Prefect", script(python, manifest, new_store()), indexing)
    with own_server() as server:
        flow = f"from wavflows.flows import index_flow; index_flow{index}"
        show("as a flow, with its server up", script(flow, manifest, new_store(), **server), indexing)
        flow = "from wavflows.flows import evaluate_flow; evaluate_flow('store')"
        show("`evaluate`, SIRV alone, as a flow", script(flow, **server), scoring)
    show("from the command line, with its report", wavdex("evaluate", "store"), scoring)
    show("the same with `--no-monitor`", wavdex("evaluate", "store", "--no-monitor"), scoring)
    show(
        "from Python, unmonitored",
        script("import wavflows; wavflows.evaluate('store', monitor=False)"),
        scoring,
    )
    show("`index`, the default methods", wavdex("index", manifest, new_store()), indexing)
    show("the same with `--no-monitor`", wavdex("index", manifest, new_store(), "--no-monitor"), indexing)
    show("`index` with nothing new", wavdex("index", manifest, "store"))
    show("`evaluate`, all of them", wavdex("evaluate", "store"))
    store_commands(manifest)
    if prefect_start_up:
        added = (whole - prefect_start_up) / bare - 1
        print(f"\nTwo workers are {one / bare:.2f}x one. Start-up aside, Prefect adds {added:.1%}.")


def store_commands(manifest):
    first = next(csv.DictReader(manifest.read_text().splitlines()))
    views, archive = [manifest.parent / first[side] for side in ("left", "right")], Archive("store")
    scene = archive.snapshot.scene_ids[0]
    # The peer has no store, so it only describes the query's pair.
    peer = script("import baseline; baseline.index_pair(given)", *views)
    show("`query`, a window of a pair", wavdex("query", "store", *views, "--window", "0,0,256,256"), peer)
    show(
        "`Archive.query` of the same, warm",
        seconds(lambda: archive.query(*views, window=(0, 0, 256, 256)), 5),
    )
    show(
        "`query` of a stored tile, with `--picture`",
        wavdex("query", "store", "--scene", scene, "--picture", "hits.png", "--overwrite"),
    )
    shutil.rmtree("tile", ignore_errors=True)
    for name, *more in (
        ["info"],
        ["verify"],
        ["goodness"],
        ["export", "tiles.parquet", "--overwrite"],
        ["rebuild", scene, "tile"],
    ):
        show(f"`{name}`", wavdex(name, "store", *more))


def other_commands(small):
    views, raw = sorted(small.parent.glob("0000_*")), sorted(DATA.glob("raw/s2p_pair/*.tif"))
    peer = "import baseline as b; b.cv2.imwrite('d.tif', b.disparity(*map(b.read_grey, given)))"
    show("`--help`", min(wavdex("--help") for _ in range(3)))
    show("`disparity`, one pair", wavdex("disparity", *views, "d.tif"), script(peer, *views))
    show("`rectify`, one raw pair", wavdex("rectify", *raw, "rectified"))
    show("`compare`, the small towns", wavdex("compare", small, new_store()))
    show("`study`, the small towns", wavdex("study", small))
    show(
        "`index --quantizer uq --rate 1`, the small towns",
        wavdex("index", small, new_store(), "--quantizer", "uq", "--rate", 1),
    )
    shutil.rmtree("wavdex-demo", ignore_errors=True)
    show("`demo`", wavdex("demo"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pairs", type=int, default=480, help="size of the largest archive; 12 MB of disk each"
    )
    count, columns = parser.parse_args().pairs, ("Seconds", "The peer's", "Ratio")
    with TemporaryDirectory() as name, chdir(folder := Path(name)):
        os.environ["WAVDEX_HOME"] = str(folder / "home")
        one, small = inputs.rolled(folder / "one", 2), inputs.towns(folder / "small", 6)
        # These create the Prefect database and compile any kernels that are missing.
        wavdex("index", one, new_store())
        wavdex("evaluate", "store")
        for arguments in (["demo"], ["study", one, "--rates", "1"], ["compare", one, new_store()]):
            wavdex(*arguments, "--no-monitor")
        compiled.clear()
        with_prefect, without = (
            wavdex("index", one, new_store(), "--method", SIRV, *flags) for flags in ([], ["--no-monitor"])
        )
        print(f"\nPrefect's start-up is {with_prefect - without:.1f} s.")

        header("Other commands", *columns)
        other_commands(small)
        for title, manifest in {
            "6 towns": small,
            "96 towns": inputs.towns(folder / "large", 96),
            "17 real pairs": DATA / "satellite/pairs.csv",
        }.items():
            header(title, *columns)
            archive_commands(manifest)
        header(f"{count} rolled pairs", *columns)
        archive_commands(inputs.rolled(folder / "rolled", count), with_prefect - without)
        print(f"\nKernels compiled after the first runs: {len(compiled)}", *compiled, sep="\n")
        clicks("store")


if __name__ == "__main__":
    main()
