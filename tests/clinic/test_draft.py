from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole import Decision
from posterior_pole.clinic.review.draft import Choice, Draft, EyeDraft
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import OTHER_DISEASES, REFERRALS, EyeGrade, usual_outcome
from signing import sign_visit

RIGHT, LEFT = Eye.RIGHT, Eye.LEFT
EMPTY = Draft(date(2027, 1, 6), (EyeDraft(RIGHT, (1, 2)), EyeDraft(LEFT, (3,))))
HEALTHY = EMPTY.after([Choice("healthy")])
ANSWERS = {
    "grade": [0, 1, 2, 3, 4, None],
    "maculopathy": ["none", "present", "centre"],
    "cataract": [False, True],
    "laser_scars": [False, True],
    "other_disease": list(OTHER_DISEASES),
}
FINDING_CHOICES = st.sampled_from(
    [Choice(question, value, eye) for question in ANSWERS for value in ANSWERS[question] for eye in Eye]
    + [Choice("not_fundus", case_id) for case_id in (1, 2, 3)]
    + [Choice("healthy")]
)


def right(*choices, start=HEALTHY):
    return start.after(Choice(question, value, RIGHT) for question, value in choices)


def suspecting(decision, findings):
    """Return a proposal in which the model refers the right eye."""
    eyes = (EyeDraft(RIGHT, (1, 2), findings, True, decision), HEALTHY.eyes[1])
    return Draft(EMPTY.taken, eyes, outcome=decision)


@pytest.mark.parametrize(
    ("choices", "outcome", "findings"),
    [
        ([("grade", 4), ("grade", 1)], "routine", EyeGrade(1, False)),
        ([("maculopathy", "centre")], "refer", EyeGrade(0, True, centre_involved=True)),
        ([("maculopathy", "centre"), ("maculopathy", "none")], "routine", EyeGrade(0, False)),
        ([("cataract", True), ("cataract", False)], "routine", EyeGrade(0, False, False)),
        ([("other_disease", "glaucoma")], "refer", EyeGrade(0, False, other_disease=frozenset({"glaucoma"}))),
        ([("outcome", "refer"), ("grade", 3), ("grade", 0)], "refer", EyeGrade(0, False)),
        ([("grade", 3), ("outcome", "refer")], "refer", EyeGrade(3, False)),
        ([("outcome", "routine"), ("grade", 3)], "urgent", EyeGrade(3, False)),
        ([("grade", None)], "ungradable", EyeGrade(None)),
        ([("cataract", True), ("grade", None)], "refer", EyeGrade(None, None, True)),
    ],
)
def test_the_outcome_follows_the_findings(choices, outcome, findings):
    grade = right(*choices).completed()
    assert (grade.outcome, grade.eyes) == (outcome, {RIGHT: findings, LEFT: EyeGrade(0, False)})


def test_each_gradable_eye_needs_a_grade_and_a_maculopathy_answer():
    draft = EMPTY
    for choice, asked, outcome in [
        (Choice("grade", 0, LEFT), "Right eye: choose a grade", None),
        (Choice("maculopathy", "present", LEFT), "Right eye: choose a grade", "refer"),
        (Choice("grade", 3, RIGHT), "Right eye: say whether it has maculopathy", "urgent"),
    ]:
        draft = draft.after([choice])
        assert draft.outcome == outcome
        with pytest.raises(EntryError, match=asked):
            draft.completed()
    assert right(("grade", None), start=draft).completed().outcome == "refer"


def test_the_models_urgency_stands_until_the_grade_is_changed():
    proposal = suspecting(Decision.URGENT, EyeGrade(2))
    answered = right(("maculopathy", "none"), ("grade", 2), start=proposal)
    assert (answered.outcome, answered.agrees_with(proposal)) == ("urgent", True)
    assert right(("grade", None), start=proposal).outcome == "urgent"
    overruled = right(("grade", 1), start=answered)
    assert (overruled.outcome, overruled.agrees_with(proposal)) == ("routine", False)
    assert not proposal.agrees_with(proposal)  # Its maculopathy is still open.


@pytest.mark.parametrize(
    "draft",
    [
        right(("grade", 1), start=EMPTY),
        right(("grade", None), start=EMPTY),
        right(("maculopathy", "present"), start=EMPTY),
        right(("laser_scars", True), start=EMPTY),
        right(("outcome", "refer"), start=EMPTY),
        right(("not_fundus", 3), start=EMPTY),
        suspecting(Decision.REFER, EyeGrade(0)),
        Draft(EMPTY.taken, EMPTY.eyes[:1]),
    ],
)
def test_healthy_never_overwrites_an_answer_or_clears_on_one_eye(draft):
    assert not draft.may_be_healthy
    assert draft.after([Choice("healthy")]) == draft


def test_an_eye_without_a_fundus_photograph_needs_no_grade_until_it_is_given_one():
    draft = HEALTHY.after([Choice("not_fundus", 3)])
    assert (list(draft.completed().eyes), draft.outcome) == ([RIGHT], "ungradable")
    assert draft.after([Choice("grade", 0, LEFT)]) == HEALTHY


def test_a_chosen_date_does_not_outlast_the_findings_that_it_was_chosen_for():
    dated = right(("due", "2027-12-01"))
    assert dated.due == date(2027, 12, 1)
    assert right(("grade", 4), start=dated).due is None
    assert right(("not_fundus", 3), start=dated).due is None


def test_a_late_photograph_raises_the_outcome_that_was_signed_before_it(store, add):
    case, _ = add("1_R", "routine"), add("1_L", "routine")
    sign_visit(store, case, 0)
    opened = open_visit(store, case.id)
    assert Draft.of(opened.visit, opened.answer).completed() == opened.visit.signoff.grade
    add("1_L2", "urgent")
    opened = open_visit(store, case.id)
    draft = Draft.of(opened.visit, opened.answer)
    assert (draft.outcome, draft.unanswered[0]) == ("urgent", LEFT)


def test_the_retake_that_was_asked_for_can_make_the_visit_routine(store, add):
    case = add("1_R", "routine")
    sign_visit(store, case, 0, outcome=Decision.UNGRADABLE)
    add("1_L", "routine")
    opened = open_visit(store, case.id)
    answers = [Choice("grade", 0, LEFT), Choice("maculopathy", "none", LEFT)]
    assert Draft.of(opened.visit, opened.answer).after(answers).completed().outcome == "routine"


@given(st.lists(FINDING_CHOICES), st.sampled_from(REFERRALS), st.lists(FINDING_CHOICES))
def test_findings_never_lower_a_chosen_referral(before, referral, after):
    assert EMPTY.after([*before, Choice("outcome", referral), *after]).outcome in (referral, Decision.URGENT)


@given(st.lists(FINDING_CHOICES))
def test_a_draft_with_no_open_question_can_be_signed_with_the_usual_outcome(choices):
    draft = HEALTHY.after(choices)
    if not draft.unanswered:
        grade = draft.completed()
        grade.require_complete()
        assert grade.outcome is usual_outcome(grade.eyes)
