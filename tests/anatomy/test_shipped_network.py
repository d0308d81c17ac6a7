"""The shipped network, on a left eye from a camera that it never saw."""

import csv
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from posterior_pole import Decision, Photograph
from posterior_pole.anatomy.card import load_network
from posterior_pole.anatomy.landmarks import FieldCentre
from posterior_pole.anatomy.locator import FOLDER, locate
from posterior_pole.cli.main import main
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.identity import Eye
from support import bordered, diseased, encoded, retina, upload

DISC, FOVEA, DIAMETER = (0.155, 0.46), (0.503, 0.497), 0.14
"""These were read off the photograph, in shares of its side."""


def anatomy_of(pixels):
    return locate(frame(Photograph(np.ascontiguousarray(pixels)), Framing(quality=None)))


def narrow_field(x, y, radius, side=1400):
    rows, columns = np.indices((side, side)) / side
    return retina(side) * (np.hypot(columns - x, rows - y) < radius)[..., None]


@pytest.mark.parametrize("pixels", [retina(), diseased(), retina(300), retina() // 3], ids=range(4))
def test_the_disc_and_the_fovea_are_found(pixels):
    seen = anatomy_of(pixels)
    assert math.dist((seen.disc.x, seen.disc.y), DISC) < DIAMETER / 4
    assert math.dist((seen.fovea.x, seen.fovea.y), FOVEA) < DIAMETER / 4
    assert seen.disc_diameter == pytest.approx(DIAMETER, rel=0.2)
    assert (seen.eye, seen.field, seen.shows_macula) == (Eye.LEFT, FieldCentre.MACULA, True)


def test_a_mirrored_eye_in_wide_borders_is_the_other_eye_at_the_mirrored_place():
    seen = anatomy_of(bordered(retina()[:, ::-1], top=100, left=300))
    assert seen.contradicts(Eye.LEFT)
    assert math.dist(seen.disc.in_pixels(1000, 800), (1000 - 700 * DISC[0], 100 + 700 * DISC[1])) < 25
    assert 1000 * seen.disc_diameter == pytest.approx(700 * DIAMETER, rel=0.2)


@pytest.mark.parametrize("middle", [(0.22, 0.48), (0.5, 0.22), (0.76, 0.6), (0.4, 0.77)])
def test_a_field_that_misses_the_fovea_has_no_macula(middle):
    seen = anatomy_of(narrow_field(*middle, radius=0.21))
    assert (seen.fovea, seen.shows_macula) == (None, False)


def test_a_featureless_field_contradicts_neither_eye():
    seen = anatomy_of(narrow_field(0.5, 0.5, radius=0.45).any(-1, keepdims=True) * np.uint8([170, 90, 50]))
    assert not any(map(seen.contradicts, Eye))
    assert seen.disc is None


@pytest.mark.slow
def test_the_outlines_come_with_the_landmarks_in_pixels(grader):
    lesions = grader.lesions(upload(bordered(retina(), left=300)))
    assert math.dist(lesions.disc, (300 + 700 * DISC[0], 700 * DISC[1])) < 25
    assert math.dist(lesions.fovea, (300 + 700 * FOVEA[0], 700 * FOVEA[1])) < 25


def test_a_lone_photograph_without_its_macula_is_not_cleared(grader):
    result = grader.grade(upload(narrow_field(0.22, 0.48, radius=0.21)))
    assert (result.anatomy.field, result.anatomy.eye) == (FieldCentre.DISC, Eye.LEFT)
    assert result.verdict.lacks_macula
    assert result.decision is not Decision.ROUTINE


def test_what_is_no_fundus_has_no_anatomy(grader):
    assert grader.grade(upload(np.zeros((500, 500, 3), np.uint8))).anatomy is None
    assert grader.grade(upload(retina()[..., [1, 1, 1]].copy())).anatomy is None


def test_loading_leaves_the_callers_random_numbers_alone():
    before = torch.get_rng_state()
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(load_network, [FOLDER] * 8))
    assert torch.equal(before, torch.get_rng_state())


def test_grade_flags_a_contradicted_eye_and_keeps_it_as_stated(tmp_path, capsys):
    files = [tmp_path / name for name in ("7_left.png", "8_right.png", "eye.png")]
    for file in files:
        file.write_bytes(encoded(retina()))
    assert main(["grade", *map(str, files), "--output", str(tmp_path / "grades.csv")]) == 0
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig") as stream:
        rows = [(row["eye"], row["eye_seen"], row["eye_mismatch"]) for row in csv.DictReader(stream)]
    assert rows == [("left", "left", "0"), ("right", "left", "1"), ("", "left", "")]
    (flag,) = [line for line in capsys.readouterr().out.splitlines() if "looks like a left eye" in line]
    assert "8_right.png" in flag
