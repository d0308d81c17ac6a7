"""The answers are the shipped model's, so new weights that spoil the talk fail here."""

from itertools import combinations, product

import numpy as np
import pytest

from posterior_pole import Decision
from posterior_pole.demo.alterations import Alterations
from posterior_pole.demo.dust import SPECK
from posterior_pole.demo.photographs import HEALTHY
from posterior_pole.demo.steps import STEPS

DAMAGE = ("noise", "blur", "darkness", "haze")
TENTHS = (0.1, 0.3, 0.5, 0.7, 0.9)


@pytest.fixture
def step(scene_grader):
    return lambda name: scene_grader.scene(HEALTHY.file, STEPS[name])


@pytest.fixture
def decide(scene_grader):
    return lambda **changes: scene_grader.scene(HEALTHY.file, Alterations(**changes)).result.decision


def test_blur_widens_the_posterior_while_the_deterministic_head_is_sure_and_wrong(step):
    sharp, blurred = step("Lesions"), step("Blurred")
    assert (sharp.result.decision, blurred.result.decision) == (Decision.REFER, Decision.UNGRADABLE)
    assert np.ptp(sharp.result.referable.interval()) < 0.35
    assert np.ptp(blurred.result.referable.interval()) > 0.9
    assert blurred.deterministic.retinopathy.mean[0] > 0.7


def test_haze_raises_cataract(step):
    assert step("Healthy").result.cataract.mean < 0.05
    assert "probably cataract" in step("Cataract").result.reason


def test_a_speck_stops_a_healthy_eye_from_being_cleared_until_the_profile_explains_it(step):
    decisions = [step(name).result.decision for name in ("Healthy", "Dust", "Profile")]
    assert decisions == [Decision.ROUTINE, Decision.UNCERTAIN, Decision.ROUTINE]
    ((x, y, _),) = step("Profile").specks
    assert (x, y) == pytest.approx(SPECK, abs=0.005)
    assert np.array_equal(step("Profile").pixels, step("Dust").pixels)


def test_the_profile_does_not_explain_lesions_away(decide):
    assert decide(lesions=0.2, dust=True, profile=True) is Decision.REFER


@pytest.mark.slow
def test_lesions_are_never_cleared_and_mostly_referred_wherever_a_click_puts_them(decide):
    places = [place for place in product(TENTHS, TENTHS) if np.hypot(*np.subtract(place, 0.5)) < 0.5]
    decisions = {place: decide(lesions=0.5, around=place) for place in places}
    assert [place for place, one in decisions.items() if one is Decision.ROUTINE] == []
    assert np.mean([one in (Decision.REFER, Decision.URGENT) for one in decisions.values()]) > 0.8


@pytest.mark.slow
def test_no_damage_has_a_painted_eye_cleared(decide):
    damages = [{name: strength} for name, strength in product(DAMAGE, (0.25, 0.5, 0.75, 1))]
    damages += [dict.fromkeys(pair, 0.4) for pair in combinations(DAMAGE, 2)]
    pairs = [{"lesions": lesions, **damage} for lesions, damage in product((0.2, 0.5), damages)]
    assert [changes for changes in pairs if decide(**changes) is Decision.ROUTINE] == []
