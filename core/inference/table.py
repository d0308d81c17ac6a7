"""Turn outcomes into rows, for a CSV file or a DataFrame."""

import csv
from typing import TextIO

from posterior_pole.imaging.identity import Identity
from posterior_pole.inference.result import Failure, Result
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import FINDINGS, GATES, GRADES

COLUMNS = (
    *("file", "decision", "reason", "grade"),
    *(f"p_grade_{grade}" for grade in range(len(GRADES))),
    *("p_referable", "p_referable_low", "p_referable_high", "entropy", "aleatoric", "epistemic"),
    *(f"p_{finding}" for finding in FINDINGS),
    *("unfamiliarity", "priority", "model", "error", "dust_profile", "dust_specks"),
    *("cataract_score", "cataract_score_low", "cataract_score_high", "cataract_severity"),
    *("patient", "eye", "date", "camera"),
    *("eye_seen", "p_right_eye", "eye_mismatch", "field", "p_macula_in_view", "precision"),
)
TEXT_COLUMNS = (
    *("file", "decision", "reason", "model", "error", "dust_profile", "cataract_severity"),
    *("patient", "eye", "date", "camera", "eye_seen", "field", "precision"),
)
WHOLE_NUMBER_COLUMNS = ("grade", "priority", "dust_specks", "eye_mismatch")
FORMULA_SIGNS = ("=", "+", "-", "@")

UNSTATED = Identity()

Row = dict[str, str | float | None]


def as_row(outcome: Result | Failure, stated: Identity = UNSTATED) -> Row:
    """Return a value for each of `COLUMNS`, which is None where there is nothing to say."""
    row: Row = dict.fromkeys(COLUMNS)
    row.update(file=outcome.name, decision=outcome.decision.value, reason=outcome.reason, model=outcome.model)
    row.update(priority=int(outcome.verdict.priority))
    row.update(patient=stated.identifier or None, eye=stated.eye and stated.eye.value)
    row.update(date=stated.taken.isoformat() if stated.taken else None)
    if isinstance(outcome, Failure):
        return row | {"error": outcome.error}
    row.update(camera=outcome.embedding.camera.label if outcome.embedding.camera else None)
    if dust := outcome.dust:
        row.update(dust_profile=dust.profile, dust_specks=dust.specks)
    is_fundus = outcome.decision is not Decision.NOT_FUNDUS
    for finding in outcome.findings if is_fundus else GATES:
        row[f"p_{finding}"] = outcome.findings[finding].mean
    row.update(grade=outcome.grade, unfamiliarity=outcome.unfamiliarity, precision=outcome.precision)
    if is_fundus:
        posterior, (low, high) = outcome.retinopathy, outcome.referable.interval()
        row.update({f"p_grade_{grade}": float(mean) for grade, mean in enumerate(posterior.mean)})
        row.update(p_referable=outcome.referable.mean, p_referable_low=low, p_referable_high=high)
        row.update(entropy=posterior.entropy, aleatoric=posterior.aleatoric, epistemic=posterior.epistemic)
    if score := outcome.cataract_score:
        low, high = score.interval()
        row.update(cataract_score=score.median, cataract_score_low=low, cataract_score_high=high)
        row.update(cataract_severity=score.severity)
    if anatomy := outcome.anatomy:
        row.update(eye_seen=anatomy.eye.value, p_right_eye=anatomy.right_eye)
        row.update(eye_mismatch=int(anatomy.contradicts(stated.eye)) if stated.eye else None)
        row.update(field=anatomy.field.value, p_macula_in_view=anatomy.macula_in_view)
    return row


class RowWriter:
    """This flushes each row at once, so that an interrupted run keeps what it has done."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._writer = csv.writer(stream)
        self._writer.writerow(COLUMNS)
        stream.flush()

    def write(self, outcome: Result | Failure, stated: Identity) -> None:
        # "./" keeps a file's name from being taken for a formula, and keeps it the same path.
        row = as_row(outcome, stated)
        self._writer.writerow(cell(row[name], "./" if name == "file" else "'") for name in COLUMNS)
        self._stream.flush()


def cell(value: object, guard: str) -> object:
    """Format a value for a CSV file, putting `guard` before text that would be taken for a formula."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_SIGNS):
        return guard + value
    return int(value) if isinstance(value, bool) else value
