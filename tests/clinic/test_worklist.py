import itertools
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest

from posterior_pole import Decision, Upload
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.corrections import amend_patient
from posterior_pole.clinic.review.next_visit import ReviewOrder
from posterior_pole.clinic.review.worklist import Filter, ReviewStatus, worklist, worklist_page
from posterior_pole.clinic.store.settings import Settings, save_settings
from signing import sign_visit

BY_URGENCY = ["urgent", "refer", "ungradable", "uncertain", "not_fundus", "error", "routine"]


def codes(store, **wanted):
    return [visit.patient.identifier for visit in worklist(store, Filter(**wanted)).visits]


def test_the_worse_eye_decides(store, add):
    pairs = list(itertools.product(BY_URGENCY, repeat=2))
    for code, (left, right) in enumerate(pairs):
        add(f"{code}_L", left), add(f"{code}_R", right)
    listed = worklist(store)
    for visit in listed.visits:
        assert visit.status == min(pairs[int(visit.patient.identifier)], key=BY_URGENCY.index)
    assert listed.counts == dict(zip(BY_URGENCY, [13, 11, 9, 7, 5, 3, 1], strict=True))
    assert [visit.status for visit in listed.visits] == [
        one for one in BY_URGENCY for _ in range(listed.counts[one])
    ]


@pytest.mark.parametrize("names", [["1_L"], ["1_L", "1_L2"], ["IMG_1"], ["1_L", "1_R_2024-05-06"]])
def test_nobody_is_cleared_on_one_eye(store, add, names):
    for name in names:
        add(name, "routine", grade=0)
    assert {(visit.label, visit.action) for visit in worklist(store).visits} == {("Not cleared", None)}


def test_nobody_is_cleared_while_an_eye_waits_or_is_mixed_up(store, add):
    add("1_L", "routine"), add("2_L", "routine"), add("2_R", "routine"), add("1_R")
    receive(store, Upload("3_L", b"1"), "one")
    assert [(one.label, one.caveat) for one in worklist(store).visits] == [
        ("Being graded", ""),
        ("Not cleared", "possible mix-up"),
    ]


def test_urgent_comes_first_then_risk_and_a_patients_visits_stay_together(store, add):
    (
        add("1_L", "refer", risk_score=0.4),
        add("2_L", "refer", risk_score=0.9),
        add("3_L", "uncertain", priority=True),
    )
    add("4_L", "urgent"), add("4_L_2024-05-06", "routine")
    assert codes(store) == ["4", "4", "3", "2", "1"]


def test_filters_keep_whole_visits(store, add):
    add("10_L_2024-05-06", "urgent"), add("10_R_2024-05-06", "routine"), add("IMG_77.jpg", "refer")
    case = add("20_L_2025-01-01", "routine")
    sign_visit(store, case)
    amend_patient(store, case.patient.id, "20", "Zoë Иванова", "Me")
    assert codes(store) == ["10", ""]
    assert codes(store, review_status=ReviewStatus.SIGNED) == ["20"]
    assert codes(store, review_status=ReviewStatus.ALL, since=date(2024, 5, 7), until=date(2025, 1, 1)) == [
        "20"
    ]
    assert codes(store, review_status=ReviewStatus.ALL, search="ИВАН zoe") == ["20"]
    assert codes(store, search="img_77") == [""]
    assert codes(store, search="%") == codes(store, statuses=[Decision.ROUTINE]) == []
    assert [visit.status for visit in worklist(store, Filter(search="10_R")).visits] == ["urgent"]


def test_closed_visits_come_latest_first_and_are_counted_as_each_would_be_shown(store, add):
    random = np.random.default_rng(0)
    for code in range(25):
        names = [f"{code}_{eye}_2024-05-{code + 1:02}" for eye in random.choice(["L1", "L2", "R"], 2, False)]
        case, _ = (add(name, "routine") for name in names)
        grades = dict(zip(("left", "right"), random.choice([0, 2, 4, None], 2), strict=True))
        sign_visit(store, case, **grades, outcome=random.choice([None, "ungradable"]), note="Why.")
    add("99_L", "routine")
    listed = worklist(store, Filter(ReviewStatus.ALL))
    assert [visit.patient.identifier for visit in listed.visits] == ["99", *map(str, range(24, -1, -1))]
    assert listed.counts == Counter(visit.status for visit in listed.visits)
    assert len(listed.counts) >= 4


def test_a_row_gives_the_grades_the_reason_and_the_wait(store, add):
    add("1_R", "routine"), add("1_L", "urgent", grade=2), add("2_R", "routine")
    later = store.now() + timedelta(days=9)
    store.clock = lambda: later
    rows = [(row.grades, row.reason, row.waited) for row in worklist_page(store).rows]
    assert rows == [({"right": 0, "left": 2}, "Left eye: why", 9), ({"right": 0}, "Right eye only", 9)]
    assert worklist_page(store, page=2, rows_per_page=1).rows[0].visit.patient.identifier == "2"
    save_settings(store, Settings(masked_share=1))
    assert [(row.grades, row.reason) for row in worklist_page(store).rows] == [({}, "")] * 2


def test_a_signed_visit_stays_listed_while_its_patient_may_be_a_duplicate(store, add):
    first, second = add("a/1_L", "refer"), add("b/1_L", "refer", batch="two")
    sign_visit(store, first, 2), sign_visit(store, second, 2)
    (row,) = worklist_page(store).rows
    assert (row.visit.id, row.reason, ReviewOrder(store).next_visit()) == (
        second.id,
        "Possible duplicate",
        None,
    )


def test_the_worst_visit_is_next_and_skipped_visits_come_round(store, add):
    mild, worst, fellow = add("1_L", "refer"), add("2_L", "urgent"), add("2_R", "routine")
    add("3_L")
    assert ReviewOrder(store).next_visit().id == worst.id
    assert [case.id for case in ReviewOrder(store).next_visit().photographs] == [fellow.id, worst.id]
    assert ReviewOrder(store).next_visit(fellow.id).id == mild.id
    assert ReviewOrder(store).next_visit(mild.id, {worst.id}).id == worst.id
    assert ReviewOrder(store, Filter(search="1_L")).next_visit().id == mild.id
    position, total, following = ReviewOrder(store).place_of(mild.id)
    assert (position, total, following.id) == (2, 3, worst.id)


def test_a_masked_list_is_the_same_whatever_the_model_said(store, add):
    for code, decision in enumerate(["routine", "urgent", "not_fundus", "refer"]):
        add(f"{code}_L", decision, risk_score=code, grade=code)
    save_settings(store, Settings(masked_share=1))
    listed = worklist(store)
    assert (codes(store), listed.counts) == (list("0123"), {"blind": 4})
    assert len({visit.cases[0][-5:] for visit in listed.visits}) == 1
    assert codes(store, statuses=[Decision.URGENT]) == []


def test_a_masked_share_takes_whole_patients(store, add, monkeypatch):
    monkeypatch.setattr("random.random", iter([0.1, 0.9, 0.24, 0.26]).__next__)
    for code, eye in itertools.product(range(4), "LR"):
        add(f"{code}_{eye}", "routine")
    save_settings(store, Settings(masked_share=0.25))
    masked = {
        visit.patient.identifier: [case.masked for case in visit.cases] for visit in worklist(store).visits
    }
    assert masked == {"0": [True] * 2, "1": [False] * 2, "2": [True] * 2, "3": [False] * 2}
