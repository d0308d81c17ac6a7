"""Draw Plotly figures that read on dark and light backgrounds. Lines differ in dash as well as colour."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

from posterior_pole.evaluation.classification import Histograms, Retention, Roc, Series

COLOURS = ("#2fa8c0", "#e69f00", "#cc79a7", "#3cb58a", "#e8664f", "#8f86e8", "#9aa5b1", "#b5b531")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "solid", "longdashdot", "dash")
GUIDE = {"color": "#8b949e", "width": 1, "dash": "dot"}
SHARES = {"tickformat": ".0%"}
LEGEND_LINE = 16

Trace = dict[str, Any]
Line = tuple[Sequence[float | None], Sequence[float | None]]


def plot(title: str, traces: Sequence[Trace], x: Trace, y: Trace, **layout: object) -> go.Figure:
    fixed = {"fixedrange": True, "zeroline": False, "automargin": True}
    legend_lines = sum(trace.get("showlegend", True) for trace in traces)
    return go.Figure(
        traces,
        {
            "title": {"text": title, "font": {"size": 15}},
            "xaxis": fixed | x,
            "yaxis": fixed | y,
            "height": 330 + LEGEND_LINE * legend_lines * (legend_lines > 2),
            "margin": {"l": 10, "r": 10, "t": 36, "b": 10},
            "legend": {
                "orientation": "h",
                "y": 0,
                "yref": "container",
                "yanchor": "bottom",
                "tracegroupgap": 0,
            },
            **layout,
        },
    )


def lines(series: Mapping[str, Line], mode: str = "lines", order: Sequence[str] = ()) -> list[Trace]:
    """Figures that give the same `order` of names draw each name alike, whichever they leave out."""
    styles = dict(zip(order or series, cycle(zip(COLOURS, DASHES, strict=True))))
    return [
        {"type": "scatter", "name": name, "x": list(x), "y": list(y), "mode": mode, "connectgaps": True}
        | {"line": {"color": styles[name][0], "dash": styles[name][1]}}
        for name, (x, y) in series.items()
    ]


def points(marked: Mapping[str, tuple[float | None, float | None]]) -> list[Trace]:
    return [
        {"type": "scatter", "name": name, "x": [x], "y": [y], "mode": "markers"}
        | {"marker": {"size": 13, "color": colour, "symbol": symbol}}
        for (name, (x, y)), colour, symbol in zip(
            marked.items(), COLOURS[1:], ("circle", "diamond"), strict=False
        )
    ]


def diagonal() -> Trace:
    return {"type": "scatter", "x": [0, 1], "y": [0, 1], "mode": "lines", "line": GUIDE, "showlegend": False}


def vertical_line(x: float | None) -> list[Trace]:
    """Return a layout's shapes: a guide at `x`, or none."""
    if x is None:
        return []
    return [{"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": GUIDE}]


def roc_plot(title: str, curves: Mapping[str, Roc], marked: Sequence[Trace] = ()) -> go.Figure:
    traces = [diagonal(), *lines({name: (roc.fpr, roc.tpr) for name, roc in curves.items()}), *marked]
    return plot(title, traces, SHARES | {"title": "1 - specificity"}, SHARES | {"title": "Sensitivity"})


def matrix_plot(title: str, names: Sequence[str], rows: Sequence[Series], across: str) -> go.Figure:
    cells = {"type": "heatmap", "x": names, "y": names, "z": rows, "zmin": 0, "zmax": 1, "showscale": False}
    cells |= {"colorscale": "Blues", "texttemplate": "%{z:.0%}", "hoverongaps": False}
    return plot(
        title,
        [cells],
        {"title": across, "showgrid": False},
        {"title": "True class", "autorange": "reversed", "showgrid": False},
    )


def histogram_plot(counts: Histograms, measure: str, threshold: float | None = None) -> go.Figure:
    centres = [(low + high) / 2 for low, high in zip(counts.edges, counts.edges[1:], strict=False)]
    traces = [
        {
            "type": "bar",
            "name": f"{name} ({sum(bars):,})",
            "x": centres,
            "y": [n / max(1, sum(bars)) for n in bars],
        }
        | {"marker": {"color": colour, "pattern": {"shape": shape}}}
        for name, bars, colour, shape in zip(
            ("Right", "Wrong"), (counts.right, counts.wrong), COLOURS, ("", "/"), strict=False
        )
    ]
    title = f"{measure} of right and wrong predictions"
    return plot(
        title,
        traces,
        {"title": measure},
        SHARES | {"title": "Share of photographs"},
        shapes=vertical_line(threshold),
    )


def retention_plots(kept: Retention, now: float | None = None) -> list[go.Figure]:
    return [
        plot(
            f"{name} on the photographs kept",
            lines(
                {
                    "Most certain kept": (kept.retained, ours),
                    "Kept at random": (kept.retained, ours[-1:] * len(ours)),
                    "Best possible": (kept.retained, best),
                }
            ),
            SHARES | {"title": "Share of photographs kept"},
            {"title": name},
            shapes=vertical_line(now),
        )
        for name, ours, best in (
            ("Accuracy", kept.accuracy, kept.best_accuracy),
            ("AUC", kept.auc, kept.best_auc),
        )
    ]
