"""Show how well a model does, alone or beside others. Every choice is kept in the page's address."""

import streamlit as st

from posterior_pole.dashboard.screens.evidence import one_model, side_by_side
from posterior_pole.dashboard.screens.evidence.choices import ONE_MODEL, SIDE_BY_SIDE, VIEW


def show() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Evidence", anchor=False, width="content")
        view = st.segmented_control(
            "View",
            [ONE_MODEL, SIDE_BY_SIDE],
            default=ONE_MODEL,
            required=True,
            key=VIEW,
            bind="query-params",
            label_visibility="collapsed",
        )
    (side_by_side if view == SIDE_BY_SIDE else one_model).show()
