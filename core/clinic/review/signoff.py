"""Sign a visit. An amendment adds a record, and no sign-off is ever changed."""

from collections.abc import Mapping
from datetime import date

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.reviewers import require_reviewer
from posterior_pole.clinic.records.signoffs import SignOff, Use, load_signoffs
from posterior_pole.clinic.records.visits import Visit, retaken_eyes, visits_of_cases
from posterior_pole.clinic.review.masking import counts_as_masked
from posterior_pole.clinic.review.model_answer import model_answer
from posterior_pole.clinic.review.second_look import disagreements
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.clinic.store.settings import settings_in
from posterior_pole.errors import AlreadySignedError, EntryError, NoteNeededError, VisitChangedError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import VisitGrade, eye_label
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.recall import Action, action_for

LONGEST_NOTE = 1000
LONGEST_WAIT_DAYS = 5 * 366


def sign(
    store: Store, visit: Visit, grade: VisitGrade, reviewer: str, note: str = "", due: date | None = None
) -> SignOff:
    """Record a sign-off of the visit as the reviewer saw it. Signing a signed visit amends it.

    `due` takes the place of the date that the clinic's intervals give.
    """
    reviewer, note = require_reviewer(reviewer), note.strip()
    grade.require_complete()
    if len(note) > LONGEST_NOTE:
        raise EntryError(f"The note has {len(note)} characters; keep it to {LONGEST_NOTE}.")
    if due and not 0 <= (due - visit.taken).days <= LONGEST_WAIT_DAYS:
        raise EntryError(f"The date is {due}. Give one within five years after the visit on {visit.taken}.")
    with store.writing() as database:
        seen, visit = visit, require_unchanged(database, visit)
        _require_answer_for_each_eye(seen, grade)
        _require_no_worse(seen, visit)
        usual = action_for(grade, visit.taken, settings_in(database).recall)
        why = _why_milder(visit, grade, usual, due) or _why_no_second_retake(database, visit, grade)
        if why and not note:
            raise NoteNeededError(f"{why} Say why in the note.")
        action = usual if due in (None, usual.due) else Action(usual.outcome, due or usual.due, "")
        (unmasked,) = visits_of_cases(database, [visit.id], unmasked=True)
        # An answer that is hidden from this reviewer is compared even if somebody has seen it before.
        answer = model_answer(database, unmasked) if seen.masked or visit.masked else None
        values = {
            "at": store.now().isoformat(),
            "reviewer": reviewer,
            "masked": counts_as_masked(visit),
            "amended": visit.signoff is not None,
            "per_photograph": False,
            "photographs": len(visit.cases),
            "outcome": action.outcome,
            "days": (action.due - visit.taken).days,
            "interval": action.interval,
            "disagreements": "\n".join(disagreements(grade, answer) if answer else ()),
            "note": note,
        }
        signoff_id = _insert(database, "signoffs", values)
        _add_eyes_and_photographs(database, signoff_id, unmasked, grade)
        _keep_attendance(database, signoff_id, visit, action)
        return load_signoffs(database, {signoff_id: visit.taken})[signoff_id]


def _why_milder(visit: Visit, grade: VisitGrade, usual: Action, due: date | None) -> str:
    """Return a sentence on how this entry is milder than it might be, or "". `usual` is from `action_for`."""
    if grade.is_milder_than_findings:
        return "This outcome is milder than the findings call for, or clears a patient on one eye."
    if due and due > usual.due:
        return f"This date is later than the usual one, {usual.due}."
    if before := visit.action:
        if before.outcome.more_urgent_than(usual.outcome):
            return "This outcome is milder than the one that it amends."
        if before.is_referral and before.outcome is usual.outcome and (due or usual.due) > before.due:
            return f"This referral is for a later date than the one that it amends, {before.due}."
    return ""


def _why_no_second_retake(database: Database, visit: Visit, grade: VisitGrade) -> str:
    """Return a sentence if this entry asks for a retake of an eye whose retake has just failed, or ""."""
    if grade.outcome == Decision.UNGRADABLE:
        retaken = retaken_eyes(database, visit)
        for side, eye in grade.eyes.items():
            if eye.grade is None and side in retaken:
                return f"{eye_label(side)}: it was ungradable at the last visit too, which calls for Refer."
    return ""


def confirm_second_look(store: Store, visit: Visit, reviewer: str) -> None:
    """Record that a reviewer has seen the model's answer, and keeps the masked sign-off."""
    reviewer = require_reviewer(reviewer)
    with store.writing() as database:
        visit = require_unchanged(database, visit)
        if visit.needs_second_look:
            rows = {(case.signoff_id, store.now().isoformat(), reviewer) for case in visit.cases}
            database.executemany("INSERT OR IGNORE INTO second_looks VALUES (?, ?, ?)", rows)


