import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole import Decision, Policy
from posterior_pole.referral.decision import Verdict
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.terms import CAUSES, FINDINGS

POLICY = Policy(
    not_fundus=0.5,
    unfamiliar=30,
    ungradable=0.3,
    urgent=0.2,
    refer=0.3,
    refer_cataract=0.4,
    uncertain=0.6,
    possible_retinopathy=0.1,
    possible_cataract=0.02,
    possible_dme=0.1,
    possible_glaucoma=0.4,
    possible_amd=0.4,
    possible_other_disease=0.4,
)
NUMBERS = ["referable", "severe", "entropy", "epistemic", "deviation", "unfamiliarity", *FINDINGS]
CLEAR = DecisionInputs.from_flat(dict.fromkeys(NUMBERS, 0.0))
DISEASES = ["referable", "severe", "cataract", "dme", "glaucoma", "amd", "other_disease"]

probabilities = st.floats(0, 0.05) | st.floats(0, 1)
inputs = st.fixed_dictionaries(
    dict.fromkeys(NUMBERS, probabilities) | {"unfamiliarity": st.floats(0, 35)}
).map(DecisionInputs.from_flat)


def changed(case, **changes):
    return DecisionInputs.from_flat(case.flat() | changes)


@pytest.mark.parametrize(
    ("changes", "decision", "gradable", "words"),
    [
        ({}, "routine", True, "No referable retinopathy seen; other eye disease"),
        ({"not_fundus": 0.9, "severe": 1, "unfamiliarity": 99}, "not_fundus", False, "not a colour fundus"),
        ({"monochrome": True}, "not_fundus", False, "greyscale"),
        ({"blank": True}, "not_fundus", False, "blank"),
        ({"blank": True, "cataract": 0.99}, "ungradable", False, "The picture is blank"),
        ({"unfamiliarity": 31, "referable": 0.99}, "uncertain", True, "cannot be trusted"),
        ({"unfamiliarity": 31, "ungradable": 0.5, "referable": 0.99}, "ungradable", False, "retake or refer"),
        ({"referable": 0.95, "severe": 0.2}, "urgent", True, "proliferative retinopathy suspected (20%)"),
        ({"referable": 0.87}, "refer", True, "Referable retinopathy likely (87%)."),
        ({"cataract": 0.7}, "refer", True, "Cataract likely (70%)."),
        ({"ungradable": 0.5, "referable": 0.89, "severe": 0.4}, "ungradable", False, "Too blurred"),
        ({"ungradable": 0.5, "referable": 0.89, "severe": 0.8}, "ungradable", False, "Severe or"),
        ({"ungradable": 0.5, "referable": 0.9, "severe": 0.8}, "urgent", True, "the view is poor"),
        (
            {"ungradable": 0.5, "cataract": 0.9},
            "refer",
            False,
            "from cataract or from a poor photograph; retinopathy cannot be assessed",
        ),
        ({"tinted": True}, "ungradable", False, "one hue"),
        ({"tinted": True, "cataract": 0.9}, "ungradable", False, "one hue"),
        ({"tiny": True}, "ungradable", False, "too small"),
        ({"coarse": True}, "uncertain", True, "little fine detail"),
        ({"coarse": True, "referable": 0.4}, "refer", True, "little fine detail"),
        ({"wide_field": True}, "uncertain", True, "wide-field"),
        ({"wide_field": True, "referable": 0.4}, "refer", True, "wide-field"),
        ({"misshapen": True}, "ungradable", False, "one round field"),
        ({"entropy": 0.6}, "uncertain", True, "in doubt; needs grading"),
        ({"referable": 0.1}, "uncertain", True, "not ruled out (10%)"),
        ({"cataract": 0.02, "dme": 0.2}, "uncertain", True, "Possible maculopathy; possible cataract"),
        ({"dme": 0.7}, "refer", True, "Maculopathy likely (70%)."),
        ({"dme": 0.7, "ungradable": 0.5}, "ungradable", False, "Too blurred"),
        ({"macula_in_view": 0.4}, "uncertain", True, "The macula is not in view"),
        (
            {"macula_in_view": 0.0, "referable": 0.87},
            "refer",
            True,
            "likely (87%); the macula is not in view",
        ),
        (
            {"referable": 0.5, "glaucoma": 0.4, "amd": 0.4},
            "refer",
            True,
            "glaucoma and possible macular degeneration",
        ),
        ({"other_disease": 0.4}, "uncertain", True, "another retinal disease"),
    ],
)
def test_the_first_row_that_applies_decides(changes, decision, gradable, words):
    verdict = POLICY.decide(changed(CLEAR, **changes))
    assert (verdict.decision, verdict.gradable) == (decision, gradable)
    assert words in verdict.reason


