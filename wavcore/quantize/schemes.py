"""Chaker's ways to compare tiles that were quantized at different rates, and two controls."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wavcore.kernels import Array
from wavcore.models import counts, ggd
from wavcore.quantize.bands import NOT_CODED, Law, value_of
from wavcore.quantize.coded import QUANTIZERS, Coded
from wavcore.quantize.encoder import Encoder, Layer
from wavcore.transforms import Subbands

type Key = tuple[str, *tuple[float, ...]]
"""A kind of feature, then the rates that the tiles went through."""
type Features = dict[Key, Array]

_UNRELATED = np.float32(3e38)  # the distance of tiles with no subband in common


@dataclass(frozen=True)
class Scheme:
    feature: str
    distances: Callable[[Array, Array], Array]
    requantizes: bool = False
    """Whether the side with the higher rate is brought down to the other's."""

    def keys(self, archive_rate: float | None, query_rate: float | None) -> list[Key]:
        """Of the archive's features and of the queries'. A control has no rates."""
        if archive_rate is None or query_rate is None:
            return [(self.feature,)] * 2
        least = min(archive_rate, query_rate)
        return [
            (self.feature, rate, least) if self.requantizes and rate > least else (self.feature, rate)
            for rate in (archive_rate, query_rate)
        ]


def quantize_every_way(layer: Layer, pixels: int, rates: Sequence[float]) -> dict[Key, Coded]:
    """By quantizer and rate; and for UQ, by that and each lower rate that it is quantized again at."""
    encoder, coded = Encoder([layer], pixels), dict[Key, Coded]()
    for name in QUANTIZERS:
        coded |= {
            (name, rate): each for rate, (each,) in zip(rates, encoder.encode(name, rates), strict=True)
        }
    for rate in rates:
        if lower := [each for each in rates if each < rate]:
            again = Encoder([Layer(coded["uq", rate].unpack(), layer.gains)], pixels).encode("uq", lower)
            coded |= {("uq", rate, second): each for second, (each,) in zip(lower, again, strict=True)}
    return coded


def features_of(coded: Coded, decoded: Subbands, rates: tuple[float, ...]) -> Features:
    """All that the schemes take from tiles that went through these rates."""
    if coded.quantizer == "dpq":
        side = [[Law(*codes).parameters for codes in tile[:-1, 1:].tolist()] for tile in coded.side]
        return {("refitted", rates[0]): ggd.fit(decoded), ("side",): np.array(side, np.float32)}
    energies = np.column_stack([np.square(band).mean(axis=(1, 2), dtype=float) for band in decoded.bands])
    if coded.quantizer == "mpq":
        return {
            ("moments", rates[0]): energies,
            ("coded moments", rates[0]): np.where(coded.side[..., 0] > 1, energies, np.nan),
        }
    features: Features = _from_counts(coded, rates[0]) if len(rates) == 1 else {}
    features["energies", *rates] = energies
    return features


def _from_counts(coded: Coded, rate: float) -> Features:
    spans, settings = Subbands(coded.indices, coded.shapes).spans[:-1], coded.side[:, :-1, 0]
    tallies = [np.bincount(sizes[span]) for sizes in np.abs(coded.indices) for span in spans]
    units = np.array([(1 if code == NOT_CODED else value_of(code), 1) for code in settings.ravel().tolist()])
    fits = {"laplace": counts.laplace, "counts": counts.generalised}
    return {
        (name, rate): (fit(tallies) * units).reshape(*settings.shape, 2).astype(np.float32)
        for name, fit in fits.items()
    }


def _energy_distances(items: Array, queries: Array) -> Array:
    """Each band's difference counts in deviations over the archive. NaN marks a band as unusable."""
    deviations = np.ma.masked_invalid(items).std(axis=0).filled(0)
    parts = (
        np.square((queries[:, [band]] - items[:, band]) / deviations[band])
        for band in np.flatnonzero(deviations)
    )
    return np.sqrt(_mean_over_common(parts, (len(queries), len(items))))


def _common_divergences(items: Array, queries: Array) -> Array:
    def band_divergences(own: Array, others: Array) -> Array:
        found = ggd.divergences(*(np.nan_to_num(each[:, None], nan=1) for each in (own, others)))
        return np.where(np.isnan(others[:, :1] + own[:, 0]), np.nan, found)

    parts = map(band_divergences, items.swapaxes(0, 1), queries.swapaxes(0, 1), strict=True)
    return _mean_over_common(parts, (len(queries), len(items)))


def _mean_over_common(parts: Iterable[Array], shape: tuple[int, int]) -> Array:
    """A sum, as published, would favour items with few usable bands."""
    total, shared = np.zeros((2, *shape), np.float32)
    for part in parts:
        total += np.fmax(part, 0)
        shared += ~np.isnan(part)
    return np.divide(total, shared, out=np.full(shape, _UNRELATED), where=shared > 0)


SCHEMES: Mapping[str, Scheme] = {
    "UQ": Scheme("energies", _energy_distances),
    "UQ-AR": Scheme("energies", _energy_distances, requantizes=True),
    "DPE": Scheme("laplace", _common_divergences),
    "DPE-GG": Scheme("counts", _common_divergences),
    "MPQ": Scheme("coded moments", _energy_distances),
    "MPQ-all": Scheme("moments", _energy_distances),
    "DPQ": Scheme("refitted", ggd.divergences),
}
CONTROLS: Mapping[str, Scheme] = {
    "unquantized": Scheme("unquantized", ggd.divergences),
    "DPQ-side": Scheme("side", ggd.divergences),
}
