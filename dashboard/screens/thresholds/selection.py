"""Choose the labelled cases on which thresholds are tried, and keep each choice's results at hand."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import pandas as pd
import streamlit as st

from posterior_pole.clinic.retraining.datasets import Source
from posterior_pole.dashboard.ui import datasets
from posterior_pole.evaluation.metrics import Classes
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.evaluation.screening import Population, Unit
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy
from posterior_pole.reporting.curves import Curves
from posterior_pole.reporting.parts import group_label


@dataclass(frozen=True)
class Selection:
    source: Source
    model: str
    split: str
    condition: Condition
    unit: Unit

    @property
    def predictions(self) -> Predictions:
        return datasets.scored_as_graded(self.source, self.model)

    def counted_by(self, unit: Unit) -> Selection:
        return _selection(self.source, self.model, self.split, self.condition.value, unit.value)

    @cached_property
    def reported(self) -> Population:
        """Return the cases whose figures the page shows."""
        return Population(self.reported_rows, self.condition, self.unit)

    @cached_property
    def outcomes(self) -> Callable[[Policy], Classes]:
        """Return what a policy does to the reported cases. The one in force is asked for at every move."""
        return lru_cache(maxsize=4)(self.reported.outcomes)

    @cached_property
    def for_choosing(self) -> Population:
        """Return the cases on which thresholds are chosen. They are other patients than those reported."""
        return self._population(self.predictions.halves()[0])

    @cached_property
    def everything(self) -> Population:
        return self._population(slice(None))

    @cached_property
    def reported_rows(self) -> pd.DataFrame:
        """Return the reported split with all of its labels, and not only the chosen condition's."""
        return self._table()[self.predictions.halves()[1][self.split]]

    @cached_property
    def curves(self) -> Curves:
        return Curves(self.reported)

    def _table(self) -> pd.DataFrame:
        return self.predictions.tables[datasets.feature_grader(self.model).method]

    def _population(self, rows: pd.Series[bool] | slice) -> Population:
        return Population(self._table()[rows], self.condition, self.unit)


def choose_cases(model: str) -> tuple[Selection, float]:
    """Draw the row of choices, and return the selection and the prevalence."""
    row = st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    with row:
        source = datasets.choose_source(model)
    datasets.require_cases(source, model, datasets.scored_as_graded)
    with row:
        split = st.selectbox(
            "Data split",
            _splits(source, model),
            format_func=group_label,
            key=f"part-{source.key}",
            width=155,
            persist_state="session",
        )
        conditions: list[Condition] = list(Condition)
        condition = st.selectbox("Condition", conditions, key="condition", width=185, persist_state="session")
        units: list[Unit] = list(Unit)
        unit = st.selectbox(
            "Count",
            units,
            format_func=lambda unit: f"{unit.title()}s",
            key="unit",
            width=125,
            persist_state="session",
        )
        percent = st.number_input(
            "Prevalence, %",
            min_value=0.1,
            max_value=99.0,
            value=100 * condition.usual_prevalence,
            step=1.0,
            format="%g",
            width=95,
            key=f"prevalence-{condition}",
            persist_state="session",
        )
    datasets.warn_if_unreviewed(source)
    return _selection(source, model, split, condition.value, unit.value), percent / 100


@st.cache_resource(max_entries=16, show_spinner=False)
def _selection(source: Source, model: str, split: str, condition: str, unit: str) -> Selection:
    return Selection(source, model, split, Condition(condition), Unit(unit))


@st.cache_resource(max_entries=3, show_spinner=False)
def _splits(source: Source, model: str) -> list[str]:
    return list(datasets.scored_as_graded(source, model).halves()[1])
