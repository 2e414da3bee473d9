"""Stores of any size, whose signatures are perturbed real ones. They are published by the product's own code.

A made-up tile is a random blend of three tiles of one real pair. Its learned terms also get a quarter of the
difference between two tiles of any pairs. The real tiles are those of `satellite`, cut every 64 pixels.
"""

import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import batched
from multiprocessing import get_context
from types import SimpleNamespace
from unittest.mock import patch

import faiss
import numpy as np
from scipy import sparse

import wavflows
from common import DATA
from wavcore import Archive
from wavcore.describe.products import PLACES
from wavcore.indexing import pieces
from wavcore.indexing.holdings import scene_blocks
from wavcore.indexing.publishing import Publication
from wavcore.indexing.upkeep import Inspection
from wavcore.locations import new_path
from wavcore.store.batches import Block, write_batch
from wavcore.store.records import write_group
from wavcore.store.root import BATCHES, Store
from wavflows.flows.steps import publish
from wavflows.runtime.runner import Runner

METHODS = ["wavcov", "wavcov-ri", "SIRV-RDCL-3N-GG-D-1"]
TILE_DEGREES = 0.001
_BLOCKS_PER_BATCH = 20  # as indexing has it


class Forking(Runner):
    """Its workers inherit the made-up reader."""

    workers = 2

    def map(self, _title, function, work):
        if len(work) < 2:
            return list(map(function, work))
        # With more threads, a forked process hangs in OpenMP.
        with ProcessPoolExecutor(self.workers, get_context("fork"), faiss.omp_set_num_threads, (1,)) as pool:
            return list(pool.map(function, work))


def corner_of(number):
    """The longitude and latitude of a made-up scene."""
    return number % 100 * 0.5, number // 100 * 0.5


class Maker:
    def __init__(self, folder, methods=METHODS):
        wavflows.index(
            DATA / "satellite",
            folder / "real",
            methods=methods,
            stride=64,
            signatures_only=True,
            monitor=False,
        )
        self._real = real = Archive(folder / "real")
        self._entries = real.snapshot.table.entries
        whole = [pieces.Piece(entry, range(entry.tiles)) for entry in self._entries]
        (slab,) = pieces.slabs(real.store.batches, whole)
        names = {name for entry in self._entries for name in entry.products} - {PLACES}
        self._signatures = {name: slab.read(name).astype(np.float32) for name in names}
        self._dtypes = {name: slab.read(name).dtype for name in names}
        self._has_stereo = ~np.isnan(self._signatures["signatures/wavcov-ri-relief@2"][:, 0, 0])

    def add(self, path, scenes, side=100, stored=False):
        """So many scenes of `side` x `side` tiles. Unless `stored`, batches are made up as they are read."""
        with (store := Store(path)).locked(), ExitStack() as stack:
            store.record.settings = settings = replace(self._real.store.settings, stride=256)
            store.record.methods, known = self._real.store.record.methods, Inspection(store).scenes
            store.save()
            for number in range(len(known), len(known) + scenes):
                real, name, size = self._entries[number % len(self._entries)], f"made-{number:05}", 256 * side
                facts = {"id": name, "key": name, "width": size, "height": size, "resolution": None}
                known.append(
                    replace(real.scene, **facts, source="made up", properties={"lot": str(number % 100)})
                )
                for blocks in batched(
                    scene_blocks(known[-1], settings).items(), _BLOCKS_PER_BATCH, strict=False
                ):
                    self._write(store, number, real.products, blocks, stored)
            if not stored:
                stack.enter_context(patch.object(pieces, "arrays", SimpleNamespace(read=self._read)))
            publish(Forking(), Publication(Inspection(store), known, self._real.snapshot.methods, False))

    def _write(self, store, number, products, blocks, stored):
        corners = {id: [tile[:2] for tile in tiles] for id, tiles in blocks}
        prefix = store.draft_prefix(BATCHES).with_name(
            f"{store.snapshot + 1}-{number}-{blocks[0][0].number}-"
        )
        every, written, start = np.concatenate(list(corners.values())), [], 0
        if not stored:
            records = [
                {"scene": id.scene_key, "block": id.number, "tiles": own} for id, own in corners.items()
            ]
            write_group(batch := new_path(prefix), products=products, blocks=records, bytes={})
            np.save(batch / "corners.npy", every)
            return
        made = {name: self._product(prefix.name, name, every, slice(None)) for name in products}
        for id, own in corners.items():
            written.append(
                Block(id, own, {name: each[start : start + len(own)] for name, each in made.items()})
            )
            start += len(own)
        write_batch(prefix, written, products)

    def _read(self, path, rows):
        batch = path.parent if path.name == PLACES else path.parent.parent
        return self._product(batch.name, str(path.relative_to(batch)), np.load(batch / "corners.npy"), rows)

    def _product(self, batch, name, corners, rows):
        _, number, block, _ = batch.split("-")
        if name == PLACES:
            points = corners[rows, None] / 256 + [[0.5, 0.5], [0, 0], [1, 0], [1, 1], [0, 1]]
            return corner_of(int(number)) + TILE_DEGREES * points
        rng, count = np.random.default_rng(zlib.crc32(f"{number} {block}".encode())), len(corners)
        own = self._real.snapshot.rows_of_scene(int(number) % len(self._entries))
        picks = [
            rng.choice(own[self._has_stereo[own]], (count, 3)),
            rng.choice(len(self._has_stereo), (count, 2)),
        ]
        weights = [rng.dirichlet([1] * 3, count), np.tile([0.25, -0.25], (count, 1))]
        real, dtype = self._signatures[name], self._dtypes[name]
        if dtype == np.float16:  # a learned term, which can take any value
            weights[1][np.isnan(real[picks[1], 0, 0]).any(axis=1)] = 0
        picks, weights = (np.hstack(each[: 1 + (dtype == np.float16)])[rows] for each in (picks, weights))
        starts = np.arange(0, picks.size + 1, picks.shape[1])
        mixing = sparse.csr_array(
            (weights.ravel(), picks.ravel(), starts), (len(picks), len(real)), np.float32
        )
        mixing.eliminate_zeros()
        return (mixing @ real.reshape(len(real), -1)).reshape(-1, *real.shape[1:]).astype(dtype)
