"""Everything that the first release stored opens whole, and reads as it did then."""

import csv
import hashlib
import io
import json
from dataclasses import asdict

import numpy as np
import pypdfium2
import pytest

from posterior_pole import Grader
from posterior_pole.clinic.exports.backup import back_up
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.letters.printing import print_visit
from posterior_pole.clinic.grading.active_model import (
    activations,
    active,
    follow_release,
    model_path,
    new_model_is_waiting,
)
from posterior_pole.clinic.grading.results import StoredResult, load_result
from posterior_pole.clinic.grading.threshold_versions import as_applied, versions
from posterior_pole.clinic.intake.upload_log import logged_uploads
from posterior_pole.clinic.records.amendments import amendments
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.records.signoffs import histories_of
from posterior_pole.clinic.retraining.datasets import dataset_of
from posterior_pole.clinic.retraining.label_tables import uploaded_tables
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.clinic.review.worklist import Filter, ReviewStatus, worklist
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import Settings, settings
from posterior_pole.training.retrain.comparison import saved_comparison
from released.format_1 import RETRAINED, SHOWN, TABLE, unpack


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(unpack(tmp_path_factory.mktemp("released")))


@pytest.fixture(scope="module")
def pairs(store):
    """Pair each case with what the first release showed of it."""
    with store.reading() as database:
        return list(zip(select_cases(database), SHOWN["cases"], strict=True))


def as_json(value):
    return json.loads(json.dumps(value, default=str))


def assert_keeps(now, then):
    """Check that every value of the first release is still there. Later releases may add others."""
    assert {name: as_json(now[name]) for name in then} == then


def test_every_case_keeps_its_patient_original_and_standing(store, pairs):
    for case, then in pairs:
        same = ("id", "name", "eye", "taken", "mixed_up", "shown", "model_says", "priority")
        assert as_json([getattr(case, name) for name in same]) == [then[name] for name in same]
        assert (case.status, case.risk_score, case.date_known) == (
            then["standing"],
            then["need"],
            then["dated"],
        )
        patient, was = case.patient, then["patient"]
        assert (patient.id, patient.identifier, patient.name) == (was["id"], was["code"], was["name"])
        assert patient.birth_date.replace("-", "") == was["born"]
        assert patient.may_be_duplicate == bool(was["namesake_id"])
        assert hashlib.sha256(store.originals.path(case.file).read_bytes()).hexdigest() == then["digest"]


def test_every_sign_off_and_amendment_is_kept(store, pairs):
    with store.reading() as database:
        histories = histories_of(database, [case for case, _ in pairs])
    for case, then in pairs:
        for signoff, was in zip(histories[case.id], then["signoffs"], strict=True):
            eye = signoff.answer_for(case.id)
            assessment = {name: getattr(eye, name) for name in ("grade", "maculopathy", "cataract")}
            renamed = {"case_id": case.id, "blind": signoff.masked, "recall": signoff.action.interval}
            renamed["assessment"] = assessment | {"outcome": signoff.grade.outcome}
            assert_keeps(signoff._asdict() | renamed, was)
        for amendment, was in zip(amendments(store, case.id), then["amendments"], strict=True):
            assert_keeps({name: getattr(amendment, name) for name in was}, was)


def test_old_sign_offs_become_actions_and_a_half_signed_visit_stays_open(store):
    visits = {visit.patient.identifier: visit for visit in worklist(store, Filter(ReviewStatus.ALL)).visits}
    assert {name: str(visit.action) for name, visit in visits.items() if visit.action} == {
        "QX7001": "Retake by 2025-04-03; refer if that fails",  # Only its right eye was photographed.
        "QX7002": "Urgent referral: to be seen by 2025-03-24",
        "QX7006": "Retake by 2025-04-04; refer if that fails",
        "QX7008": "Refer: to be seen by 2025-08-01",
        "QX7009": "Refer: to be seen by 2025-09-05",
    }
    half = visits["QX7003"]
    assert (half.open, half.status, list(half.signoff.grade.eyes)) == (True, "refer", ["right"])


