"""Draw several classifiers of the same photographs on one ROC, reliability and retention plot."""

from collections.abc import Collection, Mapping

import plotly.graph_objects as go

from posterior_pole.evaluation.classification import Classification
from posterior_pole.evaluation.metrics import CALIBRATION_BINS
from posterior_pole.reporting import plots
from posterior_pole.reporting.parts import Section, Table

SMALL_BIN = 10
"""The reliability line passes by a bin with fewer photographs than this, whose share is mostly chance."""
CORNER = 0.25


def overlay(title: str, found: Mapping[str, Classification], hidden: Collection[str] = ()) -> Section:
    """The `hidden` classifiers are drawn once their legend is clicked."""
    positive = "referable retinopathy" if len(next(iter(found.values())).classes) > 2 else "cataract"
    figures = [*_rocs(positive, found), _reliability(found), _retention(found)]
    for figure in figures:
        figure.update_traces({"visible": "legendonly"}, lambda trace: trace.name in hidden)
    text = (
        "On the reliability plot, a calibrated model lies on the diagonal and an overconfident one below it. "
        f"Larger marks hold more photographs, and the line skips bins of fewer than {SMALL_BIN}. The last "
        "plot keeps the photographs of lowest entropy, and leaves the rest to a clinician."
    )
    if len(found) > 1:
        text += " Click a name in a legend to show or hide its line."
    return Section(title, text, figures=figures)


def bin_counts(found: Mapping[str, Classification]) -> Section:
    rows = [
        [
            f"{index / CALIBRATION_BINS:.0%} to {(index + 1) / CALIBRATION_BINS:.0%}",
            *(_bin(each, index) for each in found.values()),
        ]
        for index in reversed(range(CALIBRATION_BINS))
        if any(each.bin_counts[index] for each in found.values())
    ]
    return Section(
        "The reliability plot's bins",
        "A bin holds the photographs whose most probable class was given that probability. Each cell counts "
        "them, with the share that was right in brackets.",
        [Table(["Probability", *found], rows)],
    )


def _bin(found: Classification, index: int) -> str:
    count = found.bin_counts[index]
    return f"{count:,} ({found.observed[index]:.0%})" if count else "0"


def _rocs(positive: str, found: Mapping[str, Classification]) -> list[go.Figure]:
    curves = {name: each.roc for name, each in found.items() if each.roc}
    if not curves:
        return []
    corner = plots.roc_plot("The same ROC curve's top left corner", curves)
    corner.update_layout(xaxis_range=[-0.003, CORNER], yaxis_range=[1 - CORNER, 1.003])
    return [plots.roc_plot(f"ROC curve for {positive}", curves), corner]


def _reliability(found: Mapping[str, Classification]) -> go.Figure:
    def well_filled(each: Classification) -> plots.Line:
        bins = [index for index, count in enumerate(each.bin_counts) if count >= SMALL_BIN]
        return [each.confidence[index] for index in bins], [each.observed[index] for index in bins]

    traces = [plots.diagonal()]
    lines = plots.lines({name: well_filled(each) for name, each in found.items()})
    for line, (name, each) in zip(lines, found.items(), strict=True):
        sizes = [3 + 14 * (count / each.cases) ** 0.5 for count in each.bin_counts]
        marks = {"type": "scatter", "name": name, "mode": "markers", "showlegend": False}
        marks |= {"x": each.confidence, "y": each.observed, "customdata": each.bin_counts}
        marks |= {"marker": {"size": sizes, "color": line["line"]["color"], "line": {"width": 0}}}
        marks |= {"hovertemplate": "%{customdata:,} photographs, %{y:.0%} right"}
        traces += [line | {"legendgroup": name, "hoverinfo": "skip"}, marks | {"legendgroup": name}]
    axes = plots.SHARES | {"title": "Predicted probability"}, plots.SHARES | {"title": "Share that was right"}
    lowest = 1 / len(next(iter(found.values())).classes)
    return plots.plot("Reliability", traces, axes[0] | {"range": [lowest - 0.02, 1.04]}, axes[1])


def _retention(found: Mapping[str, Classification]) -> go.Figure:
    series = {name: (each.retention.retained, each.retention.accuracy) for name, each in found.items()}
    axes = plots.SHARES | {"title": "Share of photographs kept"}, {"title": "Accuracy", "tickformat": ".1~%"}
    return plots.plot("Accuracy as uncertain ones are set aside", plots.lines(series), *axes)
