"""Let a clinician choose the method on show, the credible interval and the kind of map."""

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.options import MAP_METHODS, MapMethod, Method

SIDE_BY_SIDE, PAPERS = "Side by side", "Papers"
CREDIBLE_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.975, 0.99)
DEFAULT_MAP_METHOD: MapMethod = "hirescam"


def show_controls(stored: StoredResult) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.segmented_control(
            "Method",
            [*(method.label for method in stored.methods), SIDE_BY_SIDE, PAPERS],
            default=stored.method.label,
            required=True,
            key="method",
            label_visibility="collapsed",
            size="small",
            persist_state="session",
        )
        with st.popover(
            as_percent(credible_level()), size="small", help="Set the credible interval and the kind of map."
        ):
            st.segmented_control(
                "Credible interval",
                CREDIBLE_LEVELS,
                default=CREDIBLE_LEVEL,
                required=True,
                format_func=as_percent,
                key="level",
                persist_state="session",
            )
            st.segmented_control(
                "Kind of heat map",
                MAP_METHODS,
                default=DEFAULT_MAP_METHOD,
                required=True,
                format_func=MAP_METHODS.__getitem__,
                key="map",
                persist_state="session",
            )


def method(stored: StoredResult | None) -> Method | None:
    """Return the chosen method, or None to use the one that made the decision."""
    by_label = {method.label: method for method in stored.methods} if stored else {}
    return by_label.get(st.session_state.get("method", ""))


def comparison() -> str | None:
    """Return `SIDE_BY_SIDE` or `PAPERS` if one of them is chosen."""
    chosen: str | None = st.session_state.get("method")
    return chosen if chosen in (SIDE_BY_SIDE, PAPERS) else None


def map_method() -> MapMethod:
    chosen: MapMethod = st.session_state.get("map", DEFAULT_MAP_METHOD)
    return chosen


def credible_level() -> float:
    return float(st.session_state.get("level", CREDIBLE_LEVEL))


def as_percent(level: float) -> str:
    return f"{level * 100:g}%"
