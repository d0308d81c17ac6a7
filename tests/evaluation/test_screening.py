from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.operating_points import (
    for_capacity,
    for_sensitivity,
    patients_needed,
    tolerance_limit,
    with_measure,
)
from posterior_pole.evaluation.screening import CLEARED, NEEDS_GRADING, NEGATIVE, REFERRED, Population, Unit
from posterior_pole.inference.summaries import P_GRADES
from posterior_pole.models.bundle import Model
from posterior_pole.referral.condition import Condition
from support import scored_table

POLICY = replace(Model.load().card.methods["mc-dropout"].policy, uncertain=0.9)
TABLE = scored_table(500)
EYES = Population(TABLE, Condition.RETINOPATHY)


def test_rates_at_the_cases_own_prevalence_are_scikit_learns():
    flagged, sick = EYES.outcomes(POLICY) != CLEARED, TABLE["dr_grade"] >= 2
    precision, recall, *_ = sk.precision_recall_fscore_support(sick, flagged)
    found = [one.value for one in vars(EYES.accuracy(flagged)).values()]
    assert found == pytest.approx([recall[1], recall[0], precision[1], precision[0]])


@given(st.floats(0.001, 0.99), st.floats(0, 1), st.floats(0, 1))
def test_counts_add_up_and_follow_bayes_rule(prevalence, one, other):
    outcomes = EYES.outcomes(POLICY.with_thresholds(Condition.RETINOPATHY, *sorted([one, other])))
    counts, rates = EYES.counts(outcomes, prevalence), EYES.accuracy(outcomes != CLEARED, prevalence)
    assert counts.cleared + counts.referred + counts.needs_grading == pytest.approx(1000)
    exact, whole = (np.array([c.cleared, c.referred, c.needs_grading]) for c in (counts, counts.rounded()))
    assert (whole.sum(), (whole % 1).any()) == (1000, False)
    assert np.abs(whole - exact).max() <= 2 / 3 + 1e-9
    assert counts.missed == pytest.approx(1000 * prevalence * (1 - rates.sensitivity.value))
    assert counts.missed_severe <= counts.missed + 1e-9
    if counts.cleared:
        clear = rates.negative_predictive_value
        assert clear.value == pytest.approx(1 - counts.missed / counts.cleared)
        assert clear.low <= clear.value <= clear.high


def test_a_patients_worse_eye_sets_the_visits_label_and_decision():
    table = scored_table(3).assign(dr_grade=[0, 3, 0, np.nan, 0, 0], ungradable=[0, 0, 0, 1, 0, 0])
    table = table.assign(p_referable=[0.9, 0, 0, 0, 0, 0], p_severe=0.0, entropy=0.0)
    eyes, patients = (
        Population(table, Condition.RETINOPATHY, unit) for unit in (Unit.PHOTOGRAPH, Unit.VISIT)
    )
    assert patients.outcomes(POLICY).tolist() == [REFERRED, CLEARED, CLEARED]
    assert (len(eyes.missed(POLICY)), len(patients.missed(POLICY))) == (1, 0)
    assert patients.counts(patients.outcomes(POLICY), 0.1).cleared_ungradable == pytest.approx(1000 / 3)


@pytest.mark.parametrize(("cases", "target"), [(29, 0.9), (59, 0.95), (300, 0.9)])
def test_the_order_statistic_holds_at_its_stated_rate(cases, target):
    random = np.random.default_rng(0)
    sensitivities = np.array([1 - tolerance_limit(random.random(cases), target) for _ in range(3000)])
    assert 0.94 <= np.mean(sensitivities >= target) <= 0.975


def test_the_guarantee_holds_through_the_whole_policy_when_eyes_are_alike():
    everyone = Population(
        scored_table(5000, seed=10**6, skill=1.5).query("dr_grade >= 2"), Condition.RETINOPATHY
    )
    held = []
    for seed in range(200):
        found = for_sensitivity(
            Population(scored_table(200, seed, skill=1.5), Condition.RETINOPATHY), POLICY, 0.9
        )
        held.append(np.mean(everyone.outcomes(found.policy) != CLEARED) >= 0.9)
    assert 0.92 <= np.mean(held) < 1


def test_too_few_patients_are_told_how_many_are_needed():
    assert [patients_needed(target) for target in (0.9, 0.95, 0.99)] == [29, 59, 299]
    few = Population(scored_table(20, eyes=6).assign(dr_grade=2.0), Condition.RETINOPATHY)
    with pytest.raises(TooFewError, match=r"59 or more patients .* include 20, so 39 more"):
        for_sensitivity(few, POLICY, 0.95)
    assert "no cases without" in few.lacking
    with pytest.raises(TooFewError, match="no cases with cataract"):
        for_capacity(Population(TABLE, Condition.CATARACT), POLICY, 0.1, 100, 100)


