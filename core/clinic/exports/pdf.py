"""A patient's report: one visit on one page."""

import io
from datetime import date
from typing import Any

from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import (
    Flowable,
    HRFlowable,
    KeepInFrame,
    Paragraph,
    SimpleDocTemplate,
    Spacer,
    Table,
    TableStyle,
)

from posterior_pole.clinic.exports import pdf_drawings
from posterior_pole.clinic.exports.pdf_text import BOLD, FOOTNOTE, REGULAR, Lettering
from posterior_pole.clinic.grading.results import StoredResult, load_result
from posterior_pole.clinic.records.cases import Case, mark_shown
from posterior_pole.clinic.records.visits import Visit, visits_of
from posterior_pole.clinic.review.findings import also_look_for, classes, other_findings
from posterior_pole.clinic.review.signoff import signoffs
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import EntryError, UnreadableFileError
from posterior_pole.imaging.enhance import viewed
from posterior_pole.imaging.field import find_field
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import NOTICE

MARGIN, GUTTER = 36, 18
WIDTH, HEIGHT = (length - 2 * MARGIN - 12 for length in A4)
PICTURE_SIDE, MOST_LISTED = 900, 6

BODY = ParagraphStyle(
    "body", fontName=REGULAR, fontSize=8.5, leading=11.5, spaceAfter=4, textColor=pdf_drawings.INK
)
SMALL = ParagraphStyle("small", BODY, fontSize=7, leading=9, spaceAfter=2)
HEADING = ParagraphStyle("heading", BODY, fontName=BOLD, fontSize=11, leading=14)
TITLE = ParagraphStyle("title", HEADING, fontSize=16, leading=20)
FLUSH = TableStyle([("VALIGN", (0, 0), (-1, -1), "TOP")])
for edge in ("LEFT", "RIGHT"):
    FLUSH.add(f"{edge}PADDING", (0, 0), (-1, -1), 0)
LEGEND = (
    "Cyan marks where the model found evidence of retinopathy; it does not outline lesions. Each histogram "
    "holds the model's draws on a log-odds scale, over their mean and 95% credible interval, with the "
    "threshold in red. The interval is the model's own spread, not a promise about the patient. “Routine” "
    "means that no referable "
    f"retinopathy was seen, not that the eye is healthy. {NOTICE}"
)


def report(store: Store, patient_id: int, taken: date | None = None) -> bytes:
    """Of the visit on that day, or else the latest."""
    visits = visits_of(store, patient_id)
    visit = next((one for one in visits if taken in (None, one.taken)), None)
    if visit is None:
        raise EntryError("This visit has been moved or deleted.")
    text, pictured = Lettering(), _pictured(visit)
    width = (WIDTH - GUTTER) / 2
    columns = [_column(store, case, side, width, text) for side, case in pictured]
    rows = [[left, "", right] for left, right in zip(*columns, strict=True)]
    story = [
        *_head(visit, text),
        Table(rows, [width, GUTTER, width], style=FLUSH),
        *_rest(visit, [case for _, case in pictured], [one for one in visits if one is not visit]),
        HRFlowable(width="100%", color=pdf_drawings.FAINT, spaceBefore=4, spaceAfter=4),
        Paragraph(f"{LEGEND} {FOOTNOTE if text.spelt_out else ''} Printed on {date.today()}.", SMALL),
    ]
    stream = io.BytesIO()
    margins: dict[str, Any] = dict.fromkeys(
        ("leftMargin", "rightMargin", "topMargin", "bottomMargin"), MARGIN
    )
    document = SimpleDocTemplate(
        stream, pagesize=A4, title="Retinal screening report", author="Posterior Pole", **margins
    )
    document.build([KeepInFrame(WIDTH, HEIGHT, story, mode="shrink")])
    mark_shown(store, (case for one in visits for case in one.cases))
    return stream.getvalue()


def _pictured(visit: Visit) -> list[tuple[str, Case | None]]:
    """Each eye's worst photograph. One whose eye is not known takes a free place, or a milder one's."""
    chosen = {eye: next(iter(visit.of_eye(eye)), None) for eye in Eye}
    for unknown in visit.of_eye(None):
        place = next((eye for eye, case in chosen.items() if case is None), None)
        if place is None and unknown is visit.cases[0]:
            place = max(Eye, key=lambda eye: visit.cases.index(visit.of_eye(eye)[0]))
        if place:
            chosen[place] = unknown
    nothing = "" if visit.of_eye(None) else "{} eye"
    return [(case.side if case else nothing.format(eye.capitalize()), case) for eye, case in chosen.items()]


