"""The cases as a CSV file, which is also a label table."""

import csv
import io
import json

from posterior_pole.clinic.grading.results import VERDICT_JSON
from posterior_pole.clinic.records.cases import Case, mark_shown, select_cases
from posterior_pole.clinic.records.visits import Visit, gather
from posterior_pole.clinic.review.signoff import SignOff, all_signoffs, labels_of
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.inference import table
from posterior_pole.referral.decision import Decision

ANSWER = tuple(name for name in table.COLUMNS if name not in ("file", "model", "error"))
COLUMNS = (
    *(
        "patient",
        "patient_name",
        "date",
        "date_known",
        "eye",
        "uploaded_as",
        "mix_up",
        "visit_standing",
        "status",
    ),
    *("dr_grade", "dme", "cataract", "ungradable", "not_fundus"),
    *("outcome", "recall", "note", "reviewer", "signed_at", "blind", "corrections"),
    *(f"model_{name}" for name in ANSWER),
    *("model", "thresholds", "file"),
)

Row = dict[str, object]


def export_csv(store: Store, signed_only: bool = False) -> bytes:
    """A row per case. Labels come from sign-offs alone, and a blind case has nothing of the model's."""
    stream = io.StringIO()
    writer = csv.DictWriter(stream, COLUMNS)
    writer.writeheader()
    with store.reading() as database:
        signed = all_signoffs(database)
        listed = [(one, case) for one in gather(select_cases(database)) for case in one.cases]
        listed = [(visit, case) for visit, case in listed if case.signed or not signed_only]
        for visit, case in listed:
            row = _details(case, visit) | {"file": str(store.originals.path(case.file))}
            if case.signed:
                row |= _signed(case, signed[case.id])
            if isinstance(case.model_says, Decision):
                row |= _answer(database, case)
            writer.writerow({name: table.cell(value, "'") for name, value in row.items()})
    mark_shown(store, (case for _, case in listed))
    return stream.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles accents.


def _answer(database: Database, case: Case) -> Row:
    found = database.execute(
        "SELECT r.model, policy, verdict, mean, summary FROM cases c JOIN readings r ON r.id = c.reading_id"
        " LEFT JOIN posteriors p ON p.id = r.posterior_id WHERE c.id = ?",
        [case.id],
    ).fetchone()
    verdict, mean = VERDICT_JSON.validate_json(found["verdict"]), json.loads(found["mean"] or "[]")
    answer = json.loads(found["summary"] or "{}") | {"decision": verdict.decision, "reason": verdict.reason}
    answer |= {"priority": verdict.priority, "grade": mean.index(max(mean)) if verdict.gradable else None}
    return {f"model_{name}": answer.get(name) for name in ANSWER} | {
        "model": found["model"],
        "thresholds": found["policy"],
    }


def _details(case: Case, visit: Visit) -> Row:
    return {
        "patient": case.patient.code or f"unnamed #{case.patient.id}",
        "patient_name": case.patient.name,
        "date": case.taken,
        "date_known": case.dated,
        "eye": case.eye,
        "uploaded_as": case.name,
        "mix_up": case.mixed_up,
        "visit_standing": visit.status,
        "status": "signed" if case.signed else "open",
    }


def _signed(case: Case, history: list[SignOff]) -> Row:
    last, said = history[-1], history[-1].clinician_grade
    row: Row = {"outcome": said.outcome, "recall": last.recall, "note": last.note, "reviewer": last.reviewer}
    row |= {"signed_at": last.at.isoformat(), "blind": last.masked, "corrections": len(history) - 1}
    return row if case.model_says is Decision.ERROR else row | labels_of(said)  # No picture, so no label.
