"""Show two patients side by side before their records are merged."""

from collections.abc import Callable

import streamlit as st

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.merges import MergeProposal, merge_patients
from posterior_pole.clinic.records.patients import PatientSummary
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.confirmation import Confirmation
from posterior_pole.dashboard.ui.text import counted, literal
from posterior_pole.dashboard.web.routes import photograph_url

MOST_PICTURES, MOST_DATES = 2, 3
CAN_BE_UNDONE = "You can undo this on the patient's page."


def merge_confirmation(proposal: MergeProposal) -> Confirmation:
    def explain() -> None:
        _compare(proposal, "Record to merge", "Record to keep")
        st.caption(f"The merged record keeps the ID on the right. {CAN_BE_UNDONE}")

    return Confirmation(
        "Are these the same person?",
        explain,
        "Merge the records",
        lambda reviewer: merge_patients(store(), proposal, reviewer),
        wide=True,
    )


def move_confirmation(case: Case, proposal: MergeProposal, move: Callable[[str], object]) -> Confirmation:
    def explain() -> None:
        pictures = [case.digest] if case.has_picture else []
        _compare(proposal, "Photograph to move", "Patient to move it to", pictures)
        st.caption(f"Only {literal(case.name)} is moved. {CAN_BE_UNDONE}")

    return Confirmation(
        "Move this photograph to another patient?", explain, "Move the photograph", move, wide=True
    )


def visit_dates(summary: PatientSummary) -> str:
    dates, earlier = summary.visit_dates[:MOST_DATES], summary.visit_dates[MOST_DATES:]
    return ", ".join(map(str, dates)) + (f" and {len(earlier)} earlier" if earlier else "")


def _compare(
    proposal: MergeProposal, source_heading: str, target_heading: str, pictures: list[str] | None = None
) -> None:
    left, right = st.columns(2, border=True)
    with left:
        source = proposal.source
        _card(source_heading, source, source.latest_pictures if pictures is None else pictures)
    with right:
        _card(target_heading, proposal.target, proposal.target.latest_pictures)
    if proposal.differences:
        st.warning(
            f"These details differ: **{', '.join(proposal.differences)}**. They may be two people.",
            icon=":material/warning:",
        )


def _card(heading: str, summary: PatientSummary, pictures: list[str]) -> None:
    patient = summary.patient
    details = {
        "Patient ID": patient.identifier,
        "ID issued by": patient.issuer,
        "Name": patient.name,
        "Date of birth": patient.birth_date,
        "Sex": patient.sex,
    }
    lines = [f"{label}: {literal(value)}" for label, value in details.items() if value]
    if not patient.identifier:
        lines.insert(0, "Patient not identified")
    if summary.photographs:
        lines.append(f"{counted(summary.photographs, 'photograph')}, dated {visit_dates(summary)}")
    st.markdown(f"**{heading}**")
    st.html(
        "".join(
            f'<img src="{photograph_url(digest)}/colour" alt="A photograph of this patient"'
            ' style="width: 50%; height: 7rem; object-fit: contain">'
            for digest in pictures[:MOST_PICTURES]
        )
        or "There is no photograph to show."
    )
    st.markdown("  \n".join(lines))
