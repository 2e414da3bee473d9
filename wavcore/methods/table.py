"""The table of named methods. Other packages add rows through an entry point: see docs/extending.md."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from wavcore.errors import WavdexError, look_up, reason_for
from wavcore.methods.method import Method
from wavcore.methods.term import Term
from wavcore.methods.terms import (
    EDGES,
    GG_DB4,
    GG_DISPARITY,
    GG_LEFT,
    GG_RIGHT,
    LAYOUT,
    MEANING,
    NETWORKS,
    PARTS,
    PORTILLA_SIMONCELLI,
    RELIEF_HISTOGRAM,
    WAVCOV,
    WAVCOV_RI,
    WAVKIND,
    gaussianized,
    gg,
    spherical,
)
from wavcore.models import bgg

_BGG_RL = Term.of(bgg, "right", "left", name="bgg-rl")
_BGG_RDCL = Term.of(bgg, "right", "compensated", name="bgg-rdcl")
_BGG_VISIBLE = Term.of(bgg, "right", "compensated", "visible", name="bgg-rdcl-visible")
_WINDOWS = (1, 2, 3, 5, 7)
_ORIENTATIONS = (3, 4, 5, 6)

_NETWORK_WEIGHT = 2.4  # 4 to 3 against the wavelet terms of a colour tile

DEFAULT = Method(
    "wavkind",
    dict(zip(WAVKIND, (0.25, 1, 0.25, 0.3, 0.1), strict=True)),
    blocks=True,
    shortlist=512,
    details=(PARTS, LAYOUT),
)
_NETWORKS = [
    replace(DEFAULT, name=term.name, weights={term: 1}, details=(MEANING,) * (term.name == "siglip"))
    for term in NETWORKS
]
FUSED = {
    alone.name: replace(
        DEFAULT,
        name=f"{DEFAULT.name}-{alone.name}",
        weights={term: _NETWORK_WEIGHT, **DEFAULT.weights},
        details=DEFAULT.details + alone.details,
    )
    for term, alone in zip(NETWORKS, _NETWORKS, strict=True)
}
"""By the name of a network, the method that joins it with the wavelet terms. The best comes first."""

METHODS = {
    method.name: method
    for method in (
        DEFAULT,
        *_NETWORKS,
        *FUSED.values(),
        Method("wavcov", dict(zip(WAVCOV, (1, 1, 0.5, 0.25), strict=True)), blocks=True),
        Method("wavcov-ri", dict(zip(WAVCOV_RI, (1, 0.2, 0.1), strict=True)), blocks=True),
        Method("GG", {GG_RIGHT: 1}),
        Method("GG-db4", {GG_DB4: 1}, direction="reverse"),
        Method("PS", {PORTILLA_SIMONCELLI: 1}),
        *(Method(f"GSP-{count}", {gaussianized(count): 1}) for count in _ORIENTATIONS),
        *(Method(f"SIRV-{side**2 - 1}N", {spherical(side, pair=False): 1}) for side in _WINDOWS),
        Method("State-of-the-art", {EDGES: 1}, then=RELIEF_HISTOGRAM),
        Method("Mod-state-of-the-art-WT", {GG_LEFT: 1}, then=GG_DISPARITY),
        Method("GG-RL", {GG_RIGHT: 1, GG_LEFT: 1}),
        Method("GG-RDCL", {GG_RIGHT: 1, gg("compensated"): 1}),
        Method("GG-RL-GG-D", {GG_RIGHT: 1 / 3, GG_LEFT: 1 / 3, GG_DISPARITY: 1 / 3}),
        Method("BGG-RL", {_BGG_RL: 1}),
        Method("BGG-RDCL-1", {_BGG_RDCL: 1}),
        Method("BGG-RDCL-2", {_BGG_VISIBLE: 1}),
        Method("BGG-RL-GG-D", {_BGG_RL: 1, GG_DISPARITY: 1}),
        Method("BGG-RDCL-GG-D-1", {_BGG_RDCL: 1, GG_DISPARITY: 1}),
        Method("BGG-RDCL-GG-D-2", {_BGG_VISIBLE: 1, GG_DISPARITY: 1}),
        *(Method(f"SIRV-RDCL-{side**2 - 1}N-1", {spherical(side, pair=True): 1}) for side in _WINDOWS),
        Method("SIRV-RDCL-3N-GG-D-1", {spherical(2, pair=True): 1, GG_DISPARITY: 1}),
    )
}
OUR_OWN = DEFAULT, METHODS["wavcov"], METHODS["wavcov-ri"]
DEFAULT_FOR_PAIRS = METHODS["SIRV-RDCL-3N-GG-D-1"]
DEFAULT_FOR_IMAGES = METHODS["GG"]
_TEXTURE_METHODS = ["GG-db4", "PS", *(f"GSP-{count}" for count in _ORIENTATIONS)]


@cache
def plug_ins() -> dict[str, EntryPoint]:
    """By the name of its method, each entry point of the installed packages. Ours cannot be replaced."""
    ours = set(map(str.casefold, METHODS))
    return {
        each.name: each for each in entry_points(group="wavdex.methods") if each.name.casefold() not in ours
    }


def row_named(name: str) -> Method:
    """A plug-in is imported only when its method is named, so a slow or broken one harms no other."""
    if name not in METHODS:
        name = look_up("method", name, {each: each for each in (*METHODS, *plug_ins())})
    return METHODS.get(name) or _load(plug_ins()[name])


def is_known(name: str) -> bool:
    """Of a name as a store spells it."""
    return (base := name.partition("+")[0]) in METHODS or base in plug_ins()


def _load(entry_point: EntryPoint) -> Method:
    which = f"The plug-in for {entry_point.name}, {entry_point.value},"
    try:
        method = entry_point.load()
    except Exception as error:
        raise WavdexError(f"{which} cannot be loaded. {reason_for(error)}") from error
    if not isinstance(method, Method) or method.name != entry_point.name:
        raise WavdexError(f"{which} must be a `Method` of that name.")
    ours = {term.name: term for each in METHODS.values() for term in each.terms}
    for term in method.terms:
        if term.name in ours and term.fit is not ours[term.name].fit:
            raise WavdexError(f"{which} has its own term called {term.name}, as wavdex has. Rename it.")
    return method


def comparison(pairs: bool, tile: int, levels: int) -> list[str]:
    """The methods of Chaker's table for pairs, or of Lasmar's for single images, that such tiles can take.

    Those that compensate come in both modes, and the pyramids with their ablation.
    """
    names = [name for name, method in METHODS.items() if method.needs_pair] if pairs else _TEXTURE_METHODS
    return [
        name + variant
        for name in names
        if METHODS[name].least_side(levels) <= tile
        for variant in ["", *["+subband"] * ("RDCL" in name), *["+raw"] * ("GSP" in name)]
    ]


def terms_of(
    methods: Iterable[Method], pair: bool = True, colour: bool = True, cameras: bool = True
) -> tuple[Term, ...]:
    """What to fit for such a scene. GG is always fitted, so one image can query any archive."""
    terms = [
        term
        for method in (DEFAULT_FOR_IMAGES, *methods)
        for term in (*method.terms_for(pair, colour), *method.details)
    ]
    return tuple(dict.fromkeys([*terms, *(term.in_metres for term in terms if term.in_metres and cameras)]))
