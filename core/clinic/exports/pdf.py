"""Write a patient's report as a PDF, with one visit on one page."""

import io
from datetime import date
from typing import Any

from reportlab.lib.pagesizes import A4
from reportlab.platypus import Flowable, HRFlowable, KeepInFrame, Paragraph, SimpleDocTemplate, Spacer, Table

from posterior_pole.clinic.exports.pdf_drawings import FAINT
from posterior_pole.clinic.exports.pdf_eye import eye_column
from posterior_pole.clinic.exports.pdf_styles import BODY, HEADING, OUTCOME, SMALL, TITLE, UNPADDED
from posterior_pole.clinic.exports.pdf_text import FOOTNOTE, TextEscaper
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.masking import visits_to_show
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.recall import follow_up
from posterior_pole.terms import NOTICE

MARGIN, GUTTER = 36, 18
WIDTH, HEIGHT = (length - 2 * MARGIN - 12 for length in A4)
COLUMN_WIDTH = (WIDTH - GUTTER) / 2
MOST_LISTED = 6

REFERRAL_NAMES: dict[str, str] = {Decision.URGENT: "Urgent referral", Decision.REFER: "Referral"}
LEGEND = (
    "NPDR is non-proliferative and PDR is proliferative diabetic retinopathy. “Routine” means that no "
    "referable retinopathy was seen, not that the eye is healthy. Cyan marks where the model found evidence "
    "of retinopathy; it does not outline lesions. Each histogram shows the model's repeated estimates of one "
    "probability on a log-odds scale, with their mean and 95% credible interval in black and the threshold "
    "in red. The interval widens when a poor picture may hide lesions, but the model can still be wrong."
)


def report(store: Store, patient_id: int, taken: date | None = None) -> bytes:
    """Return the PDF of the patient's visit on that day, or of their latest visit."""
    visits = visits_to_show(store, patient_id)
    visit = next((candidate for candidate in visits if taken in (None, candidate.taken)), None)
    if visit is None:
        raise EntryError("This visit has been moved or deleted.")
    escape, pictured = TextEscaper(), _worst_of_each_eye(visit)
    columns = [
        eye_column(store, case, COLUMN_WIDTH, escape) if case else _empty_column(visit, eye)
        for eye, case in pictured.items()
    ]
    rows = [[left, "", right] for left, right in zip(*columns, strict=True)]
    other_cases = [case for case in visit.cases if case not in pictured.values()]
    story = [
        *_heading(visit, escape),
        Table(rows, [COLUMN_WIDTH, GUTTER, COLUMN_WIDTH], style=UNPADDED),
        *_list("Other photographs of this visit", [_summary(case.eye_label, case) for case in other_cases]),
        *_list("Other visits", [_summary(str(other.taken), other) for other in visits if other is not visit]),
        HRFlowable(width="100%", color=FAINT, spaceBefore=4, spaceAfter=4),
        Paragraph(f"{LEGEND} {FOOTNOTE}" if escape.needs_footnote else LEGEND, SMALL),
        Paragraph(f"{NOTICE} Printed on {date.today()}.", SMALL),
    ]
    stream = io.BytesIO()
    margins: dict[str, Any] = {f"{side}Margin": MARGIN for side in ("left", "right", "top", "bottom")}
    document = SimpleDocTemplate(
        stream, pagesize=A4, title="Retinal screening report", author="Posterior Pole", **margins
    )
    document.build([KeepInFrame(WIDTH, HEIGHT, story, mode="shrink")])
    return stream.getvalue()


def _worst_of_each_eye(visit: Visit) -> dict[Eye, Case | None]:
    """Return the photograph for each column.

    One whose eye is not known takes a free column or, if it is the visit's worst, the milder eye's.
    """
    chosen = {eye: next(iter(visit.of_eye(eye)), None) for eye in Eye}
    for unknown in visit.of_eye(None):
        column = next((eye for eye, case in chosen.items() if case is None), None)
        if column is None and unknown is visit.cases[0]:
            column = max(Eye, key=lambda eye: visit.cases.index(visit.of_eye(eye)[0]))
        if column:
            chosen[column] = unknown
    return chosen


def _empty_column(visit: Visit, eye: Eye) -> list[list[Flowable]]:
    if visit.of_eye(None):  # The photograph whose eye is not known may be of this eye.
        return [[], [], [], []]
    missing = Paragraph("There is no photograph of this eye.", BODY)
    return [[Paragraph(f"{eye.capitalize()} eye", HEADING), missing], [], [], []]


def _heading(visit: Visit, escape: TextEscaper) -> list[Flowable]:
    patient = visit.patient
    details = [
        f"Patient <b>{escape(patient.identifier)}</b>"
        if patient.identifier
        else "<b>Patient not identified</b>"
    ]
    if patient.name:
        details.append(escape(patient.name))
    if patient.birth_date:
        details.append(f"born {escape(patient.birth_date)}")
    details.append(f"{'photographed' if visit.cases[0].date_known else 'uploaded'} on {visit.taken}")

    outcome, warnings = REFERRAL_NAMES.get(visit.status, visit.label), []
    if visit.recall:
        outcome += f": {follow_up(visit.status, escape(visit.recall))}"
    if visit.caveat:
        warnings.append(f"<b>{visit.caveat.capitalize()}:</b> this visit cannot clear the patient.")
    if not visit.signed:
        outcome = f"Provisional. {outcome}"
        warnings.append("A clinician has not yet signed every photograph.")
    return [
        Paragraph("Retinal screening report", TITLE),
        Paragraph(" · ".join(details), BODY),
        HRFlowable(width="100%", color=FAINT, spaceAfter=6),
        Paragraph(outcome, OUTCOME),
        Paragraph(" ".join(warnings), BODY),
        Spacer(0, 4),
    ]


def _summary(name: str, record: Case | Visit) -> str:
    return f"{name}: {record.label.lower()}, {'signed' if record.signed else 'not signed'}"


def _list(title: str, items: list[str]) -> list[Flowable]:
    if len(items) > MOST_LISTED:
        items = [*items[:MOST_LISTED], f"and {len(items) - MOST_LISTED} more"]
    return [Paragraph(f"<b>{title}.</b> {'; '.join(items)}.", BODY)] if items else []
