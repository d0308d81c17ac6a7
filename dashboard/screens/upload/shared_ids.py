"""Ask about the patients of an upload whose IDs are already on record."""

from functools import partial

import streamlit as st

from posterior_pole.clinic.records.duplicates import merge_returning_patients, returning_patients
from posterior_pole.clinic.records.merges import MergeProposal
from posterior_pole.clinic.records.patients import Patient, PatientSummary
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.confirmation import Confirmation, ask, show_pending
from posterior_pole.dashboard.ui.merging import visit_dates
from posterior_pole.dashboard.ui.patient_details import possible_duplicate
from posterior_pole.dashboard.ui.text import counted

MOST_SHOWN = 5
KEY = "returning-patients"


def shared_ids(uploaded: list[Patient]) -> None:
    in_doubt = [patient for patient in uploaded if patient.may_be_duplicate]
    if not in_doubt:
        return
    heading = f":orange[:material/group: {counted(len(in_doubt), 'patient')} with an ID already on record]"
    with st.expander(heading, expanded=True):
        returning = returning_patients(store(), uploaded) if len(in_doubt) > 1 else []
        if returning:
            _merge_all_button(returning, len(in_doubt))
        for patient in in_doubt[:MOST_SHOWN]:
            possible_duplicate(patient)
        if later := in_doubt[MOST_SHOWN:]:
            st.caption(f"{len(later):,} more will be listed here as you answer these.")
    show_pending(KEY)


def _merge_all_button(returning: list[MergeProposal], in_doubt: int) -> None:
    def explain() -> None:
        pairs = [
            {"In this upload": _line(pair.source), "On record": _line(pair.target)} for pair in returning
        ]
        st.dataframe(pairs, hide_index=True)
        st.caption("Each pair will become one record. You can undo a merge on the patient's page.")
        if len(returning) < in_doubt:
            st.info(
                f"You will still need to decide on {counted(in_doubt - len(returning), 'patient')}: "
                "more than one person could match, or a detail differs."
            )

    if len(returning) == in_doubt:
        label = f"All {in_doubt} are returning patients"
    else:
        label = f"Merge the {len(returning)} with only one match"
    if st.button(label):
        merge = partial(merge_returning_patients, store(), returning)
        ask(
            KEY, Confirmation("Are these returning patients?", explain, "Merge the records", merge, wide=True)
        )


def _line(summary: PatientSummary) -> str:
    patient = summary.patient
    born = patient.birth_date and f"born {patient.birth_date}"
    details = [patient.identifier, patient.name, born, patient.sex, f"seen on {visit_dates(summary)}"]
    return ", ".join(filter(None, details))
