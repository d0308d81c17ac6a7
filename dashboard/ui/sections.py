"""Draw a report's sections and figures, and a background job's progress."""

from collections.abc import Callable, Sequence

import plotly.graph_objects as go
import streamlit as st

from posterior_pole.dashboard.ui.text import literal, table
from posterior_pole.jobs import Job, State
from posterior_pole.reporting.parts import Section


def show_sections(sections: Sequence[Section]) -> None:
    for section in sections:
        st.subheader(section.title, anchor=False)
        if section.text:
            st.markdown(section.text)
        for contents in section.tables:
            st.markdown(table(contents.header, contents.rows))
        show_figures(section.figures, section.title)


def show_figures(figures: Sequence[go.Figure], key: str, across: int = 2) -> None:
    for start in range(0, len(figures), across):
        for place, (column, figure) in enumerate(
            zip(st.columns(across), figures[start:], strict=False), start
        ):
            column.plotly_chart(
                figure, config={"displayModeBar": False}, key=f"{key}-{place}", alt=figure.layout.title.text
            )


def follow(job: Job, also: Callable[[State], None] = lambda state: None) -> None:
    """Show a job's progress while it runs, and redraw the whole page when it ends."""

    @st.fragment(run_every=0.5)
    def progress() -> None:
        state = job.state()
        if state is None or state.ended:
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center"):
            label = f"{state.stage}: {state.done:,} of {state.total:,}" if state.total > 1 else state.stage
            st.progress(min(1, state.done / state.total), label)
            st.button("Cancel", f"cancel-{job.folder}", on_click=job.cancel, disabled=job.cancelled)
        also(state)

    state = job.state()
    if state and not state.ended:
        progress()
    elif state and state.trouble:
        st.error(literal(state.trouble))
