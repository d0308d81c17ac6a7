from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole import Decision
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import EyeGrade, VisitGrade, usual_outcome
from posterior_pole.referral.recall import action_by_row, action_for, names_a_time
from posterior_pole.referral.visit_rule import Shot, rule_on

RIGHT = Shot(Eye.RIGHT, Decision.ROUTINE, 0, field="macula")
GOOD = RIGHT._replace(eye=Eye.LEFT)
BLURRED = GOOD._replace(decision=Decision.UNGRADABLE, grade=None)
SOFT = GOOD._replace(decision=Decision.UNCERTAIN, spoilt=True)
MISFILED = GOOD._replace(looks_like=Eye.RIGHT)
DISC = Shot(Eye.LEFT, Decision.UNCERTAIN, 0, lacks_macula=True, lacks_only_macula=True, field="disc")


@pytest.mark.parametrize(
    ("left", "decision", "caveat"),
    [
        ([GOOD, BLURRED], "routine", ""),
        ([GOOD, BLURRED._replace(field=None)], "routine", ""),
        ([GOOD, Shot(Eye.LEFT, Decision.NOT_FUNDUS, None)], "routine", ""),
        ([GOOD, BLURRED._replace(field="disc")], "ungradable", ""),
        ([GOOD, BLURRED._replace(suspect=True)], "ungradable", ""),
        ([GOOD, BLURRED._replace(priority=True)], "ungradable", ""),
        ([GOOD, BLURRED._replace(decision=Decision.REFER)], "refer", ""),
        ([GOOD, BLURRED._replace(eye=None)], "ungradable", ""),
        ([GOOD, Shot(Eye.LEFT, Decision.ERROR, None)], "error", ""),
        ([BLURRED], "ungradable", ""),
        ([GOOD, SOFT], "routine", ""),
        ([SOFT, SOFT._replace(field=None)], "uncertain", ""),
        ([GOOD, SOFT._replace(spoilt=False)], "uncertain", ""),
        ([GOOD, SOFT._replace(grade=1)], "uncertain", ""),
        ([GOOD, SOFT._replace(field="disc")], "uncertain", ""),
        ([DISC, SOFT._replace(field=None)], "uncertain", ""),
        ([MISFILED], "routine", "the left eye's photograph looks like the other eye"),
        ([MISFILED, DISC], "routine", "the left eye's photograph looks like the other eye"),
        ([MISFILED, BLURRED], "ungradable", "the left eye's photograph looks like the other eye"),
        ([MISFILED, GOOD], "routine", ""),
        ([GOOD, DISC], "routine", ""),
        ([DISC, DISC], "uncertain", "left macula not in view"),
        ([BLURRED, DISC], "ungradable", "left macula not in view"),
        ([BLURRED._replace(field=None), DISC], "ungradable", "left macula not in view"),
        ([BLURRED._replace(field=None), GOOD._replace(field="disc")], "ungradable", ""),
        ([BLURRED, GOOD._replace(field=None)], "ungradable", ""),
        ([BLURRED._replace(field=None), GOOD._replace(field=None)], "routine", ""),
        ([GOOD, DISC._replace(decision=Decision.URGENT, lacks_only_macula=False)], "urgent", ""),
        ([], "routine", "right eye only"),
        ([GOOD._replace(eye=None)], "routine", "eye not known"),
    ],
)
def test_an_eye_is_judged_on_all_of_its_fields(left, decision, caveat):
    ruling = rule_on((RIGHT, *left))
    assert (ruling.decision, ruling.caveat) == (decision, caveat)


def test_an_eye_takes_the_grade_of_its_worst_field():
    ruling = rule_on(
        (GOOD, DISC._replace(decision=Decision.REFER, grade=2, lacks_only_macula=False), BLURRED)
    )
    assert (ruling.eyes[Eye.LEFT].grade, ruling.superseded) == (2, (False, False, True))