def test_an_unfamiliar_picture_that_looks_severe_is_listed_before_referrals():
    strange = POLICY.decide(changed(CLEAR, unfamiliarity=31, referable=0.9, severe=0.8))
    assert strange.label == "Uncertain, see first"
    assert strange.rank < POLICY.decide(changed(CLEAR, referable=0.9)).rank


def test_within_a_decision_the_sicker_eye_comes_first():
    worse, better = (POLICY.decide(changed(CLEAR, referable=0.95, severe=severe)) for severe in (0.9, 0.3))
    assert worse.rank < better.rank


@given(inputs, st.sampled_from(DISEASES), st.floats(0, 1))
def test_more_disease_never_gives_a_milder_decision(case, disease, more):
    worse = changed(case, **{disease: max(case.flat()[disease], more)})
    assert POLICY.decide(worse).rank <= POLICY.decide(case).rank


@given(st.lists(inputs, min_size=1, max_size=8))
def test_many_cases_are_decided_as_each_is_alone(cases):
    stacked = DecisionInputs.from_flat(
        {name: np.array([case.flat()[name] for case in cases]) for name in NUMBERS}
    )
    assert list(POLICY.decide_all(stacked)) == [POLICY.decide(case).decision for case in cases]


@pytest.mark.parametrize("name", NUMBERS)
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_an_input_that_is_not_a_number_is_an_error(name, value):
    assert POLICY.decide(changed(CLEAR, **{name: value})).decision is Decision.ERROR


def test_capping_lowers_only_review_thresholds_that_would_clear_likely_disease():
    lax = replace(POLICY, possible_retinopathy=0.7, refer=0.8, possible_amd=0.6)
    assert lax.capped() == replace(lax, possible_retinopathy=0.5, possible_amd=0.5)


@pytest.mark.parametrize("measure", ["entropy", "epistemic", "deviation"])
def test_only_the_chosen_measure_of_uncertainty_counts(measure):
    policy = replace(POLICY, measure=measure)
    for other in ("entropy", "epistemic", "deviation"):
        assert policy.decide(changed(CLEAR, **{other: 0.7})).decision == (
            "uncertain" if other == measure else "routine"
        )


@pytest.mark.parametrize(
    ("changes", "decision", "reason"),
    [
        ({"damage": 0.99, "grainy": 0.9}, "routine", "No referable retinopathy seen"),
        ({"damage": 1}, "ungradable", "Too blurred, dark or obscured"),
        ({"damage": 1, "compressed": 0.3}, "ungradable", "The picture is compressed; retake"),
        (
            {"damage": 2, "referable": 0.5, "too_dark": 0.6, "out_of_focus": 0.9},
            "ungradable",
            "The picture is out of focus and too dark; retake",
        ),
        (
            {"damage": 2, "referable": 0.95, "too_bright": 0.6},
            "refer",
            "Referable retinopathy likely (95%); the picture is too bright.",
        ),
        ({"partly_covered": 0.5}, "uncertain", "The picture is partly covered; needs grading."),
        (
            {"damage": 2, "cataract": 0.9, "out_of_focus": 0.9},
            "ungradable",
            "The picture is out of focus; possible cataract",
        ),
        (
            {"damage": 2, "cataract": 0.9, "out_of_focus": 0.6, "hazy": 0.9},
            "refer",
            "Cloudy view, probably cataract",
        ),
        ({"damage": 2, "cataract": 0.9, "hazy": 0.9, "grainy": 0.8}, "refer", "No clear view, either from"),
        ({"damage": 2, "cataract": 0.3, "grainy": 0.8}, "ungradable", "The picture is grainy; retake"),
        ({"blank": True, "cataract": 0.99, "too_dark": 0.9}, "not_fundus", "The picture is blank"),
        ({"cataract": 0.7, "cataract_score": 5.5}, "refer", "Moderate cataract likely (70%)."),
    ],
)
def test_the_damage_model_holds_a_picture_back_and_says_why(changes, decision, reason):
    verdict = replace(POLICY, too_damaged=1).decide(changed(CLEAR, **dict.fromkeys(CAUSES, 0.0) | changes))
    assert verdict.decision == decision
    assert verdict.reason.startswith(reason)


