"""Draw the bar at the foot of a case, in which it is signed."""

import streamlit as st

from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.clinic.review.open_case import OpenCase, open_case
from posterior_pole.clinic.review.signoff import SignOff, recent_reviewers, sign
from posterior_pole.dashboard.components.shortcuts.shortcuts import with_shortcut
from posterior_pole.dashboard.components.signoff_form.signoff_form import Entry, draft_name, signoff_form
from posterior_pole.dashboard.screens.review.navigation import go_to_next
from posterior_pole.dashboard.screens.review.state import review_state
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import AlreadySignedError, PosteriorPoleError
from posterior_pole.referral.clinician_grade import ClinicianGrade
from posterior_pole.referral.recall import follow_up

NAME_BOX = "signer-name"


def signoff_bar(opened: OpenCase, proposal: ClinicianGrade | None, photograph_url: str | None) -> None:
    """Show the current sign-off, the box for the reviewer's name, or the form."""
    state, signoff = review_state(), opened.current_signoff
    with st.container(key="trouble"):  # It is always there, so that an error does not remount the form.
        if state.error:
            st.error(literal(state.error))
    if asks_for_name(opened):
        _ask_name()
    elif signoff and state.amending != signoff.id:
        _show_signoff(signoff)
    else:
        signoff_form(opened.case.id, signoff, proposal, photograph_url, state.form, _sign, _cancel)


def asks_for_name(opened: OpenCase) -> bool:
    wants_to_sign = not opened.case.signed or review_state().amending == opened.case.signoff_id
    return wants_to_sign and not session().reviewer


def _show_signoff(signoff: SignOff) -> None:
    outcome = signoff.clinician_grade.outcome
    text = f"{badge(outcome)} {signoff.clinician_grade}"
    if signoff.recall:
        text += f"; this eye: {follow_up(outcome, literal(signoff.recall))}"
    text += f". **Signed** by {literal(signoff.signature)}."
    if signoff.note:
        text += f"  \nNote: {literal(signoff.note)}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(text, width="stretch")
        st.button(with_shortcut("Amend", "E"), "amend", on_click=_amend, args=(signoff.id,))


def _ask_name() -> None:
    def remember(name: str | None = None) -> None:
        # A browser that lags reports the box once more after it is gone, and Streamlit calls that a change.
        session().reviewer = (name or session().reviewer or st.session_state[NAME_BOX]).strip()

    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "To sign, type your name and press Enter"
        st.text_input(label, key=NAME_BOX, on_change=remember, max_chars=LONGEST_NAME, width=320)
        for name in recent_reviewers(store()):
            st.button(f"I am {literal(name)}", f"i-am-{name}", on_click=remember, args=(name,))


def _amend(signoff_id: int) -> None:
    review_state().amending = signoff_id


def _cancel() -> None:
    review_state().amending, review_state().error = None, ""


def _sign(entry: Entry) -> None:
    state = review_state()
    try:
        opened, grade = open_case(store(), entry.case_id), entry.draft.completed()
        signoff = sign(store(), entry.case_id, grade, session().reviewer, entry.note, entry.amends)
    except AlreadySignedError:
        state.error = ""  # The page says who signed it.
        return
    except PosteriorPoleError as error:
        state.error = str(error)
        return
    state.begin(entry.case_id, signoff.id)
    state.form.signed_draft = draft_name(entry.case_id, entry.amends)
    if opened:
        case = opened.case
        session().last_signed = (
            f"Signed {literal(case.display_name)}, {case.eye_label.lower()}: {grade.outcome.label}."
        )
    if entry.amends is None:
        go_to_next(entry.case_id)
