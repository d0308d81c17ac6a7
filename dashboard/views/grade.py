"""Drop photographs in, and look through them, the most pressing first."""

import streamlit as st

from posterior_pole.dashboard.decisions import badge, banner
from posterior_pole.dashboard.session import session, shared_grader
from posterior_pole.dashboard.text import literal
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.reading import Upload
from posterior_pole.referral.decision import tally
from posterior_pole.terms import NOTICE

work = session()


def uploader(label: str) -> None:
    # A new key empties the box, whose files are now in the list.
    # A callback would not do: it fires again on a click that arrives before the page is complete.
    if files := st.file_uploader(label, accept_multiple_files=True, key=f"uploads-{work.batches}"):
        work.add([Upload(file.name, file.getvalue()) for file in files])
        st.rerun()


top = st.empty()  # So that its box is gone, and can take no files, once grading starts.
if work.uploads:
    with st.sidebar:
        uploader("Add photographs")
else:
    with top.container():
        st.title("Posterior Pole", anchor=False)
        st.markdown(
            "Screens fundus photographs for diabetic retinopathy and cataract, and says how sure it is."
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

for done, total in work.grade_waiting():
    top.progress(done / total, f"Graded {done} of {total}")
top.empty()

outcomes, names = work.outcomes, work.names()
with st.sidebar:
    counts = tally(outcome.decision for outcome in outcomes.values())
    st.markdown(" ".join(badge(one, f"{one.label} {count}") for one, count in counts.items()))
    key = st.radio(
        "Photographs, the most pressing first",
        work.by_need(),
        format_func=lambda key: f"{badge(outcomes[key].decision, outcomes[key].verdict.label)} {names[key]}",
        key=f"case-{work.batches}",
    )
    st.button("Clear the list", on_click=work.clear, icon=":material/delete_sweep:")

outcome = outcomes[key]
st.subheader(names[key], anchor=False)
banner(outcome.verdict)
show_case(grader, work.uploads[key], outcome)
st.caption(f"{NOTICE} Model {outcome.model}.")
