"""Show one patient's details and visits."""

import streamlit as st

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.merges import current_patient_id
from posterior_pole.clinic.records.patients import Patient, find_patient
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.masking import visits_to_show
from posterior_pole.dashboard.screens.patient import editing
from posterior_pole.dashboard.screens.patient.timeline import show_timeline
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import id_in_address, open_case, open_patient
from posterior_pole.dashboard.ui import patient_details
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.dashboard.ui.empty_state import WORKLIST, empty_state
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.dashboard.ui.visits.letters import letter_button, posteriors_toggle
from posterior_pole.dashboard.web.routes import photograph_url


def show() -> None:
    patient = find_patient(store(), id_in_address("patient") or 0)
    if patient is None:
        editing.show_deletion_outcome()
        empty_state("This patient is not on record", "They were deleted, or the address is wrong.", WORKLIST)
    if (merged_into := current_patient_id(store(), patient.id)) != patient.id:
        open_patient(merged_into)
    visits = visits_to_show(store(), patient.id)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(patient_details.title(patient), anchor=False)
        if visits:
            editing.id_and_name(patient)
        editing.delete_button(patient, {case.id for visit in visits for case in visit.cases})
    _demographics(patient)
    patient_details.placeholder_warning(patient)
    patient_details.possible_duplicate(patient)
    editing.undoable_merges(patient)
    editing.show_confirmation(patient)

    if not visits:
        st.info(
            "This patient has no photographs. Those that were moved to another patient still name this one "
            "in their history, until you delete this record."
        )
        return
    show_timeline(visits)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Photographs and letters", anchor=False)
        posteriors_toggle()
    for visit in visits:
        with st.container(border=True):
            _visit(visit)


def _demographics(patient: Patient) -> None:
    details = {"Date of birth": patient.birth_date, "Sex": patient.sex, "ID issued by": patient.issuer}
    if known := [f"{label}: {literal(value)}" for label, value in details.items() if value]:
        st.markdown(" · ".join(known))


def _visit(visit: Visit) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        signed = (
            f"Signed by {literal(visit.signoff.signature)}"
            if visit.signed and visit.signoff
            else "Not signed"
        )
        st.markdown(f"**{visit.taken}** {badge(visit.status, visit.label)} {signed}", width="stretch")
        letter_button(visit)
    with st.container(horizontal=True):
        for case in visit.cases:
            with st.container(width=255, gap="xsmall"):
                _photograph(case, superseded=case.id in visit.superseded)


def _photograph(case: Case, superseded: bool) -> None:
    if case.has_picture:
        source = f"{photograph_url(case.digest)}/colour?small"
        st.html(f'<img class="thumbnail" loading="lazy" src="{source}" alt="{case.eye_label}">')
    remark = (
        "replaced by a retake" if superseded else "" if case.has_picture else case.model_says.label.lower()
    )
    if st.button(" · ".join(filter(None, [case.eye_label, remark])), f"case-{case.id}", width="stretch"):
        open_case(case.id)
    st.caption(literal(case.name))
