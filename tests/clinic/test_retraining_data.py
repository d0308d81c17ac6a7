from dataclasses import replace

import cv2
import pytest
import torch

from choices import activate
from posterior_pole.clinic.grading.active_model import MODELS
from posterior_pole.clinic.retraining.datasets import SIGNED, dataset_of, scored_on
from posterior_pole.clinic.retraining.label_tables import CASES, FILES, uploaded_table
from posterior_pole.clinic.retraining.retrain import base_and_old, planned_splits
from posterior_pole.clinic.retraining.verification import guaranteed_thresholds, verification_bias
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.screening import Population
from posterior_pole.models.bundle import pack_heads
from posterior_pole.models.card import HEADS
from posterior_pole.models.history import TrainingHistory
from posterior_pole.referral.condition import Condition
from signing import sign_visit
from support import retina, scored_table

TABLE = "0" * 16


@pytest.fixture
def signed(store, graded, grader):
    """Sign three patients, of whom the third is in the validation set."""
    for case in graded({"1_L": retina(), "2_L": retina()[::-1], "3_L": retina()[:, ::-1]}):
        sign_visit(store, case)
    return dataset_of(store, SIGNED, grader)


def test_features_of_another_trunk_are_made_again_and_a_lost_picture_is_named(store, signed, grader):
    with store.writing() as database:
        database.execute("UPDATE cases SET extractor = 'other'")
        database.execute("UPDATE features SET pooled = zeroblob(length(pooled))")
    folder = uploaded_table(store, TABLE).folder
    (folder / FILES).mkdir(parents=True)
    outdated = replace(signed, features=0 * signed.features, extractor="other")
    outdated.save(folder / CASES)
    torch.testing.assert_close(dataset_of(store, TABLE, grader).features, signed.features, atol=0.05, rtol=0)
    assert FeatureDataset.load(folder / CASES).extractor == grader.model.extractor

    outdated.save(folder / CASES)
    signed.table["file"].iloc[0].unlink()
    for key in (TABLE, SIGNED):
        cases = dataset_of(store, key, grader)
        torch.testing.assert_close(cases.features, signed.features[1:], atol=0.05, rtol=0)
        assert len(cases.unreadable) == 1
    assert len(FeatureDataset.load(folder / CASES).table) == 3


def test_the_count_leaves_out_patients_that_the_active_model_was_trained_on(store, signed, grader):
    assert len(planned_splits(store, [SIGNED]).val.table) == 1
    history = TrainingHistory(signed.perceptual_hashes, {})
    replace(grader.model, history=history).save(store.folder / "own/model")
    activate(store, "own/model")
    splits = planned_splits(store, [SIGNED])
    assert (len(splits.train.table), len(splits.val.table), splits.already_learnt) == (2, 0, 1)


def test_a_run_starts_from_the_default_model_that_the_active_one_was_built_on(store, grader):
    model = grader.model
    space = replace(model.space, mean=model.space.mean + 0.01)
    card = replace(model.card, sha256=model.card.sha256 | {HEADS: pack_heads(space, model.heads).sha256})
    earlier = replace(model, space=space, card=card)
    earlier.save(store.folder / MODELS / earlier.version / "screening")
    earlier.save(store.folder / "own/model")
    activate(store, "own/model")
    base, old = base_and_old(store)
    assert (base.model.title, old.model.name) == (f"screening@{earlier.version}", "model")


def test_a_signed_eye_stays_out_of_the_data_while_its_visit_is_masked(store, graded, grader):
    save_settings(store, Settings(masked_share=1.0))
    (left,) = graded({"1_L": retina()})
    sign_visit(store, left)
    _, right = graded({"1_R": retina()[:, ::-1]})
    assert scored_on(store, SIGNED, grader).rows.empty
    sign_visit(store, right)
    assert len(scored_on(store, SIGNED, grader).rows) == 2


def test_an_eyes_grade_is_never_taught_on_a_shot_that_a_retake_superseded(store, graded, grader):
    blurred, retake, right = graded(
        {"1_L1": cv2.GaussianBlur(retina(), (0, 0), 12), "1_L2": retina(), "1_R": retina()[:, ::-1]}
    )
    sign_visit(store, blurred, left=2)
    table = dataset_of(store, SIGNED, grader).table
    assert table[["case", "dr_grade"]].to_numpy().tolist() == [[retake.id, 2], [right.id, 0]]


@pytest.mark.parametrize(("masked_share", "counts"), [(0.0, (1, 2)), (1.0, None)])
def test_the_count_of_unsigned_routine_cases_reveals_no_masked_one(store, add, masked_share, counts):
    save_settings(store, Settings(masked_share=masked_share))
    first = add("1_L", "routine")
    add("2_L", "routine")
    assert verification_bias(store, SIGNED) is None
    sign_visit(store, first)
    bias = verification_bias(store, SIGNED)
    assert (bias and (bias.verified, bias.total)) == counts


def test_no_guarantee_is_given_until_nine_in_ten_are_signed(store, graded, grader):
    population = Population(scored_table(100), Condition.RETINOPATHY)
    first, second = graded({"1_L": retina(), "2_L": retina()[::-1]})
    sign_visit(store, first)
    bias = verification_bias(store, SIGNED)
    assert (bias.verified, bias.total) == (1, 2)
    with pytest.raises(TooFewError):
        guaranteed_thresholds(store, SIGNED, population, grader.policy, 0.9)
    sign_visit(store, second)
    assert guaranteed_thresholds(store, SIGNED, population, grader.policy, 0.9).target == 0.9
