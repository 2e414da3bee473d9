"""What the commands print. Results go to standard output; progress, notes and errors do not."""

import json
import shlex
import shutil
import sys
from dataclasses import asdict
from itertools import compress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wavcore import Answers, Hit, Results
    from wavcore.studies.compression import StudyReport
    from wavcore.studies.evaluation import EvaluationReport

SOME_SCENES_FAILED = 3  # an exit status


def say(text: str) -> None:
    print(_printable(text))


def note(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def _printable(text: str) -> str:
    """A file name must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def command(name: str) -> str:
    """A command as this user can type it, whether or not wavdex is on their PATH."""
    return shlex.join(["wavdex" if shutil.which("wavdex") else sys.argv[0], name])


def announce(url: str, open_browser: bool) -> None:
    print(url, flush=True)
    if open_browser:
        import webbrowser

        webbrowser.open(url)


def show_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def show_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def show_hits(results: Results, as_json: bool = False) -> None:
    for text in results.notes:
        note(text)
    if as_json:
        show_json({"method": results.method, "hits": [asdict(hit) for hit in results.hits]})
        return
    show_table(_hit_table(list(enumerate(results.hits, 1)), f"Distance ({results.method})"))


def show_answers(answers: Answers, as_json: bool = False) -> None:
    """A note that every chip has is said once."""
    answered = [answer for answer in answers if answer.results]
    common = [text for each in answered[:1] for text in each.notes if all(text in a.notes for a in answered)]
    for text in common:
        note(text)
    for answer in answered:
        for text in (text for text in answer.notes if text not in common):
            note(f"Note: {answer.chip}: {text}")
    if as_json:
        show_json(answers.as_json())
    else:
        methods = ", ".join(dict.fromkeys(each.results.method for each in answers if each.results))
        ranked = [pair for answer in answers for pair in enumerate(answer.hits, 1)]
        chips = ["Chip", *(answer.chip for answer in answers for _ in answer.hits)]
        rows = _hit_table(ranked, f"Distance ({methods})" if methods else "Distance")
        show_table([[chip, *row] for chip, row in zip(chips, rows, strict=True)])
    for answer in (answer for answer in answers if not answer.hits):
        line = f"Failed: {answer.chip}: {answer.error}" if answer.error else f"No hits: {answer.chip}"
        (note if as_json else say)(line)


def _hit_table(ranked: list[tuple[int, Hit]], distance: str) -> list[list[str]]:
    """With its header. Columns that no hit has a cell for are left out."""
    header = ["Rank", "Scene", "x", "y", distance, "Score", "Longitude", "Latitude", "Also in"]
    rows = []
    for rank, hit in ranked:
        place, others = [f"{hit.lon:.6f}", f"{hit.lat:.6f}"] if hit.footprint else ["", ""], hit.also_in
        also = ", ".join(others[:3]) + (f" and {len(others) - 3} more" if len(others) > 3 else "")
        likeness = f"{hit.distance:.4f}", f"{hit.score:.2f}"
        rows.append([str(rank), hit.scene, str(hit.x), str(hit.y), *likeness, *place, also])
    used = [column < 6 or any(row[column] for row in rows) for column in range(len(header))]
    return [list(compress(row, used)) for row in (header, *rows)]


def show_goodness(distances: dict[str, float]) -> None:
    show_table(
        [["Model", "Mean KS distance"], *([name, f"{value:.3f}"] for name, value in distances.items())]
    )


def show_scores(report: EvaluationReport, as_json: bool = False) -> None:
    from wavcore.viewer import summaries

    if as_json:
        methods = {
            name: {**scores.summary, "queries": scores.queries, "curve": scores.curve()}
            for name, scores in report.methods.items()
        }
        show_json({**vars(report), "methods": methods, "results": str(report.results)})
    else:
        show_table(summaries.score_table(report))
    (note if as_json else say)("\n".join(summaries.evaluation_lines(report)))


def show_study(report: StudyReport, as_json: bool = False) -> None:
    from wavcore.viewer import summaries

    if as_json:
        results = [
            {"scheme": scheme, "query_rate": query_rate, "archive_rate": archive_rate, **scores.summary}
            for (scheme, query_rate, archive_rate), scores in report.scores.items()
        ]
        failed = [{"scene": scene, "reason": reason} for scene, reason in report.failed.items()]
        codings = list(map(asdict, report.codings))
        show_json({"items": report.items, "results": results, "codings": codings, "failed": failed})
    else:
        for table in (summaries.coding_table(report), summaries.scheme_table(report)):
            show_table(table)
            say("")
    (note if as_json else say)("\n".join(summaries.study_lines(report)))


def show_info(info: dict[str, Any]) -> None:
    settings = [f"{name} {value}" for name, value in info["settings"].items() if value is not None]
    per_pixel = f", {info['bytes_per_pixel']:.2f} bytes per pixel" if info["bytes_per_pixel"] else ""
    show_table(
        [
            ["Scenes", f"{info['scenes']:,} ({info['pairs']:,} stereo)"],
            ["Tiles", f"{info['items']:,}"],
            ["Methods", ", ".join(info["methods"])],
            ["Settings", ", ".join(settings)],
            [
                "White levels",
                ", ".join(f"{dtype} {level:g}" for dtype, level in info["white_levels"].items()),
            ],
            ["Labels", info["labels"]],
            ["Size", f"{info['bytes'] / 1e6:,.1f} MB{per_pixel}"],
            *(
                [f"  {view}", f"{each['stored']:.4f} bytes per pixel; by entropy {each['estimated']:.4f}"]
                for view, each in info["quantized"].items()
            ),
            ["Failed", f"{len(info['failed']):,}"],
        ]
    )
    for failure in info["failed"]:
        say(f"  {failure['scene']}: {failure['reason']}")
    for each in info["notes"]:
        say(f"Note: {each['scene']}: {each['note']}")
