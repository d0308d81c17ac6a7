"""Draw the sidebar: links to the pages, the progress of background work, and who is signing."""

from collections.abc import Mapping

import streamlit as st

from posterior_pole.clinic.grading.active_model import new_model_is_waiting
from posterior_pole.clinic.grading.queue import stale
from posterior_pole.clinic.intake.upload_log import Batch, batches, progress
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.clinic.store.settings import settings
from posterior_pole.dashboard.state.sample_clinic import in_sample
from posterior_pole.dashboard.state.services import services, store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.camera_notice import camera_notice
from posterior_pole.dashboard.ui.errors import show_error
from posterior_pole.dashboard.ui.text import counted, literal
from posterior_pole.dashboard.ui.watching import watch_notice
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.terms import NOTICE


def sidebar(pages: Mapping[st.Page, str]) -> None:
    st.subheader("Posterior Pole", anchor=False)
    with st.container(gap="xsmall"):
        for page, icon in pages.items():
            st.page_link(page, icon=icon, width="stretch")
    if not in_sample():
        _retraining_links()
        camera_notice()
    _background_work()
    with st.container():
        if share := settings(store()).masked_share:
            st.badge(f"{share:.0%} masked", icon=":material/visibility_off:", color="yellow")
        if session().reviewer:
            st.markdown(f"Signing as **{literal(session().reviewer)}**")
            st.button("Change reviewer", on_click=setattr, args=(session(), "reviewer", ""), size="small")
        if session().last_signed:
            st.caption(session().last_signed)
    st.caption(NOTICE)


def _retraining_links() -> None:
    if st.button("Retrain", icon=":material/model_training:", width="stretch"):
        st.switch_page("views/retrain.py")
    if new_model_is_waiting(store()):
        st.page_link("views/retrain.py", label="New model", icon=":material/new_releases:")


def upload_progress(batch: Batch) -> None:
    """Show how far an upload has come, or how many of its files never arrived."""
    if batch.arriving:
        st.progress(
            batch.received / batch.expected, f"Stored {batch.received} of {batch.expected}; keep the tab open"
        )
    elif batch.missing:
        st.error(
            f"{batch.missing} of {batch.expected} files never arrived. Upload them all again: "
            "no photograph is stored twice."
        )


@st.fragment(run_every=1)
def _background_work() -> None:
    try:
        background, state = services().background, progress(store())
        for batch in batches(store(), 1):
            upload_progress(batch)
        if stale_cases := stale(store()):
            st.caption(f"Grading {counted(stale_cases, 'open case')} again")
        for run in runs(store())[:1]:
            if (training := run.job.state()) and not training.ended:
                st.progress(min(1, training.done / training.total), f"Retraining: {training.stage.lower()}")
    except PosteriorPoleError as error:
        show_error(error)
        return
    watch_notice()
    if background.problem:
        st.error(literal(background.problem), title="Grading has stopped")
    elif state.total:
        label = f"Graded {state.done} of {state.total}" if background.ready else "Loading the model"
        st.progress(state.done / state.total, label)
