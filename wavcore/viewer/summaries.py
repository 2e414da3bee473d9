"""Reports in words and tables, for the terminal and the Prefect UI alike."""

import numpy as np

from wavcore.indexing.report import IndexReport
from wavcore.studies.compression import StudyReport
from wavcore.studies.evaluation import EvaluationReport

_MOST_LISTED = 20
_NOT_UPGRADED = (
    "The signatures stay those of format 1, as some scenes kept no coefficients and lack their files"
)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def index_lines(report: IndexReport) -> list[str]:
    done = (
        f"Indexed {count(report.indexed, 'scene')}" if report.indexed or report.failed else "Nothing to index"
    )
    scenes = f"{count(report.pairs, 'pair')} and {count(report.scenes - report.pairs, 'single image')}"
    held = f"{count(report.items, 'tile')} of {scenes}"
    lines = [f"{done}. The store holds {held}, with {', '.join(report.methods)}."]
    lines += [f"White is {level:g} in most {dtype} scenes." for dtype, level in report.white_levels.items()]
    unlisted = count(len(report.unlisted), "stored scene")
    common = f"the archive's {report.resolution or 0:g} m per pixel"
    for ids, what in (
        (report.resampled, f"Resampled to {common}"),
        (report.off_scale, f"Too small or too far from {common} to resample, so not comparable in scale"),
        (report.removed, f"Removed {count(len(report.removed), 'scene')} that the source no longer lists"),
        (report.unlisted, f"The source no longer lists {unlisted}, kept until --prune is given"),
        (report.outdated, "Kept as they were, since their new files failed"),
        (report.blocking_upgrade, f"{_NOT_UPGRADED}. Bring them back, or take them out with `wavdex remove`"),
        (
            report.blocking_default,
            "wavkind was not added, as some scenes kept no coefficients and lack their files",
        ),
        (report.unreachable, "Kept in the index, though their files are missing"),
        (report.set_aside, "Set aside after failing, until they change or --retry-failed is given"),
    ):
        if ids:
            more = f" and {len(ids) - 3:,} more" if len(ids) > 3 else ""
            lines.append(f"{what}: {', '.join(ids[:3])}{more}.")
    lines += _listed("Note", [(scene, note) for scene, notes in report.notes.items() for note in notes])
    return lines + _listed("Failed", list(report.failed.items()))


def _listed(kind: str, entries: list[tuple[str, str]]) -> list[str]:
    lines = [f"{kind}: {scene}: {text}" for scene, text in entries[:_MOST_LISTED]]
    if len(entries) > _MOST_LISTED:
        lines.append(f"And {len(entries) - _MOST_LISTED:,} more; `wavdex info` lists them all.")
    return lines


def stage_table(report: IndexReport) -> list[list[str]]:
    total = sum(report.seconds.values())
    rows = [[stage, f"{seconds:.2f}", f"{seconds / total:.0%}"] for stage, seconds in report.seconds.items()]
    return [["Stage", "Worker seconds", "Share"], *rows]


def score_table(report: EvaluationReport) -> list[list[str]]:
    rows = [
        [
            name,
            f"{report.features[name]:,}",
            f"{s.queries:,}",
            f"{s.arr:.1%}",
            f"{s.anmrr:.4f}",
            f"{s.anmrr_mpeg7:.4f}",
            f"{s.map:.4f}",
        ]
        for name, s in report.methods.items()
    ]
    return [["Method", "Features", "Queries", "ARR", "ANMRR (K+1)", "ANMRR (MPEG-7)", "mAP"], *rows]


def evaluation_lines(report: EvaluationReport) -> list[str]:
    own_hit = "is left out of its ranking" if report.leave_one_out else "counts as its own hit"
    lines = [f"{count(report.items, 'tile')} in {count(report.classes, 'class')}; each query {own_hit}."]
    if report.classes in (1, report.items):
        lines.append("With such classes the scores say nothing. Index with --labels, or a `label` column.")
    return [*lines, f"Neighbours and curves are in {report.results}"]


def study_lines(report: StudyReport) -> list[str]:
    tiles = f"{count(report.items, 'tile')} in {count(report.classes, 'class')}"
    rates = ", ".join(f"{rate:g}" for rate in report.rates)
    lines = [f"{tiles}, in the {report.wavelet} domain at {rates} bits per pixel."]
    return lines + _listed("Failed", list(report.failed.items()))


def scheme_table(report: StudyReport) -> list[list[str]]:
    rows = [["Scheme", "Mean ARR", "At equal rates", "At other rates", "Worst", "Mean ANMRR"]]
    for name in dict.fromkeys(trial[0] for trial in report.scores):
        own = [
            (query == archive, s.arr, s.anmrr)
            for (each, query, archive), s in report.scores.items()
            if each == name
        ]
        equal, arr, anmrr = np.transpose(own)
        groups = [arr, arr[equal == 1], arr[equal == 0], np.sort(arr)[:1]]
        rows.append(
            [name, *(f"{each.mean():.1%}" if len(each) else "" for each in groups), f"{anmrr.mean():.4f}"]
        )
    return rows


def coding_table(report: StudyReport) -> list[list[str]]:
    rows = [
        [c.quantizer.upper(), f"{c.rate:g}", f"{c.achieved:.3f}", f"{c.side:.3f}", f"{c.psnr:.1f}"]
        for c in report.codings
    ]
    return [["Quantizer", "Target", "Achieved", "Side information", "PSNR, dB"], *rows]
