"""Many small queries at once, each answered on its own."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from wavcore.errors import StoreError, WavdexError, reason_for
from wavcore.locations import as_text
from wavcore.search.hits import Hit, Row, Table, table_of
from wavcore.search.queries import Query
from wavcore.search.results import Results
from wavcore.sources.folders import scan_folder
from wavcore.sources.listing import locate
from wavcore.sources.naming import Reading, pair_name, readings, scene_id

_MOST_THREADS = 4  # more would only wait for the interpreter


@dataclass(frozen=True)
class Answer:
    """To one chip: its `results`, or the `error` for which it has none."""

    chip: str
    results: Results | None = None
    error: str | None = None

    @property
    def hits(self) -> list[Hit]:
        return self.results.hits if self.results else []

    @property
    def notes(self) -> list[str]:
        return self.results.notes if self.results else []


class Answers(list[Answer]):
    """One for each chip, in order."""

    def table(self) -> Table:
        """A chip with no hits keeps one row, so that none goes missing."""
        rows = []
        for answer in self:
            leading = {"chip": answer.chip, "error": answer.error}
            rows += table_of(answer.hits, **leading).rows or [Row(leading)]
        return Table(table_of([], chip="", error="").first_columns, rows)

    def to_geodataframe(self) -> Any:
        """All hits as one GeoPandas table, like that of `Results` but with `chip` and `error` in front."""
        return self.table().to_geodataframe()

    def as_json(self) -> dict[str, Any]:
        """What `wavdex query --each --json` prints."""
        chips = [
            {"chip": a.chip, "method": a.results and a.results.method, "notes": a.notes, "error": a.error}
            for a in self
        ]
        hits = [
            {"chip": answer.chip, "rank": rank, **asdict(hit)}
            for answer in self
            for rank, hit in enumerate(answer.hits, 1)
        ]
        return {"chips": chips, "hits": hits}


def chips_in(folder: str | Path, single: bool = False, **reading: Any) -> dict[str, Query]:
    """By name, the images below a folder and, unless `single`, its pairs. `reading` is for each `Query`."""
    root = locate(folder)
    if not root.is_dir():
        raise WavdexError(f"There is no folder at {folder} for --each.")
    start = len(str(root).rstrip("/")) + 1
    files = {PurePosixPath(s.paths[0][start:]): s.paths[0] for s in scan_folder(root, single=True)}
    chips = {}
    for name, left, right in [] if single else _pairs(list(files), root.name):
        is_taken = name in chips or PurePosixPath(name) in files
        chips[str(right) if is_taken else name] = Query(files.pop(left), files.pop(right), **reading)
    chips |= {str(name): Query(file, **reading) for name, file in files.items()}
    return {as_text(name): chips[name] for name in sorted(chips)}


def _pairs(files: list[PurePosixPath], folder: str) -> list[tuple[str, PurePosixPath, PurePosixPath]]:
    """Their names, left views and right views. Indexing refuses doubtful names; here they stay single."""
    groups = defaultdict[tuple[str, ...], list[tuple[Reading, PurePosixPath]]](list)
    for file in files:
        for reading in readings(file):
            groups[reading.key].append((reading, file))
    pairs, free = [], set(files)
    for group in sorted(groups.values(), key=lambda each: each[0][0].style not in ("word", "initial")):
        views = {reading.side: file for reading, file in group if file in free}
        if len(group) == 2 and views.keys() == {"left", "right"}:
            pairs.append((scene_id(pair_name(group[0][0].scene, folder)), views["left"], views["right"]))
            free -= {*views.values()}
    return pairs


def answer_each[Chip](chips: Mapping[str, Chip], search: Callable[[Chip], Results]) -> Answers:
    """On a few threads. Only a fault of the store stops the rest."""

    def answer(name: str) -> Answer:
        try:
            return Answer(name, search(chips[name]))
        except StoreError:
            raise
        except Exception as error:
            return Answer(name, error=as_text(reason_for(error)))

    names = list(chips)
    answers = Answers(map(answer, names[:1]))  # alone, since it loads what all of them need
    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MOST_THREADS)) as threads:
        answers += threads.map(answer, names[1:])
    return answers
