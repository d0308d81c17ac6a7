from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from posterior_pole.errors import LabelError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.screening import Population
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.labels.splits import with_splits
from posterior_pole.labels.vocabulary import LABELS
from posterior_pole.referral.condition import Condition
from posterior_pole.training.retrain.comparison import Conclusion, compare, saved_comparison
from posterior_pole.training.retrain.pipeline import retrain
from posterior_pole.training.retrain.transfer_thresholds import refit_policy
from posterior_pole.training.retrain.update_heads import Update
from support import scored_table

OLD = FeatureGrader()


def clinic(count, labels=lambda grades, random: np.minimum(grades + 1, 4) * (grades > 1), seed=0):
    """Features along the model's own direction of disease, graded one step worse than it would."""
    random, head, space = (
        np.random.default_rng(seed),
        OLD.model.heads["deterministic"]["dr_grade"],
        OLD.model.space,
    )
    grades = random.choice([0, 2, 3], count, p=[0.5, 0.3, 0.2])
    wanted = torch.tensor(4 * np.eye(5)[grades] + random.normal(0, 0.7, (count, 5))).float()
    features = space.mean + space.deviation * ((wanted - head.bias) @ torch.linalg.pinv(head.weight).T)
    table = pd.DataFrame(dict.fromkeys(LABELS, np.nan) | {"dr_grade": labels(grades, random).astype(float)})
    table = with_splits(table.assign(split="", source="", patient=""))
    return FeatureDataset(
        table, features, [Flaws()] * count, random.integers(0, 256, (count, 50)).astype(np.uint8)
    )


def retrained(cases, tmp_path, **settings):
    return retrain(cases, OLD, OLD, Update(**settings), tmp_path / "new")


def test_a_graders_habit_is_learnt_and_the_gates_are_left_alone(tmp_path):
    cases = clinic(240)
    model, comparison = retrained(cases, tmp_path, method="mfvi", prior="spike-and-slab")
    assert comparison.verdict is Conclusion.BETTER
    assert "at least 95%" in comparison.thresholds
    assert saved_comparison(tmp_path / "new") == comparison
    new = FeatureGrader(tmp_path / "new")
    assert (new.method, new.model.version) == ("mfvi", model.version)
    for method, heads in new.model.heads.items():
        moved = [
            task
            for task, head in heads.items()
            if not torch.equal(head.weight, OLD.model.heads[method][task].weight)
        ]
        assert moved == ["dr_grade"]
    assert (
        new.model.history.was_trained_on(cases.perceptual_hashes).tolist()
        == (cases.table["split"] == "train").tolist()
    )


def test_twenty_cases_are_too_few_to_tell(tmp_path):
    _, comparison = retrained(clinic(20), tmp_path)
    assert comparison.verdict is Conclusion.TOO_FEW
    assert "No guarantee holds" in comparison.thresholds


def test_no_held_out_patient_is_no_error(tmp_path):
    cases = clinic(20)
    assert (
        retrained(replace(cases, table=cases.table.assign(split="train")), tmp_path)[1].verdict
        is Conclusion.TOO_FEW
    )


def test_one_class_is_refused(tmp_path):
    with pytest.raises(LabelError, match="too few"):
        retrained(clinic(200, lambda grades, _: grades * 0), tmp_path)


def test_shuffled_labels_are_not_recommended(tmp_path):
    assert (
        retrained(clinic(240, lambda grades, random: random.permutation(grades)), tmp_path)[1].verdict
        is Conclusion.DOUBTFUL_LABELS
    )


def test_a_model_that_misses_more_is_marked_however_well_it_fits():
    old, new = scored_table(200, skill=1.5), scored_table(200, skill=3)
    wary = replace(OLD.policy, possible_retinopathy=0.0)
    assert compare("old", (old, wary), (new, wary), ("dr_grade",), "").verdict is Conclusion.BETTER
    assert compare("old", (new, wary), (old, wary), ("dr_grade",), "").verdict is Conclusion.WORSE
    assert compare("old", (old, wary), (new, OLD.policy), ("dr_grade",), "").verdict is Conclusion.MISSES_MORE


@pytest.mark.parametrize("seed", range(12))
def test_refitted_thresholds_miss_no_more_of_the_cases_at_hand(seed):
    old, new = (scored_table(10 + 15 * seed, seed, skill=skill) for skill in (3, 1.2))
    policy, _ = refit_policy(OLD.policy, old, new, ("dr_grade",))
    before, after = (
        len(Population(table, Condition.RETINOPATHY).missed(one))
        for table, one in ((old, OLD.policy), (new, policy))
    )
    assert after <= before
    severe = old["dr_grade"] >= 3
    assert (new["p_severe"][severe] >= policy.urgent).sum() >= (
        old["p_severe"][severe] >= OLD.policy.urgent
    ).sum()


def test_a_held_out_copy_of_a_training_picture_is_not_scored(tmp_path):
    cases = clinic(60)
    train = cases.split("train")
    copies = replace(train, table=train.table.assign(split="val"))
    assert retrained(cases + copies, tmp_path)[1].patients == len(cases.split("val").table)


def test_a_lesser_head_with_senseless_labels_stays_as_it_was(tmp_path):
    cases = clinic(120)
    model, comparison = retrained(
        replace(cases, table=cases.table.assign(dme=np.arange(120) % 2.0)), tmp_path
    )
    assert "did not improve maculopathy" in comparison.thresholds
    assert torch.equal(model.heads[OLD.method]["dme"].weight, OLD.model.heads[OLD.method]["dme"].weight)


def test_the_clinics_safeguards_and_earlier_heads_carry_over(tmp_path):
    strict = OLD.using(OLD.method, replace(OLD.policy, ungradable=0.05, uncertain=0.3))
    cases = clinic(90)
    first, _ = retrain(cases, OLD, strict, Update(method="mfvi"), tmp_path / "first")
    old = FeatureGrader(tmp_path / "first")
    assert (old.policy.ungradable, old.policy.uncertain) == (0.05, 0.3)
    lenses = replace(cases, table=cases.table.assign(dr_grade=np.nan, cataract=np.arange(90) % 2.0))
    second, _ = retrain(lenses, OLD, old, Update(), tmp_path / "second")
    assert torch.equal(second.heads["mfvi"]["dr_grade"].weight, first.heads["mfvi"]["dr_grade"].weight)


def test_misses_cannot_creep_up_and_nor_can_the_work():
    table, wary = scored_table(200, skill=1.5), replace(OLD.policy, possible_retinopathy=0.0)
    lax = (table, OLD.policy)
    assert compare("old", lax, lax, ("dr_grade",), "", (table, wary)).verdict is Conclusion.MISSES_MORE
    assert (
        compare("old", lax, (scored_table(200, skill=3), wary), ("dr_grade",), "").verdict
        is Conclusion.CLEARS_FEWER
    )
