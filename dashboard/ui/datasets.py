"""Choose the labelled cases that a page works on, and cache their scores."""

from collections.abc import Callable
from functools import lru_cache
from typing import NoReturn

import streamlit as st

from posterior_pole.clinic.grading.active_model import active, model_path, name_of
from posterior_pole.clinic.retraining.datasets import (
    SHIPPED,
    SIGNED,
    Source,
    has_public_scores,
    scored_on,
    sources,
)
from posterior_pole.clinic.retraining.scores import scores_on
from posterior_pole.clinic.retraining.verification import verification_bias
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.empty_state import REVIEW, TABLES, empty_state
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.inference.feature_grader import FeatureGrader


def feature_grader(model: str | None = None) -> FeatureGrader:
    """Return a cached grader for the named model, or for the active one."""
    return _feature_grader(model_path(store(), model or active(store())))


_feature_grader = lru_cache(maxsize=4)(FeatureGrader)


def choose_source(model: str) -> Source:
    offered = {source.key: source for source in sources(store())}
    key = st.selectbox(
        "Cases",
        offered,
        format_func=lambda key: offered[key].label,
        key="source",
        width=215,
        bind="query-params",
        persist_state="session",
    )
    if st.button("Label tables", icon=":material/table_view:", type="tertiary"):
        st.switch_page(TABLES[0])
    return offered[key]


@st.cache_resource(max_entries=3, show_spinner="Scoring the cases")
def scored(source: Source, model: str) -> Predictions:
    return scored_on(store(), source.key, feature_grader(model))


@st.cache_resource(max_entries=3, show_spinner="Scoring the cases")
def scored_as_graded(source: Source, model: str) -> Predictions:
    """Return the scores by the method with which the model grades. That is much quicker than all methods."""
    return scores_on(store(), source.key, feature_grader(model))


def require_cases(
    source: Source, model: str, score: Callable[[Source, str], Predictions] = scored
) -> Predictions:
    """Return the scored cases, or say why there are none and end the page."""
    if source.key == SHIPPED and not has_public_scores(feature_grader(model).model):
        _no_public_scores(model)
    found = score(source, model)
    warn_if_unreadable(found.unreadable)
    if found.learnt and found.rows.empty:
        empty_state(
            "The model was trained on all of these patients", "It can only be evaluated on others.", TABLES
        )
    if found.rows.empty:
        empty_state("Nothing is signed yet", "Sign some cases, or choose other cases above.", REVIEW, TABLES)
    return found


def _no_public_scores(model: str) -> NoReturn:
    with st.container(border=True, horizontal_alignment="center", key="nothing-here"):
        st.subheader("The public data sets have no scores from this model", anchor=False, width="content")
        st.markdown(
            f"Their photographs do not come with Posterior Pole, only the shipped models' scores of them. "
            f"Those say nothing of **{literal(name_of(model))}**, so use cases of your own: those that you "
            "have signed, or a label table.",
            text_alignment="center",
            width=620,
        )
        st.button(
            "Use this clinic's signed cases",
            type="primary",
            on_click=lambda: st.session_state.update(source=SIGNED),
        )
    st.stop()


def warn_if_unreadable(errors: tuple[str, ...]) -> None:
    if errors:
        with st.expander(f"Photographs left out, because they can no longer be read: {len(errors):,}"):
            st.markdown("\n".join(f"- {literal(error)}" for error in errors))


def warn_if_unreviewed(source: Source) -> None:
    with st.container(key="caveats"):
        if bias := verification_bias(store(), source.key):
            st.warning(str(bias), icon=":material/warning:")
