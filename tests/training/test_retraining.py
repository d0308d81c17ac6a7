from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from posterior_pole.errors import LabelError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.labels.splits import with_splits
from posterior_pole.labels.vocabulary import LABELS
from posterior_pole.models.history import TrainingHistory
from posterior_pole.options import Recipe
from posterior_pole.training.retrain.comparison import (
    Conclusion,
    SensitivityBound,
    TrainingNotes,
    saved_comparison,
)
from posterior_pole.training.retrain.pipeline import TrainingData, retrain
from posterior_pole.training.retrain.splits import Splits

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


def retrained(cases, output, old=OLD, biased=False, **settings):
    data = TrainingData.of(cases, biased)
    return retrain(data, Recipe.HEADS, {"epochs": 20} | settings, old, output, base=OLD)[:2]


def relabelled(cases, **columns):
    return replace(cases, table=cases.table.assign(**columns))


def test_a_graders_habit_is_learnt_and_the_other_heads_are_left_alone(tmp_path):
    cases = relabelled(clinic(240), glaucoma=np.arange(240) % 2.0)
    model, comparison = retrained(cases, tmp_path, method="mfvi", prior="spike-and-slab")
    assert comparison.verdict is Conclusion.BETTER
    referable = (cases.split("train").table["dr_grade"] >= 2).sum()
    assert comparison.notes == TrainingNotes(SensitivityBound(0.95, referable), rejected_tasks=("glaucoma",))
    assert saved_comparison(tmp_path) == comparison
    new = FeatureGrader(tmp_path)
    assert (new.method, new.model.version) == ("mfvi", model.version)
    for method, heads in new.model.heads.items():
        old = OLD.model.heads[method]
        assert [task for task in heads if not torch.equal(heads[task].weight, old[task].weight)] == [
            "dr_grade"
        ]
    learnt = new.model.history.was_trained_on(cases.perceptual_hashes)
    assert learnt.tolist() == (cases.table["split"] == "train").tolist()


def test_shuffled_labels_are_not_recommended_and_unverified_ones_guarantee_nothing(tmp_path):
    cases = clinic(120, lambda grades, random: random.permutation(grades))
    _, comparison = retrained(cases, tmp_path, biased=True)
    assert comparison.verdict in (Conclusion.DOUBTFUL_LABELS, Conclusion.MISSES_MORE)
    assert comparison.notes == TrainingNotes(guarantee=None, verification_bias=True)


def test_an_empty_validation_set_is_too_few_to_tell(tmp_path):
    _, comparison = retrained(relabelled(clinic(20), split="train"), tmp_path, epochs=1)
    assert (comparison.verdict, comparison.patients, comparison.notes.guarantee) == (
        Conclusion.TOO_FEW,
        0,
        None,
    )


def test_one_class_is_refused(tmp_path):
    cases = clinic(30, lambda grades, _: grades * 0)
    lacking = Splits.of(cases).sample_size().shortage
    assert (lacking.found, lacking.needed) == (0, 3)
    with pytest.raises(LabelError, match="too few"):
        retrained(cases, tmp_path)


def test_the_count_and_the_run_both_leave_out_patients_that_a_model_was_trained_on(tmp_path):
    cases = clinic(90)
    val, train = cases.split("val"), cases.split("train")
    assert Splits.of(cases, OLD.model).sample_size().can_compare
    old = FeatureGrader(replace(OLD.model, history=TrainingHistory(val.perceptual_hashes[4:], {})))
    cases += relabelled(train, split="val")
    size = Splits.of(cases, old.model).sample_size()
    assert (size.already_learnt, size.can_compare) == (86, False)
    assert sum(held_out for _, held_out in size.photographs.values()) == 4
    assert retrained(cases, tmp_path, old, epochs=1)[1].patients == 4


def test_the_clinics_thresholds_and_earlier_heads_carry_over(tmp_path):
    strict = OLD.using(OLD.method, replace(OLD.policy, ungradable=0.05, uncertain=0.3))
    cases = clinic(45)
    first, _ = retrained(cases, tmp_path / "first", strict, method="mfvi", epochs=2)
    old = FeatureGrader(first)
    assert (old.policy.ungradable, old.policy.uncertain) == (0.05, 0.3)
    lenses = relabelled(cases, dr_grade=np.nan, cataract=np.arange(45) % 2.0)
    second, _ = retrained(lenses, tmp_path / "second", old, epochs=2)
    assert torch.equal(second.heads["mfvi"]["dr_grade"].weight, first.heads["mfvi"]["dr_grade"].weight)
