"""Sign-offs of single photographs, as the first release stored them, come through the upgrade whole."""

import csv
import io
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.letters.pictures import best_photograph
from posterior_pole.clinic.review.follow_up import follow_ups
from posterior_pole.clinic.review.worklist import worklist
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.upgrade import MIGRATIONS
from posterior_pole.errors import NoteNeededError
from posterior_pole.referral.clinician_grade import EyeGrade
from signing import history, sign_visit, visit_of

VERDICT = '{"decision": "routine", "reasons": ["why"], "gradable": true, "priority": false, "need": 0}'


def signed(outcome, grade, recall="1-2 years", **others):
    usual = {"reviewer": "A", "blind": 0, "maculopathy": None, "cataract": None, "note": ""}
    return usual | {"outcome": outcome, "grade": grade, "recall": recall} | others


@pytest.fixture
def upgraded(tmp_path):
    """Store one visit as the first release did. Each photograph is an eye, a decision and its sign-offs."""

    def upgraded(*photographs, shown=0):
        (tmp_path / "clinic").mkdir()
        with closing(sqlite3.connect(tmp_path / "clinic" / "cases.sqlite")) as database, database:
            database.executescript(f"{MIGRATIONS[0].read_text()}; PRAGMA user_version = 1;")
            database.execute("INSERT INTO patients VALUES (1, '7', '7', '7', '', '', 0.5, NULL)")
            for case, (eye, decision, *signoffs) in enumerate(photographs, 1):
                database.execute(
                    "INSERT INTO cases (id, patient_id, name, digest, file, eye, taken, dated, origin, shown,"
                    " reading_id) VALUES (?1, 1, ?1, ?1, ?1, ?2, '2025-01-31', 1, '', ?3, ?1)",
                    [case, eye, shown],
                )
                database.execute(
                    "INSERT INTO readings VALUES (?1, ?1, '', '', ?2, ?3, 0, 0, ?4, NULL, NULL)",
                    [case, decision.removesuffix("!"), decision.endswith("!"), VERDICT],
                )
                for signoff in signoffs:
                    added = database.execute(
                        "INSERT INTO signoffs VALUES (NULL, :case, :case, '2025-02-01T09:00:00+01:00',"
                        " :reviewer, :blind, :outcome, :grade, :maculopathy, :cataract, :recall, :note)",
                        signoff | {"case": case},
                    )
                    database.execute("UPDATE cases SET signoff_id = ? WHERE id = ?", [added.lastrowid, case])
        return Store(tmp_path)

    return upgraded


WELL_RIGHT = ("right", "routine", signed("routine", 0))


def test_an_eye_that_was_signed_both_0_and_2_is_2_and_keeps_both_sign_offs(upgraded):
    store = upgraded(
        ("left", "refer", signed("routine", 1), signed("refer", 2, "3-6 months", note="Blots.", cataract=0)),
        ("left", "routine", signed("routine", 0, reviewer="B", note="Clear.", maculopathy=0)),
        WELL_RIGHT,
    )
    visit = visit_of(store, 1)
    assert (visit.signed, str(visit.action)) == (True, "Refer: to be seen by 2025-07-31")
    assert visit.signoff.grade.eyes == {"right": EyeGrade(0), "left": EyeGrade(2, False, False)}
    assert (visit.signoff.reviewer, visit.signoff.note) == ("A, B", "Blots. Clear.")
    rows = list(csv.DictReader(io.StringIO(export_csv(store).decode("utf-8-sig"))))
    assert [(row["dr_grade"], row["corrections"]) for row in rows] == [("2", "1"), ("0", "0"), ("0", "0")]

    with pytest.raises(NoteNeededError):
        sign_visit(store, 1, 0)
    sign_visit(store, 1, left=2)
    assert [len(signoff.photographs) for signoff in history(store, 1)] == [1, 1, 1, 1, 3]


def test_a_half_signed_visit_stays_open_and_its_referral_is_chased(upgraded):
    store = upgraded(("left", "routine", signed("urgent", 4, "under 1 month")), ("right", "routine"))
    (visit,), (follow_up,) = worklist(store).visits, follow_ups(store)
    assert (visit.status, visit.reviewable, follow_up.action.due) == ("urgent", True, date(2025, 2, 28))


def test_a_picture_that_was_signed_as_no_fundus_does_not_count(upgraded):
    store = upgraded(
        ("left", "not_fundus", signed("not_fundus", None, None)),
        ("left", "routine", signed("routine", 1, "6-12 months")),
        WELL_RIGHT,
    )
    visit = visit_of(store, 1)
    assert (visit.status, visit.action.due, best_photograph(store, visit, "left").id) == (
        "routine",
        date(2025, 7, 31),
        2,
    )


def test_the_upgrade_clears_nobody_whom_the_reviewers_had_not(upgraded):
    store = upgraded(
        ("left", "ungradable", signed("ungradable", None, None)),
        ("left", "routine", signed("routine", 0)),
        WELL_RIGHT,
    )
    assert visit_of(store, 1).status == "ungradable"


def test_words_that_name_no_time_get_the_guidelines_date(upgraded):
    store = upgraded(("left", "refer", signed("urgent", 3, "bald")), WELL_RIGHT)
    assert str(visit_of(store, 1).action).endswith("by 2025-04-30 (the clinic's interval: bald)")


@pytest.mark.parametrize("decision", ["urgent!", "uncertain!", "refer"])
@pytest.mark.parametrize("shown", [0, 1])
def test_a_second_look_is_still_owed_unless_the_answer_was_shown(upgraded, decision, shown):
    store = upgraded(("left", decision, signed("routine", 0, blind=1)), WELL_RIGHT, shown=shown)
    assert [visit.needs_second_look for visit in worklist(store).visits] == [True] * (1 - shown)
