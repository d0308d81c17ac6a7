"""The shipped model knows what damage can hide, says what is wrong, and scores cataract."""

from statistics import NormalDist

import cv2
import numpy as np
import pytest

from posterior_pole import Decision, Photograph
from posterior_pole.imaging import degrade
from posterior_pole.imaging.damage import damage
from posterior_pole.inference.cataract_score import CataractScore
from posterior_pole.inference.table import as_row
from support import diseased, retina, upload

EYE = diseased(side=448, spots=8)
HIDING = {
    "blur with grain": {"defocus": 0.6, "grain": 0.35},
    "a blocky enlargement as JPEG": {"enlargement": 0.7, "JPEG": 0.05},
    "heavy compression": {"JPEG": 0.85},
    "darkness": {"underexposure": 0.7, "JPEG": 0.1},
}


def damaged(pixels, strengths):
    return Photograph(damage(pixels, strengths, np.random.default_rng(0)))


@pytest.mark.parametrize("method", ["mc-dropout", "mfvi"])
@pytest.mark.parametrize("strengths", HIDING.values(), ids=HIDING)
def test_damage_widens_the_posterior_and_never_clears_a_referable_eye(grader, method, strengths):
    def width(result):
        return np.ptp(np.log(result.referable.interval()))

    grader = grader.using(method)
    assert grader.grade(Photograph(EYE)).decision is Decision.REFER
    assert grader.grade(damaged(EYE, strengths)).decision is not Decision.ROUTINE
    assert width(grader.grade(damaged(retina(448), strengths))) > width(grader.grade(Photograph(retina(448))))


@pytest.mark.parametrize("method", ["mc-dropout", "mfvi"])
def test_the_interval_of_a_blurred_eye_reaches_the_answer_that_the_blur_hid(grader, method):
    blurred = grader.grade(damaged(EYE, {"defocus": 0.8, "grain": 0.35}))
    assert grader.using("deterministic").regrade(blurred).referable.mean < grader.policy.refer
    assert grader.using(method).regrade(blurred).referable.interval()[1] > 0.5


def test_the_deterministic_method_has_no_damage_model(grader):
    result = grader.using("deterministic").grade(damaged(EYE, {"defocus": 0.6}))
    assert (len(result.retinopathy.draws), result.inputs.damage, result.inputs.causes) == (1, 0, {})


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("defocus", "out of focus"),
        ("underexposure", "too dark"),
        ("overexposure", "too bright"),
        ("JPEG", "compressed"),
        ("shadow", "partly covered"),
        ("grain", "grainy"),
    ],
)
def test_a_poor_picture_is_blamed_on_its_fault_and_not_on_a_cataract(grader, kind, words):
    reason = grader.grade(damaged(diseased(side=448), {kind: 0.95})).reason
    assert words in reason
    assert "probably cataract" not in reason


@pytest.mark.parametrize(("light", "sigma"), [(1, 60), (1, 120), (0.06, 5), (0.02, 0), (0, 3), (0, 10)])
def test_no_method_takes_noise_or_darkness_for_a_cataract(grader, light, sigma):
    pixels = degrade.add_noise(degrade.darken(retina(), light), sigma, np.random.default_rng(0))
    result = grader.grade(Photograph(pixels))
    for method in grader.model.card.methods:
        regraded = grader.using(method).regrade(result)
        assert regraded.decision is not Decision.ROUTINE
        assert "cataract" not in regraded.reason


def test_a_black_frame_is_blank_and_an_enhanced_retina_is_a_fundus(grader):
    assert grader.grade(Photograph(0 * retina())).reason == "The picture is blank; retake it."
    equalised = cv2.merge([cv2.createCLAHE(4).apply(channel) for channel in cv2.split(retina())])
    less_its_mean = cv2.addWeighted(retina(), 4, degrade.defocus(retina(), 20), -4, 128)
    for pixels in (equalised, less_its_mean):
        assert grader.grade(Photograph(pixels)).decision is not Decision.NOT_FUNDUS


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_of_any_brightness_has_no_cataract_score(grader, level):
    result = grader.grade(Photograph(np.full_like(retina(), level)))
    assert result.cataract_score is None
    assert as_row(result)["cataract_severity"] is None


def test_the_cataract_score_rises_with_haze_and_reaches_the_csv(grader):
    views = [degrade.haze(degrade.defocus(retina(), 0.1 + 3 * share), share) for share in (0, 0.4, 0.8)]
    rows = [as_row(grader.grade(upload(view))) for view in views]
    scores = [row["cataract_score"] for row in rows]
    assert scores[0] < scores[1] < scores[2]
    assert (rows[0]["cataract_severity"], rows[0]["decision"]) == ("none", "routine")
    assert rows[2]["cataract_severity"] in ("moderate", "severe")
    assert rows[2]["cataract_score_low"] < scores[2] <= rows[2]["cataract_score_high"]


@pytest.mark.parametrize(
    ("mean", "text"),
    [
        (-1, "none, 0.0 of 10 (0.0-1.0)"),
        (2.96, "mild, 3.0 of 10 (1.0-4.9)"),
        (5, "moderate, 5.0 of 10 (3.0-7.0)"),
        (9, "severe, 9.0 of 10 (7.0-10.0)"),
    ],
)
def test_a_score_is_clipped_to_its_scale_and_named_as_it_is_shown(mean, text):
    assert str(CataractScore(NormalDist(mean, 1))) == text
