"""Show and correct whose photograph a case is. Several pages share these parts."""

from datetime import date
from functools import partial

import streamlit as st

from posterior_pole.clinic.deletion.photograph import delete_case
from posterior_pole.clinic.intake.upload_log import conflicting_file_names
from posterior_pole.clinic.records.amendments import amendments, former_patients
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.corrections import amend_case
from posterior_pole.clinic.records.duplicates import mark_different_people, possible_duplicates
from posterior_pole.clinic.records.merges import ConfirmationNeededError
from posterior_pole.clinic.records.patients import Patient
from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.clinic.records.signoffs import SignOff
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import open_patient, session
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.dashboard.ui.confirmation import Confirmation, ask, ask_next, show_pending
from posterior_pole.dashboard.ui.errors import attempt
from posterior_pole.dashboard.ui.merging import merge_confirmation, move_confirmation, visit_dates
from posterior_pole.dashboard.ui.reviewer import ask_reviewer
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.dashboard.web.previews import forget_previews
from posterior_pole.imaging.identity import EARLIEST, Eye
from posterior_pole.referral.clinician_grade import OUTCOME_LABELS, eye_label

EYES = {"Right": Eye.RIGHT, "Left": Eye.LEFT, "Not known": None}


def title(patient: Patient, otherwise: str = "Patient not identified") -> str:
    """Return the patient's ID and name as Markdown."""
    return " ".join(map(literal, filter(None, [patient.identifier or otherwise, patient.name])))


def save_details(
    key: str, case: Case, identifier: str, eye: Eye | None, taken: date, settle_mix_up: bool = False
) -> None:
    """Amend a case. If the ID is another patient's, queue a confirmation under `key` instead."""
    amend = partial(
        amend_case, store(), case.id, identifier, eye, taken, settle_mix_up=settle_mix_up, seen=case
    )
    try:
        amend(session().reviewer)
    except ConfirmationNeededError as needed:
        move = partial(amend, confirmed_patient_id=needed.proposal.target.patient.id)
        ask_next(key, move_confirmation(case, needed.proposal, move))


def details_form(case: Case) -> None:
    key = f"details-{case.id}"
    with st.form(f"{key}-{case.patient}-{case.eye}-{case.taken}", border=False):
        st.caption(f"Uploaded as {literal(case.name)}")
        identifier = st.text_input(
            "Patient ID",
            case.patient.identifier,
            LONGEST_NAME,
            help="Another ID moves only this photograph. Change a whole record on the patient's page.",
            autocomplete="off",
        )
        with st.container(horizontal=True):
            current_eye = next(label for label, eye in EYES.items() if eye is case.eye)
            chosen_eye = st.segmented_control("Eye", EYES, default=current_eye, required=True)
            latest = max(store().today(), case.taken)
            taken = st.date_input("Date taken", case.taken, EARLIEST, latest, format="YYYY-MM-DD")
        checked = case.mixed_up and st.checkbox("I have checked whose eye this is, and when it was taken")
        ask_reviewer(key)
        if st.form_submit_button("Save details", type="primary"):
            attempt(lambda: save_details(key, case, identifier, EYES[chosen_eye], taken, checked))
    if not case.signed and st.button("Remove this photograph", f"remove-{case.id}", size="small"):
        ask(key, _removal(case))
    show_pending(key)


def _removal(case: Case) -> Confirmation:
    def remove(reviewer: str) -> None:
        delete_case(store(), case.id, reviewer)
        forget_previews()

    warning = f"{literal(case.name)} and its results will be deleted. This cannot be undone."
    return Confirmation("Remove this photograph?", lambda: st.markdown(warning), "Remove permanently", remove)


def mix_up(case: Case) -> None:
    """Warn if the photograph may be somebody else's."""
    if case.mixed_up:
        names = ", ".join(map(literal, conflicting_file_names(store(), case)))
        st.error(
            f"**Possible mix-up:** the same photograph was uploaded as {literal(case.name)} and as {names}. "
            "Find out whose it is, and confirm that under More, Details.",
            icon=":material/swap_horiz:",
        )


def placeholder_warning(patient: Patient) -> None:
    if patient.has_placeholder_id:
        st.warning(
            f"**{literal(patient.identifier)} is a placeholder, not a patient ID,** so this record may hold "
            "several people and cannot clear anyone. Give each photograph its ID under More, Details.",
            icon=":material/warning:",
        )


def possible_duplicate(patient: Patient) -> None:
    """Ask whether this is the same person as any of the other patients who have the same ID."""
    proposals = possible_duplicates(store(), patient) if patient.may_be_duplicate else []
    if not proposals:
        return
    key = f"duplicate-{patient.id}"
    with st.container(border=True, gap="xsmall", key=key):
        st.markdown(f":orange[:material/group:] **Is {_described(patient)} already on record?**")
        for proposal in proposals:
            other, differing = proposal.target.patient, ", ".join(proposal.differences)
            line = (
                f"{_described(other)} came with the same ID, and was seen on {visit_dates(proposal.target)}."
            )
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(
                    f"{line} :red[These differ: {differing}.]" if differing else line, width="stretch"
                )
                if st.button("Same person", f"{key}-same-{other.id}", size="small"):
                    ask(key, merge_confirmation(proposal))
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("The records are kept apart until you decide.", width="stretch")
            label = "Different people" if len(proposals) == 1 else "None of them"
            if st.button(label, f"{key}-different", size="small"):
                _keep_apart(key, patient)
    show_pending(key)


def _keep_apart(key: str, patient: Patient) -> None:
    keep_apart = partial(mark_different_people, store(), patient.id)
    if session().reviewer:
        attempt(lambda: keep_apart(session().reviewer))
    else:
        explain = partial(st.markdown, f"{title(patient)} will keep a record of their own.")
        ask(key, Confirmation("Are they different people?", explain, "Keep them apart", keep_apart))


def _described(patient: Patient) -> str:
    return title(patient) + (f" (born {literal(patient.birth_date)})" if patient.birth_date else "")


def history(visit: Visit, signed: list[SignOff]) -> None:
    """List a visit's sign-offs, and the amendments of its photographs, in order of time."""
    events = [(signoff.at, _signoff_line(signoff)) for signoff in signed]
    for case in visit.cases:
        for amendment in amendments(store(), case.id):
            by = f" by {amendment.reviewer}" if amendment.reviewer else ""
            events.append((amendment.at, literal(f"{case.name}: {amendment.change}{by}.")))
    events.sort(key=lambda event: event[0])
    st.markdown("\n".join(f"- {at:%Y-%m-%d %H:%M} {words}" for at, words in events) or "Not signed yet.")
    for former in dict.fromkeys(one for case in visit.cases for one in former_patients(store(), case.id)):
        if st.button(f"Open the record of {title(former)}", f"former-{former.id}", size="small"):
            open_patient(former.id)


def _signoff_line(signoff: SignOff) -> str:
    outcome = signoff.grade.outcome
    eyes = " ".join(f"{eye_label(side)}: {grade}." for side, grade in signoff.grade.eyes.items())
    return (
        f"{'Amended' if signoff.amended else 'Signed'} {'masked' if signoff.masked else 'unmasked'} by "
        f"{literal(signoff.reviewer)}: {badge(outcome, OUTCOME_LABELS[outcome])} {eyes} {signoff.action}. "
        f"{literal(signoff.note) if signoff.note else ''}"
    )
