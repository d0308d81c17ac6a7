"""One patient: every visit with its photographs and its PDF."""

import re
from functools import partial

import streamlit as st

from posterior_pole.clinic.records.cases import mark_shown
from posterior_pole.clinic.records.corrections import amend_patient
from posterior_pole.clinic.records.deletion import delete_patient
from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.clinic.records.visits import Visit, visits_of
from posterior_pole.dashboard.state.preload import join_imports
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import asked_for, open_case, open_patient, session
from posterior_pole.dashboard.ui import patient_details
from posterior_pole.dashboard.ui.badges import case_label, visit_line
from posterior_pole.dashboard.ui.empty_state import WORKLIST, empty_state
from posterior_pole.dashboard.ui.errors import attempt
from posterior_pole.dashboard.ui.text import counted, literal
from posterior_pole.dashboard.web.previews import forget_previews
from posterior_pole.dashboard.web.routes import PHOTOGRAPHS
from posterior_pole.imaging.identity import Eye


def pdf(visit: Visit) -> bytes:
    join_imports()
    from posterior_pole.clinic.exports.pdf import report

    return report(store(), visit.patient.id, visit.taken)


visits = visits_of(store(), asked_for("patient") or 0)
if not visits:
    empty_state("No such patient", "The record was deleted, or joined with another.", WORKLIST)
patient, cases = visits[0].patient, [case for visit in visits for case in visit.cases]
mark_shown(store(), cases)

with st.container(horizontal=True, vertical_alignment="center"):
    st.title(patient_details.title(patient), anchor=False)
    with st.popover("ID and name", icon=":material/edit:"), st.form(f"patient-{patient}", border=False):
        code = st.text_input("Patient ID", patient.code, LONGEST_NAME, autocomplete="off")
        name = st.text_input("Name", patient.name, LONGEST_NAME, autocomplete="off")
        st.caption("An ID that is already on record joins the two patients.")
        if st.form_submit_button("Save", type="primary"):
            attempt(lambda: open_patient(amend_patient(store(), patient.id, code, name, session().reviewer)))
    with st.popover("Delete", icon=":material/delete:"):
        st.markdown(
            f"This removes {counted(len(cases), 'photograph')} with every result and sign-off, for good."
        )
        if st.button("Delete this patient for good", key=f"delete-{patient.id}", type="primary"):
            delete_patient(store(), patient.id)
            forget_previews()
            session().last_signed = ""
            st.switch_page("views/worklist.py")
if joined := patient_details.possible_duplicate(patient):
    open_patient(joined)

for visit in visits:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(str(visit.taken), anchor=False, width="content")
            st.markdown(visit_line(visit) + ("" if visit.signed else " · not fully signed"), width="stretch")
            st.download_button(
                "PDF report",
                partial(pdf, visit),
                re.sub(r"[^\w-]+", "_", f"report-{patient.code or 'unnamed'}-{visit.taken}") + ".pdf",
                "application/pdf",
                key=f"pdf-{visit.taken}",
                on_click="ignore",
                icon=":material/picture_as_pdf:",
            )
        with st.container(horizontal=True):
            for case in (case for eye in (*Eye, None) for case in visit.of_eye(eye)):
                with st.container(width=340, gap="xsmall"):
                    if case.has_picture:
                        source = f"{PHOTOGRAPHS}/{case.digest}/colour"
                        st.html(f'<img class="thumbnail" loading="lazy" src="{source}" alt="{case.side}">')
                    if st.button(case_label(case), f"case-{case.id}", width="stretch"):
                        open_case(case.id)
                    st.caption(literal(case.name))
