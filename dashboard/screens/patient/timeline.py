"""Draw a patient's signed grades over time, with the action that followed each visit."""

from collections.abc import Mapping

import streamlit as st

from posterior_pole.clinic.records.visits import Visit
from posterior_pole.dashboard.components.listing.listing import Part, Row, listing
from posterior_pole.dashboard.ui.visits import seen
from posterior_pole.dashboard.ui.visits.cells import follow, opens, signed_eye_cell, status_badge
from posterior_pole.imaging.identity import Eye
from posterior_pole.terms import GRADES

WIDTHS = {"Visit": 18, "Right eye": 22, "Left eye": 22, "Action": 38}


def show_timeline(visits: list[Visit]) -> None:
    """Draw a row for each visit, the latest first. A grade that has changed says what it was before."""
    st.subheader("Grades over time", anchor=False)
    rows, earlier = [], dict[Eye, int]()
    for visit in reversed(visits):
        cells = [[Part(str(visit.taken), "strong"), status_badge(visit)]]
        cells += [*(_eye(visit, eye, earlier) for eye in Eye), _action(visit)]
        rows.append(Row(cells, opens(visit)))
        earlier |= {eye: grade for eye in Eye if (grade := _grade(visit, eye)) is not None}
    clicked = listing("timeline", WIDTHS, rows[::-1])
    follow(clicked)
    seen.ask_if_clicked(clicked, visits)
    seen.show_confirmation()


def _grade(visit: Visit, eye: Eye) -> int | None:
    signed = visit.signoff.grade.eyes.get(eye) if visit.signed and visit.signoff else None
    return signed.grade if signed else None


def _eye(visit: Visit, eye: Eye, earlier: Mapping[Eye, int]) -> list[Part]:
    if not (visit.signed and visit.signoff):
        return [Part("Not signed", "small")]
    eyes = visit.signoff.grade.eyes
    if eye not in eyes and None in eyes:
        return [Part("Eye not known:", "small"), *signed_eye_cell(eyes[None])]
    cell, grade = signed_eye_cell(eyes.get(eye)), _grade(visit, eye)
    if grade is not None and (before := earlier.get(eye, grade)) != grade:
        change, colour, icon = ("up", "orange", "north") if grade > before else ("down", "", "south")
        cell.append(Part(f"{change} from {GRADES[before]}", "small", colour, icon))
    return cell


def _action(visit: Visit) -> list[Part]:
    notes = [Part(note, "small", "orange") for note in (visit.reopened, visit.caveat.capitalize()) if note]
    if not visit.action:
        return notes
    cell = [Part(str(visit.action)), *notes]
    if visit.action.is_referral and visit.seen:
        return [*cell, Part(f"Seen on {visit.seen}", "small"), seen.undo_button(visit)]
    return [*cell, seen.mark_button(visit)] if visit.action.is_referral else cell
