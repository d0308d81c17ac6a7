"""Offer the choices that both of the page's views have."""

from collections.abc import Iterable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from posterior_pole.clinic.grading.active_model import active
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.dashboard.state.services import store
from posterior_pole.models.shipped import shipped_models
from posterior_pole.reporting.parts import group_label

VIEW, ONE_MODEL, SIDE_BY_SIDE = "view", "One model", "Models side by side"
QUESTION = "question"


def offered_models() -> list[str]:
    """Return the active model first, then the shipped and the retrained ones."""
    retrained = [run.model for run in runs(store()) if run.job.succeeded]
    return list(dict.fromkeys([active(store()), *shipped_models(), *retrained]))


def choose_photographs(names: Iterable[str], key: str) -> str:
    names = list(names)
    pooled = {name.partition(":")[0] for name in names if ":" in name}
    return st.selectbox(
        "Data split",
        names,
        format_func=lambda name: group_label(name) + (": all sources" if name in pooled else ""),
        key=key,
        bind="query-params",
        persist_state="session",
        width=220,
    )


def warn_if_tuned_on(photographs: str) -> None:
    if photographs.partition(":")[0] == "val":
        st.caption("Models are calibrated on the validation set, so these figures flatter them a little.")


def open_chapter(titles: Iterable[str], key: str) -> tuple[str, DeltaGenerator]:
    """Draw a tab for each chapter, and return the one that is open."""
    titles = list(titles)
    tabs = st.tabs(titles, key=key, on_change="rerun", bind="query-params")
    return next((title, tab) for title, tab in zip(titles, tabs, strict=True) if tab.open)
