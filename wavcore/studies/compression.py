"""Every compression scheme at every pair of rates, on tiles that are read once and never stored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from wavcore.describe.recipe import Recipe
from wavcore.describe.stages import Watcher, unwatched
from wavcore.errors import WavdexError
from wavcore.indexing.batch import Batch, describe_batch
from wavcore.indexing.options import IndexOptions
from wavcore.indexing.planning import divide, plan_batches
from wavcore.indexing.run import Indexing
from wavcore.indexing.survey import Survey
from wavcore.kernels import Array
from wavcore.metrics.ranking import Ranker
from wavcore.metrics.scores import Scores, Tally
from wavcore.models import ggd
from wavcore.quantize import QUANTIZERS
from wavcore.quantize.schemes import CONTROLS, SCHEMES, Features, features_of, quantize_every_way
from wavcore.settings import check_rate
from wavcore.sources.scenes import LABELLINGS
from wavcore.store.batches import BlockId
from wavcore.store.root import Store
from wavcore.transforms import reconstruct

RATES = (0.1, 0.25, 0.5, 0.8, 1.0, 1.5)
MOST_RATES, MOST_TILES = 12, 20_000

_BATCH_PIXELS = 4 << 20  # each is quantized some thirty times
_DISTANCES_PER_TASK, _QUERIES_AT_ONCE = 1 << 27, 256
_SIDE_VALUES = {"uq": 1, "mpq": 3, "dpq": 3}  # that a decoder needs for each band, at 16 bits each

Trial = tuple[str, float | None, float | None]
"""A scheme, the queries' rate and the archive's. A control has no rates."""


@dataclass
class StudyOptions:
    rates: Sequence[float] = RATES
    labels: str | None = None
    single: bool = False
    tile: int | None = None
    wavelet: str | None = None
    levels: int | None = None
    white_level: float | None = None
    bands: str | list[int] | None = None


@dataclass(frozen=True)
class Coding:
    """Means over the tiles, in bits per pixel and decibels."""

    quantizer: str
    rate: float
    achieved: float
    side: float
    psnr: float


@dataclass(eq=False)
class StudyReport:
    items: int
    classes: int
    rates: list[float]
    wavelet: str
    scores: dict[Trial, Scores]
    codings: list[Coding]
    failed: dict[str, str]


@dataclass
class Measuring:
    batch: Batch
    rates: list[float]
    found: dict[BlockId, Features] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """By scene key."""

    @property
    def name(self) -> str:
        return self.batch.name


@dataclass
class Comparing:
    trials: list[Trial]
    features: Features
    classes: Array

    @property
    def name(self) -> str:
        return ", ".join(dict.fromkeys(trial[0] for trial in self.trials))


def measure(work: Measuring, watch: Watcher = unwatched) -> Measuring:
    """Each tile's features, bits and squared error at every rate."""
    patches, receipt = describe_batch(work.batch, watch)
    work.failures = receipt.failures
    for block, patch in patches.items():
        if not patch.tiles:
            continue
        layer, pixels = patch.layer("right"), patch.tiles[0].area
        original = reconstruct(layer.subbands, patch.settings.wavelet)
        found = work.found[block] = {("unquantized",): ggd.fit(layer.subbands)}
        for (quantizer, *rates), coded in quantize_every_way(layer, pixels, work.rates).items():
            decoded = coded.unpack()
            found |= features_of(coded, decoded, tuple(rates))
            if len(rates) == 1:
                errors = np.square(reconstruct(decoded, patch.settings.wavelet) - original).mean(axis=(1, 2))
                found[quantizer, rates[0]] = np.column_stack([coded.bits() / pixels, errors])
    return work


def compare(work: Comparing) -> dict[Trial, Scores]:
    scores, classes, rank = {}, work.classes, Ranker(np.arange(len(work.classes)))
    for name, query_rate, archive_rate in work.trials:
        scheme, tally = {**SCHEMES, **CONTROLS}[name], Tally(len(classes), int(np.bincount(classes).max()))
        items, queries = (work.features[key] for key in scheme.keys(archive_rate, query_rate))
        for start in range(0, len(classes), _QUERIES_AT_ONCE):
            distances = scheme.distances(items, queries[start : start + _QUERIES_AT_ONCE]).clip(0)
            for own, row in zip(classes[start:], distances.astype(np.float32), strict=False):
                tally.add(np.flatnonzero(classes[rank(row)] == own) + 1)
        scores[name, query_rate, archive_rate] = tally.scores()
    return scores


