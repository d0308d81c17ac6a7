import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from posterior_pole import Posterior
from posterior_pole.inference.posterior import Probability


@st.composite
def posteriors(draw):
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    concentration = np.full(draw(st.integers(2, 5)), draw(st.floats(0.01, 20)))
    return Posterior(random.dirichlet(concentration, draw(st.integers(1, 50))))


@given(posteriors())
def test_entropy_and_its_split_are_scipys(posterior):
    classes = posterior.draws.shape[1]
    assert posterior.entropy_bits == pytest.approx(stats.entropy(posterior.mean, base=2), abs=1e-9)
    assert posterior.entropy == pytest.approx(stats.entropy(posterior.mean, base=classes), abs=1e-9)
    information = np.mean([stats.entropy(draw, posterior.mean, base=classes) for draw in posterior.draws])
    assert posterior.epistemic == pytest.approx(information, abs=1e-9)
    assert posterior.epistemic >= 0
    assert posterior.aleatoric + posterior.epistemic == pytest.approx(posterior.entropy)


@given(posteriors())
def test_the_parts_of_the_variance_add_up(posterior):
    parts = posterior.aleatoric_variance + posterior.epistemic_variance
    assert parts == pytest.approx(posterior.variance, abs=1e-12)


def test_disagreement_is_epistemic_and_shared_doubt_is_aleatoric():
    disagreeing, doubting = Posterior(np.eye(5)), Posterior(np.full((5, 5), 0.2))
    assert (disagreeing.aleatoric, disagreeing.epistemic) == pytest.approx((0, 1))
    assert (doubting.aleatoric, doubting.epistemic) == pytest.approx((1, 0))


@pytest.mark.parametrize("level", [0.5, 0.95, 0.975])
def test_draws_of_a_beta_give_its_moments_and_interval(level):
    beta = stats.beta(3, 7)
    probability = Probability(beta.ppf(np.linspace(0, 1, 20_001)[1:-1]))
    assert probability.interval(level) == pytest.approx(beta.interval(level), abs=1e-3)
    assert (probability.mean, probability.deviation) == pytest.approx((beta.mean(), beta.std()), abs=1e-3)


def test_classes_are_summed_within_each_draw():
    posterior = Posterior(np.array([[0.2, 0.8, 0.0], [0.2, 0.0, 0.8]]))
    assert posterior.at_least(1).interval() == pytest.approx((0.8, 0.8))


def test_a_level_in_percent_is_refused():
    with pytest.raises(ValueError, match=r"such as 0\.95"):
        Posterior(np.eye(2)).interval(95)
