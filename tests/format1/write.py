"""Wrote stores.zip. Run it from `tests`, as `python -m format1.write`, with release 9f400ec installed.

The zip holds a source, three stores that the release made of it in /archive, and the release's answers.
"""

import json
import os
import shutil
from pathlib import Path

import numpy as np

import wavflows
from satellites import RawPair
from scenes import save, save_pair, texture
from wavcore import Archive

TOP, MODIFIED = Path("/archive"), 1_700_000_000
METHODS = ["wavcov", "SIRV-RDCL-3N-GG-D-1"]
STORES = {"whole": {}, "bare": {"signatures_only": True}, "quantized": {"quantizer": "uq", "rate": 2}}

if __name__ == "__main__":
    source = TOP / "source"
    save_pair(source / "pair", 0)
    RawPair(shape=(192, 192), left_shape=(220, 230)).save(source / "cameras", rpcs=True)
    save(source / "colour.tif", np.stack([texture(seed, grain=2) for seed in (1, 2, 3)]))
    save(source / "deep.tif", texture(4, grain=0.6).astype(np.uint16) * 12)
    save(source / "collared.tif", np.where(np.arange(128) < 50, 0, texture(5, grain=3)))
    for file in source.rglob("*.tif"):
        os.utime(file, (MODIFIED, MODIFIED))
    answers = {}
    for name, options in STORES.items():
        wavflows.index(source, TOP / name, tile=64, methods=METHODS, resolution=0, monitor=False, **options)
        views = source / "cameras/left.tif", source / "cameras/right.tif"
        for method in METHODS:
            found = Archive(TOP / name).query(*views, window=(64, 64, 64, 64), method=method, rerank=False)
            answers[f"{name} {method}"] = [[hit.scene, hit.x, hit.y, hit.distance] for hit in found.hits]
    (TOP / "answers.json").write_text(json.dumps(answers))
    shutil.make_archive(str(Path(__file__).with_name("stores")), "zip", TOP)
