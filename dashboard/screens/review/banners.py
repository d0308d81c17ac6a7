"""Draw the messages beside the photograph: warnings, the signed outcome and the model's decision."""

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.clinic.review.findings import also_look_for
from posterior_pole.clinic.review.masking import counts_as_masked
from posterior_pole.clinic.review.open_case import OpenCase
from posterior_pole.dashboard.screens.review.model_panels import findings_of
from posterior_pole.dashboard.screens.review.state import review_state
from posterior_pole.dashboard.ui import patient_details
from posterior_pole.dashboard.ui.badges import alert, visit_line
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.inference.result import Failure
from posterior_pole.referral.recall import follow_up


def show_banners(opened: OpenCase, stored: StoredResult | Failure | None) -> None:
    _warnings(opened)
    if signoff := opened.current_signoff:
        outcome = signoff.clinician_grade.outcome
        alert(outcome, f"**Signed as {outcome.label}:** {signoff.clinician_grade}.")
    if stored:
        _model_decision(opened, stored)
    else:
        _masked(opened)
    if opened.visit.status is not opened.case.status:
        st.markdown(f"The visit as a whole: {visit_line(opened.visit)}")


def _warnings(opened: OpenCase) -> None:
    if review_state().signed_elsewhere and opened.current_signoff:
        st.warning(
            f"**Signed elsewhere while you had it open,** by {literal(opened.current_signoff.signature)}. "
            "Your entry was not saved; choose Amend to go on with it.",
            icon=":material/warning:",
        )
    if opened.needs_second_look:
        st.warning(
            f"**Second look:** the model says **{opened.case.model_says.label}**, which is more urgent than "
            "the masked sign-off. Choose Amend to change the sign-off, or Next to keep it.",
            icon=":material/warning:",
        )
    patient_details.mix_up(opened.case)
    patient_details.possible_duplicate(opened.case.patient)


def _model_decision(opened: OpenCase, stored: StoredResult | Failure) -> None:
    if isinstance(stored, Failure):
        verdict, text = stored.verdict, literal(stored.reason)  # A decoder's error may quote the file.
    else:
        verdict, text = stored.result.verdict, f"{stored.result.reason} {also_look_for(findings_of(stored))}"
    if opened.suggested_recall:
        text += f" Suggested: **{follow_up(verdict.decision, literal(opened.suggested_recall))}**."
    if opened.case.signed:
        st.caption(f"The model said **{verdict.label}:** {text}")
    else:
        alert(verdict.decision, f"**{verdict.label}:** {text}")


def _masked(opened: OpenCase) -> None:
    text = "**Masked:** the model's answer is hidden until every photograph of this visit is signed."
    if opened.case.signed:
        st.caption(text)
        return
    if not counts_as_masked(opened.case):
        text += " It was shown earlier, so this sign-off will count as unmasked."
    st.info(text, icon=":material/visibility_off:")
