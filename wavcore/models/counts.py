"""Laws of a band from the counts of its dead-zone indices, in units of the step."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaincc, gammaln

from wavcore.kernels import Array
from wavcore.models.ggd import MAX_BETA, MIN_BETA

_DELTA = 1e-4
_STENCIL = _DELTA * np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1)])


def laplace(counts: list[Array]) -> Array:
    """Chaker's DPE, as (alpha, 1) for each band's counts of |index| = 0, 1, ...; NaN if all are 0."""
    totals, sums = np.array([(each.sum(), each @ np.arange(len(each))) for each in counts], float).T
    return np.column_stack(
        [1 / np.log1p(totals / np.where(sums > 0, sums, np.nan)), np.where(sums > 0, 1, np.nan)]
    )


def generalised(counts: list[Array]) -> Array:
    """Maximum-likelihood (alpha, beta). With no index above 1 the shape is unknown, and stays Laplace's."""
    laws = laplace(counts)
    if known := [band for band, each in enumerate(counts) if each[2:].any()]:
        laws[known] = _parameters(_climb(_Bins.of([counts[band] for band in known]), np.log(laws[known]))).T
    return laws


@dataclass
class _Bins:
    """The occupied bins of many bands, end to end."""

    bands: Array
    indices: Array
    counts: Array

    @classmethod
    def of(cls, counts: list[Array]) -> Self:
        bands = np.repeat(np.arange(len(counts)), [np.count_nonzero(each) for each in counts])
        return cls(
            bands, np.concatenate([*map(np.flatnonzero, counts)]), np.concatenate([c[c > 0] for c in counts])
        )

    def only(self, kept: Array) -> _Bins:
        mask = kept[self.bands]
        return _Bins((np.cumsum(kept) - 1)[self.bands[mask]], self.indices[mask], self.counts[mask])

    def likelihoods(self, points: Array) -> Array:
        alpha, beta = _parameters(points)[:, self.bands]
        inner, outer = (
            gammaincc(1 / beta, (edge / alpha) ** beta) for edge in (self.indices, self.indices + 1)
        )
        return np.bincount(self.bands, self.counts * np.log((inner - outer).clip(1e-300)))


def _parameters(points: Array) -> Array:
    """From (ln mean magnitude, ln beta), in which the likelihood's ridge is nearly straight."""
    beta = np.exp(points[:, 1])
    return np.array([np.exp(points[:, 0] + gammaln(1 / beta) - gammaln(2 / beta)), beta])


def _climb(bins: _Bins, points: Array) -> Array:
    """Newton's method on all bands at once, each within a radius that shrinks when a step fails."""
    active, heights, radii = np.arange(len(points)), bins.likelihoods(points), np.full(len(points), 0.7)
    for _ in range(40):
        here = points[active]
        east, west, north, south, both, neither = (
            bins.likelihoods(here + shift) - heights for shift in _STENCIL
        )
        across = (both + neither - east - west - north - south) / 2
        curvatures, axes = np.linalg.eigh(
            np.array([[east + west, across], [across, north + south]]).T / _DELTA**2
        )
        slopes = np.einsum("bij,ib->bj", axes, np.array([east - west, north - south]) / (2 * _DELTA))
        steps = np.einsum("bij,bj->bi", axes, slopes / np.abs(curvatures).clip(1e-6))
        there = here + steps * (radii / np.maximum(np.abs(steps).max(axis=1), radii))[:, None]
        there[:, 1] = there[:, 1].clip(np.log(MIN_BETA), np.log(MAX_BETA))
        reached = bins.likelihoods(there)
        better = reached >= heights
        points[active[better]] = there[better]
        going = np.abs(there - here).max(axis=1) > 2e-4
        if not going.any():
            break
        heights, radii = np.maximum(reached, heights)[going], np.where(better, radii, radii / 4)[going]
        active, bins = active[going], bins.only(going)
    return points
