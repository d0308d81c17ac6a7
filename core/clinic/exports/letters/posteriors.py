"""Fill the letter's optional second page with what the model saw. This needs PyTorch."""

from posterior_pole.clinic.exports.letters.letter import EyeColumn, Histogram, PosteriorsPage
from posterior_pole.clinic.exports.letters.pictures import picture
from posterior_pole.clinic.grading.results import StoredResult, load_result
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.findings import also_look_for, findings_of
from posterior_pole.clinic.review.masking import record_shown
from posterior_pole.clinic.store.database import Store
from posterior_pole.inference import histogram
from posterior_pole.inference.histogram_rows import (
    HistogramRow,
    has_probabilities,
    histogram_rows,
    severity_line,
)
from posterior_pole.referral.clinician_grade import eye_label

LEGEND = (
    "This page gives the model's answer for each photograph shown. Where it differs from the clinician's, "
    "the clinician's stands. Cyan marks where the model found evidence of retinopathy; it does not outline "
    "lesions. Each histogram shows the model's repeated estimates of one probability on a log-odds scale, "
    "with their mean and 95% credible interval in black and the threshold in red. The interval widens when a "
    "poor picture may hide lesions, but the model can still be wrong."
)


def posteriors_page(store: Store, visit: Visit) -> PosteriorsPage | None:
    """Return the page, or None while the model's answer is masked."""
    deciding = (next((case for case in visit.of_eye(side) if case.has_picture), None) for side in visit.sides)
    cases = list(filter(None, deciding))
    if visit.masked or not cases:
        return None
    record_shown(store, cases)
    ticks = [(_along(probability), label) for probability, label in list(histogram.TICKS.items())[::2]]
    return PosteriorsPage([_column(store, case) for case in cases], ticks, LEGEND)


def _column(store: Store, case: Case) -> EyeColumn:
    title, stored = eye_label(case.eye), load_result(store, case)
    if not isinstance(stored, StoredResult):  # A failure's reason is left out, because it names the file.
        return EyeColumn(title, picture(store, case), "The model has no answer for this photograph.", [])
    result, lines, rows, heatmap = stored.result, [stored.result.reason], [], None
    if has_probabilities(result):
        lines += [also_look_for(findings_of(stored)), severity_line(result, stored.policy)]
        rows = histogram_rows(result, stored.policy)
        heatmap = stored.feature_grader().explain(result) if result.verdict.gradable else None
    if result.dust:
        lines.append(f"Specks of camera dust left out: {result.dust.specks} (profile {result.dust.profile}).")
    lines = [*filter(None, lines), f"Model version: {result.model}"]
    headline = f"Model: {result.verdict.label}"
    return EyeColumn(title, picture(store, case, heatmap), headline, lines, tuple(map(_histogram, rows)))


def _histogram(row: HistogramRow) -> Histogram:
    counts = histogram.counts(row.probability)
    return Histogram(
        row.label,
        str(row.probability),
        (counts / counts.max()).tolist(),
        _along(row.probability.mean),
        [_along(end) for end in row.probability.interval()],
        None if row.threshold is None else _along(row.threshold),
    )


def _along(probability: float) -> float:
    return float(histogram.across(probability))
