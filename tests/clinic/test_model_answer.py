"""Agree signs only what the model believes."""

import json
import tempfile
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posterior_pole import Upload
from posterior_pole.anatomy.landmarks import Anatomy, FieldCentre
from posterior_pole.clinic.exports.letters.pictures import best_photograph
from posterior_pole.clinic.grading.proposal import likeliest_grade
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.grading.serialisation import inputs_to_json
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.anatomy import save_anatomy
from posterior_pole.clinic.review.draft import Draft
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.clinic.review.second_look import disagreements
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.clinic.store.database import Store
from posterior_pole.referral.clinician_grade import EyeGrade
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import CAUSES, FINDINGS
from signing import sign_visit, visit_of

POLICY = Policy(0.5, 30, 0.5, 0.15, 0.3, 0.35, 0.9, 0.2, 0.05, 0.05, 0.5, 0.5, 0.5)
WELL, MODERATE = [0.97, 0.02, 0.01, 0, 0], [0.05, 0.05, 0.85, 0.04, 0.01]


def opened(store, **photographs):
    """Open a visit whose photographs each have five probabilities, and perhaps other inputs."""
    for case_id, (name, (mean, others)) in zip(count(1), photographs.items()):
        receive(store, Upload(f"7_{name}", name.encode()), "one")
        numbers = {"referable": sum(mean[2:]), "severe": sum(mean[3:])}
        zeros = dict.fromkeys([*FINDINGS, "entropy", "epistemic", "deviation", "unfamiliarity"], 0.0)
        inputs = DecisionInputs.from_flat(zeros | numbers | others)
        verdict = POLICY.decide(inputs)
        with store.writing() as database:
            posterior = database.execute(
                "INSERT INTO posteriors (case_id, model, model_folder, method, evidence, mean, summary,"
                " draws) VALUES (?, '', '', '', ?, ?, '{}', '')",
                [case_id, inputs_to_json(inputs), json.dumps(mean)],
            )
            grade = likeliest_grade(verdict, mean)
            add_decision(database, case_id, "model", verdict, grade, posterior.lastrowid, POLICY)
    return open_visit(store, 1)


def agreed_to(opened):
    """Return what Agree signs without a further answer, if it can."""
    draft = Draft.of(opened.visit, opened.answer)
    return draft.completed() if draft.agrees_with(draft) else None


def test_a_normal_visit_of_two_fields_an_eye_can_be_agreed_to(store):
    macula, disc = (WELL, {}), (WELL, {"macula_in_view": 0.0})
    agreed = agreed_to(opened(store, R1=macula, R2=disc, L1=disc, L2=macula))
    assert (agreed.outcome, agreed.eyes) == (
        "routine",
        dict.fromkeys(["right", "left"], EyeGrade(0, False, False)),
    )


def test_an_urgent_eye_keeps_its_most_probable_grade(store):
    agreed = agreed_to(opened(store, R=(WELL, {}), L=([0, 0.1, 0.6, 0.2, 0.1], {"dme": 0.9})))
    assert (agreed.outcome, agreed.eyes["left"]) == ("urgent", EyeGrade(2, True, False))


@pytest.mark.parametrize(
    "left",
    [
        {"L": (MODERATE, {})},
        {"L": (WELL, {"dme": 0.2, "cataract": 0.9})},
        {"L1": (WELL, {}), "L2": (MODERATE, {"macula_in_view": 0.0})},
    ],
)
def test_doubtful_maculopathy_is_asked(store, left):
    visit = opened(store, R=(WELL, {}), **left)
    assert (visit.answer.outcome, visit.answer.eyes["left"].proposal.maculopathy) == ("refer", None)
    assert agreed_to(visit) is None


