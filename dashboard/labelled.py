"""Choose the labelled cases that a page works on, and keep their scores at hand."""

from functools import lru_cache

import streamlit as st

from posterior_pole.clinic.activation import active, located
from posterior_pole.clinic.sources import Source, scored_on, sources, unreviewed
from posterior_pole.dashboard.empty import REVIEW, TABLES, nothing_here
from posterior_pole.dashboard.services import store
from posterior_pole.evaluation.scoring import Scored
from posterior_pole.inference.assessor import Assessor


def assessor(model: str | None = None) -> Assessor:
    """By default, of the active model."""
    return _assessor(located(store(), model or active(store())))


_assessor = lru_cache(maxsize=4)(Assessor)


def choose_source(model: str) -> Source:
    offered = {source.key: source for source in sources(store(), assessor(model).model)}
    key = st.selectbox(
        "Cases",
        offered,
        format_func=lambda key: offered[key].label,
        key="source",
        width=230,
        persist_state="session",
    )
    if st.button("Label tables", icon=":material/table_view:", type="tertiary"):
        st.switch_page(TABLES[0])
    return offered[key]


@st.cache_resource(max_entries=3, show_spinner="Scoring the cases")
def scored(source: Source, model: str) -> Scored:
    return scored_on(store(), source.key, assessor(model))


def require_cases(source: Source, model: str) -> Scored:
    found = scored(source, model)
    if found.learnt and found.rows.empty:
        nothing_here("The model learnt from all of these", "It can only be judged on other patients.", TABLES)
    if found.rows.empty:
        nothing_here("Nothing is signed yet", "Sign some cases, or choose other cases above.", REVIEW, TABLES)
    return found


def warn_if_unreviewed(source: Source) -> None:
    with st.container(key="caveats"):
        if complaint := unreviewed(store(), source.key):
            st.warning(complaint, icon=":material/warning:")
