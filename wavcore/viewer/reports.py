"""Results as sections of text, tables and charts: one HTML file, and the same as Markdown for Prefect."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, PackageLoader

from wavcore import Archive, WavdexError
from wavcore.outputs.targets import replacing
from wavcore.studies.compression import StudyReport
from wavcore.studies.evaluation import EvaluationReport
from wavcore.viewer import summaries

_MOST_CLASSES = 200


@dataclass
class Section:
    title: str
    lines: list[str] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)
    """The header first."""
    picture: str = ""
    """A data URI."""

    def markdown(self) -> str:
        rows = [[_escaped(cell) for cell in row] for row in self.table]
        ruled = [rows[0], ["---"] * len(rows[0]), *rows[1:]] if rows[1:] else []
        table = "\n".join(f"| {' | '.join(row)} |" for row in ruled)
        picture = f"![{self.title}]({self.picture})" if self.picture else ""
        return "\n\n".join([*map(_escaped, self.lines), table, picture])


def evaluation_sections(archive: Archive, report: EvaluationReport) -> list[Section]:
    from wavcore.viewer import charts, diagnosis  # Matplotlib would slow every index run

    rates, first = diagnosis.class_rates(archive, report), next(iter(report.methods))
    worst_first = sorted(rates, key=lambda name: rates[name].get(first, 1))[:_MOST_CLASSES]
    rows = [
        [name, *(f"{rates[name][m]:.1%}" if m in rates[name] else "" for m in report.methods)]
        for name in worst_first
    ]
    lines = [f"The ARR of {len(rows):,} of {summaries.count(len(rates), 'class')}, worst first."]
    curves = charts.data_uri(charts.curves(report.methods))
    return [
        Section("Methods", summaries.evaluation_lines(report), summaries.score_table(report), curves),
        Section("Classes", lines, [["Class", *report.methods], *rows]),
    ]


def picture_sections(archive: Archive, report: EvaluationReport) -> list[Section]:
    """For the HTML report alone, since the archive's pixels do not belong in Prefect's database."""
    from wavcore.viewer import charts, diagnosis

    first = next(iter(report.methods))
    worst = charts.data_uri(diagnosis.worst_queries(archive, report, first), "jpeg")
    sections = [
        Section(
            "Worst queries",
            [f"By {first}. Green hits are of the query's class, and red ones are its first misses."],
            picture=worst,
        )
    ]
    try:
        lines, picture = (
            ["The share of coefficients in each bin, and by the fitted GGD."],
            charts.data_uri(diagnosis.densities(archive)),
        )
    except WavdexError as error:
        lines, picture = [str(error)], ""
    return [*sections, Section("Fitted densities", lines, picture=picture)]


@lru_cache(1)  # the flow shows them, and the command then writes them
def study_sections(report: StudyReport) -> list[Section]:
    from wavcore.viewer import charts

    return [
        Section("Schemes", summaries.study_lines(report), summaries.scheme_table(report)),
        Section("Rate by rate", picture=charts.data_uri(charts.rate_maps(report))),
        Section("Precision and recall", picture=charts.data_uri(charts.scheme_curves(report))),
        Section(
            "Rates and distortion",
            ["Rates are entropy estimates in bits per pixel. Side information comes on top."],
            summaries.coding_table(report),
            charts.data_uri(charts.distortion(report)),
        ),
    ]


def write_html(path: Path, title: str, sections: list[Section]) -> None:
    template = Environment(loader=PackageLoader("wavcore.viewer", "."), autoescape=True).get_template(
        "report.html"
    )
    with replacing(path) as draft:
        draft.write_text(template.render(title=title, sections=sections), "utf-8", "backslashreplace")


def _escaped(text: str) -> str:
    """File names stay text in Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