class Study:
    """Making one raises any error in what was asked. It takes the luminance, and the right view of a pair."""

    def __init__(self, source: str | Path, options: StudyOptions) -> None:
        self._rates = sorted(set(map(float, options.rates)))
        if not 1 <= len(self._rates) <= MOST_RATES:
            raise WavdexError(f"A study takes from 1 to {MOST_RATES} rates.")
        for rate in self._rates:
            check_rate(rate)
        with TemporaryDirectory() as nowhere:  # the store only carries the settings
            self._store = Store(nowhere)
        chosen = {name: value for name, value in vars(options).items() if name != "rates"}
        self._indexing = Indexing(source, self._store, IndexOptions(methods=["GG"], **chosen))
        self.surveys, self.files = self._indexing.surveys, self._indexing.files
        self._found: Features = {}
        self._classes = np.empty(0, int)

    def plan(self, surveys: Iterable[Survey], workers: int) -> list[Measuring]:
        recipe = Recipe(decompose=("right",))
        work = [(recipe, job) for _, job in self._indexing.settle(surveys)]
        if (count := sum(len(job.tiles) for _, job in work)) > MOST_TILES:
            raise WavdexError(
                f"A study takes up to {MOST_TILES:,} tiles, not {count:,}. List a sample in a CSV."
            )
        return [
            Measuring(batch, self._rates)
            for batch in plan_batches(work, self._store.batches, self._store.settings, workers, _BATCH_PIXELS)
        ]

    def comparisons(self, measured: Sequence[Measuring], workers: int) -> list[Comparing]:
        blocks = {block: features for each in measured for block, features in each.found.items()}
        failures = {key: reason for each in measured for key, reason in each.failures.items()}
        by_scene, parts, labels = defaultdict(list), [], []
        for block in sorted(blocks):
            by_scene[block.scene_key].append(blocks[block])
        for scene in self._indexing.scenes:
            scene.failure = scene.failure or failures.get(scene.key, "")
            for features in [] if scene.failure else by_scene[scene.key]:
                parts.append(features)
                labels += [LABELLINGS[self._store.record.labelling](scene)] * len(features["unquantized",])
        if not parts:
            reasons = "".join(
                f" {scene.id}: {scene.failure}" for scene in self._indexing.scenes[:3] if scene.failure
            )
            raise WavdexError(f"No scene gave a tile to study.{reasons}")
        self._found = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        self._classes = np.unique(labels, return_inverse=True)[1]
        trials: list[Trial] = [(name, None, None) for name in CONTROLS]
        trials += product(SCHEMES, self._rates, self._rates)
        shares = divide(trials, [len(labels) ** 2] * len(trials), _DISTANCES_PER_TASK, workers)
        return [Comparing(share, self._features_for(share), self._classes) for share in shares]

    def _features_for(self, trials: list[Trial]) -> Features:
        schemes = {**SCHEMES, **CONTROLS}
        return {
            key: self._found[key]
            for name, query, archive in trials
            for key in schemes[name].keys(archive, query)
        }

    def reduce(self, compared: Iterable[dict[Trial, Scores]]) -> StudyReport:
        settings, codings = self._store.settings, []
        for quantizer, rate in product(QUANTIZERS, self._rates):
            achieved, error = self._found[quantizer, rate].mean(axis=0).tolist()
            side = 16 * (1 + (3 * settings.levels + 1) * _SIDE_VALUES[quantizer]) / settings.tile**2
            codings.append(
                Coding(quantizer, rate, achieved, side, float(10 * np.log10(255**2 / max(error, 1e-12))))
            )
        return StudyReport(
            items=len(self._classes),
            classes=int(self._classes.max()) + 1,
            rates=self._rates,
            wavelet=settings.wavelet,
            scores={trial: scores for each in compared for trial, scores in each.items()},
            codings=codings,
            failed={scene.id: scene.failure for scene in self._indexing.scenes if scene.failure},
        )