def test_no_thresholds_within_the_capacity_miss_fewer():
    def counts(policy):
        return EYES.counts(EYES.outcomes(policy), 0.1)

    found = counts(for_capacity(EYES, POLICY, 0.1, 120, 80))
    assert (found.referred <= 120, found.needs_grading <= 80) == (True, True)
    grid = np.linspace(0, 1, 41)
    others = [
        counts(POLICY.with_thresholds(Condition.RETINOPATHY, low, high))
        for high in grid
        for low in grid[grid <= high]
    ]
    assert found.missed <= min(
        one.missed for one in others if one.referred <= 120 and one.needs_grading <= 80
    )
    with pytest.raises(TooFewError, match="still referred"):
        for_capacity(EYES, POLICY, 0.1, 1, 80)


def test_another_measure_holds_back_as_many():
    before = replace(POLICY, uncertain=0.6)
    after = with_measure(EYES, before, "epistemic")
    assert np.mean(TABLE["epistemic"] >= after.uncertain) == pytest.approx(
        np.mean(TABLE["entropy"] >= 0.6), abs=0.03
    )


def test_visits_are_decided_by_the_clinics_rule():
    """The first patient has a retake, the second a disc-centred field, and the third no macula at all."""
    table = scored_table(3, eyes=2).assign(eye="left", p_referable=0.0, p_severe=0.0, entropy=0.0)
    table = table.assign(dr_grade=[np.nan, 0, 0, 0, 0, 0], ungradable=[1, 0, 0, 0, 0, 0])
    table = table.assign(p_ungradable=[1.0, 0, 0, 0, 0, 0], p_macula_in_view=[1.0, 1, 0, 1, 0, 0])
    visits = Population(table, Condition.RETINOPATHY, Unit.VISIT)
    assert visits.outcomes(POLICY).tolist() == [CLEARED, CLEARED, NEEDS_GRADING]
    assert visits.truth.tolist() == [NEGATIVE] * 3
    other_field = Population(
        table.assign(centred_on=["disc", "macula"] * 3), Condition.RETINOPATHY, Unit.VISIT
    )
    assert other_field.outcomes(POLICY).tolist() == [NEEDS_GRADING, CLEARED, NEEDS_GRADING]
    unknown_eyes = Population(table.drop(columns="eye"), Condition.RETINOPATHY, Unit.VISIT)
    assert unknown_eyes.outcomes(POLICY).tolist() == [NEEDS_GRADING] * 3


def test_an_eye_is_its_fields_and_a_photograph_of_unknown_side_stands_alone():
    table = scored_table(2, eyes=3).assign(eye=["left", "left", "right", "", "", "left"], ungradable=0)
    table = table.assign(dr_grade=[0, 2, 0, 2, 0, 0], p_referable=[0.9, 0, 0, 0, 0, 0], p_severe=0, entropy=0)
    eyes = Population(table, Condition.RETINOPATHY, Unit.EYE)
    assert eyes.outcomes(POLICY).tolist() == [REFERRED, CLEARED, CLEARED, CLEARED, CLEARED]
    assert (eyes.truth > NEGATIVE).tolist() == [True, False, True, False, False]
    assert eyes.missed(POLICY).index.tolist() == [3]


def test_a_blurred_shot_gives_way_to_its_retake_unless_it_shows_a_higher_grade():
    table = scored_table(2).assign(
        eye="left", p_referable=0.0, p_severe=0.0, entropy=0.0, coarse=[True, False] * 2
    )
    table[P_GRADES] = np.eye(5)[[0, 0, 1, 0]]
    eyes = Population(table, Condition.RETINOPATHY, Unit.EYE)
    assert eyes.outcomes(POLICY).tolist() == [CLEARED, NEEDS_GRADING]


def test_a_superseded_shot_does_not_flatter_a_guarantee_by_visit():
    table = scored_table(400, skill=1.5).assign(eye="left", p_ungradable=[1.0, 0] * 400)
    visits = Population(table, Condition.RETINOPATHY, Unit.VISIT)
    found = for_sensitivity(visits, POLICY, 0.9)
    assert found.missed == np.count_nonzero((visits.outcomes(found.policy) == CLEARED) & (visits.truth > 0))
    assert 0 < found.missed < 0.1 * found.patients
