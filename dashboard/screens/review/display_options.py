"""Let a clinician choose the credible interval, and how the maps are made."""

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.options import MAP_METHODS, MapMethod, Method

CREDIBLE_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.975, 0.99)
DEFAULT_MAP_METHOD: MapMethod = "hirescam"


def show_controls(stored: StoredResult) -> None:
    with st.container(horizontal=True):
        st.selectbox(
            "Credible interval",
            CREDIBLE_LEVELS,
            CREDIBLE_LEVELS.index(CREDIBLE_LEVEL),
            format_func=_as_percent,
            key="level",
            persist_state="session",
        )
        st.selectbox(
            "Kind of heat map",
            list(MAP_METHODS),
            format_func=MAP_METHODS.__getitem__,
            key="map",
            persist_state="session",
        )
        st.selectbox(
            "Method of the map",
            stored.methods,
            stored.methods.index(stored.method),
            format_func=lambda method: method.label,
            key="method",
            persist_state="session",
        )


def method() -> Method | None:
    """Return the method chosen for the maps, or None to use the one that made the decision."""
    chosen: Method | None = st.session_state.get("method")
    return chosen


def map_method() -> MapMethod:
    chosen: MapMethod = st.session_state.get("map", DEFAULT_MAP_METHOD)
    return chosen


def credible_level() -> float:
    return float(st.session_state.get("level", CREDIBLE_LEVEL))


def histogram_legend() -> str:
    return (
        "Bars: the model's repeated estimates, on a log-odds scale. Yellow: their mean and "
        f"{_as_percent(credible_level())} credible interval; the model can still be wrong. "
        "Red: the referral threshold."
    )


def _as_percent(level: float) -> str:
    return f"{level * 100:g}%"
