import csv
import io
import random

import cv2
import numpy as np
import pypdfium2
import pytest

from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.letters.printing import print_reports, print_visit
from posterior_pole.clinic.exports.selection import finished_reports
from posterior_pole.clinic.records.corrections import amend_case, amend_patient
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import EyeGrade
from signing import sign_visit
from support import diseased, other_eye, retina


def pictures(pdf, page=0):
    found = pypdfium2.PdfDocument(pdf)[page].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    return [np.asarray(picture.get_bitmap().to_pil().convert("L"), float) for picture in found]


def test_a_letter_gives_the_clinic_the_patient_each_eye_and_the_action_on_one_page(store, visit, pages):
    save_settings(store, Settings(clinic_name="Riverside Eyes", clinic_address="1 Mill Lane\nTel. 555"))
    case = visit()
    amend_patient(store, case.patient.id, "7", "Zoë Παππάς-Иванова", "Me")
    left = EyeGrade(
        2, True, True, centre_involved=True, laser_scars=True, other_disease=frozenset({"glaucoma"})
    )
    sign_visit(store, case, reviewer="Łukasz", note="word " * 100, left=left)
    (text,) = pages(pdf := print_visit(store, case.id))
    for words in (
        "Riverside Eyes 1 Mill Lane Tel. 555",
        "Name Zoë Παππάς-Иванова Patient ID 7 Photographed on 2025-03-04",
        "Refer: to be seen by 2025-04-04",
        "Right eye Left eye No retinopathy (grade 0) No maculopathy Moderate NPDR (grade 2)",
        "Maculopathy involving the centre Cataract Laser scars Suspected glaucoma",
        "Signed by Łukasz",
    ):
        assert words in text
    assert not any(words in text for words in ("Provisional", "amended", "[U+"))
    assert len(pictures(pdf)) == 2
    assert print_visit(store, case.id) == pdf


def test_a_letter_names_no_file_and_follows_a_corrected_patient_and_eye(store, photograph, pages):
    case = photograph("folder/XQ4242_left.png")
    amend_case(store, case.id, "77", Eye.RIGHT, case.taken, "Me")
    sign_visit(store, case, 3)
    (text,) = pages(print_visit(store, case.id))
    assert not any(words in text for words in ("XQ4242", "left.", "folder", ".png"))
    assert "Severe NPDR (grade 3) No maculopathy Not assessed" in text
    assert "Urgent referral: to be seen by" in text


def test_an_ungradable_visit_does_not_reassure(store, visit, pages):
    sign_visit(store, case := visit(), left=None)
    (text,) = pages(print_visit(store, case.id))
    assert all(words in text for words in ("Retake by", "has not been ruled out", "Could not be graded"))
    assert "do not need" not in text


def test_the_retake_is_printed_and_the_posteriors_are_a_second_page(store, graded, pages):
    retake = other_eye(retina())
    case, *_ = graded(
        {"7_R_1.png": cv2.GaussianBlur(retake, (0, 0), 14), "7_R_2.png": retake, "7_L.png": diseased()}
    )
    sign_visit(store, case, left=2)
    pdf = print_visit(store, case.id, posteriors=True, mark="Simulated")
    first, second = pages(pdf)
    right, left = (np.abs(np.diff(picture)).mean() for picture in pictures(pdf))
    assert right > 0.6 * left
    assert "Referable" not in first
    assert (second.count("Referable (2-4)"), second.count("screening/"), len(pictures(pdf, 1))) == (2, 2, 2)
    assert all(page.startswith("Simulated") for page in (first, second))


@pytest.mark.parametrize(
    "name", ["张伟", "山田 たろう", "김민준", "श्रीकृष्ण", "রবীন্দ্রনাথ", "ராமானுஜன்", "አበበ", "محمد", "שרה"]
)
def test_a_name_prints_as_typed(store, visit, pages, name):
    amend_patient(store, (case := visit()).patient.id, "7", name, "Me")
    assert name in pages(print_visit(store, case.id))[0]


@pytest.mark.parametrize("name", ["محمد", "שרה"])
def test_a_right_to_left_name_starts_on_the_right(store, visit, name):
    amend_patient(store, (case := visit()).patient.id, "7", name, "Me")
    text = pypdfium2.PdfDocument(print_visit(store, case.id))[0].get_textpage()
    first, last = (text.get_charbox(text.search(letter).get_next()[0])[0] for letter in (name[1], name[-1]))
    assert first > last


def test_a_character_that_no_font_has_is_spelt_out(store, visit, pages):
    amend_patient(store, (case := visit()).patient.id, "1\u202e23", "𠮷田", "Me")
    (text,) = pages(print_visit(store, case.id))
    assert all(words in text for words in ("[U+20BB7]田", "cannot print", "Patient ID 123"))


def test_users_text_stays_text(store, visit, pages):
    note = '#panic("x") *a* _b_ <c> $d$ @e `f` \\ ] -- // "g"'
    sign_visit(store, case := visit(), note=note)
    assert note in pages(print_visit(store, case.id))[0]


def test_any_text_prints_and_stays_within_the_page(store, visit):
    case, draw = visit(), random.Random(0)
    for highest in (0x7F, 0x600, 0x1100, 0xD7FF):
        note = "W" * 200 + "".join(chr(draw.randint(1, highest)) for _ in range(700))
        sign_visit(store, case, note=note, reviewer="Ж" * 80)
        for page in pypdfium2.PdfDocument(print_visit(store, case.id)):
            assert page.render().to_numpy()[:, -20:].min() == 255


def test_an_unfinished_visits_letter_is_provisional_and_gives_no_advice(store, visit, photograph, pages):
    case = visit()
    (unsigned,) = pages(print_visit(store, case.id))
    sign_visit(store, case)
    photograph("7_R_2025-03-04 (2).png", "urgent")
    (reopened,) = pages(print_visit(store, case.id))
    assert "A photograph was added after signing" in reopened
    assert "So far: Urgent" in reopened
    for text in (unsigned, reopened):
        assert text.startswith("Provisional")
        assert not any(words in text for words in ("due", "do not need"))
    assert finished_reports(store) == []


def test_no_export_gives_a_masked_visit_away(store, graded, pages):
    save_settings(store, Settings(masked_share=1))
    (case,) = graded({"7_L.png": diseased()})
    (text,) = pages(print_visit(store, case.id, posteriors=True))
    assert "Not graded yet" in text
    assert not any(words in text for words in ("Model", "Refer", "grade 2"))
    (row,) = csv.DictReader(io.StringIO(export_csv(store).decode("utf-8-sig")))
    assert not any(value for name, value in row.items() if name.startswith("model"))
    assert sign_visit(store, case, 0).masked
    assert finished_reports(store) == []  # It awaits a second look.


def test_a_days_letters_each_start_a_page_of_their_own(store, visit, pages):
    for patient, day in (("7", "2025-03-04"), ("8", "2025-03-04"), ("9", "2025-03-05")):
        sign_visit(store, case := visit(patient, day))
    day = case.taken.replace(day=4)
    first, second = pages(print_reports(store, finished_reports(store, day, day)))
    assert ("Patient ID 7" in first, "Patient ID 8" in second, second.endswith("Page 1")) == (True,) * 3
