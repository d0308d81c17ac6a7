import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import pytest

from posterior_pole import Decision
from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.deletion.photograph import delete_case
from posterior_pole.clinic.exports.letters.pictures import best_photograph
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.records.corrections import amend_case
from posterior_pole.clinic.review.draft import Draft
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.clinic.review.worklist import worklist
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.errors import AlreadySignedError, EntryError, NoteNeededError, VisitChangedError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import EyeGrade, VisitGrade
from posterior_pole.referral.decision import Verdict
from posterior_pole.referral.recall import INTERVALS
from signing import graded_as, history, sign_visit, visit_of

WELL = EyeGrade(0, False)


@pytest.fixture
def pair(add):
    return add("1_R_2024-05-06", "routine"), add("1_L_2024-05-06", "routine")


def both(outcome, right, left=WELL):
    return VisitGrade(outcome, {Eye.RIGHT: right, Eye.LEFT: left})


def test_one_sign_off_covers_every_field_and_reads_back_whole(store, add, pair):
    add("1_R2_2024-05-06", "routine"), add("1_L2_2024-05-06", "routine")
    entry = both(Decision.REFER, EyeGrade(2, True, True, True, True, frozenset({"glaucoma", "amd"})))
    signoff = sign(store, visit_of(store, pair[0]), entry, "Me")
    visit = visit_of(store, pair[1])
    assert (visit.signed, visit.open, visit.signoff, signoff.grade) == (True, False, signoff, entry)
    assert (len(visit.cases), str(visit.action)) == (4, "Refer: to be seen by 2024-06-06")


def test_an_amendment_adds_a_record_and_the_last_decides(store, pair):
    first = sign_visit(store, pair[0], 0, "One")
    second = sign_visit(store, pair[0], 0, "Two", "new vessels", left=4)
    assert (history(store, pair[0]), first.amended, second.amended) == ([first, second], False, True)
    visit = visit_of(store, pair[0])
    assert (visit.status, visit.ruling.decision, visit.action.due) == ("urgent", "routine", date(2024, 6, 6))


@pytest.mark.parametrize(("before", "after"), [(2, 0), (3, 2), (4, 3), (None, 0), (2, None)])
def test_amending_to_milder_needs_a_note(store, pair, before, after):
    sign_visit(store, pair[0], before)
    with pytest.raises(NoteNeededError, match="that it amends"):
        sign_visit(store, pair[0], after)
    sign_visit(store, pair[0], after, note="It was dust.")
    sign_visit(store, pair[0], before)


def test_a_chosen_date_needs_a_note_only_if_it_is_later(store, pair):
    visit = visit_of(store, pair[0])
    with pytest.raises(NoteNeededError, match="later than the usual one, 2025-05-06"):
        sign(store, visit, graded_as(visit), "Me", due=date(2025, 5, 7))
    with pytest.raises(EntryError, match="after the visit"):
        sign(store, visit, graded_as(visit), "Me", due=date(2024, 5, 5))
    action = sign(store, visit, graded_as(visit), "Me", due=date(2024, 9, 1)).action
    assert (str(action), action.interval) == ("Next screening due 2024-09-01", "")


def test_a_patient_is_cleared_on_one_eye_only_with_a_note(store, add):
    case = add("1_L", "routine")
    with pytest.raises(NoteNeededError):
        sign_visit(store, case, outcome=Decision.ROUTINE)
    sign_visit(store, case, outcome=Decision.UNGRADABLE)
    visit = visit_of(store, case)
    assert (visit.label, visit.caveat, visit.action.outcome) == ("Not cleared", "left eye only", "ungradable")
    sign_visit(store, case, note="The right eye is a prosthesis.")
    assert visit_of(store, case).label == "Routine"


def test_the_store_itself_refuses_to_change_a_signed_visit(store, pair):
    sign_visit(store, pair[0])
    for change in (
        *("signoffs SET days = 1", "signoffs SET note = 'a'", "signed_eyes SET grade = 1"),
        *("signed_photographs SET eye = ''", "readings SET need = 1", "cases SET reading_id = NULL"),
    ):
        with pytest.raises(sqlite3.IntegrityError), store.writing() as database:
            database.execute(f"UPDATE {change}")
    with pytest.raises(EntryError, match="stays on record"):
        delete_case(store, pair[1].id, "Me")


def test_a_second_readers_grades_change_nothing(store, pair):
    first = sign_visit(store, pair[0])
    with store.writing() as database:
        database.execute(
            "INSERT INTO signoffs VALUES (9, 2, '2024-05-07T10:00:00+00:00', 'Two', 1, 0, 0, 1, 'urgent', 9,"
            " '', '', '')"
        )
        database.execute("INSERT INTO signed_photographs VALUES (9, ?, 1, 'right', 'graded')", [pair[0].id])
        database.execute("INSERT INTO signed_eyes (signoff_id, eye, grade) VALUES (9, 'right', 4)")
    assert (history(store, pair[0]), visit_of(store, pair[0]).signoff) == ([first], first)


