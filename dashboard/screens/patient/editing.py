"""Change a patient's ID or name, undo a merge, or delete the patient."""

from functools import partial

import streamlit as st

from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.records.corrections import amend_patient
from posterior_pole.clinic.records.merges import ConfirmationNeededError, merges_into, undo_merge
from posterior_pole.clinic.records.patients import Patient
from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.confirmation import Confirmation, ask, ask_next, show_pending
from posterior_pole.dashboard.ui.merging import merge_confirmation
from posterior_pole.dashboard.ui.patient_details import title
from posterior_pole.dashboard.ui.text import counted, literal
from posterior_pole.dashboard.web.previews import forget_previews

DELETION_NOTES = "deletion-notes"


def id_and_name(patient: Patient) -> None:
    entered = {"identifier": patient.identifier, "name": patient.name}

    def fields() -> None:
        for field, label in (("identifier", "Patient ID"), ("name", "Patient's name")):
            entered[field] = st.text_input(label, getattr(patient, field), LONGEST_NAME, autocomplete="off")
        st.caption("If another patient has that ID, you will be shown both and asked whether to merge them.")

    def save(reviewer: str) -> None:
        try:
            amend_patient(store(), patient.id, entered["identifier"], entered["name"], reviewer, seen=patient)
        except ConfirmationNeededError as needed:
            ask_next(_key(patient), merge_confirmation(needed.proposal))

    if st.button("ID and name", icon=":material/edit:"):
        ask(_key(patient), Confirmation("Change the ID or name", fields, "Save", save))


def delete_button(patient: Patient, case_ids: set[int]) -> None:
    def delete(reviewer: str) -> None:
        st.session_state[DELETION_NOTES] = delete_patient(store(), patient.id, reviewer, case_ids).notes
        forget_previews()
        session().last_signed = ""

    if st.button("Delete", icon=":material/delete:"):
        contents = f", with {counted(len(case_ids), 'photograph')} and every result and sign-off"
        warning = (
            f"{title(patient)} will be deleted{contents if case_ids else ''}. They are also removed from "
            "other patients' histories and from uploaded label tables. This cannot be undone."
        )
        explain = partial(st.markdown, warning)
        ask(_key(patient), Confirmation("Delete this patient?", explain, "Delete permanently", delete))


def show_deletion_outcome() -> None:
    """Just after a deletion, say what a person must still check, or else go to the worklist."""
    notes = st.session_state.pop(DELETION_NOTES, None)
    if notes:
        lines = "".join(f"\n- {literal(note)}" for note in notes)
        st.warning(f"**The patient has been deleted.**{lines}", icon=":material/warning:")
    elif notes is not None:  # The switch waits for a full run of the page, so that the dialog closes first.
        st.switch_page("views/worklist.py")


def undoable_merges(patient: Patient) -> None:
    merges = merges_into(store(), patient.id)
    if not merges:
        return
    with st.expander("Photographs that came from another record", len(merges) <= 3, icon=":material/merge:"):
        for merge in merges:
            photographs = counted(merge.photographs, "photograph")
            source = title(merge.source) if merge.source.identifier else "an unidentified patient"
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(
                    f"{literal(merge.reviewer)} moved {photographs} here from {source} "
                    f"on {merge.at:%Y-%m-%d at %H:%M}.",
                    width="stretch",
                )
                if st.button("Undo", f"undo-{merge.id}", icon=":material/undo:", size="small"):
                    explain = partial(
                        st.markdown,
                        f"{photographs} will go back to {source}, with any sign-offs. "
                        f"The other photographs stay with {title(patient)}.",
                    )
                    undo = partial(undo_merge, store(), merge.id)
                    ask(_key(patient), Confirmation("Undo this?", explain, "Move back", undo))


def show_confirmation(patient: Patient) -> None:
    show_pending(_key(patient))


def _key(patient: Patient) -> str:
    return f"patient-{patient.id}"
