"""Draw the Thresholds page's figures, and cache the parts that no slider changes."""

from functools import cache

import plotly.graph_objects as go

from posterior_pole.evaluation.classification import LabelledPredictions, histograms, retention, roc
from posterior_pole.evaluation.metrics import Classes
from posterior_pole.evaluation.screening import (
    NEEDS_GRADING,
    POSITIVE,
    REFERRED,
    UNGRADED,
    Accuracy,
    Population,
)
from posterior_pole.referral.policy import MEASURES, Policy
from posterior_pole.reporting import plots
from posterior_pole.reporting.distributions import COLOURS, distributions_plot

HEIGHT = 280


class Curves:
    def __init__(self, population: Population) -> None:
        self._population, self._scores = population, population.worst(population.score)
        labelled = population.truth != UNGRADED
        self._roc = roc(population.truth[labelled] >= POSITIVE, self._scores[labelled])
        self._predictions = LabelledPredictions.of_grades(population.table)
        self._retention = cache(lambda measure: retention(self._predictions, measure))

    def distributions(self, policy: Policy, outcomes: Classes) -> go.Figure:
        """`outcomes` are those that the policy gives the population."""
        thresholds = policy.thresholds_for(self._population.condition)
        return distributions_plot(self._population, self._scores, outcomes, thresholds, HEIGHT)

    def roc(self, not_cleared: Accuracy, referred: Accuracy) -> list[go.Figure]:
        if self._roc is None:
            return []
        marked = {
            name: (1 - (rates.specificity.value or 0), rates.sensitivity.value)
            for name, rates in (("Not cleared", not_cleared), ("Referred", referred))
        }
        points = [
            point | {"marker": point["marker"] | {"color": COLOURS[outcome]}}
            for point, outcome in zip(plots.points(marked), (NEEDS_GRADING, REFERRED), strict=True)
        ]
        figure = plots.roc_plot("ROC curve", {"Probability alone": self._roc}, points)
        figure.data[1].line.color = plots.GUIDE["color"]
        figure.layout.height = HEIGHT
        figure.layout.legend = {"x": 1, "xanchor": "right", "y": 0.03, "yanchor": "bottom"}
        return [figure]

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
