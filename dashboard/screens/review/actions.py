"""Carry out what a reviewer does in the station: sign, move on, or open something."""

from typing import Any

from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.signoff import confirm_second_look, sign
from posterior_pole.dashboard.components.signoff_form.options import ENTRY_JSON
from posterior_pole.dashboard.screens.review.navigation import go_back, go_to, go_to_next, keep_address
from posterior_pole.dashboard.screens.review.state import review_state
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import AlreadySignedError, NoteNeededError, PosteriorPoleError
from posterior_pole.referral.clinician_grade import OUTCOME_LABELS

AWAITED = ("sign", "keep", "next", "back", "open")
"""These actions may open another visit, so the form takes no keys until each is answered."""


def act(action: dict[str, Any]) -> None:
    state = review_state()
    if action["name"] in AWAITED:
        state.reply.answered += 1
        state.reply.error, state.reply.needs_note = "", False
    if state.opened[-1:] != [action["visit"]]:  # It arrived after the tab had moved on.
        keep_address()
        return
    match action["name"]:
        case "sign" | "keep":
            _answer(action)
        case "name":
            session().reviewer = " ".join(action["reviewer"].split())[:LONGEST_NAME]
        case "next":
            go_to_next(action["visit"])
        case "back":
            go_back()
        case "open":
            go_to(action["case"])
        case "details":
            state.details = action["case"]
        case "patient":
            state.wants_patient = True


def _answer(action: dict[str, Any]) -> None:
    state = review_state()
    if (visit := state.drawn.get(action["version"])) is None:  # It was sent twice, and is signed already.
        keep_address()
        return
    try:
        if action["name"] == "sign":
            _sign(visit, action)
        else:
            confirm_second_look(store(), visit, session().reviewer)
    except AlreadySignedError:
        return  # The page says who signed it.
    except PosteriorPoleError as error:
        state.reply.error, state.reply.needs_note = str(error), isinstance(error, NoteNeededError)
        return
    if visit.reviewable:
        state.finished.add(visit.id)
        go_to_next(visit.id, signed=True)


def _sign(visit: Visit, action: dict[str, Any]) -> None:
    state, draft = review_state(), ENTRY_JSON.validate_python(action).draft
    signoff = sign(store(), visit, draft.completed(), session().reviewer, action["note"], draft.due)
    state.begin(signoff.id)
    state.reply.signed_entry = action["id"]
    outcome = OUTCOME_LABELS[signoff.grade.outcome]
    session().last_signed = f"Signed {literal(visit.cases[0].display_name)}: {outcome}."
