"""What a command must not wait for: imports that it does not need, and compiling a kernel again."""

import subprocess
import sys

import numba
import numpy as np
from numba.extending import is_jitted

from scenes import pair, save
from wavcore import Archive
from wavcore.kernels import aligned_zeros
from wavcore.pairs.disparity_map import write_disparity
from wavcore.pairs.rectified_pair import write_rectified


def test_help_loads_no_numerics():
    script = "import sys, wavflows.cli; print({'numpy', 'prefect', 'distributed'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_aligned_arrays_start_on_a_cache_line():
    make = numba.njit(lambda rows: aligned_zeros((rows, 3)))
    for rows, array in enumerate([make(rows) for rows in range(1, 20)], 1):
        assert (array.ctypes.data % 64, array.shape, array.any()) == (0, (rows, 3), False)


def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("wavcore")]
    return {each for module in modules for each in vars(module).values() if is_jitted(each)}


def test_other_inputs_need_no_other_kernels(index, evaluate, tmp_path):
    def use(folder, shape, dtype, bands, tile):
        for seed in range(2):
            views = [
                np.stack([view * (1 - band / 9) for band in range(bands)]).astype(dtype)
                for view in pair(seed, shape)[:2]
            ]
            views[1][:, :9, :9] = np.nan if dtype == np.float32 else 0
            files = [
                save(folder / f"source/{seed}/{side}.tif", view)
                for side, view in zip(("left", "right"), views, strict=True)
            ]
        index(folder / "source", folder / "store", tile=tile)
        evaluate(folder / "store")
        archive = Archive(folder / "store")
        for method in ("wavcov", "wavcov-ri", "SIRV-RDCL-3N-GG-D-1", "GG"):
            archive.query(*files, window=(3, 0, tile + 7, tile), method=method)
            archive.query_tile("0", method=method, k=1)
        archive.query(files[1])
        archive.rebuild("0")
        write_disparity(*files, folder / "disparity.tif")
        write_rectified(*files, folder)
        return {(each.__name__, signature) for each in kernels() for signature in each.signatures}

    first = use(tmp_path / "first", (256, 256), np.uint8, 3, 64)
    assert len(first) > 25
    assert use(tmp_path / "odd", (131, 203), np.float32, 1, 100) - first == set()
    assert use(tmp_path / "one tile", (128, 150), np.uint16, 3, 128) - first == set()
    assert [
        each.__name__
        for each in kernels()
        if not each.targetoptions.get("forceinline") and not each.stats.cache_path
    ] == []
