"""The terms of the methods in the table."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import numpy as np

from wavcore.kernels import Array
from wavcore.methods.term import Term, View, with_heights
from wavcore.methods.variations import under_compression
from wavcore.metrics.learning import (
    euclidean_distances,
    learn_ranges,
    learn_whitening,
    squared_distances,
)
from wavcore.models import colours, feng, ggd, gsp, invariant, layout, modes, order, oriented, parts, sirv
from wavcore.models.fields import Fields, coarse_fields, fine_fields
from wavcore.networks import DINOV2, SIGLIP, Network
from wavcore.transforms import decompose

_MOST_ENLARGED = 2.5  # for the fine fields, which start at half size
NETWORK_GAIN = 10  # gives unit vectors the spread of other features


def gg(view: View) -> Term:
    # Relief finer than the matcher resolves is all alike, whether or not it came out as exactly zero.
    fit = partial(ggd.fit, floor=0.004 if view == "disparity" else 0)
    return Term.of(ggd, view, name=f"gg-{view}", fit=fit)


def spherical(window: int, pair: bool) -> Term:
    views: tuple[View, ...] = ("right", "compensated") if pair else ("right",)
    name = f"sirv-{'rdcl' if pair else 'right'}-{window**2 - 1}n"
    # A band must hold more whole windows than a vector has components.
    least = window + int(window * len(views) ** 0.5)
    fit = partial(sirv.fit, window=window)
    return Term.of(
        sirv, *views, name=name, fit=fit, estimators=sirv.ESTIMATORS if pair else (), least_band=least
    )


def pyramid(name: str, describe: Callable[..., Array], estimators: Collection[str] = ()) -> Term:
    fit = partial(_each_tile, describe)
    return Term(
        name,
        ("right",),
        fit,
        euclidean_distances,
        estimators=estimators,
        of_pixels=True,
        least_tile=16,
        learn=learn_ranges,
        sketch=_flat,
    )


def gaussianized(orientations: int) -> Term:
    return pyramid(f"gsp-{orientations}", partial(gsp.features, orientations=orientations), gsp.ESTIMATORS)


def block(
    name: str, describe: Callable[..., Array], size: int, *views: View, levels: tuple[int, ...] = ()
) -> Term:
    """A part of one of our signatures, which the learned metric brings to `size` numbers."""
    fit, learn = partial(_each_tile, describe, dtype=np.float16), partial(learn_whitening, size=size)
    return Term(
        name,
        views,
        fit,
        squared_distances,
        of_pixels=True,
        least_tile=16,
        learn=learn,
        sketch=_flat,
        levels=levels,
    )


def picture_block(
    name: str, describe: Callable[..., Array], layout: oriented.Block, size: int, *views: View
) -> Term:
    """A block of wavcov that describes pictures, whatever their gain, offset and compression."""
    term = block(name, partial(under_compression, describe), size, *views, levels=layout.levels)
    return replace(term, standardised=True, revision=2)


def kind_block(name: str, describe: Callable[..., Array], size: int, fine: bool, *others: View) -> Term:
    """A block of wavkind, which describes a tile's fine or coarse fields."""
    term = replace(block(f"wavkind-{name}", describe, size, "right", *others), standardised=True)
    if fine:
        return replace(term, prepare=_fine_fields, most_enlarged=_MOST_ENLARGED)
    return replace(term, prepare=_coarse_fields)


def detail(term: Term) -> Term:
    """The same signatures as they are, for a query that reads them itself."""
    return replace(term, learn=None, sketch=None)


def network_block(network: Network) -> Term:
    """What a pretrained network makes of a tile."""
    term = block(network.name, _spread_out, 64, "picture")
    return replace(term, standardised=True, prepare=network.describe, fetch=network.fetch)


def _spread_out(vector: Array) -> Array:
    return NETWORK_GAIN * vector


def _fine_fields(tiles: Array) -> list[Fields]:
    return list(map(fine_fields, tiles))


def _coarse_fields(tiles: Array) -> list[Fields]:
    return list(map(coarse_fields, tiles))


def _each_tile(
    describe: Callable[..., Array], *views: Array, dtype: type = np.float32, **options: str
) -> Array:
    rows = [np.atleast_2d(describe(*planes, **options)) for planes in zip(*views, strict=True)]
    return np.clip(rows, np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)


def _flat(signatures: Array) -> Array:
    return signatures[:, 0]


def _fit_db4(tiles: Array) -> Array:
    return ggd.fit(decompose(tiles, "db4", levels=4).pack().unpack())


GG_RIGHT, GG_LEFT, GG_DISPARITY = gg("right"), gg("left"), with_heights(gg("disparity"), "gg-height")
EDGES = Term("edges-left", ("left",), feng.edge_histograms, feng.distances, of_pixels=True)
RELIEF_HISTOGRAM = with_heights(
    Term("histogram-disparity", ("disparity",), feng.relief_histograms, feng.distances, of_pixels=True),
    "histogram-height",
)
GG_DB4 = Term(
    "gg-db4", ("right",), _fit_db4, ggd.divergences, of_pixels=True, least_tile=64, sketch=ggd.sketch
)
PORTILLA_SIMONCELLI = pyramid("ps", gsp.portilla_simoncelli)
WAVCOV = (
    picture_block("wavcov-texture", oriented.texture, oriented.TEXTURE, 96, "right"),
    picture_block("wavcov-colour", oriented.colour, oriented.COLOUR, 64, "right", "colour"),
    picture_block("wavcov-left", oriented.other_view, oriented.OTHER_VIEW, 64, "right", "compensated"),
    with_heights(
        block("wavcov-relief", oriented.relief, 32, "disparity", levels=oriented.RELIEF.levels),
        "wavcov-height",
    ),
)
WAVCOV_RI = (
    block("wavcov-ri-texture", invariant.texture, 64, "right"),
    block("wavcov-ri-colour", invariant.colour, 32, "right", "colour"),
    with_heights(block("wavcov-ri-relief", invariant.relief, 32, "disparity"), "wavcov-ri-height"),
)
WAVKIND = (
    kind_block("coarse", modes.texture, 48, False),
    kind_block("texture", modes.texture, 64, True),
    kind_block("order", order.order, 32, True),
    kind_block("colour", colours.colour, 32, False, "colour"),
    WAVCOV_RI[-1],
)
PARTS = detail(kind_block("parts", parts.parts, 0, True))
LAYOUT = replace(detail(block("wavkind-layout", layout.layout, 0, "right")), standardised=True)
NETWORKS = [network_block(each) for each in (SIGLIP, DINOV2)]
"""The best first."""
MEANING = detail(replace(NETWORKS[0], name="siglip-meaning"))
"""To compare with words."""
