"""Print the letter of one visit, or those of many, as one PDF."""

from collections.abc import Sequence
from dataclasses import replace

from posterior_pole.clinic.exports.letters.letter import Letter
from posterior_pole.clinic.exports.letters.pictures import best_photograph, picture
from posterior_pole.clinic.exports.letters.typesetting import typeset
from posterior_pole.clinic.exports.letters.wording import Pictures, final_letter, provisional_letter
from posterior_pole.clinic.exports.selection import Report, reports_of
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import settings
from posterior_pole.errors import EntryError


def print_reports(store: Store, reports: Sequence[Report], posteriors: bool = False, mark: str = "") -> bytes:
    """Return the letters of finished visits. A `mark`, such as "Simulated", heads every page."""
    if not reports:
        raise EntryError("There is no signed visit to print.")
    clinic, letters = settings(store), []
    for report in reports:
        letter = final_letter(report, clinic, _pictures(store, report.visit))
        letters.append(_with_extras(store, report.visit, letter, posteriors, mark))
    return typeset(letters, max(report.changed for report in reports))


def print_visit(store: Store, case_id: int, posteriors: bool = False, mark: str = "") -> bytes:
    """Return the letter of this photograph's visit as it now stands, which may be provisional."""
    opened = open_visit(store, case_id)
    if opened is None:
        raise EntryError("This visit has been deleted.")
    if reports := reports_of(store, [opened.visit]):
        return print_reports(store, reports, posteriors, mark)
    letter = provisional_letter(opened.visit, opened.answer, settings(store), _pictures(store, opened.visit))
    return typeset([_with_extras(store, opened.visit, letter, posteriors, mark)], store.now())


def _pictures(store: Store, visit: Visit) -> Pictures:
    return {side: picture(store, best_photograph(store, visit, side)) for side in visit.sides}


def _with_extras(store: Store, visit: Visit, letter: Letter, posteriors: bool, mark: str) -> Letter:
    if mark:
        letter = replace(letter, marks=[mark, *letter.marks])
    if posteriors:
        from posterior_pole.clinic.exports.letters.posteriors import posteriors_page  # It imports PyTorch.

        letter = replace(letter, posteriors=posteriors_page(store, visit))
    return letter
