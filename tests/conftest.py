import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# Before Numba is imported. Its cache can mix up what two processes compile at one moment.
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ["NUMBA_CACHE_DIR"] = f"{sys.prefix}/numba/{worker}"

from wavcore import Archive
from wavcore.indexing.options import IndexOptions
from wavcore.methods import METHODS
from wavcore.studies.evaluation import EvaluateOptions
from wavflows.flows.steps import run_evaluate, run_index
from wavflows.runtime.runner import Runner

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


class InlineRunner(Runner):
    """The real steps without a cluster. Work is pickled and done backwards, as a cluster is free to."""

    def __init__(self, workers=2):
        self.workers = workers

    def map(self, title, function, work):
        return [function(pickle.loads(pickle.dumps(unit))) for unit in reversed(work)][::-1]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def index(source, store):
    def run(source=source, store=store, workers=2, tile=64, **options):
        return run_index(InlineRunner(workers), str(source), str(store), IndexOptions(tile=tile, **options))

    return run


@pytest.fixture
def evaluate(store):
    def run(store=store, workers=2, **options):
        return run_evaluate(InlineRunner(workers), str(store), EvaluateOptions(**options))

    return run


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("WAVDEX_DATA"):
        pytest.skip("WAVDEX_DATA does not name the benchmark images")
    return Path(os.environ["WAVDEX_DATA"])


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    """Keep the tests off the user's own runs, server and folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WAVDEX_HOME", str(folder := tmp_path_factory.mktemp("home")))
        patch.chdir(folder)  # where reports go
        patch.delenv("PREFECT_API_URL", raising=False)
        yield folder


def contents(store):
    """Every signature, by scene, corner and term."""
    snapshot = Archive(store).snapshot
    terms = {term for method in METHODS.values() for term in method.terms if term.name in snapshot.terms}
    stored = {term.name: snapshot.signatures(term) for term in terms}
    return {
        (snapshot.scene_ids[scene], x, y, name): signatures[row].tobytes()
        for row, (scene, x, y, *_) in enumerate(snapshot.tiles().tolist())
        for name, signatures in stored.items()
    }


def opened_by_xarray(store):
    """The dimensions of the arrays in all its groups, each of which is read."""
    import xarray

    records = (each for each in store.rglob("zarr.json") if '"array"' in each.read_text())
    groups = [
        xarray.open_zarr(group, consolidated=False).load() for group in {each.parents[1] for each in records}
    ]
    return {name: array.dims for group in groups for name, array in group.variables.items()}


def command(*arguments):
    return [str(Path(sys.executable).with_name("wavdex")), *map(str, arguments)]


def wavdex(*arguments, status=0, **environment):
    """Run the installed command, which must end as expected and show no traceback."""
    done = subprocess.run(
        command(*arguments),
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | environment,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    return done
