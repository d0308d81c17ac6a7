import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posterior_pole.errors import ModelError
from posterior_pole.evaluation.misses import Miss, Shortfall, count_misses
from posterior_pole.models.card import read_card
from posterior_pole.models.shipped import SHIPPED
from posterior_pole.training.retrain.comparison import Conclusion, Scored, compare, saved_comparison
from posterior_pole.training.retrain.transfer_thresholds import THRESHOLDS, transfer_thresholds
from posterior_pole.training.retrain.wording import describe_comparison
from support import scored_table

POLICY = read_card(SHIPPED / "screening").methods["mc-dropout"].policy
URGENT_ALWAYS = replace(POLICY, urgent=0.0)
POOR, GOOD = (scored_table(100, skill=skill) for skill in (1.5, 3))


def verdict(old, new, shipped=None):
    return compare(
        "old", Scored(*old), Scored(*new), "dr_grade", shipped=shipped and Scored(*shipped)
    ).verdict


def test_with_equal_misses_the_fit_decides():
    assert verdict((POOR, URGENT_ALWAYS), (GOOD, URGENT_ALWAYS)) is Conclusion.BETTER
    assert verdict((GOOD, URGENT_ALWAYS), (POOR, URGENT_ALWAYS)) is Conclusion.WORSE
    assert verdict((POOR, POLICY), (GOOD, URGENT_ALWAYS)) is Conclusion.CLEARS_FEWER
    assert verdict((POOR[:20], URGENT_ALWAYS), (GOOD[:20], URGENT_ALWAYS)) is Conclusion.TOO_FEW


def test_misses_cannot_creep_up_from_the_shipped_models():
    assert verdict((POOR, POLICY), (POOR, POLICY), shipped=(POOR, URGENT_ALWAYS)) is Conclusion.MISSES_MORE


def seven_eyes(**columns):
    table = scored_table(7, eyes=1).assign(dr_grade=0.0, p_referable=0.0, p_severe=0.0, entropy=0.0)
    return table.assign(**columns)


@pytest.mark.parametrize(
    ("miss", "columns", "score", "lower"),
    [
        (Miss("dr_grade", 3, Shortfall.NOT_URGENT), {"p_referable": 1.0}, "p_severe", 0.1),
        (Miss("dr_grade", 3, Shortfall.NOT_LISTED_FIRST), {"unfamiliarity": 99.0}, "p_severe", 0.1),
        (Miss("dr_grade", 2, Shortfall.NOT_REFERRED), {}, "p_referable", 0.2),
        (Miss("cataract", 1, Shortfall.NOT_REFERRED), {}, "p_cataract", 0.1),
        (Miss("glaucoma", 1, Shortfall.CLEARED), {}, "p_referable", 0.0),
        (Miss("ungradable", 1, Shortfall.CLEARED), {}, "entropy", 0.0),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
def test_a_milder_decision_on_any_condition_is_a_miss(miss, columns, score, lower, tmp_path):
    old, new = (
        seven_eyes(**columns, **{miss.task: float(miss.lowest), score: [0.9] * kept + [lower] * (7 - kept)})
        for kept in (6, 4)
    )
    compare("old", Scored(old, POLICY), Scored(new, POLICY), "dr_grade").save(tmp_path)
    found = saved_comparison(tmp_path)
    assert (found.verdict, found.failed, found.recommended) == (Conclusion.MISSES_MORE, True, False)
    assert [(count.eyes, count.old, count.new) for count in found.misses if count.miss == miss] == [(7, 1, 3)]
    assert (miss.label, "1 of 7", "3 of 7 (worse)") in describe_comparison(found).rows


def test_a_severe_eye_made_urgent_does_not_make_up_for_a_proliferative_one_lost():
    grades = [4.0, 3.0, 0, 0, 0, 0, 0]
    old, new = (seven_eyes(dr_grade=grades, p_referable=1.0, p_severe=row) for row in np.eye(7)[:2])
    assert verdict((old, POLICY), (new, POLICY)) is Conclusion.MISSES_MORE


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(3, 120), st.sampled_from([("dr_grade",), ("cataract",)]))
def test_transferred_thresholds_never_rise_and_miss_no_more_in_any_way(seed, patients, tasks):
    random = np.random.default_rng(seed)
    labels = {finding: random.integers(0, 2, 2 * patients) for finding in ("cataract", "glaucoma")}
    old, new = (
        scored_table(patients, seed, skill=skill).assign(
            **labels, **{f"p_{finding}": random.beta(0.3, 5, 2 * patients) for finding in labels}
        )
        for skill in (3, 1.2)
    )
    policy = transfer_thresholds(Scored(old, POLICY), new, tasks)
    assert all(getattr(policy, name) <= getattr(POLICY, name) for name in THRESHOLDS)
    before, after = count_misses(old, POLICY), count_misses(new, policy)
    assert [miss for miss in before if after[miss] > before[miss]] == []


def test_an_unchanged_model_keeps_its_thresholds():
    assert transfer_thresholds(Scored(GOOD, POLICY), GOOD, ("dr_grade",)) == POLICY


@pytest.mark.parametrize(
    ("saved", "failed"), [("Better", False), ("Worse", True), ("Misses more disease", True)]
)
def test_a_comparison_of_format_1_opens_but_recommends_nothing(tmp_path, saved, failed):
    rows = [["AUC", "0.9", "0.95"]]
    content = {
        "old": "screening",
        "patients": 40,
        "rows": rows,
        "verdict": saved,
        "words": "",
        "thresholds": "",
    }
    (tmp_path / "comparison.json").write_text(json.dumps(content))
    found = saved_comparison(tmp_path)
    assert (found.old, found.recommended, found.failed) == ("screening", False, failed)
    text = describe_comparison(found)
    assert text.rows == [("AUC", "0.9", "0.95")]
    assert text.headline != "Better"


def test_a_damaged_comparison_is_named(tmp_path):
    (tmp_path / "comparison.json").write_text("{")
    with pytest.raises(ModelError, match=r"comparison\.json"):
        saved_comparison(tmp_path)