@pytest.mark.parametrize(
    ("left", "cataract"),
    [
        ({"L": (WELL, {"cataract": 0.9})}, True),
        ({"L": (WELL, {"cataract": 0.4})}, None),
        ({"L1": (WELL, {"cataract": 0.9}), "L2": (WELL, {})}, None),
    ],
)
def test_a_cataract_is_referred_on_suspicion_but_recorded_only_if_it_is_believed(store, left, cataract):
    agreed = agreed_to(opened(store, R=(WELL, {}), **left))
    assert (agreed.outcome, agreed.eyes["left"].cataract) == ("refer", cataract)


@pytest.mark.parametrize(
    "left",
    [
        {"L": ([0.1, 0.1, 0.5, 0.2, 0.1], {"ungradable": 0.9})},
        {"L1": (WELL, {"ungradable": 0.9}), "L2": ([0.7, 0.05, 0.25, 0, 0], {})},
    ],
)
def test_an_ungradable_eye_with_signs_of_disease_is_left_to_the_reviewer(store, left):
    opened(store, R=(WELL, {}), **left)
    with store.writing() as database:
        for case_id, field in ((2, FieldCentre.DISC), (3, FieldCentre.MACULA)):
            save_anatomy(database, case_id, Anatomy(None, None, 0.1, 0.5, field, 1.0, 1.0))
    visit = open_visit(store, 1)
    assert (visit.answer.outcome, agreed_to(visit)) == (None, None)


@pytest.mark.parametrize(
    ("blurred", "outcome"), [(WELL, "routine"), ([0.7, 0.05, 0.25, 0, 0], None), (MODERATE, "refer")]
)
def test_a_retake_supersedes_a_mildly_blurred_shot_unless_that_shows_disease(store, blurred, outcome):
    sharp = dict.fromkeys(CAUSES, 0.0)
    visit = opened(store, R=(WELL, sharp), L1=(blurred, sharp | {"out_of_focus": 0.9}), L2=(WELL, sharp))
    assert (visit.answer.outcome, bool(visit.visit.superseded)) == (outcome, outcome == "routine")


@pytest.mark.parametrize(("grade", "printed"), [(0, 3), (2, 2)])
def test_a_letter_prints_a_blur_only_for_the_disease_that_it_shows(store, grade, printed):
    sharp = dict.fromkeys(CAUSES, 0.0)
    opened(store, R=(WELL, sharp), L1=(MODERATE, sharp | {"out_of_focus": 0.9}), L2=(WELL, sharp))
    sign_visit(store, 1, left=grade)
    assert best_photograph(store, visit_of(store, 1), "left").id == printed


def test_one_healthy_eye_is_agreed_to_as_a_retake(store):
    assert agreed_to(opened(store, R=(WELL, {}))).outcome == "ungradable"


def test_the_same_eye_twice_is_agreed_to_as_a_retake(store):
    opened(store, R=(WELL, {}), L=(WELL, {}))
    with store.writing() as database:
        for case_id in (1, 2):
            save_anatomy(database, case_id, Anatomy(None, None, 0.1, 0.99, FieldCentre.MACULA, 1.0, 1.0))
    assert agreed_to(open_visit(store, 1)).outcome == "ungradable"


means = st.lists(st.floats(-4, 4), min_size=4, max_size=4).map(
    lambda logits: (np.exp([4, *logits]) / np.exp([4, *logits]).sum()).tolist()
)
others = st.dictionaries(
    st.sampled_from(["dme", "cataract", "ungradable", "not_fundus", "macula_in_view", "unfamiliarity"]),
    st.sampled_from([0.1, 0.9]),
    max_size=2,
)


@settings(max_examples=25, deadline=None)
@given(st.dictionaries(st.sampled_from(["R1", "R2", "L1", "L2", "X"]), st.tuples(means, others), min_size=1))
def test_whatever_can_be_agreed_to_signs_without_a_note_or_a_second_look(photographs):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        visit = opened(store, **photographs)
        if agreed := agreed_to(visit):
            assert list(disagreements(agreed, visit.answer)) == []
            assert sign(store, visit.visit, agreed, "Me").grade == agreed
            assert agreed.outcome != "routine" or visit.visit.status in ("routine", "not_fundus")
