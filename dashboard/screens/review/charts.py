"""Plotly figures."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from posterior_pole.clinic.review.findings import PlottedClass
from posterior_pole.inference import histogram

BAR, INTERVAL, THRESHOLD, TEXT, GRID = "#4fb6c9", "#ffd479", "#ff7b72", "#e6edf3", "#2a3440"
TALLEST = 0.66
ROW = 36


def posterior_histograms(classes: Sequence[PlottedClass], level: float, narrow: bool = False) -> go.Figure:
    """A row per class on one log-odds axis: the draws, over their mean and credible interval."""
    traces, marks = [], []
    for row, shown in enumerate(classes):
        traces += [_bars(shown, -row), _interval(shown, -row, level)]
        if shown.threshold is not None:
            marks.append((shown.threshold, -row))
    traces.append(
        {
            "type": "scatter",
            "name": "Threshold",
            "mode": "markers",
            "x": histogram.position([threshold for threshold, _ in marks]).tolist(),
            "y": [base + TALLEST / 2.5 for _, base in marks],
            "customdata": [threshold for threshold, _ in marks],
            "marker": {"symbol": "line-ns", "size": ROW * 0.6, "line": {"color": THRESHOLD, "width": 2}},
            "hovertemplate": "Threshold %{customdata:.1%}<extra></extra>",
        }
    )
    rows = {
        "range": (0.7 - len(classes), TALLEST + 0.1),
        "tickvals": [TALLEST / 3 - row for row in range(len(classes))],
        "tickfont": {"size": 13, "color": TEXT},
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
        "automargin": False,
    }
    ticks = dict(list(histogram.TICKS.items())[:: 2 if narrow else 1])
    layout = {
        "xaxis": {
            "range": (-histogram.REACH - 0.3, histogram.REACH + 0.3),
            "tickvals": histogram.position(list(ticks)).tolist(),
            "ticktext": list(ticks.values()),
            "tickfont": {"size": 11},
            "tickangle": 0,
            "showgrid": True,
            "gridcolor": GRID,
            "zeroline": False,
            "fixedrange": True,
        },
        "yaxis": rows | {"ticktext": [shown.label for shown in classes]},
        "yaxis2": rows
        | {
            "ticktext": [shown.probability.as_text(level) for shown in classes],
            "overlaying": "y",
            "side": "right",
        },
        "height": 24 + ROW * len(classes),
        "margin": {"l": 112, "r": 104, "t": 0, "b": 22},
        "barmode": "overlay",
        "showlegend": False,
    }
    # An axis is drawn only if a trace uses it.
    return go.Figure([*traces, {"type": "scatter", "x": [None], "y": [None], "yaxis": "y2"}], layout)


def _bars(shown: PlottedClass, base: int) -> dict[str, object]:
    counts = histogram.counts(shown.probability)
    used = counts > 0
    return {
        "type": "bar",
        "name": shown.label,
        "x": histogram.CENTRES[used].tolist(),
        "y": (TALLEST * counts[used] / counts.max()).tolist(),
        "base": base,
        "width": float(np.diff(histogram.EDGES)[0]),
        "customdata": np.stack([counts, histogram.CENTRE_PROBABILITIES], 1)[used].tolist(),
        "marker": {"color": BAR, "line": {"width": 0}},
        "hovertemplate": "%{customdata[0]} draws near %{customdata[1]:.2%}<extra></extra>",
    }


def _interval(shown: PlottedClass, base: int, level: float) -> dict[str, object]:
    low, high = shown.probability.interval(level)
    values = [low, shown.probability.mean, high]
    return {
        "type": "scatter",
        "name": shown.label,
        "x": histogram.position(values).tolist(),
        "y": [base - 0.1] * 3,
        "customdata": values,
        "line": {"color": INTERVAL},
        "marker": {"size": [0, 7, 0], "opacity": 1, "line": {"width": 0}},
        "hovertemplate": "%{customdata:.2%}<extra></extra>",
    }
