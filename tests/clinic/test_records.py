import csv
import io

import pypdfium2

from posterior_pole import Decision
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.pdf import report
from posterior_pole.clinic.records.corrections import amend_patient
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.referral.clinician_grade import ClinicianGrade
from support import diseased, retina

POSITIVE = ClinicianGrade(Decision.REFER, 2, True, None)


def pdf_text(store, case):
    (page,) = pypdfium2.PdfDocument(report(store, case.patient.id))
    return " ".join(page.get_textpage().get_text_range().split())


def test_the_report_has_both_eyes_their_maps_and_the_sign_off_on_one_page(store, graded):
    left, *_ = graded({"7_L.png": diseased(), "7_R.png": retina(), "7_R_2024-05-06.png": retina(600)})
    amend_patient(store, left.patient.id, "7", "Zoë Παππάς-Иванова", "Me")
    sign(store, left.id, POSITIVE, "Łukasz", "<b>dots</b> & blots " + "word " * 190)
    text = pdf_text(store, left)
    for words in (
        "Zoë Παππάς-Иванова",
        "Referral: to be seen in 3-6 months",
        "Signed by Łukasz",
        "<b>dots</b> & blots",
    ):
        assert words in text
    for words in ("Provisional", "Not signed", "2024-05-06: not cleared", "screening/mc-dropout@"):
        assert words in text
    assert text.count("Severe NPDR") == 2
    assert "Moderate NPDR (grade 2), maculopathy." in text
    (page,) = pypdfium2.PdfDocument(report(store, left.patient.id))
    assert len(list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))) == 4


def test_a_letter_that_cannot_be_printed_is_spelt_out(store, graded):
    (case,) = graded({"7_L.png": b"no picture"})
    amend_patient(store, case.patient.id, "7", "张 ש", "Me")
    text = pdf_text(store, case)
    for words in ("[U+5F20] [U+05E9]", "cannot print", "Left eye only", "not a picture in a known format"):
        assert words in text


def test_no_export_gives_a_masked_case_away(store, graded):
    save_settings(store, Settings(masked_share=1))
    (case,) = graded({"7_L.png": diseased()})
    assert "hidden until the visit is signed" in pdf_text(store, case)
    assert "Referable (2-4)" not in pdf_text(store, case)
    (row,) = csv.DictReader(io.StringIO(export_csv(store).decode("utf-8-sig")))
    assert not any(value for name, value in row.items() if name.startswith("model"))
    assert sign(store, case.id, POSITIVE, "Me").masked
