import numpy as np
import pytest

from posterior_pole.imaging.damage import DAMAGE, another_view, damage, generator_for, random_mixture
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.io.reader import Photograph
from posterior_pole.terms import CAUSES
from support import retina

EYE = frame(Photograph(retina()), Framing()).pixels


@pytest.mark.parametrize("kind", DAMAGE)
def test_stronger_damage_changes_more_and_is_the_same_every_time(kind):
    def damaged(strength):
        pixels = damage(EYE, {kind: strength}, generator_for(EYE, 1))
        return frame(Photograph(pixels), Framing()).pixels.astype(int)

    mild, heavy = (np.abs(damaged(strength) - EYE).mean() for strength in (0.1, 0.9))
    assert 0 < mild < heavy
    assert np.array_equal(damaged(0.5), damaged(0.5))


@pytest.mark.parametrize("level", [0, 255])
def test_every_kind_takes_a_blank_picture(level):
    blank = np.full_like(EYE, level)
    for kind in DAMAGE:
        assert damage(blank, {kind: 1}, generator_for(blank)).dtype == np.uint8


def test_mixtures_use_every_kind_but_those_kept_for_judging():
    random = np.random.default_rng(0)
    drawn = {kind for _ in range(500) for kind in random_mixture(random)}
    assert drawn == {name for name, kind in DAMAGE.items() if kind.weight} < set(DAMAGE)
    assert {DAMAGE[kind].cause for kind in drawn} - {None} == set(CAUSES)


def test_another_view_keeps_the_whole_retina():
    for seed in range(12):
        view = another_view(EYE, np.random.default_rng(seed))
        assert not np.array_equal(view, EYE)
        assert view.mean() == pytest.approx(EYE.mean(), rel=0.01)
