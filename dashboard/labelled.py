"""Choose the labelled cases that a page works on, and keep their scores at hand."""

from functools import cache

import streamlit as st

from posterior_pole.clinic.sources import Source, scored_on, sources, unreviewed
from posterior_pole.dashboard.empty import REVIEW, TABLES, nothing_here
from posterior_pole.dashboard.services import store
from posterior_pole.evaluation.scoring import Scored
from posterior_pole.inference.assessor import Assessor


@cache
def assessor() -> Assessor:
    return Assessor()


def choose_source() -> Source:
    offered = {source.key: source for source in sources(store(), assessor().model)}
    key = st.selectbox(
        "Cases",
        offered,
        format_func=lambda key: offered[key].label,
        key="source",
        width=260,
        persist_state="session",
    )
    if st.button("Label tables", icon=":material/table_view:", type="tertiary"):
        st.switch_page(TABLES[0])
    return offered[key]


@st.cache_resource(max_entries=3, show_spinner="Scoring the cases")
def scored(source: Source, model: str) -> Scored:
    return scored_on(store(), source.key, assessor())


def require_cases(source: Source) -> Scored:
    found = scored(source, assessor().key)
    if found.learnt and found.rows.empty:
        nothing_here("The model learnt from all of these", "It can only be judged on other patients.", TABLES)
    if found.rows.empty:
        nothing_here("Nothing is signed yet", "Sign some cases, or choose other cases above.", REVIEW, TABLES)
    return found


def warn_if_unreviewed(source: Source) -> None:
    with st.container(key="caveats"):
        if complaint := unreviewed(store(), source.key):
            st.warning(complaint, icon=":material/warning:")
