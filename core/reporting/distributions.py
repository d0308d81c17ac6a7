"""Draw the scores of the cases with and without a condition, back to back, under the thresholds."""

import numpy as np
import plotly.graph_objects as go
from scipy.special import expit, logit

from posterior_pole.evaluation.metrics import Classes
from posterior_pole.evaluation.screening import (
    CLEARED,
    NEEDS_GRADING,
    NEGATIVE,
    POSITIVE,
    REFERRED,
    Population,
)
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.reporting.plots import Trace, plot

LOWEST, HIGHEST, BINS = 0.001, 0.999, 40
EDGES = np.linspace(logit(LOWEST), logit(HIGHEST), BINS + 1)
"""The axis is in log odds, because screening thresholds lie near 0. The outer bins hold all beyond them."""
TICKS = {LOWEST: "≤0.1%", 0.01: "1%", 0.1: "10%", 0.5: "50%", 0.9: "90%", 0.99: "99%", HIGHEST: "≥99.9%"}
COLOURS = {CLEARED: "#3cb58a", NEEDS_GRADING: "#5b9bf0", REFERRED: "#e69f00"}
NAMES = {CLEARED: "Cleared", NEEDS_GRADING: "Needs grading", REFERRED: "Referred"}
MISSED = {"color": "#ff4d4d"}
INK = "#e6edf3"
WORDS = {"showarrow": False, "font": {"color": INK, "size": 13}}


def distributions_plot(
    population: Population, scores: Floats, outcomes: Classes, thresholds: tuple[float, float], height: int
) -> go.Figure:
    """Draw each group as shares of itself, the diseased upwards. There is a score and an outcome per unit."""
    diseased, healthy = population.truth >= POSITIVE, population.truth == NEGATIVE
    bins = np.digitize(_position(scores), EDGES[1:-1])
    traces, condition = [], population.condition.lower()
    for group, sign in ((diseased, 1), (healthy, -1)):
        for outcome, name in NAMES.items():
            counts = np.bincount(bins[group & (outcomes == outcome)], minlength=BINS)
            look = {"name": name, "marker": {"color": COLOURS[outcome]}, "showlegend": sign < 0}
            if sign > 0 and outcome == CLEARED:
                look = {"name": "Missed", "marker": MISSED, "legendrank": 2000}
            traces.append(_bars(counts, sign / group.sum()) | look)
    top, bottom = (1.05 * np.bincount(bins[group]).max() / group.sum() for group in (diseased, healthy))
    captions = [
        {"text": f"<b>With</b> ({diseased.sum():,})", "x": 0, "y": 1, "yanchor": "top"},
        {"text": f"<b>Without</b> ({healthy.sum():,})", "x": 1, "y": 0, "yanchor": "bottom"},
    ]
    review, referral = _position(np.array(thresholds)).tolist()
    labels = [
        {"text": f"Review {100 * thresholds[0]:.3g}%", "x": review, "xanchor": "right"},
        {"text": f"Refer {100 * thresholds[1]:.3g}%", "x": referral, "xanchor": "left"},
    ]
    figure = plot(
        f"Scores of {population.unit}s with and without {condition}",
        traces,
        {"tickvals": logit(list(TICKS)), "ticktext": list(TICKS.values()), "tickangle": 0}
        | {"range": EDGES[[0, -1]], "title": {"text": f"Probability of {condition}", "standoff": 4}},
        {"range": [-bottom, top], "showticklabels": False, "showgrid": False}
        | {"title": {"text": "Share of each group", "standoff": 4}},
        barmode="relative",
        bargap=0.08,
        height=height,
        margin={"l": 10, "r": 24, "t": 52, "b": 10},
        shapes=[
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": {"color": INK}}
            for x in (review, referral)
        ],
        annotations=[
            *(one | {"xref": "paper", "yref": "paper"} | WORDS for one in captions),
            *(one | {"y": 1, "yref": "paper", "yanchor": "bottom"} | WORDS for one in labels),
        ],
    )
    figure.layout.title.update(y=1, yanchor="top", pad={"t": 6})
    figure.layout.legend.update(itemclick=False, itemdoubleclick=False, traceorder="normal")
    return figure


def _position(probabilities: Floats) -> Floats:
    return np.asarray(logit(probabilities.clip(LOWEST, HIGHEST)))


def _bars(counts: Classes, scale: float) -> Trace:
    centres = (EDGES[:-1] + EDGES[1:]) / 2
    return {
        "type": "bar",
        "x": centres.round(3).tolist(),
        "y": (counts * scale).round(5).tolist(),
        "customdata": np.stack([counts, expit(centres).round(4)], axis=1).tolist(),
        "hovertemplate": "%{customdata[0]:,} at about %{customdata[1]:.1%}",
    }
