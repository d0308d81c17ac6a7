import dataclasses
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import skimage.data
import torch

from posterior_pole import Decision, Failure, Grader, Photograph, Upload
from posterior_pole.imaging import degrade
from posterior_pole.options import Method
from support import bordered, diseased, retina, upload


@pytest.mark.parametrize("method", Method)
def test_each_method_clears_a_healthy_eye_and_refers_a_sick_one(grader, method):
    other = grader.using(method)
    healthy, sick = other.grade(Photograph(retina())), other.grade(Photograph(diseased()))
    assert (healthy.decision, healthy.grade) == (Decision.ROUTINE, 0)
    assert sick.decision in (Decision.REFER, Decision.URGENT)
    assert sick.retinopathy.draws.shape == (1 if method is Method.DETERMINISTIC else 300, 5)
    assert (sick.retinopathy.epistemic > 1e-4) == (method is not Method.DETERMINISTIC)


def test_a_photograph_gets_the_same_answer_alone_in_any_batch_and_from_any_thread(grader):
    files = [upload(diseased(seed=seed, spots=seed)) for seed in range(6)]
    fresh = Grader()
    alone = [fresh.grade(file) for file in files]
    with ThreadPoolExecutor(4) as threads:
        runs = [
            list(grader.grade_all(files)),
            list(grader.grade_all(files[::-1]))[::-1],
            threads.map(grader.grade, files),
        ]
    tolerance = 0.01 if torch.cuda.is_available() else 1e-6
    for run in runs:
        for one, other in zip(alone, run, strict=True):
            assert one.retinopathy.mean == pytest.approx(other.retinopathy.mean, abs=tolerance)


def test_grading_leaves_the_callers_random_numbers_alone():
    state = torch.get_rng_state()
    Grader(draws=20).grade(Photograph(retina()))
    assert torch.equal(state, torch.get_rng_state())


def test_a_bad_file_keeps_its_place_and_stops_nothing(grader):
    outcomes = list(
        grader.grade_all([Upload("a.jpg", b""), upload(retina()), "missing.jpg", upload(diseased())])
    )
    assert [isinstance(outcome, Failure) for outcome in outcomes] == [True, False, True, False]
    assert outcomes[0].error.startswith("a.jpg: it is empty")
    assert outcomes[1].referable.mean < outcomes[3].referable.mean


def test_an_endless_stream_is_read_only_a_little_ahead(grader):
    taken = []

    def endless():
        while True:
            taken.append(Upload("a.jpg", b""))
            yield taken[-1]

    next(grader.grade_all(endless()))
    assert len(taken) <= 64


def test_own_thresholds_decide_and_are_recorded(grader):
    strict = grader.using(grader.method, dataclasses.replace(grader.policy, refer=0.0))
    result = strict.grade(Photograph(retina()))
    assert result.decision is Decision.REFER
    assert result.model == f"{grader.name}+own-thresholds"


UNREADABLE = {
    "black": np.zeros((600, 800, 3), np.uint8),
    "white": np.full((600, 800, 3), 255, np.uint8),
    "greyscale": retina()[..., [1, 1, 1]],
    "sepia": (retina()[..., [1]] * np.array([1.0, 0.8, 0.6])).astype(np.uint8),
    "swapped channels": retina()[..., ::-1],
    "tiny": retina(96),
    "thumbnail": retina(256),
    "enlarged from tiny": cv2.resize(retina(64), (900, 900)),
    "two eyes": np.hstack([retina(), retina()]),
    "four eyes": np.tile(retina(), (2, 2, 1)),
    "half an eye": retina()[:, :330],
    "defocused": degrade.defocus(retina(448), 4),
    "shaken": degrade.shake(retina(448), 21, 30),
    "dark": degrade.darken(retina(448), 0.06),
    "overcompressed": degrade.overcompress(retina(448), 6),
}


@pytest.mark.parametrize("kind", UNREADABLE)
def test_what_cannot_be_graded_is_never_routine(grader, kind):
    assert grader.grade(Photograph(UNREADABLE[kind])).decision is not Decision.ROUTINE


@pytest.mark.parametrize(
    "name", ["astronaut", "chelsea", "coffee", "immunohistochemistry", "hubble_deep_field"]
)
def test_what_is_no_fundus_gets_no_verdict(grader, name):
    result = grader.grade(Photograph(getattr(skimage.data, name)()))
    assert result.decision not in (Decision.ROUTINE, Decision.REFER, Decision.URGENT)


@pytest.mark.parametrize("shade", [0, 120, 255])
def test_the_surround_does_not_change_the_decision(grader, shade):
    for pixels in (retina(), diseased()):
        exported = bordered(pixels, 40, 10, 260, 120)
        exported[exported.max(axis=2) < 25] = shade
        one, other = grader.grade(Photograph(pixels)), grader.grade(Photograph(exported))
        assert one.referable.mean == pytest.approx(other.referable.mean, abs=0.2)
        assert (one.decision is Decision.ROUTINE) == (other.decision is Decision.ROUTINE)