def _head(visit: Visit, text: Lettering) -> list[Flowable]:
    patient = visit.patient
    who = f"Patient <b>{text(patient.code)}</b>" if patient.code else "<b>Patient not identified</b>"
    when = "photographed" if visit.cases[0].dated else "uploaded"
    verdict = (
        "Provisional. " * (not visit.signed)
        + visit.label
        + (f": recall in {text(visit.recall)}" if visit.recall else "")
    )
    warnings = (
        [f"<b>{visit.caveat.capitalize()}:</b> this visit cannot clear the patient."] if visit.caveat else []
    )
    if not visit.signed:
        warnings.append("A clinician has not yet signed every photograph.")
    return [
        Paragraph("Retinal screening report", TITLE),
        Paragraph(
            " · ".join(
                filter(
                    None,
                    [
                        who,
                        text(patient.name),
                        patient.born and f"born {text(patient.birthday)}",
                        f"{when} on {visit.taken}",
                    ],
                )
            ),
            BODY,
        ),
        HRFlowable(width="100%", color=pdf_drawings.FAINT, spaceAfter=6),
        Paragraph(verdict, ParagraphStyle("verdict", HEADING, fontSize=13, leading=16)),
        Paragraph(" ".join(warnings), BODY),
        Spacer(0, 4),
    ]


def _column(
    store: Store, case: Case | None, side: str, width: float, text: Lettering
) -> list[list[Flowable]]:
    """Heading and pictures; sign-off; the model's words; its posteriors."""
    if case is None:
        return [[Paragraph(side, HEADING), Paragraph("No photograph." if side else "", BODY)], [], [], []]
    reading = load_result(store, case)
    top = [
        Paragraph(side, HEADING),
        Paragraph(text(case.name), SMALL),
        *_pictures(store, case, reading, width),
    ]
    if reading is None:
        why = "hidden until the visit is signed" if case.masked else "not ready yet"
        return [top, _signed(store, case, text), [Paragraph(f"The model's answer is {why}.", BODY)], []]
    result = reading.result if isinstance(reading, StoredResult) else reading
    words: list[Flowable] = [Paragraph(f"<b>Model: {result.verdict.label}.</b> {text(result.reason)}", BODY)]
    numbers: list[Flowable] = []
    if isinstance(reading, StoredResult) and result.decision is not Decision.NOT_FUNDUS:
        shown, card = (
            classes(reading.result, reading.policy),
            reading.feature_grader().model.card.methods[reading.method],
        )
        words.append(Paragraph(also_look_for(other_findings(reading.result, reading.policy, card)), BODY))
        numbers.append(pdf_drawings.histograms(shown if result.verdict.gradable else shown[-1:], width))
    return [top, _signed(store, case, text), words, [*numbers, Paragraph(text(result.model), SMALL)]]


def _pictures(store: Store, case: Case, reading: object, width: float) -> list[Flowable]:
    if not case.has_picture:
        return []
    try:
        pixels = viewed(store.originals.path(case.file), side=PICTURE_SIDE)
    except UnreadableFileError:
        return [Paragraph("The stored photograph cannot be read; upload it again.", BODY)]
    views, retina = [pixels], find_field(pixels).box.within(pixels)
    if isinstance(reading, StoredResult) and reading.result.verdict.gradable:
        views.append(reading.feature_grader().explain(reading.result).over(pixels))
    return [
        part for view in views for part in (pdf_drawings.picture(view[retina].copy(), width), Spacer(0, 3))
    ]


def _signed(store: Store, case: Case, text: Lettering) -> list[Flowable]:
    history = signoffs(store, case.id)
    if not history:
        return [Paragraph("<b>Not signed.</b>", BODY)]
    last = history[-1]
    lines = [
        f"<b>Clinician: {last.clinician_grade.outcome.label}.</b> {str(last.clinician_grade).capitalize()}."
    ]
    lines += [f"Note: {text(last.note)}"] if last.note else []
    lines += [f"Signed by {text(last.signature)}."]
    lines += [f"This corrects the sign-off by {text(history[-2].signature)}."] if history[1:] else []
    return [Paragraph("<br/>".join(lines), BODY)]


def _rest(visit: Visit, pictured: list[Case | None], others: list[Visit]) -> list[Flowable]:
    def status(signed: bool) -> str:
        return "signed" if signed else "not signed"

    lists = {
        "Other photographs of this visit": [
            f"{case.side.lower()}: {case.label.lower()}, {status(case.signed)}"
            for case in visit.cases
            if case not in pictured
        ],
        "Other visits": [f"{one.taken}: {one.label.lower()}, {status(one.signed)}" for one in others],
    }
    return [
        Paragraph(f"<b>{title}.</b> {'; '.join(items[:MOST_LISTED])}{_more(items)}.", BODY)
        for title, items in lists.items()
        if items
    ]


def _more(items: list[str]) -> str:
    return f"; and {len(items) - MOST_LISTED} more" if items[MOST_LISTED:] else ""
