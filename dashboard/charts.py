"""Plotly figures."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from posterior_pole.inference.posterior import Probability

BINS = 25
ACROSS = 3
BAR, INTERVAL, TITLE = "#4fb6c9", "#ffd479", "#e6edf3"


def posterior_histograms(probabilities: Mapping[str, Probability]) -> go.Figure:
    """A histogram of the draws per class, on one scale, over its mean and credible interval."""
    rows = -(-len(probabilities) // ACROSS)
    titles = [f"<b>{name}</b><br>{probability}" for name, probability in probabilities.items()]
    figure = make_subplots(
        rows, ACROSS, subplot_titles=titles, horizontal_spacing=0.08, vertical_spacing=0.28
    )
    for index, (name, probability) in enumerate(probabilities.items()):
        figure.add_traces(_histogram(name, probability), index // ACROSS + 1, index % ACROSS + 1)
    figure.update_xaxes(
        range=(-0.05, 1.05), tickvals=(0, 0.5, 1), tickformat=".0%", showline=True, fixedrange=True
    )
    figure.update_yaxes(visible=False, fixedrange=True)
    figure.update_annotations(font={"size": 14, "color": TITLE})
    margin = {"l": 8, "r": 16, "t": 44, "b": 24}
    return figure.update_layout(height=30 + 165 * rows, margin=margin, bargap=0.08, showlegend=False)


def _histogram(name: str, probability: Probability) -> list[go.Bar | go.Scatter]:
    counts, edges = np.histogram(probability.draws, BINS, range=(0, 1))
    low, high = probability.interval()
    bars = go.Bar(
        name=name,
        x=(edges[:-1] + edges[1:]) / 2,
        y=counts,
        marker={"color": BAR, "line": {"width": 0}},
        hovertemplate="%{y} draws near %{x:.0%}<extra></extra>",
    )
    # Under the bars, since over them it would hide the single bar of a near-certain class.
    interval = go.Scatter(
        x=[low, probability.mean, high],
        y=[-0.1 * counts.max()] * 3,
        line={"color": INTERVAL},
        marker={"size": [0, 8, 0], "opacity": 1, "line": {"width": 0}},
        hovertemplate="%{x:.1%}<extra></extra>",
    )
    return [bars, interval]
