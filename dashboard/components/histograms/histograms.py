"""Describe histograms for `rows.js`, and draw them on their own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from posterior_pole.dashboard.components import component
from posterior_pole.inference import histogram
from posterior_pole.inference.histogram_rows import HistogramRow
from posterior_pole.inference.posterior import CREDIBLE_LEVEL

HISTOGRAM_PARTS = ("elements", "histograms/rows")


def show_histograms(rows: Sequence[HistogramRow], level: float, key: str) -> None:
    component("histograms", *HISTOGRAM_PARTS)(key=key, data=describe_histograms(rows, level))


def describe_histograms(rows: Sequence[HistogramRow], level: float = CREDIBLE_LEVEL) -> dict[str, Any]:
    """Return what `drawHistograms` takes."""
    return {
        "rows": [_describe_row(row, level) for row in rows],
        "ticks": [[on_axis(probability), label] for probability, label in histogram.TICKS.items()],
    }


def on_axis(probability: ArrayLike) -> Any:
    """Return where probabilities lie along the histogram's axis, from 0 to 1."""
    return np.round(histogram.across(probability), 4).tolist()


def _describe_row(row: HistogramRow, level: float) -> dict[str, object]:
    low, high = row.probability.interval(level)
    threshold = None
    if row.threshold is not None:
        threshold = {"position": on_axis(row.threshold), "label": f"Threshold {row.threshold:.1%}"}
    return {
        "label": row.label,
        "text": row.probability.as_text(level),
        "counts": histogram.counts(row.probability).astype(int).tolist(),
        "interval": on_axis([low, row.probability.mean, high]),
        "threshold": threshold,
        "likeliest": row.likeliest,
    }