def test_settings_and_the_upload_log_are_kept(store):
    recall = (*SHOWN["settings"]["recall"], "3 months", "1 month", "4 months", "1 month")
    assert settings(store) == Settings(SHOWN["settings"]["blind_share"], recall)
    for batch, files in SHOWN["uploads"].items():
        assert [[upload.name, upload.upload_status] for upload in logged_uploads(store, batch)] == files


def test_every_result_and_map_is_as_it_was(store, pairs):
    for case, then in pairs:
        stored, was = load_result(store, case), then["result"]
        assert (stored is None) == (was is None)
        if stored is None:
            continue
        result = stored.result if isinstance(stored, StoredResult) else stored
        assert (result.model, list(result.verdict.reasons)) == (was["model"], was["reasons"])
        if "map" in was:
            assert_keeps(asdict(stored.policy), was["policy"])
            assert result.retinopathy.mean.tolist() == pytest.approx(was["grades"])
            assert {name: one.mean for name, one in result.findings.items()} == pytest.approx(was["findings"])
            ((target, cells),) = was["map"].items()
            np.testing.assert_allclose(
                stored.feature_grader().explain(result, target).cells, cells, atol=0.01
            )


def test_the_retrained_model_still_grades_under_its_thresholds(store):
    assert active(store) == RETRAINED
    assert_keeps(asdict(activations(store)[0]), *SHOWN["activations"])
    folders = {"screening": "models/7ee88b8c/screening", RETRAINED: RETRAINED}
    for name, then in SHOWN["thresholds"].items():
        grader = Grader(model_path(store, folders[name]))
        assert as_applied(store, grader).name == then["in_force"]
        for version, was in zip(versions(store, grader), then["versions"], strict=True):
            assert_keeps(asdict(version.policy), was["policy"])
            assert_keeps(asdict(version) | {"policy": was["policy"]}, was)


def test_the_run_and_the_label_table_open(store):
    (run,), (table,) = runs(store), uploaded_tables(store)
    assert (run.job.succeeded, run.request.sources) == (True, ["signed", TABLE])
    assert saved_comparison(run.output) is not None
    assert table.job.succeeded
    rows = dataset_of(store, TABLE).table
    assert rows[["patient", "dr_grade"]].to_numpy().tolist() == SHOWN["table"]
    assert set(rows["file"].map(str)) < set(map(str, table.files()))


def test_every_visit_has_a_letter(store, pairs):
    for case, then in {(case.patient.id, case.taken): (case, then) for case, then in pairs}.values():
        (page,) = pypdfium2.PdfDocument(print_visit(store, case.id))
        assert then["patient"]["code"] in page.get_textpage().get_text_range()


def test_the_csv_keeps_every_column_and_value_also_in_a_backup(store, tmp_path):
    assert back_up(store, tmp_path / "backup").faults == []
    text = (
        export_csv(Store(tmp_path / "backup")).decode("utf-8-sig").replace(str(tmp_path / "backup"), "HOME")
    )
    now, then = (csv.DictReader(io.StringIO(table)) for table in (text, SHOWN["csv"]))
    for row, was in zip(now, then, strict=True):
        assert_keeps(row, was)


def test_the_clinic_is_held_on_its_models_which_decide_as_they_did(tmp_path):
    store = Store(unpack(tmp_path))
    follow_release(store)
    assert new_model_is_waiting(store)
    assert [one.model for one in activations(store)] == [RETRAINED, "models/7ee88b8c/screening"]
    with store.reading() as database:
        cases = select_cases(database)
    for stored in (load_result(store, case) for case in cases):
        if isinstance(stored, StoredResult):
            grader = stored.feature_grader()
            again = grader.regrade(stored.result)
            assert (again.decision, again.cataract_score) == (stored.result.decision, None)
            # Such a model runs the trunk again, in whichever precision this processor has.
            tolerance = 0.005 if grader.predictor.needs_pixels else 1e-5
            assert again.retinopathy.draws == pytest.approx(stored.result.retinopathy.draws, abs=tolerance)
