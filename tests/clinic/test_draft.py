import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole import Decision
from posterior_pole.clinic.review.draft import CHOICES, Choice, Draft, transition_table
from posterior_pole.errors import EntryError
from posterior_pole.referral.clinician_grade import REFERRALS, ClinicianGrade

TABLE = transition_table()
ROUTINE = ClinicianGrade(Decision.ROUTINE, 0, False, False)
FINDING_CHOICES = [choice for choice in CHOICES if "outcome" not in choice.field]


def after(start, *choices):
    draft = Draft.starting_from(start)
    for choice in choices:
        draft = draft.after(Choice(*choice))
    return draft


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ([("grade", 4), ("grade", 1)], ("routine", 1, False, False)),
        ([("toggle", "maculopathy")], ("refer", 0, True, False)),
        ([("toggle", "cataract"), ("toggle", "cataract")], ("routine", 0, False, False)),
        ([("cataract", False)], ("routine", 0, False, None)),
        ([("outcome", Decision.REFER), ("grade", 3), ("grade", 0)], ("refer", 0, False, False)),
        ([("grade", None)], ("ungradable", None, None, None)),
        ([("cataract", True), ("grade", None)], ("refer", None, None, True)),
        ([("outcome", Decision.NOT_FUNDUS)], ("not_fundus", None, None, None)),
        ([("next outcome", None)] * 5, ("routine", 0, False, False)),
    ],
)
def test_the_outcome_follows_the_findings(choices, expected):
    assert after(ROUTINE, *choices).completed() == ClinicianGrade(*expected)


def test_a_referral_that_the_findings_do_not_explain_counts_as_chosen():
    assert after(ClinicianGrade(Decision.URGENT, 1), ("grade", 0)).outcome == "urgent"


def test_a_draft_without_a_grade_cannot_be_signed():
    with pytest.raises(EntryError, match="Choose a grade"):
        after(None, ("outcome", Decision.REFER)).completed()


@given(st.sampled_from(TABLE.drafts), st.sampled_from(REFERRALS), st.lists(st.sampled_from(FINDING_CHOICES)))
def test_findings_never_lower_a_chosen_referral(draft, referral, choices):
    for choice in [Choice("outcome", referral), *choices]:
        draft = draft.after(choice)
        assert draft.outcome in (referral, Decision.URGENT)


def test_the_table_holds_the_same_rules():
    for draft, following in zip(TABLE.drafts, TABLE.transitions, strict=True):
        assert [TABLE.drafts[index] for index in following] == [draft.after(choice) for choice in CHOICES]