@pytest.mark.parametrize(
    ("looks", "cleared"),
    [
        (("right", "left"), True),
        (("left", "right"), True),
        (("right", None), True),
        (("left", None), False),
        (("left", "left"), False),
    ],
)
def test_the_same_eye_twice_clears_nobody_but_a_mirroring_camera_does(looks, cleared):
    shots = tuple(shot._replace(looks_like=look) for shot, look in zip((RIGHT, GOOD), looks, strict=True))
    assert (rule_on(shots).caveat == "") == cleared


shots = st.builds(
    Shot,
    st.sampled_from([*Eye, None]),
    st.sampled_from(Decision),
    st.sampled_from([None, 0, 2]),
    priority=st.booleans(),
    lacks_macula=st.booleans(),
    field=st.sampled_from([None, "disc", "macula"]),
    looks_like=st.sampled_from([*Eye, None]),
    spoilt=st.booleans(),
).map(lambda shot: shot._replace(lacks_only_macula=shot.lacks_macula and shot.decision == "uncertain"))


@given(st.lists(shots, min_size=1, max_size=6), st.randoms())
def test_no_disease_is_lost_and_the_order_does_not_matter(visit, random):
    ruling = rule_on(tuple(visit))
    assert ruling.priority == any(shot.priority for shot in visit)
    for shot in visit:
        if shot.decision in ("urgent", "refer"):
            assert not shot.decision.more_urgent_than(ruling.eyes[shot.eye].decision)
    if ruling.decision == "routine" and not ruling.caveat:
        assert set(Eye) <= {shot.eye for shot in visit if shot.decision == "routine"}
    assert rule_on(tuple(random.sample(visit, len(visit))))[:4] == ruling[:4]


@pytest.mark.parametrize(
    ("eye", "action"),
    [
        (EyeGrade(0, False), "Next screening due 2026-01-31"),
        (EyeGrade(1, False), "Next screening due 2025-07-31"),
        (EyeGrade(2, False), "Refer: to be seen by 2025-07-31"),
        (EyeGrade(3, False), "Urgent referral: to be seen by 2025-04-30"),
        (EyeGrade(4, False), "Urgent referral: to be seen by 2025-02-28"),
        (EyeGrade(1, True), "Refer: to be seen by 2025-04-30"),
        (EyeGrade(2, True, centre_involved=True), "Refer: to be seen by 2025-02-28"),
        (EyeGrade(3, True, centre_involved=True), "Urgent referral: to be seen by 2025-02-28"),
        (EyeGrade(0, False, laser_scars=True), "Refer: to be seen by 2025-07-31"),
        (EyeGrade(None, cataract=True), "Refer: to be seen by 2025-07-31"),
        (EyeGrade(None), "Retake by 2025-02-28; refer if that fails"),
    ],
)
def test_actions_follow_the_rows_of_the_guideline(eye, action):
    eyes = {Eye.RIGHT: EyeGrade(0, False), Eye.LEFT: eye}
    assert str(action_for(VisitGrade(usual_outcome(eyes), eyes), date(2025, 1, 31))) == action


def test_an_urgent_outcome_has_an_urgent_date_whatever_the_grade():
    grade = VisitGrade(Decision.URGENT, {Eye.LEFT: EyeGrade(2, False)})
    assert action_for(grade, date(2025, 1, 1)).due == date(2025, 4, 1)


@pytest.mark.parametrize(
    ("words", "due"),
    [
        ("2 Weeks", "2024-03-14"),
        ("within 10 days", "2024-03-10"),
        ("48 hours", "2024-03-02"),
        ("1 year", "2025-02-28"),
        ("2 to 11 months", "2025-01-29"),
    ],
)
def test_a_clinics_own_words_give_a_date(words, due):
    assert str(action_by_row(Decision.REFER, 2, date(2024, 2, 29), words).due) == due


def test_a_fraction_is_not_misread_as_a_longer_time():
    assert not any(map(names_a_time, ["1.5 years", "1,5 years", "1/2 year", "soon"]))
