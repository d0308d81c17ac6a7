import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.terms import FINDINGS
from posterior_pole.training.heads.default_thresholds import choose_policy


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_policy_clears_four_in_five_healthy_eyes_and_catches_nine_in_ten_proliferative(seed):
    random = np.random.default_rng(seed)
    grade = np.repeat(range(5), [1000, 100, 200, 100, 100])
    table = pd.DataFrame({"dr_grade": grade.astype(float), **dict.fromkeys(FINDINGS, np.nan)})
    sickness = 1.5 * grade + random.normal(size=len(grade))
    others = {name: expit(random.normal(-6, size=len(grade))) for name in FINDINGS if name != "myopia"}
    referable = expit(sickness - 3)
    numbers = dict.fromkeys(("referable", "entropy", "epistemic", "deviation"), referable)
    numbers |= {"severe": expit(sickness - 6), "unfamiliarity": random.random(len(grade))}
    inputs = DecisionInputs.from_flat(numbers | others)
    policy = choose_policy(inputs, table)
    assert np.mean(policy.decide_all(inputs)[grade == 0] == "routine") == pytest.approx(0.8)
    assert 0.9 <= np.mean(inputs.severe[grade == 4] >= policy.urgent) <= 0.92
