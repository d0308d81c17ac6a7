"""Describe the sign-off form as it stands before the reviewer has chosen anything."""

from dataclasses import dataclass
from typing import Any

from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.draft import Draft
from posterior_pole.clinic.review.open_visit import OpenVisit
from posterior_pole.clinic.review.signoff import LONGEST_NOTE, recent_reviewers
from posterior_pole.clinic.store.settings import settings
from posterior_pole.dashboard.components.signoff_form.options import DRAFT_JSON, Entry, describe_entry
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.web.routes import ENTRIES

FORM_PARTS = ("signoff_form/entries", "signoff_form/signoff_form")


@dataclass
class Reply:
    """What the server has to tell one tab's form about what it has sent."""

    answered: int = 0
    """Each increase tells the form that it may send again."""
    error: str = ""
    needs_note: bool = False
    signed_entry: str = ""
    """This is the id of the entry that was last signed, which the browser may now forget."""


def version_of(visit: Visit) -> str:
    """Name a visit as it stands, so that an entry which arrives late cannot reach another."""
    return f"{_photographs_of(visit)} after {visit.signoff and visit.signoff.id}"


def describe_form(opened: OpenVisit, reviewer: str, reply: Reply) -> dict[str, Any]:
    visit, answer = opened.visit, opened.answer
    start = Draft.of(visit, answer)
    return {
        "url": ENTRIES,
        "version": version_of(visit),
        "photographs": _photographs_of(visit),
        "cases": sorted(case.id for case in visit.cases),
        "start": DRAFT_JSON.dump_python(start, mode="json"),
        "view": describe_entry(Entry(start, []), settings(store()).recall),
        "proposed": start.is_proposal(visit, answer),
        "mayBeHealthy": not (visit.signoff or visit.priority or visit.caveat),
        "signature": _signature(visit),
        "secondLook": visit.needs_second_look,
        "reviewer": reviewer,
        "recentReviewers": [] if reviewer else recent_reviewers(store()),
        "longestName": LONGEST_NAME,
        "longestNote": LONGEST_NOTE,
        "answered": reply.answered,
        "error": reply.error,
        "signedEntry": reply.signed_entry,
        "needsNote": reply.needs_note,
    }


def _photographs_of(visit: Visit) -> str:
    """Name the photographs with the model's answers, since an entry starts afresh if either changes."""
    named = (
        f"{case.id} {case.eye} {case.model_says} {case.shot and (case.shot.grade, case.shot.priority)}"
        for case in visit.cases
    )
    return f"{visit.taken} {sorted(named)}"


def _signature(visit: Visit) -> str:
    if not (visit.signed and visit.signoff):
        return ""
    signature = f"{'Amended' if visit.signoff.amended else 'Signed'} by {visit.signoff.signature}."
    return f"{signature}\nNote: {visit.signoff.note}" if visit.signoff.note else signature
