"""Compare every model that answers one question, on the same photographs."""

from dataclasses import replace

import streamlit as st

from posterior_pole.clinic.grading.active_model import name_of
from posterior_pole.clinic.retraining.datasets import SHIPPED, Source
from posterior_pole.dashboard.screens.evidence import choices
from posterior_pole.dashboard.ui import datasets
from posterior_pole.dashboard.ui.sections import show_sections
from posterior_pole.evaluation.classification import Question
from posterior_pole.evaluation.side_by_side import (
    ScoredModel,
    SideBySide,
    comparable_groups,
    on_common_cases,
    shipped_predictions,
    side_by_side,
)
from posterior_pole.models.shipped import shipped_models
from posterior_pole.options import DEFAULT_MODEL
from posterior_pole.reporting.chapters import left_out
from posterior_pole.reporting.side_by_side import chapters


def show() -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        question = Question(
            st.selectbox(
                "Question",
                list(Question),
                key=choices.QUESTION,
                bind="query-params",
                persist_state="session",
                width=260,
            )
            or next(iter(Question))
        )
        source = datasets.choose_source(DEFAULT_MODEL)
    names = _own_models() if source.key != SHIPPED else ()
    if names:
        datasets.require_cases(source, DEFAULT_MODEL)
    models = _models(source, names)
    if groups := comparable_groups(models, question):
        with row:
            photographs = choices.choose_photographs(groups, f"split-of-{question.task}")
        datasets.warn_if_unreviewed(source)
        choices.warn_if_tuned_on(photographs)
        contents = chapters(compared(source, names, question, photographs))
        title, tab = choices.open_chapter(contents, "part")
        with tab:
            show_sections(contents[title]())
    else:
        st.info("None of these photographs both has a label for this and is new to every model.")
    if names:
        st.caption(
            "The papers' networks run whole for each draw, so they are compared only on the public data "
            "sets. " + left_out(models[0].scored)
        )


@st.cache_resource(max_entries=20, show_spinner="Working out confidence intervals")
def compared(source: Source, names: tuple[str, ...], question: Question, photographs: str) -> SideBySide:
    return side_by_side(_models(source, names), question, photographs)


def _own_models() -> tuple[str, ...]:
    """Return the default model, then those that this clinic has retrained or kept."""
    others = [name for name in choices.offered_models() if name not in shipped_models()]
    return DEFAULT_MODEL, *others


@st.cache_resource(max_entries=3, show_spinner="Scoring the cases")
def _models(source: Source, names: tuple[str, ...]) -> list[ScoredModel]:
    if source.key == SHIPPED:
        return shipped_predictions()
    models = []
    for name in names:
        card = datasets.feature_grader(name).model.card
        if not card.needs_pixels:
            scored = datasets.scored(source, name)
            if name != DEFAULT_MODEL:
                scored = replace(scored, tables={card.default_method: scored.tables[card.default_method]})
            models.append(ScoredModel(name_of(name), card, scored))
    return on_common_cases(models)
