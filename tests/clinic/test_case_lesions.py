import numpy as np
import pytest

import dusty
from posterior_pole.clinic.cameras.dust import update_profiles
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.review.lesions import lesions_of
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.inference.lesions import finder
from posterior_pole.referral.decision import Decision, Verdict
from support import diseased


@pytest.fixture(autouse=True)
def red_everywhere(monkeypatch):
    """The network is replaced by one that gives every pixel a faint chance of a microaneurysm."""
    monkeypatch.setattr(finder, "open_segmenter", lambda *_: lambda _: np.full((4, 1280, 1280), 0.1, "f"))
    monkeypatch.setattr(finder, "shipped_finder", finder.LesionFinder)


def test_only_a_readable_case_that_is_not_masked_has_lesions_and_asking_records_nothing(store, graded, cases):
    (case,) = graded({"1_left.png": diseased()})
    assert lesions_of(store, case.id).width == 700
    assert not cases()[0].shown
    assert lesions_of(store, case.id + 1) is None
    save_settings(store, Settings(masked_share=1))
    assert lesions_of(store, case.id) is None
    save_settings(store, Settings(masked_share=0))
    store.originals.path(case.file).write_bytes(b"spoilt")
    assert lesions_of(store, case.id) is None


@pytest.mark.slow
def test_a_cases_lesions_leave_out_its_cameras_dust(store, graded):
    case = graded({eye.name: eye.pixels for eye in dusty.eyes(40)} | {"50_left.png": dusty.eye(50)})[-1]
    update_profiles(store)
    with store.writing() as database:  # A drawn eye may not pass for a fundus.
        add_decision(database, case.id, "", Verdict(Decision.ROUTINE, ("it is drawn",)))
    chances = lesions_of(store, case.id).maps["microaneurysm"].resized(dusty.HEIGHT, dusty.WIDTH)
    assert [chances[y, x] for x, y in dusty.DUST] == [0, 0, 0]
    assert all(chances[y, x] > 0 for x, y in dusty.OTHER_DUST)
