"""Draw the Thresholds page's figures, and cache the parts that no slider changes."""

from functools import cache

import plotly.graph_objects as go

from posterior_pole.evaluation.classification import LabelledPredictions, histograms, retention, roc
from posterior_pole.evaluation.screening import POSITIVE, UNGRADED, Accuracy, Population
from posterior_pole.referral.policy import MEASURES, Policy
from posterior_pole.reporting import plots


class Curves:
    def __init__(self, population: Population) -> None:
        labelled = population.truth != UNGRADED
        self._roc = roc(population.truth[labelled] >= POSITIVE, population.worst(population.score)[labelled])
        self._condition, self._predictions = (
            population.condition,
            LabelledPredictions.of_grades(population.table),
        )
        self._retention = cache(lambda measure: retention(self._predictions, measure))

    def roc(self, not_cleared: Accuracy, referred: Accuracy) -> list[go.Figure]:
        marked = {
            name: (1 - (rates.specificity.value or 0), rates.sensitivity.value)
            for name, rates in (("Referred or needs grading", not_cleared), ("Referred", referred))
        }
        return (
            [plots.roc_plot(self._condition, {"Probability": self._roc}, plots.points(marked))]
            if self._roc
            else []
        )

    def uncertainty(self, policy: Policy) -> list[go.Figure]:
        values = self._predictions.uncertainty[policy.measure]
        if not len(values):
            return []
        return [
            *plots.retention_plots(
                self._retention(policy.measure), float((values < policy.uncertain).mean())
            ),
            plots.histogram_plot(
                histograms(self._predictions, policy.measure), MEASURES[policy.measure], policy.uncertain
            ),
        ]
