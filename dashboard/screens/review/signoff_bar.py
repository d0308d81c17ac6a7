"""The bar at the foot of a case, in which it is signed."""

import itertools
import json
from dataclasses import asdict

import streamlit as st

from posterior_pole.clinic.records.cases import Case, find_case
from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.clinic.review.signoff import (
    LONGEST_NOTE,
    SignOff,
    needs_second_look,
    recent_reviewers,
    sign,
)
from posterior_pole.dashboard.components import component
from posterior_pole.dashboard.screens.review.navigation import go_on, go_to
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import AlreadySignedError, PosteriorPoleError
from posterior_pole.referral.clinician_grade import (
    GRADELESS,
    OUTCOMES,
    REFERRALS,
    ClinicianGrade,
    usual_outcome,
)
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import GRADES

NO_YES = [{"value": False, "label": "No"}, {"value": True, "label": "Yes"}]
FORM = {
    "choices": {
        "grade": [
            *({"value": n, "label": label, "key": str(n)} for n, label in enumerate(["None", *GRADES[1:]])),
            {"value": None, "label": "Ungradable", "key": "U"},
        ],
        "maculopathy": NO_YES,
        "cataract": NO_YES,
        "outcome": [{"value": outcome, "label": outcome.label} for outcome in OUTCOMES],
    },
    "usual": {
        json.dumps(findings, separators=(",", ":")): usual_outcome(*findings)
        for findings in itertools.product([*range(len(GRADES)), None], (False, True), (False, True))
    },
    "gradeless": GRADELESS,
    "referrals": REFERRALS,
    "longestNote": LONGEST_NOTE,
}


def signoff_bar(
    case: Case, proposal: ClinicianGrade | None, last: SignOff | None, photograph: str | None
) -> None:
    """Nothing can be signed until the `photograph` at that address is on the screen."""
    tab = session()
    with st.container(key="trouble"):
        if tab.trouble:
            st.error(literal(tab.trouble))
    if last and tab.correcting != last.id:
        _signed(last)
    elif not tab.reviewer:
        _ask_name()
    else:
        start = last.clinician_grade if last else proposal
        data = FORM | {
            "case": {"case": case.id, "corrects": case.signoff_id},
            "draft": f"{case.id} {case.signoff_id}",
            "resume": tab.overtaken and f"{case.id} {tab.overtaken[0]}",
            "accepted": tab.accepted,
            "start": (asdict(start) if start else {}) | {"note": last.note if last else ""},
            "proposal": asdict(proposal) if proposal and not last else None,
            "photograph": photograph,
            "answered": tab.entries,
        }
        component("entry")(key="entry", data=data, on_signed_change=_sign, on_cancelled_change=_cancel)


def _signed(last: SignOff) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        recall = f"; recall for this eye in {literal(last.recall)}" if last.recall else ""
        st.markdown(
            f"**Signed** {badge(last.clinician_grade.outcome)} "
            f"{str(last.clinician_grade).capitalize()}{recall}. "
            f"{literal(last.signature)}" + (f"  \nNote: {literal(last.note)}" if last.note else ""),
            width="stretch",
        )
        st.button("Correct", on_click=setattr, args=(session(), "correcting", last.id), shortcut="E")


def _ask_name() -> None:
    def take(name: str | None = None) -> None:
        # A browser that lags reports the box once more after it is gone, and Streamlit calls that a change.
        session().reviewer = (name or session().reviewer or st.session_state["reviewer"]).strip()

    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "To sign, type your name and press Enter"
        st.text_input(label, key="reviewer", on_change=take, max_chars=LONGEST_NAME, width=320)
        for name in recent_reviewers(store()):
            st.button(f"I am {literal(name)}", f"reviewer-{name}", on_click=take, args=(name,))


def _cancel() -> None:
    session().correcting, session().trouble = None, ""


def _sign() -> None:
    """The entry names its own case, so one that arrives late cannot reach the next."""
    tab, entry = session(), st.session_state["entry"].signed
    tab.entries += 1
    if not entry:
        return
    if "grade" not in entry:
        tab.trouble = "Choose a grade first: 0 to 4, or U for ungradable."
        return
    said = ClinicianGrade(Decision(entry["outcome"]), entry["grade"], entry["maculopathy"], entry["cataract"])
    try:
        before = find_case(store(), entry["case"])
        signed = sign(store(), entry["case"], said, tab.reviewer, entry["note"], entry["corrects"])
    except PosteriorPoleError as error:
        tab.trouble = (
            "" if isinstance(error, AlreadySignedError) else str(error)
        )  # The page tells who signed.
        return
    tab.accepted = f"{entry['case']} {entry['corrects']}"
    if before:
        tab.last_signed = f"Signed {literal(before.who)}, {before.side.lower()}: {said.outcome.label}."
        tab.open(before.id, signed.id)
        if before.masked and (doubted := needs_second_look(store(), before)):
            tab.open(doubted.id, doubted.signoff_id)
            tab.warning = (
                f"Saved. The model says **{doubted.model_says.label}**: look again before you go on."
            )
            go_to(doubted.id)
        elif not before.signed:
            go_on(before)
