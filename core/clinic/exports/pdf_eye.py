"""Lay out one eye's column of the PDF."""

from reportlab.platypus import Flowable, Paragraph, Spacer

from posterior_pole.clinic.exports import pdf_drawings
from posterior_pole.clinic.exports.pdf_styles import BODY, HEADING, SMALL
from posterior_pole.clinic.exports.pdf_text import TextEscaper
from posterior_pole.clinic.grading.results import StoredResult, load_result
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.review.findings import also_look_for, other_findings
from posterior_pole.clinic.review.masking import record_shown
from posterior_pole.clinic.review.signoff import SignOff, signoffs
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.enhance import viewed
from posterior_pole.imaging.field import find_field
from posterior_pole.inference.histogram_rows import has_probabilities, histogram_rows, severity_line
from posterior_pole.inference.result import Failure

PICTURE_SIDE = 900


def eye_column(store: Store, case: Case, width: float, escape: TextEscaper) -> list[list[Flowable]]:
    """Return four cells: the pictures, the sign-off, the model's decision and its histograms."""
    record_shown(store, [case])
    stored = load_result(store, case)
    top = [
        Paragraph(case.eye_label, HEADING),
        Paragraph(escape(case.name), SMALL),
        *_pictures(store, case, stored, width),
    ]
    signoff = [_signoff(signoffs(store, case.id), escape)]
    if stored is None:
        why = "hidden until the visit is signed" if case.masked else "not ready yet"
        return [top, signoff, [Paragraph(f"The model's answer is {why}.", BODY)], []]
    result = stored.result if isinstance(stored, StoredResult) else stored
    decision: list[Flowable] = [
        Paragraph(f"<b>Model: {result.verdict.label}.</b> {escape(result.reason)}", BODY)
    ]
    histograms: list[Flowable] = []
    if isinstance(stored, StoredResult) and has_probabilities(stored.result):
        card = stored.feature_grader().model.card.methods[stored.method]
        decision.append(Paragraph(also_look_for(other_findings(stored.result, stored.policy, card)), BODY))
        histograms.append(pdf_drawings.histograms(histogram_rows(stored.result, stored.policy), width))
        histograms.append(Paragraph(severity_line(stored.result, stored.policy), BODY))
    version = f"Model version: {escape(result.model)}"
    if isinstance(stored, StoredResult) and (dust := stored.result.dust):
        version += f". Specks of camera dust left out: {dust.specks} (profile {dust.profile})"
    return [top, signoff, decision, [*histograms, Paragraph(version, SMALL)]]


def _pictures(
    store: Store, case: Case, stored: StoredResult | Failure | None, width: float
) -> list[Flowable]:
    """Return the photograph and, if it is gradable, the same under its saliency map."""
    if not case.has_picture:
        return []
    try:
        pixels = viewed(store.originals.path(case.file), side=PICTURE_SIDE)
    except UnreadableFileError:
        return [Paragraph("The stored photograph cannot be read; upload it again.", BODY)]
    views, retina = [pixels], find_field(pixels).box.within(pixels)
    if isinstance(stored, StoredResult) and stored.result.verdict.gradable:
        views.append(stored.feature_grader().explain(stored.result).over(pixels))
    flowables: list[Flowable] = []
    for view in views:
        flowables += [pdf_drawings.picture(view[retina].copy(), width), Spacer(0, 3)]
    return flowables


def _signoff(history: list[SignOff], escape: TextEscaper) -> Flowable:
    if not history:
        return Paragraph("<b>Not signed.</b>", BODY)
    *earlier, current = history
    lines = [f"<b>Clinician: {current.clinician_grade.outcome.label}.</b> {current.clinician_grade}."]
    if current.note:
        lines.append(f"Note: {escape(current.note)}")
    lines.append(f"Signed by {escape(current.signature)}.")
    if earlier:
        lines.append(f"This amends the sign-off by {escape(earlier[-1].signature)}.")
    return Paragraph("<br/>".join(lines), BODY)