def test_of_many_who_sign_at_once_one_succeeds_and_the_rest_are_told(store, pair):
    visit = visit_of(store, pair[0])
    with ThreadPoolExecutor(5) as threads:
        tries = [
            threads.submit(sign, Store(store.folder.parent), visit, graded_as(visit, n), "Me")
            for n in range(5)
        ]
    assert sum(isinstance(one.exception(), AlreadySignedError) for one in tries) == 4
    assert len(history(store, pair[0])) == 1


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        (both(Decision.ROUTINE, EyeGrade(None)), "cannot be cleared"),
        (both("routine", EyeGrade(None)), "cannot be cleared"),
        (both(Decision.UNCERTAIN, WELL), "choose one of"),
        (both(Decision.URGENT, EyeGrade(5, False)), "from 0 to 4"),
        (both(Decision.REFER, EyeGrade(2)), "Right eye: say whether there is maculopathy"),
        (both(Decision.REFER, replace(WELL, centre_involved=True)), "only be involved"),
        (both(Decision.REFER, replace(WELL, other_disease=frozenset({"x"}))), "choose the other disease"),
        (VisitGrade(Decision.REFER, {Eye.RIGHT: EyeGrade(2, False)}), "Left eye: choose a grade"),
        (VisitGrade(Decision.REFER, dict.fromkeys([*Eye, None], WELL)), "no such photograph"),
        (both(Decision.ROUTINE, EyeGrade(2, False)), "Say why"),
        (both(Decision.REFER, EyeGrade(4, False)), "Say why"),
        (both(Decision.UNGRADABLE, EyeGrade(2, False)), "Say why"),
        (both(Decision.ROUTINE, EyeGrade(0, True)), "Say why"),
        (both(Decision.ROUTINE, replace(WELL, laser_scars=True)), "Say why"),
    ],
)
def test_a_sign_off_that_is_incomplete_or_contradicts_itself_is_refused(store, pair, entry, complaint):
    with pytest.raises(EntryError, match=complaint):
        sign(store, visit_of(store, pair[0]), entry, "Me")


def test_an_eye_without_a_readable_or_graded_picture_takes_no_grade(store, add):
    with pytest.raises(EntryError, match="no photograph to grade"):
        sign_visit(store, add("1_L", "error"), 2)
    with pytest.raises(EntryError, match="still being graded"):
        sign_visit(store, add("2_L"), 2)


def test_a_new_interval_changes_later_sign_offs_only(store, add, pair):
    sign_visit(store, pair[0])
    save_settings(store, Settings(recall=("18 months", *INTERVALS[1:])))
    later = sign_visit(store, add("2_L_2024-05-06", "routine"))
    assert (visit_of(store, pair[0]).action.due, later.action.due) == (date(2025, 5, 6), date(2025, 11, 6))
    with pytest.raises(EntryError, match="gives no date"):
        save_settings(store, Settings(recall=("soon", *INTERVALS[1:])))


def test_a_photograph_that_arrives_is_never_signed_unseen(store, add, pair):
    seen = visit_of(store, pair[0])
    add("1_L2_2024-05-06", "urgent")
    with pytest.raises(VisitChangedError):
        sign(store, seen, graded_as(seen), "Me")


def test_a_photograph_that_arrives_after_signing_reopens_the_visit(store, add, pair):
    sign_visit(store, pair[0])
    late = add("1_L2_2024-05-06", "urgent")
    (visit,) = worklist(store).visits
    assert (visit.status, visit.action, visit.reopened) == (
        "urgent",
        None,
        "A photograph was added after signing.",
    )
    delete_case(store, late.id, "Me")
    assert visit_of(store, pair[0]).signed


def test_a_good_retake_clears_a_visit_that_was_signed_for_one(store, add):
    blurred, _ = add("1_L", "ungradable"), add("1_R", "routine")
    sign_visit(store, blurred, left=None)
    retake = add("1_L2", "routine")
    visit = visit_of(store, blurred)
    assert (visit.status, visit.superseded, best_photograph(store, visit, Eye.LEFT).id) == (
        "routine",
        {blurred.id},
        retake.id,
    )
    sign_visit(store, blurred)
    assert visit_of(store, blurred).superseded == {blurred.id}


def test_a_referral_stands_while_its_visit_is_open_again(store, add, pair):
    action = sign_visit(store, pair[0], left=3).action
    add("1_R2_2024-05-06", "routine")
    visit = visit_of(store, pair[0])
    assert (visit.signed, visit.status, visit.action) == (False, "urgent", action)


def test_answers_follow_their_photographs_when_the_eyes_are_swapped(store, pair):
    sign_visit(store, pair[0], left=2)
    for case, eye in zip(pair, (Eye.LEFT, Eye.RIGHT), strict=True):
        amend_case(store, case.id, "1", eye, case.taken, "Me")
    (visit,) = worklist(store).visits
    assert {side: eye.grade for side, eye in visit.signoff.grade.eyes.items()} == {"right": 2, "left": 0}
    assert "changed eye" in visit.reopened