def require_unchanged(database: Database, seen: Visit) -> Visit:
    """Return the visit as it is now, unless it is no longer what the reviewer saw."""
    found = visits_of_cases(database, [case.id for case in seen.cases])
    if not found:
        raise VisitChangedError("This visit has been deleted.")

    def photographs(visit: Visit) -> set[object]:
        return {(case.id, case.patient.id, case.taken, case.eye) for case in visit.cases}

    visit = found[0]
    if photographs(visit) != photographs(seen):
        raise VisitChangedError("This visit's photographs have changed meanwhile. Look at them again first.")
    if {case.signoff_id for case in visit.cases} != {case.signoff_id for case in seen.cases}:
        raise AlreadySignedError("This visit was signed elsewhere meanwhile, so your entry was not saved.")
    return visit


def _require_no_worse(seen: Visit, now: Visit) -> None:
    """Refuse a visit that has been graded again since it was shown, if the model now sees more danger."""
    shown = {case.id: case.shot for case in seen.cases}
    for case in now.cases:
        if case.shot and (before := shown[case.id]) and case.shot.is_worse_than(before):
            raise VisitChangedError("The model's answer has changed meanwhile. Look at it again first.")


def recent_reviewers(store: Store) -> list[str]:
    """Return the last four people to sign, the latest first."""
    with store.reading() as database:
        rows = database.execute("SELECT reviewer FROM signoffs ORDER BY id DESC LIMIT 1000")
        return list(dict.fromkeys(row["reviewer"] for row in rows))[:4]


def _require_answer_for_each_eye(visit: Visit, grade: VisitGrade) -> None:
    if visit.being_graded:
        raise EntryError("A photograph of this visit is still being graded. Sign it in a moment.")
    for side in grade.eyes.keys() - set(visit.sides):
        raise EntryError(f"{eye_label(side)}: the visit has no such photograph, so it cannot be graded.")
    for side in visit.sides:
        fundus = [case for case in visit.of_eye(side) if case.id not in grade.not_fundus]
        answer = grade.eyes.get(side)
        if answer is None and fundus:
            raise EntryError(f"{eye_label(side)}: choose a grade from 0 to 4, or ungradable.")
        if answer and answer.grade is not None and not any(case.has_picture for case in fundus):
            raise EntryError(f"{eye_label(side)}: there is no photograph to grade. Sign it as ungradable.")


def _add_eyes_and_photographs(database: Database, signoff_id: int, visit: Visit, grade: VisitGrade) -> None:
    for side, eye in grade.eyes.items():
        values = vars(eye) | {"other_disease": " ".join(sorted(eye.other_disease))}
        _insert(database, "signed_eyes", {"signoff_id": signoff_id, "eye": side or ""} | values)
    for case in visit.cases:
        database.execute(
            "INSERT INTO signed_photographs SELECT ?, id, reading_id, coalesce(eye, ''), ? FROM cases"
            " WHERE id = ?",
            [signoff_id, _use_of(case, visit, grade), case.id],
        )
        database.execute("UPDATE cases SET signoff_id = ? WHERE id = ?", [signoff_id, case.id])


def _use_of(case: Case, visit: Visit, grade: VisitGrade) -> Use:
    """Say whether the eye's answer holds for this photograph, so that it may become its label."""
    if case.id in grade.not_fundus:
        return Use.NOT_FUNDUS
    others = [one for one in visit.of_eye(case.eye) if one.id != case.id and one.id not in grade.not_fundus]
    if not others:
        return Use.GRADED
    if case.id in visit.superseded and not all(one.id in visit.superseded for one in others):
        return Use.SUPERSEDED
    if case.eye is None or set(Eye) <= {one.shot.looks_like for one in (case, *others) if one.shot}:
        return Use.UNCONFIRMED
    is_poor = case.shot is None or case.shot.grade is None or case.shot.decision is Decision.UNGRADABLE
    return Use.GRADED if is_poor == (grade.eyes[case.eye].grade is None) else Use.UNCONFIRMED


def _keep_attendance(database: Database, signoff_id: int, visit: Visit, action: Action) -> None:
    """An amended referral stays marked as seen, unless it has become more urgent."""
    before = visit.signoff
    if not (before and before.seen and action.is_referral):
        return
    if action.due >= before.action.due and not action.outcome.more_urgent_than(before.action.outcome):
        database.execute(
            "INSERT INTO attendances (signoff_id, at, reviewer, seen)"
            " SELECT ?, at, reviewer, seen FROM attendances WHERE signoff_id = ? ORDER BY id DESC LIMIT 1",
            [signoff_id, before.id],
        )


def _insert(database: Database, table: str, values: Mapping[str, object]) -> int:
    query = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
    return database.execute(query, list(values.values())).lastrowid or 0
