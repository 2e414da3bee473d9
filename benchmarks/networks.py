"""Pretrained networks as peers: their scores, plain and treated as wavcov is, and their speed beside ours.

Needs the `networks` extra, and downloads three models from Hugging Face. Give `speed` for that alone.
"""

import os
import sys
from functools import cache, partial

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from transformers import AutoModel

from common import DATA, SETS, header, other_dates, read, row, seconds, tiles_of
from wavcore.describe.patch import Patch
from wavcore.describe.recipe import recipe_for
from wavcore.methods import METHODS, OUR_OWN
from wavcore.metrics.diffusion import diffuse
from wavcore.metrics.learning import learn_whitening, squared_distances
from wavcore.metrics.scores import Tally
from wavcore.networks import DINOV2, SIGLIP
from wavcore.pairs.pair import Guide
from wavcore.planes import Box
from wavcore.rasters.opening import open_views
from wavcore.settings import Settings
from wavcore.sources.listing import list_scenes

MODELS = {"DINOv2-small": "facebook/dinov2-small", "ResNet-50": "microsoft/resnet-50"}
MEAN, DEVIATION = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def inputs(path, side):
    bands = read(path)
    image = np.moveaxis(np.broadcast_to(bands[:3], (3, *bands.shape[1:])), 0, 2).astype(np.float32)
    image /= 255 if bands.dtype == np.uint8 else bands.max()
    crops = (image[y : y + side, x : x + side] for x, y, _, _ in tiles_of(path, side))
    resized = np.array([cv2.resize(crop, (224, 224), interpolation=cv2.INTER_CUBIC) for crop in crops])
    return torch.from_numpy((resized - MEAN) / DEVIATION).permute(0, 3, 1, 2)


@torch.inference_mode()
def embed(model, paths, side=256):
    vectors = np.concatenate([model(inputs(path, side)).pooler_output.flatten(1).numpy() for path in paths])
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True))[:, None]


def plain_and_treated(items, queries):
    metric = learn_whitening([items], 96)
    own, asked = (metric.embed(each).astype(np.float32) for each in (items, queries))
    treated = squared_distances(own, asked)
    for distances in treated:
        near = np.argsort(distances)[: METHODS["wavcov"].shortlist]
        distances[near] = diffuse(distances[near], squared_distances(own[near], own[near]))
    return squared_distances(items, queries), treated


def score(name, distances, labels):
    tally = Tally(len(labels), np.unique(labels, return_counts=True)[1].max())
    for label, order in zip(labels, distances.argsort(axis=1), strict=True):
        tally.add(np.flatnonzero(labels[order] == label) + 1)
    return f"{tally.scores().anmrr:.3f}" if name == "satellite" else f"{100 * tally.scores().arr:.1f}"


def accuracy(models):
    header("Network", "`satellite` ANMRR", "`vistex` ARR %", "`landuse` ARR %", "Other date, first hit %")
    for title, model in models.items():
        cells = []
        for name, options in SETS.items():
            scenes = list_scenes(DATA / name)
            vectors = embed(model, [scene.paths[0] for scene in scenes], options.get("tile", 256))
            classes = [scene.folder if "labels" in options else scene.id for scene in scenes]
            labels = np.repeat(classes, len(vectors) // len(scenes))
            cells.append([score(name, each, labels) for each in plain_and_treated(vectors, vectors)])
        dates = plain_and_treated(
            *(embed(model, views) for views in zip(*other_dates().values(), strict=True))
        )
        cells.append([f"{100 * np.mean(each.argmin(axis=1) == np.arange(len(each))):.1f}" for each in dates])
        row(title, *map(" / ".join, cells))


def fitting(method, paths):
    """A function that fits all that the method stores of 16 colour tiles, from their pixels on."""
    terms = (*method.terms_for(pair=False, colour=True), *method.details)
    patch = Patch(Settings(), recipe_for(terms, Settings()), [Box(*box) for box in tiles_of(paths[0], 256)])
    with open_views(paths[:1]) as views:
        patch.read(views, [255], Guide())
    patch.decompose()
    patch.pixels = cache(patch.pixels)  # a network, too, is handed its pixels
    return patch.fit


@torch.inference_mode()
def speed():
    torch.set_num_threads(1)
    paths = [right for _, right in other_dates().values()]
    batch = inputs(paths[0], 256)[:8]
    peers = {}
    for network in (DINOV2, SIGLIP):
        model = AutoModel.from_pretrained(network.weights()).eval()
        peers[network.name] = seconds(partial(getattr(model, "vision_model", model), batch), 3) / len(batch)
    header("Method", "ms for a 256 x 256 colour tile", "Peer in PyTorch", "Its ms", "Ratio")
    for name in (*(method.name for method in OUR_OWN), *peers):
        peer = name if name in peers else DINOV2.name
        ours = seconds(fitting(METHODS[name], paths), 2 if name in peers else 20) / 16
        row(name, f"{1000 * ours:.1f}", peer, f"{1000 * peers[peer]:.0f}", f"{peers[peer] / ours:.1f}x")


if __name__ == "__main__":
    if "speed" not in sys.argv:
        accuracy({title: AutoModel.from_pretrained(name).eval() for title, name in MODELS.items()})
    os.environ["OMP_NUM_THREADS"] = "1"
    with threadpool_limits(1):
        speed()
