"""Choose the labelled cases that a page works on, and cache their scores."""

from functools import lru_cache

import streamlit as st

from posterior_pole.clinic.grading.active_model import active, model_path
from posterior_pole.clinic.retraining.datasets import Source, scored_on, sources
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
    offered = {source.key: source for source in sources(store(), feature_grader(model).model)}
    key = st.selectbox(
        "Cases",
        offered,
        format_func=lambda key: offered[key].label,
        key="source",
        width=230,
        bind="query-params",
        persist_state="session",
    )
    if st.button("Label tables", icon=":material/table_view:", type="tertiary"):
        st.switch_page(TABLES[0])
    return offered[key]


@st.cache_resource(max_entries=3, show_spinner="Scoring the cases")
def scored(source: Source, model: str) -> Predictions:
    return scored_on(store(), source.key, feature_grader(model))


def require_cases(source: Source, model: str) -> Predictions:
    found = scored(source, model)
    warn_if_unreadable(found.unreadable)
    if found.learnt and found.rows.empty:
        empty_state(
            "The model was trained on all of these patients", "It can only be evaluated on others.", TABLES
        )
    if found.rows.empty:
        empty_state("Nothing is signed yet", "Sign some cases, or choose other cases above.", REVIEW, TABLES)
    return found


def warn_if_unreadable(errors: tuple[str, ...]) -> None:
    if errors:
        with st.expander(f"Photographs left out, because they can no longer be read: {len(errors):,}"):
            st.markdown("\n".join(f"- {literal(error)}" for error in errors))


def warn_if_unreviewed(source: Source) -> None:
    with st.container(key="caveats"):
        if bias := verification_bias(store(), source.key):
            st.warning(str(bias), icon=":material/warning:")
