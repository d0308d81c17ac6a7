import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from posterior_pole.models.damage import KNOTS, ODDS, Damage, grade_log_probabilities, nested_log_odds
from posterior_pole.models.heads import Head
from posterior_pole.terms import CAUSES
from posterior_pole.training.heads import damage_model
from posterior_pole.training.heads.damage_model import Pairs, calibrate_damage, fit_damage_model
from posterior_pole.training.heads.severity import Lenses, fit_severity

SCORES = torch.tensor(stats.norm.ppf((np.arange(4000) + 0.5) / 4000)).float()[:, None].expand(-1, ODDS)


@given(st.lists(st.floats(-30, 30), min_size=5, max_size=5))
def test_nested_log_odds_hold_the_same_probabilities_as_the_softmax(values):
    logits = torch.tensor(values, dtype=torch.float64)
    torch.testing.assert_close(grade_log_probabilities(nested_log_odds(logits)), logits.log_softmax(0))


@pytest.mark.parametrize(
    ("widening", "floor", "deviation"), [(1, 0, 2), (1.5, 0, 3), (1, 1.2, 1.6), (1, 3, 0)]
)
def test_normal_quantiles_give_normal_changes_less_the_floor(widening, floor, deviation):
    damage = Damage((2 * KNOTS).expand(ODDS, -1), torch.zeros(len(CAUSES)))
    assert float(damage.scale) == pytest.approx(2)
    torch.testing.assert_close(
        damage.changes(SCORES, widening, floor), deviation * SCORES, atol=1e-4, rtol=1e-4
    )


def pairs_that_hide_disease(count, seed):
    """Feature 0 shows disease. Feature 1 shows damage, which takes an exponential amount from it."""
    random = torch.Generator().manual_seed(seed)
    sound, damaged = torch.randn(count, 8, generator=random), torch.arange(count) % 2 == 1
    sound[:, 1:5] = 0
    seen, hidden = sound.clone(), -torch.rand(count, generator=random).log()
    seen[:, 0] -= torch.where(damaged, 0.5 * hidden, 0.1 * torch.randn(count, generator=random))
    seen[:, 1:5] = 3.0 * damaged[:, None]
    return Pairs(seen, sound, damaged)


def test_the_fit_learns_a_skewed_change_and_its_cause_and_calibrates(monkeypatch):
    monkeypatch.setattr(damage_model, "STEPS", 150)
    weight = torch.zeros(5, 8)
    weight[2:, 0] = 2
    head = Head(weight, torch.full_like(weight, 0.001), torch.zeros(5), torch.tensor(0.0))
    train, val = pairs_that_hide_disease(4000, 0), pairs_that_hide_disease(1000, 1)
    causes = torch.zeros(4000, len(CAUSES))
    causes[:, 0] = train.damaged
    model = fit_damage_model(head, train, train.seen, causes, seed=0)

    damaged, sound = model.estimate(val.seen[val.damaged]), model.estimate(val.seen[~val.damaged])
    low, median, high = damaged.quantiles[:, 0, [1, 4, 7]].mean(0)
    assert float(median) == pytest.approx(stats.expon.median(), abs=0.2)
    assert high - median > 2 * (median - low)
    assert damaged.scale.mean() > 2 * sound.scale.mean()
    assert damaged.cause_logits[:, 0].min() > 0 > sound.cause_logits[:, 0].max()
    assert calibrate_damage(model, head, val).coverage == pytest.approx(
        {"damaged": 0.965, "turned": 0.95}, abs=0.03
    )


def test_severity_recovers_a_linear_score_and_is_less_sure_of_a_strange_picture():
    random = torch.Generator().manual_seed(0)
    features, nothing = torch.randn(200, 16, generator=random), torch.zeros(0, 16)
    scores = 5 + 1.5 * features[:, 0] + 0.7 * torch.randn(200, generator=random)
    lenses = Lenses(features, scores, torch.arange(200) // 2, nothing, nothing, nothing)
    model, card = fit_severity(lenses, torch.eye(16)[0], seed=0)
    assert (float(model.weight[0]), float(model.bias)) == pytest.approx((1.5, 5), abs=0.15)
    assert float(model.noise) == pytest.approx(0.7, abs=0.1)
    assert card.validation["coverage"] == pytest.approx(0.95, abs=0.04)
    assert model.predict(20 * features)[1].mean() > 2 * model.predict(features)[1].mean()