@given(inputs, st.fixed_dictionaries(dict.fromkeys(CAUSES, probabilities)), st.floats(0, 3))
def test_no_estimate_of_damage_clears_an_eye_that_was_held_back(case, causes, damage):
    policy = replace(POLICY, too_damaged=1, possible_cataract=0.5)
    if policy.decide(changed(case, damage=damage, **causes)).decision is Decision.ROUTINE:
        assert policy.decide(case).decision is Decision.ROUTINE


FLAWS = ["blank", "monochrome", "tinted", "tiny", "coarse", "misshapen", "wide_field"]
any_picture = st.builds(
    lambda case, causes, flaws, macula: changed(
        case, **causes, **dict.fromkeys(flaws, True), macula_in_view=macula
    ),
    inputs,
    st.just({}) | st.fixed_dictionaries(dict.fromkeys(CAUSES, probabilities)),
    st.sets(st.sampled_from(FLAWS), max_size=2),
    st.sampled_from([0.0, 1.0]),
)


@given(any_picture)
def test_a_reason_is_short_and_leads_with_severe_disease(case):
    verdict = POLICY.decide(changed(case, not_fundus=0))
    assert verdict.headline not in ("", "Needs grading", "Retake or refer")
    assert len(verdict.details) <= 4
    assert verdict.headline.startswith("Severe") == verdict.reason.startswith("Severe") == verdict.priority
    if case.severe >= 0.5 and verdict.decision is not Decision.NOT_FUNDUS:
        assert verdict.priority


def test_a_reason_that_an_earlier_release_stored_also_leads_with_severe_disease():
    reasons = ("unlike the photographs", "severe or proliferative retinopathy likely (80%)", "needs grading")
    verdict = Verdict(Decision.UNCERTAIN, reasons, priority=True)
    assert verdict.headline == "Severe or proliferative retinopathy likely (80%)"
    assert verdict.details == ("Unlike the photographs", "Needs grading")


@given(any_picture, st.sampled_from(["grainy", "too_dark"]))
def test_a_dark_or_grainy_picture_is_never_put_down_to_cataract(case, cause):
    case = changed(case, **dict.fromkeys(CAUSES, 0.0) | dict(case.causes) | {cause: 0.9})
    assert "probably cataract" not in POLICY.decide(case).reason


@given(any_picture)
def test_a_missing_macula_holds_back_a_routine_picture_and_changes_no_other(case):
    shown, missing = (POLICY.decide(changed(case, macula_in_view=share)) for share in (1.0, 0.0))
    was_routine = shown.decision is Decision.ROUTINE
    assert missing.decision is (Decision.UNCERTAIN if was_routine else shown.decision)
    assert (missing.lacks_only_macula, shown.lacks_only_macula) == (was_routine, False)


@pytest.mark.parametrize(
    ("changes", "answer"),
    [
        ({}, False),
        ({"glaucoma": 0.9}, False),
        ({"dme": 0.5}, True),
        ({"dme": 0.45}, None),
        ({"dme": 0.1}, None),
        ({"referable": 0.1}, None),
        ({"macula_in_view": 0.2}, None),
        ({"coarse": True}, None),
        ({"dme": 0.9, "unfamiliarity": 31}, None),
        ({"dme": 0.9, "ungradable": 0.5}, None),
    ],
)
def test_maculopathy_is_answered_only_when_the_model_is_sure(changes, answer):
    assert replace(POLICY, refer_dme=0.4).maculopathy(changed(CLEAR, **changes)) is answer


@given(any_picture)
def test_a_referred_eye_is_never_said_to_need_more_to_be_cleared(case):
    verdict = POLICY.decide(changed(case, macula_in_view=0.0))
    assert verdict.decision not in ("refer", "urgent") or "clear the eye" not in verdict.reason
