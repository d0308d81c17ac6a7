"""Export the cases as a CSV file, which is also a label table."""

import csv
import io
import json

from posterior_pole.clinic.grading.serialisation import VERDICT_JSON
from posterior_pole.clinic.records.cases import Case, select_cases
from posterior_pole.clinic.records.visits import Visit, group_into_visits
from posterior_pole.clinic.review.masking import record_shown
from posterior_pole.clinic.review.signoff import SignOff, all_signoffs, labels_of
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.inference import table
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import SCORE, severity_of

MODEL_COLUMNS = tuple(name for name in table.COLUMNS if name not in ("file", "model", "error"))
COLUMNS = (
    *("patient", "patient_name", "date", "date_known", "eye", "uploaded_as", "mix_up"),
    *("visit_standing", "status"),
    *("dr_grade", "dme", "cataract", "ungradable", "not_fundus"),
    *("outcome", "recall", "note", "reviewer", "signed_at", "blind", "corrections"),
    *(f"model_{name}" for name in MODEL_COLUMNS),
    *("model", "thresholds", "file"),
)

Row = dict[str, object]


def export_csv(store: Store, signed_only: bool = False) -> bytes:
    """Return a row per case. Labels come only from sign-offs, and a masked case has no model columns."""
    stream = io.StringIO()
    writer = csv.DictWriter(stream, COLUMNS)
    writer.writeheader()
    with store.reading() as database:
        histories = all_signoffs(database)
        listed = [
            (visit, case) for visit in group_into_visits(select_cases(database)) for case in visit.cases
        ]
        listed = [(visit, case) for visit, case in listed if case.signed or not signed_only]
        for visit, case in listed:
            row = _case_columns(case, visit) | {"file": str(store.originals.path(case.file))}
            if case.signed:
                row |= _signoff_columns(case, histories[case.id])
            if isinstance(case.model_says, Decision):
                row |= _model_columns(database, case)
            writer.writerow({name: table.cell(value, "'") for name, value in row.items()})
    record_shown(store, (case for _, case in listed))
    return stream.getvalue().encode("utf-8-sig")  # Without the byte-order mark, Excel garbles accents.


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
        "status": "signed" if case.signed else "open",
    }


def _signoff_columns(case: Case, history: list[SignOff]) -> Row:
    current = history[-1]
    row: Row = {
        "outcome": current.clinician_grade.outcome,
        "recall": current.recall,
        "note": current.note,
        "reviewer": current.reviewer,
        "signed_at": current.at.isoformat(),
        "blind": current.masked,
        "corrections": len(history) - 1,
    }
    return row | labels_of(current.clinician_grade) if case.has_picture else row
