"""Plot the posterior draws of each probability as a histogram."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from posterior_pole.dashboard.screens.review.display_options import credible_level
from posterior_pole.inference import histogram
from posterior_pole.inference.histogram_rows import HistogramRow

BAR, INTERVAL, THRESHOLD, TEXT, GRID = "#4fb6c9", "#ffd479", "#ff7b72", "#e6edf3", "#2a3440"
TALLEST_BAR = 0.66
ROW_HEIGHT = 36


def show_histograms(
    rows: Sequence[HistogramRow], key: str, narrow: bool = False, fill_height: bool = False
) -> None:
    level = credible_level()
    st.container(key="all-classes" if fill_height else None).plotly_chart(
        _figure(rows, level, narrow),
        config={"displayModeBar": False},
        key=key,
        height="stretch" if fill_height else "content",
        alt="; ".join(f"{row.label}: {row.probability.as_text(level)}" for row in rows),
    )


def _figure(rows: Sequence[HistogramRow], level: float, narrow: bool) -> go.Figure:
    """Return the rows on one log-odds axis, each with its draws above their mean and credible interval."""
    traces, thresholds = [], []
    for place, row in enumerate(rows):
        traces += [_bars(row, -place), _interval(row, -place, level)]
        if row.threshold is not None:
            thresholds.append((row.threshold, -place))
    traces.append(
        {
            "type": "scatter",
            "name": "Threshold",
            "mode": "markers",
            "x": histogram.position([threshold for threshold, _ in thresholds]).tolist(),
            "y": [base + TALLEST_BAR / 2.5 for _, base in thresholds],
            "customdata": [threshold for threshold, _ in thresholds],
            "marker": {
                "symbol": "line-ns",
                "size": ROW_HEIGHT * 0.6,
                "line": {"color": THRESHOLD, "width": 2},
            },
            "hovertemplate": "Threshold %{customdata:.1%}<extra></extra>",
        }
    )
    y_axis = {
        "range": (0.7 - len(rows), TALLEST_BAR + 0.1),
        "tickvals": [TALLEST_BAR / 3 - place for place in range(len(rows))],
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
        "yaxis": y_axis | {"ticktext": [row.label for row in rows]},
        "yaxis2": y_axis
        | {
            "ticktext": [row.probability.as_text(level) for row in rows],
            "overlaying": "y",
            "side": "right",
        },
        "height": 24 + ROW_HEIGHT * len(rows),
        "margin": {"l": 132, "r": 104, "t": 0, "b": 22},
        "barmode": "overlay",
        "showlegend": False,
    }
    # An axis is drawn only if a trace uses it.
    return go.Figure([*traces, {"type": "scatter", "x": [None], "y": [None], "yaxis": "y2"}], layout)


def _bars(row: HistogramRow, base: int) -> dict[str, object]:
    counts = histogram.counts(row.probability)
    used = counts > 0
    return {
        "type": "bar",
        "name": row.label,
        "x": histogram.CENTRES[used].tolist(),
        "y": (TALLEST_BAR * counts[used] / counts.max()).tolist(),
        "base": base,
        "width": float(np.diff(histogram.EDGES)[0]),
        "customdata": np.stack([counts, histogram.CENTRE_PROBABILITIES], 1)[used].tolist(),
        "marker": {"color": BAR, "line": {"width": 0}},
        "hovertemplate": "%{customdata[0]} estimates near %{customdata[1]:.2%}<extra></extra>",
    }


def _interval(row: HistogramRow, base: int, level: float) -> dict[str, object]:
    low, high = row.probability.interval(level)
    values = [low, row.probability.mean, high]
    return {
        "type": "scatter",
        "name": row.label,
        "x": histogram.position(values).tolist(),
        "y": [base - 0.1] * 3,
        "customdata": values,
        "line": {"color": INTERVAL},
        "marker": {"size": [0, 7, 0], "opacity": 1, "line": {"width": 0}},
        "hovertemplate": "%{customdata:.2%}<extra></extra>",
    }
