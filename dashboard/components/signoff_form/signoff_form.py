"""Draw the sign-off form, which responds in the browser and sends a whole entry when it is signed."""

import json
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass
from functools import cache

import streamlit as st

from posterior_pole.clinic.review.draft import CHOICES, GRADE_CHOICES, Choice, Draft, transition_table
from posterior_pole.clinic.review.signoff import LONGEST_NOTE, SignOff
from posterior_pole.dashboard.components import component
from posterior_pole.referral.clinician_grade import OUTCOMES, ClinicianGrade
from posterior_pole.terms import GRADES

WIDGET_KEY = "signoff-form"
LABELS = {
    **{Choice("grade", grade): name for grade, name in enumerate(GRADES)},
    Choice("grade", None): "Ungradable",
    Choice("maculopathy", False): "No",
    Choice("maculopathy", True): "Yes",
    Choice("cataract", False): "No",
    Choice("cataract", True): "Yes",
    **{Choice("outcome", outcome): outcome.label for outcome in OUTCOMES},
}
SHORTCUTS = {
    **{Choice("grade", grade): "U" if grade is None else str(grade) for grade in GRADE_CHOICES},
    Choice("toggle", "maculopathy"): "M",
    Choice("toggle", "cataract"): "K",
    Choice("next outcome"): "O",
}


@dataclass(frozen=True)
class Entry:
    """What the form sends. It names its own case, so one that arrives late cannot reach the next."""

    case_id: int
    amends: int | None
    draft: Draft
    note: str


@dataclass
class FormState:
    """What the server has to tell one browser tab's form."""

    entries_answered: int = 0
    """Each increase tells the form that it may send again."""
    signed_draft: str = ""
    """The name of the last draft that was signed, which the browser may forget."""
    interrupted_draft: str = ""
    """The name of a draft to go on with, after another tab signed the case first."""


def draft_name(case_id: int, amends: int | None) -> str:
    """Return the name under which the browser keeps an unsigned draft."""
    return f"draft of {case_id} after {amends}"


def signoff_form(
    case_id: int,
    amends: SignOff | None,
    proposal: ClinicianGrade | None,
    photograph_url: str | None,
    state: FormState,
    on_sign: Callable[[Entry], None],
    on_cancel: Callable[[], None],
) -> None:
    """Start from the sign-off to amend, or else from the model's proposal.

    Nothing is sent until the photograph at `photograph_url` is on the screen.
    """

    def receive() -> None:
        state.entries_answered += 1
        if sent := st.session_state[WIDGET_KEY].signed:
            on_sign(Entry(sent["case"], sent["amends"], Draft(**sent["draft"]), sent["note"]))

    drafts, table = _table()
    amends_id = amends.id if amends else None
    start = Draft.starting_from(amends.clinician_grade if amends else proposal)
    agreeing = []
    if proposal and not amends:
        agreeing = [index for index, draft in enumerate(drafts) if draft.agrees_with(proposal)]
    data = {
        "table": table,
        "longestNote": LONGEST_NOTE,
        "case": case_id,
        "amends": amends_id,
        "start": {"values": astuple(start), "note": amends.note if amends else ""},
        "agreeing": agreeing,
        "photograph": photograph_url,
        "draftName": draft_name(case_id, amends_id),
        "interruptedDraft": state.interrupted_draft,
        "signedDraft": state.signed_draft,
        "entriesAnswered": state.entries_answered,
    }
    component("signoff_form")(
        key=WIDGET_KEY, data=data, on_signed_change=receive, on_cancelled_change=on_cancel
    )


@cache
def _table() -> tuple[list[Draft], str]:
    """Return every draft, and the transition table as JSON."""
    table = transition_table()
    for_browser = {
        "fields": list(asdict(Draft())),
        "drafts": [astuple(draft) for draft in table.drafts],
        "transitions": table.transitions,
        "choices": [
            choice._asdict() | {"label": LABELS.get(choice), "shortcut": SHORTCUTS.get(choice)}
            for choice in CHOICES
        ],
    }
    return list(table.drafts), json.dumps(for_browser, separators=(",", ":"))
