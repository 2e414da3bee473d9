"""Charts of scores, as Matplotlib figures."""

import base64
import io
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wavcore.metrics.scores import Scores
from wavcore.quantize.schemes import CONTROLS, SCHEMES
from wavcore.studies.compression import StudyReport


def data_uri(figure: Figure, kind: str = "png") -> str:
    figure.savefig(picture := io.BytesIO(), format=kind)
    return f"data:image/{kind};base64,{base64.b64encode(picture.getvalue()).decode()}"


def curves(methods: Mapping[str, Scores]) -> Figure:
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    _draw_curves(
        figure.subplots(), {f"{name} (mAP {scores.map:.3f})": scores for name, scores in methods.items()}
    )
    figure.axes[0].legend(loc="lower left")
    return figure


def scheme_curves(report: StudyReport) -> Figure:
    """At the highest and the lowest rate, each against each."""
    ends = sorted({report.rates[0], report.rates[-1]}, reverse=True)
    figure = Figure(figsize=(10, 3.6 * len(ends)), layout="constrained")
    for (row, column), axes in np.ndenumerate(figure.subplots(len(ends), len(ends), squeeze=False)):
        _draw_curves(axes, {name: report.scores[name, ends[row], ends[column]] for name in SCHEMES})
        for name, style in zip(CONTROLS, ("--", ":"), strict=True):
            _draw_curves(axes, {name: report.scores[name, None, None]}, color="black", linestyle=style)
        axes.set_title(f"Queries at {ends[row]:g} bpp, archive at {ends[column]:g} bpp", fontsize=10)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


def rate_maps(report: StudyReport) -> Figure:
    """Each scheme's ARR, by the rate of the queries and of the archive."""
    figure, rates = Figure(figsize=(12, 6.4), layout="constrained"), report.rates
    panels, ticks = figure.subplots(2, 4).ravel(), (range(len(rates)), [f"{rate:g}" for rate in rates])
    top = 100 * max(scores.arr for scores in report.scores.values())
    for name, axes in zip(SCHEMES, panels, strict=False):
        arr = 100 * np.array(
            [[report.scores[name, query, archive].arr for archive in rates] for query in rates]
        )
        axes.imshow(arr, vmin=0, vmax=top, cmap="viridis")
        for (row, column), value in np.ndenumerate(arr):
            ink, size = "black" if value > top / 2 else "white", min(10, 54 / len(rates))
            axes.text(column, row, f"{value:.0f}", ha="center", va="center", color=ink, fontsize=size)
        axes.set_xticks(*ticks, fontsize=8)
        axes.set_yticks(*ticks, fontsize=8)
        axes.set(title=name, xlabel="Archive, bpp", ylabel="Queries, bpp")
    controls = [f"{name}: {report.scores[name, None, None].arr:.1%}" for name in CONTROLS]
    panels[-1].text(0.5, 0.5, "\n".join(["ARR in percent", "", *controls]), ha="center", va="center")
    panels[-1].set_axis_off()
    return figure


def distortion(report: StudyReport) -> Figure:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name in dict.fromkeys(coding.quantizer for coding in report.codings):
        points = [(each.achieved, each.psnr) for each in report.codings if each.quantizer == name]
        axes.plot(*np.transpose(points), marker="o", label=name.upper())
    axes.set(xlabel="Achieved rate, bits per pixel", ylabel="PSNR, dB")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _draw_curves(axes: Axes, methods: Mapping[str, Scores], **style: str) -> None:
    for name, scores in methods.items():
        curve = scores.curve(points=400)
        axes.plot(curve["recall"], curve["precision"], label=name, **style)  # type: ignore[arg-type]
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
