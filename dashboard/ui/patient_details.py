"""Whose photograph it is: corrections, the doubts that call for them, and its history."""

from datetime import date

import streamlit as st

from posterior_pole.clinic.intake.upload_log import other_names
from posterior_pole.clinic.records.cases import Case, Patient
from posterior_pole.clinic.records.corrections import amend_case, amendments, resolve_possible_duplicate
from posterior_pole.clinic.records.deletion import delete_case
from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.clinic.records.visits import visits_of
from posterior_pole.clinic.review.signoff import SignOff
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.dashboard.ui.errors import attempt, show_error
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import EARLIEST, Eye

EYES = {"Right": Eye.RIGHT, "Left": Eye.LEFT, "Not known": None}


def title(patient: Patient, otherwise: str = "Patient not identified") -> str:
    return " ".join(map(literal, filter(None, [patient.code or otherwise, patient.name])))


def _in_full(patient: Patient) -> str:
    return title(patient) + (f" (born {literal(patient.birthday)})" if patient.born else "")


def details_form(case: Case) -> None:
    with st.form(f"details-{case.id}-{case.patient}-{case.eye}-{case.taken}", border=False):
        st.caption(f"Uploaded as {literal(case.name)}")
        code = st.text_input(
            "Patient ID",
            case.patient.code,
            LONGEST_NAME,
            help="An ID that is already on record gives this photograph to that patient.",
            autocomplete="off",
        )
        with st.container(horizontal=True):
            side = next(words for words, eye in EYES.items() if eye is case.eye)
            side = st.segmented_control("Eye", EYES, default=side, required=True)
            taken = st.date_input(
                "Date", case.taken, EARLIEST, max(date.today(), case.taken), format="YYYY-MM-DD"
            )
        in_doubt = bool(case.mixed_up or case.patient.name or case.patient.born)
        sure = in_doubt and st.checkbox("I have checked whose eye this is, and when it was taken")
        if st.form_submit_button("Save details", type="primary"):
            attempt(
                lambda: amend_case(store(), case.id, code, EYES[side], taken, session().reviewer, sure=sure)
            )
    if not case.signed:
        with st.popover("Remove this photograph", type="tertiary", key=f"remove-{case.id}"):
            if st.button("Remove it for good", key=f"remove-now-{case.id}"):
                attempt(lambda: delete_case(store(), case.id))


def mix_up(case: Case) -> None:
    if case.mixed_up:
        names = ", ".join(map(literal, other_names(store(), case)))
        st.error(
            f"**Possible mix-up:** the same photograph came as {literal(case.name)} and as {names}. "
            "Find out whose it is, and confirm that under Details.",
            icon=":material/swap_horiz:",
        )


def possible_duplicate(patient: Patient) -> int | None:
    """Ask whether this is the patient whose ID they share. Once answered, returns the id that they have."""
    visits = visits_of(store(), patient.possible_duplicate_id) if patient.possible_duplicate_id else []
    if not visits:
        return None
    with st.container(horizontal=True, vertical_alignment="center", key=f"namesake-{patient.id}"):
        st.markdown(
            f":material/group: Is {_in_full(patient)} the same person as "
            f"{_in_full(visits[0].patient)}, seen on {visits[0].taken}? They are kept apart until you say.",
            width="stretch",
        )
        answers = st.container(horizontal=True, width="content", wrap=False)
        for words, same in (("Same person", True), ("Different people", False)):
            if answers.button(words, f"namesake-{patient.id}-{same}", size="small"):
                try:
                    return resolve_possible_duplicate(store(), patient.id, same, session().reviewer)
                except EntryError as error:
                    show_error(error)
    return None


def history(case: Case, signed: list[SignOff], model: str | None) -> None:
    events = [
        (
            one.at,
            f"{'Corrected' if index else 'Signed'} {'blind' if one.masked else 'sighted'} by "
            f"{literal(one.reviewer)}: {badge(one.clinician_grade.outcome)} {one.clinician_grade}. "
            f"{literal(one.note) if one.note else ''}",
        )
        for index, one in enumerate(signed)
    ]
    events += [
        (one.at, literal(f"The {one.change}{f' by {one.reviewer}' if one.reviewer else ''}."))
        for one in amendments(store(), case.id)
    ]
    events.sort(key=lambda event: event[0])
    st.markdown("\n".join(f"- {at:%Y-%m-%d %H:%M} {words}" for at, words in events) or "Not signed yet.")
    if model:
        st.caption(f"Graded by {literal(model)}.")
