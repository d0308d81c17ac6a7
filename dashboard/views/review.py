"""One case: the photograph beside the model's answer, over the sign-off."""

import streamlit as st

from posterior_pole.clinic.intake.upload_log import latest_change, progress
from posterior_pole.clinic.records.cases import Pending, mark_shown
from posterior_pole.clinic.records.visits import visits_of
from posterior_pole.clinic.review.signoff import signoffs
from posterior_pole.clinic.review.worklist import has_cases, worklist
from posterior_pole.dashboard.screens.review.navigation import (
    current_case,
    go_back,
    go_on,
    go_to,
    prepare_next,
)
from posterior_pole.dashboard.screens.review.signoff_bar import signoff_bar
from posterior_pole.dashboard.state.preload import wait_for_imports
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import open_patient, rerun_when_changed, session
from posterior_pole.dashboard.ui import patient_details
from posterior_pole.dashboard.ui.badges import alert, banner, case_label, visit_line
from posterior_pole.dashboard.ui.empty_state import RECORDS, UPLOAD, WORKLIST, empty_state
from posterior_pole.dashboard.ui.text import literal

MOST_FELLOWS = 2

tab, change, case = session(), latest_change(store()), current_case()
if case is None or case.status is Pending.WAITING:
    rerun_when_changed(change, every=0.3)
    if case or progress(store()).total:
        empty_state("Grading", "The case opens here as soon as it is ready.", WORKLIST)
    if worklist(store()).visits:
        empty_state("Every case is signed", "A possible mix-up is still open in the worklist.", WORKLIST)
    if has_cases(store()):
        empty_state(
            "Every case is signed", "Each patient's PDF is in the worklist.", WORKLIST, RECORDS, UPLOAD
        )
    empty_state("Nothing to review yet", "Upload photographs, and the most pressing one opens here.", UPLOAD)

wait_for_imports()

from posterior_pole.clinic.grading.results import StoredResult, load_result, proposal_of
from posterior_pole.dashboard.components.viewer.viewer import viewer
from posterior_pole.dashboard.screens.review import answer

signed, visits, stored = (
    signoffs(store(), case.id),
    visits_of(store(), case.patient.id),
    load_result(store(), case),
)
reading = stored if isinstance(stored, StoredResult) and answer.has_posteriors(stored) else None
this_visit = next((visit for visit in visits if case in visit.cases), None)
if this_visit is None:  # Another tab has just changed it.
    st.rerun()
mark_shown(store(), (one for visit in visits for one in visit.cases))
if signed and signed[-1].id != tab.seen_signoff[case.id]:
    tab.overtaken, tab.seen_signoff[case.id] = (tab.seen_signoff[case.id],), signed[-1].id
    tab.warning = (
        f"**Signed elsewhere while you had it open,** by {literal(signed[-1].signature)}. "
        "Your entry was not saved; choose Correct to go on with it."
    )

with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="case-head"):
    st.subheader(
        f"{patient_details.title(case.patient, case.name)} · {case.side}", anchor=False, width="content"
    )
    st.caption(f"{'' if case.dated else 'uploaded '}{case.taken}", width="stretch")
    fellows = [one for one in this_visit.cases if one.id != case.id]
    for index, one in enumerate(fellows[:MOST_FELLOWS]):
        shortcut = None if index else "F"
        st.button(
            case_label(one),
            f"fellow-{one.id}",
            on_click=go_to,
            args=(one.id,),
            shortcut=shortcut,
            size="small",
        )
    if st.button("Patient and PDF", size="small"):
        open_patient(case.patient.id)
    st.button(
        "Back", f"back-{case.id}", on_click=go_back, disabled=len(tab.trail) < 2, shortcut="B", size="small"
    )
    st.button("Next", f"next-{case.id}", on_click=go_on, args=(case,), shortcut="N", size="small")

comparing = reading is not None and answer.side_by_side_chosen()
left, right = st.columns((11, 9), gap="small")
with left, st.container(key="comparing" if comparing else "viewing"):
    url = None
    if case.has_picture:
        url = viewer(case, reading, answer.chosen_method(reading), answer.chosen_map_method())
    else:
        st.container(border=True).markdown(
            "There is no picture to show. Sign it as ungradable, or remove it."
        )

with right, st.container(gap="xsmall", key="answer"):
    with st.container(gap="xsmall"):
        if tab.warning:
            st.warning(tab.warning, icon=":material/warning:")
        patient_details.mix_up(case)
        if patient_details.possible_duplicate(case.patient):
            st.rerun()
        if signed:
            said = signed[-1].clinician_grade
            alert(said.outcome, f"**Signed {said.outcome.label}:** {said}.")
        if isinstance(stored, StoredResult):
            answer.decision(case, this_visit, stored)
        elif stored:
            banner(stored.verdict, quiet=case.signed)
        elif signed:
            st.caption("The model's answer is hidden until the whole visit is signed.")
        else:
            seen = " It was shown earlier, so this sign-off will count as sighted." * case.shown
            st.info(
                f"**Blind:** the model's answer is hidden until the visit is signed.{seen}",
                icon=":material/visibility_off:",
            )
        if this_visit.status is not case.status:
            st.markdown(f"The visit as a whole: {visit_line(this_visit)}")
    names = ["Posterior", "Uncertainty", "Other findings"] if reading else []
    panels = dict(zip([*names, "Details", "History"], st.tabs([*names, "Details", "History"]), strict=True))
    if reading:
        with panels["Posterior"], st.container(gap="xsmall"):
            answer.switch(reading)
            if not comparing:
                answer.posteriors(reading)
        with panels["Uncertainty"]:
            answer.uncertainty(reading)
        with panels["Other findings"]:
            answer.other_findings_table(reading)
    with panels["Details"]:
        patient_details.details_form(case)
    with panels["History"]:
        patient_details.history(
            case, signed, stored.result.model if isinstance(stored, StoredResult) else None
        )
        st.markdown("**Visits**  \n" + "  \n".join(f"{visit.taken} {visit_line(visit)}" for visit in visits))

if reading and comparing:
    answer.side_by_side(case, reading)
with st.bottom, st.container(gap="xsmall", key="signoff"):
    signoff_bar(case, proposal_of(stored), signed[-1] if signed else None, url)
prepare_next(case)
