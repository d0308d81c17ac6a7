"""A file's format does not change its decision, and what cannot be graded is never cleared."""

import csv
import shutil

import numpy as np
import pytest

from exports import LAYOUTS, LOSSY, SAME_PIXELS
from posterior_pole import Decision, Photograph, Upload, read
from posterior_pole.cli.main import main
from posterior_pole.referral.clinician_grade import REFERRALS
from spoilt import SPOILT, enlarged
from support import dicom_bytes, diseased, encoded, retina


def test_the_same_pixels_give_the_same_numbers_in_any_form(grader):
    clean = grader.grade(Photograph(diseased()))
    forms = ("TIFF, 16-bit", "DICOM, planar")  # The reader's tests show that the rest give these pixels too.
    for result in grader.grade_all(Upload(form, SAME_PIXELS[form](diseased())) for form in forms):
        np.testing.assert_allclose(
            result.retinopathy.draws, clean.retinopathy.draws, atol=1e-3, err_msg=result.name
        )


@pytest.mark.parametrize("form", ["JPEG", "JPEG, CMYK", "WebP", "JPEG 2000, sYCC", *LAYOUTS])
def test_away_from_a_threshold_the_form_changes_no_decision(grader, form):
    for decisions, pixels in (([Decision.ROUTINE], retina()), (REFERRALS, diseased())):
        source = Upload(form, LOSSY[form](pixels)) if form in LOSSY else Photograph(LAYOUTS[form](pixels))
        assert grader.grade(source).decision in decisions


@pytest.fixture(scope="module")
def camera(grader, data):
    """Return real photographs, and their mean probability of referable retinopathy."""
    eyes = [read(file, at_least=700).pixels for file in sorted(data.glob("camera/*.jpg"))]
    return eyes, np.mean([one.referable.mean for one in grader.grade_all(map(Photograph, eyes))])


@pytest.mark.slow
@pytest.mark.parametrize("form", ["JPEG", "white surround", "text in a corner"])
def test_real_photographs_do_not_drift(grader, camera, form):
    eyes, before = camera
    changed = (
        Upload(form, LOSSY[form](one)) if form in LOSSY else Photograph(LAYOUTS[form](one)) for one in eyes
    )
    after = np.mean([one.referable.mean for one in grader.grade_all(changed)])
    assert after == pytest.approx(before, abs=0.03)


@pytest.mark.parametrize("kind", SPOILT)
def test_what_cannot_be_graded_gets_no_grade(grader, kind):
    result = grader.grade(Photograph(SPOILT[kind](retina())))
    assert result.decision is not Decision.ROUTINE
    assert result.grade is None


def test_an_enlarged_thumbnail_is_not_cleared(grader):
    result = grader.grade(Photograph(enlarged(retina(), 112)))
    assert result.decision in (Decision.UNCERTAIN, Decision.UNGRADABLE)


def test_a_wide_field_photograph_is_never_cleared_but_its_disease_is_referred(grader):
    well, sick = (
        grader.grade(Upload("eye", dicom_bytes(pixels, HorizontalFieldOfView=133)))
        for pixels in (retina(), diseased())
    )
    assert well.decision is Decision.UNCERTAIN
    assert "wide-field" in well.reason
    assert sick.decision in REFERRALS


def test_names_and_junk_files_change_nothing(tmp_path):
    folder = tmp_path / "Clínica 眼科 عين" / "sub folder"
    folder.mkdir(parents=True)
    names = ["EYE.JPG", "ojo á.png", "眼.tiff", "IM0001", "wrong.dcm"]
    for name in names:
        (folder / name).write_bytes(encoded(diseased()))
    for junk in ("Thumbs.db", ".DS_Store", "._EYE.JPG", "desktop.ini"):
        (folder / junk).write_bytes(b"\0\5\26\7")
    shutil.copytree(folder, folder.parent / "__MACOSX")
    assert main(["grade", str(folder.parent), "--output", str(tmp_path / "grades.csv")]) == 0
    rows = list(csv.DictReader((tmp_path / "grades.csv").read_text("utf-8").splitlines()))
    assert sorted(row.pop("file") for row in rows) == sorted(str(folder / name) for name in names)
    assert all(row == rows[0] for row in rows)
