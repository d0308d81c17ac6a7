"""Drop photographs in, and look through them, the most pressing first."""

from collections import Counter

import streamlit as st

from posterior_pole.dashboard.decisions import badge, banner
from posterior_pole.dashboard.session import session, shared_grader
from posterior_pole.dashboard.text import literal
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.reading import Upload
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import NOTICE

work = session()


def take_uploads(key: str) -> None:
    work.add([Upload(file.name, file.getvalue()) for file in st.session_state[key]])


def uploader(label: str) -> None:
    key = f"uploads-{work.batches}"  # A new key empties the box, whose files are now in the list.
    st.file_uploader(label, accept_multiple_files=True, key=key, on_change=take_uploads, args=(key,))


if not work.uploads:
    st.title("Posterior Pole", anchor=False)
    st.markdown(
        "Screens colour fundus photographs for diabetic retinopathy and cataract, and says how sure it is."
    )
    uploader("Drop photographs here: JPEG, PNG, TIFF or DICOM")
    st.caption(
        f"Photographs stay on this computer, and are forgotten when you close or reload the tab. {NOTICE}"
    )

try:
    grader = shared_grader()
except PosteriorPoleError as error:
    st.error(literal(str(error)), title="The model cannot be loaded")
    st.stop()

if not work.uploads:
    st.stop()

from posterior_pole.dashboard.case import show_case  # noqa: E402  The empty page must not wait for PyTorch.

if waiting := len(work.waiting()):
    progress = st.progress(0.0, "Grading")
    for done in work.grade_waiting():
        progress.progress(done / waiting, f"Graded {done} of {waiting}")
    st.rerun()

with st.sidebar:
    uploader("Add photographs")
    counts = Counter(outcome.decision for outcome in work.outcomes.values())
    st.markdown(
        " ".join(badge(decision, f" {counts[decision]}") for decision in Decision if counts[decision])
    )
    outcomes, names = work.outcomes, work.names()
    key = st.radio(
        "Photographs, the most pressing first",
        work.by_need(),
        format_func=lambda key: f"{badge(outcomes[key].decision)} {names[key]}",
        key=f"case-{work.batches}",
    )
    st.button("Clear the list", on_click=work.clear, icon=":material/delete_sweep:")

outcome = work.outcomes[key]
st.subheader(names[key], anchor=False)
banner(outcome.verdict)
show_case(grader, work.uploads[key], outcome)
st.caption(f"{NOTICE} Model {outcome.model}.")
