"""Export the cases as a CSV file, which is also a label table."""

import csv
import io
import json
from datetime import date

from posterior_pole.clinic.grading.serialisation import VERDICT_JSON
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.labels import labels_of
from posterior_pole.clinic.records.signoffs import SignOff, histories_of
from posterior_pole.clinic.records.visits import STATUSES, Visit, in_period, select_visits
from posterior_pole.clinic.review.agreement import Comparison, compare
from posterior_pole.clinic.review.masking import record_shown
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.inference import table
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import SCORE, severity_of

# Later columns of `grade` say whose photograph it is, which this table has from the store.
MODEL_COLUMNS = tuple(
    name
    for name in table.COLUMNS[: table.COLUMNS.index("cataract_severity") + 1]
    if name not in ("file", "model", "error")
)
COLUMNS = (
    *("patient", "patient_name", "date", "date_known", "eye", "uploaded_as", "mix_up"),
    *("visit_standing", "status"),
    *("dr_grade", "dme", "cataract", "ungradable", "not_fundus"),
    *("outcome", "recall", "note", "reviewer", "signed_at", "blind", "corrections"),
    *(f"model_{name}" for name in MODEL_COLUMNS),
    *("model", "thresholds", "file"),
    *("visit", "use", "eye_signed_as", "centre_involved", "laser_scars", "suspected", "due", "seen"),
    *("compared_blind", "compared_outcome", "compared_grade", "model_visit_decision", "model_eye_grade"),
)

Row = dict[str, object]


def export_csv(
    store: Store, signed_only: bool = False, since: date | None = None, until: date | None = None
) -> bytes:
    """Return a row per case. Labels come only from sign-offs, and a masked case has no model columns."""
    stream, exported = io.StringIO(), []
    writer = csv.DictWriter(stream, COLUMNS)
    writer.writeheader()
    with store.reading() as database:
        visits = select_visits(database, *in_period(since, until))
        histories = histories_of(database, [case for visit in visits for case in visit.cases if case.signed])
        for visit in visits:
            comparison = compare(visit, histories)
            for case in sorted(visit.cases, key=_worst_first):
                is_signed = case.signed and (visit.signed or histories[case.id][-1].per_photograph)
                if signed_only and not is_signed:
                    continue
                row = _case_columns(case, visit) | {"file": str(store.originals.path(case.file))}
                if is_signed:
                    row |= _signoff_columns(case, visit, histories[case.id])
                if comparison:
                    row |= _comparison_columns(case, comparison)
                if isinstance(case.model_says, Decision):
                    row |= _model_columns(database, case)
                writer.writerow({name: table.cell(value, "'") for name, value in row.items()})
                exported.append(case)
    record_shown(store, exported)
    return stream.getvalue().encode("utf-8-sig")  # Without the byte-order mark, Excel garbles accents.


def _worst_first(case: Case) -> tuple[bool, int, float, int]:
    return not case.priority, STATUSES.index(case.status), -case.risk_score, case.id


def _model_columns(database: Database, case: Case) -> Row:
    stored = database.execute(
        "SELECT r.model, policy, verdict, mean, summary, p.dust_profile, p.dust_specks"
        " FROM cases c JOIN readings r ON r.id = c.reading_id"
        " LEFT JOIN posteriors p ON p.id = r.posterior_id WHERE c.id = ?",
        [case.id],
    ).fetchone()
    verdict, mean = VERDICT_JSON.validate_json(stored["verdict"]), json.loads(stored["mean"] or "[]")
    answer = json.loads(stored["summary"] or "{}") | {"decision": verdict.decision, "reason": verdict.reason}
    answer |= {
        "priority": verdict.priority,
        "dust_profile": stored["dust_profile"],
        "dust_specks": stored["dust_specks"],
        "grade": mean.index(max(mean)) if mean and verdict.gradable else None,
    }
    if SCORE in answer:
        answer["cataract_severity"] = severity_of(answer[SCORE])
    return {f"model_{name}": answer.get(name) for name in MODEL_COLUMNS} | {
        "model": stored["model"],
        "thresholds": stored["policy"],
    }


def _case_columns(case: Case, visit: Visit) -> Row:
    return {
        "patient": case.patient.identifier or f"unnamed #{case.patient.id}",
        "patient_name": case.patient.name,
        "date": case.taken,
        "date_known": case.date_known,
        "eye": case.eye,
        "uploaded_as": case.name,
        "mix_up": case.mixed_up,
        "visit_standing": visit.status,
        "status": "open",
        "visit": visit.id,
        "due": visit.action and visit.action.due,
        "seen": visit.seen,
    }


def _signoff_columns(case: Case, visit: Visit, history: list[SignOff]) -> Row:
    current = history[-1]
    row: Row = {
        "status": "signed",
        "outcome": case.status,
        "recall": current.action.interval,
        "note": current.note,
        "reviewer": current.reviewer,
        "signed_at": current.at.isoformat(),
        "blind": current.masked,
        "corrections": len(history) - 1,
        "use": current.photographs[case.id].use,
    }
    if eye := current.answer_for(case.id):
        row["eye_signed_as"] = str(eye)
        if not current.per_photograph:  # The first release did not ask for these.
            row |= {"centre_involved": eye.centre_involved, "laser_scars": eye.laser_scars}
            row["suspected"] = " ".join(sorted(eye.other_disease))
    return row | labels_of(case, visit, current)


def _comparison_columns(case: Case, comparison: Comparison) -> Row:
    model_grade, grade = comparison.grades.get(case.eye, (None, None))
    return {
        "compared_blind": comparison.masked,
        "compared_outcome": comparison.outcome,
        "compared_grade": grade,
        "model_visit_decision": comparison.model_decision,
        "model_eye_grade": model_grade,
    }