def test_a_visit_that_moves_whole_stays_signed_and_its_date_moves_with_it(store, pair):
    sign_visit(store, pair[0], left=2)
    amend_case(store, pair[0].id, "1", Eye.RIGHT, date(2024, 5, 1), "Me")
    assert [visit.signed for visit in worklist(store).visits] == [False, False]
    amend_case(store, pair[1].id, "1", Eye.LEFT, date(2024, 5, 1), "Me")
    assert (worklist(store).visits, visit_of(store, pair[0]).action.due) == ([], date(2024, 11, 1))


def test_a_moved_photograph_keeps_nothing_of_a_deleted_patient(store, pair):
    sign_visit(store, pair[0], right=4, note="Lives alone.")
    amend_case(store, pair[1].id, "2", Eye.LEFT, pair[1].taken, "Me")
    delete_patient(store, pair[0].patient.id, "Me")
    (visit,) = worklist(store).visits
    (signoff,) = history(store, pair[1])
    assert (visit.signed, signoff.note, list(signoff.grade.eyes)) == (False, "", ["left"])
    delete_patient(store, visit.patient.id, "Me")
    with store.reading() as database:
        for table in ("signoffs", "signed_eyes", "signed_photographs", "disturbed_signoffs"):
            assert database.execute(f"SELECT * FROM {table}").fetchall() == []


def test_a_visit_opens_with_the_one_before_it(store, add, pair):
    sign_visit(store, pair[0], left=1)
    opened = open_visit(store, add("1_L_2025-05-09", "routine").id)
    assert opened.previous.signoff.grade.eyes[Eye.LEFT].grade == 1
    assert open_visit(store, pair[1].id).previous is None
    assert open_visit(store, 99) is None


@pytest.mark.parametrize(
    ("born", "age"), [("1960-05-06", 64), ("1960-05-07", 63), ("1960", 64), ("1960-06", 63), ("", None)]
)
def test_age_is_that_on_the_day_of_the_visit(store, pair, born, age):
    with store.writing() as database:
        database.execute("UPDATE patients SET born = ?", [born])
    assert visit_of(store, pair[0]).age == age


def test_a_photograph_that_was_still_being_graded_is_never_signed_unseen(store, add, pair):
    late = add("1_L2_2024-05-06")
    seen = visit_of(store, late)
    graded_again(store, late, Decision.ROUTINE)
    with pytest.raises(EntryError, match="still being graded"):
        sign(store, seen, graded_as(seen), "Me")


def graded_again(store, case, decision):
    with store.writing() as database:
        add_decision(database, case.id, "another model", Verdict(decision, ("why",), True), 0)


def test_a_stale_screen_cannot_sign_once_the_model_sees_more_danger(store, pair):
    seen = visit_of(store, pair[0])
    graded_again(store, pair[1], Decision.REFER)
    with pytest.raises(VisitChangedError, match="answer has changed"):
        sign(store, seen, graded_as(seen), "Me")
    seen = visit_of(store, pair[0])
    graded_again(store, pair[1], Decision.ROUTINE)
    sign(store, seen, graded_as(seen), "Me")


def test_a_reviewer_who_was_masked_gets_a_second_look_although_masking_has_ended(store, add):
    save_settings(store, Settings(masked_share=1))
    add("1_R", "routine")
    seen = visit_of(store, add("1_L", "urgent"))
    save_settings(store, Settings())
    assert sign(store, seen, graded_as(seen), "Me").awaits_second_look


@pytest.mark.parametrize(("grade", "left"), [(0, {}), (2, {"left": 2})])
def test_an_eye_is_not_cleared_by_a_photograph_that_has_left_it(store, add, grade, left):
    blurred, good, _ = add("1_L1", "ungradable"), add("1_L2", "routine"), add("1_R", "routine")
    sign_visit(store, good, left=grade)
    amend_case(store, good.id, "2", Eye.LEFT, good.taken, "Me")
    opened = open_visit(store, blurred.id)
    assert {side: eye.grade for side, eye in opened.visit.signoff.grade.eyes.items()} == {"right": 0} | left
    assert Draft.of(opened.visit, opened.answer).outcome != "routine"


def test_a_retake_that_fails_is_referred_unless_a_note_says_why_not(store, add):
    def screened(day):
        add(f"1_R_{day}", "routine")
        return add(f"1_L_{day}", "ungradable")

    sign_visit(store, screened("2024-05-06"), left=None)
    retake = screened("2024-06-01")
    opened = open_visit(store, retake.id)
    assert Draft.of(opened.visit, opened.answer).outcome == "refer"
    with pytest.raises(NoteNeededError, match="Left eye: it was ungradable at the last visit too"):
        sign_visit(store, retake, left=None)
    sign_visit(store, retake, right=None)
    sign_visit(store, retake, left=None, note="Will be dilated next time.")
    sign_visit(store, retake, left=None, outcome=Decision.REFER)
