import time

import pytest

from posterior_pole import Decision, Grader
from posterior_pole.clinic.grading.active_model import activate, activations, active, roll_back
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.grading.results import load_result
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.retraining.datasets import SIGNED
from posterior_pole.clinic.retraining.label_tables import CASES, uploaded_table
from posterior_pole.clinic.retraining.retrain import training_dataset
from posterior_pole.clinic.retraining.runs import Request, Run, start_run
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.errors import EntryError
from posterior_pole.jobs import State
from posterior_pole.referral.clinician_grade import ClinicianGrade
from support import diseased, retina


def test_only_open_cases_follow_the_active_model_and_keep_their_answer_meanwhile(
    store, graded, cases, grader
):
    signed, still_open = graded({"1_L": retina(), "2_L": diseased()})
    sign(store, signed.id, ClinicianGrade(Decision.ROUTINE, 0), "Me")
    assert training_dataset(store, [SIGNED]).table["case"].tolist() == [signed.id]
    activate(store, "cataract-bcnn")
    assert (list(waiting(store)), cases()[1].model_says) == ([still_open.id], still_open.model_says)
    grade_waiting(store, grader, chosen="screening")
    assert waiting(store)

    paper = Grader("cataract-bcnn")
    grade_waiting(store, paper, chosen="cataract-bcnn")
    kept, again = (load_result(store, case) for case in cases())
    assert (kept.result.model, again.result.model) == (grader.name, paper.name)
    assert again.feature_grader().explain(again.result, "cataract").cells.shape == (7, 7)

    with pytest.raises(EntryError, match="meanwhile"):
        roll_back(store, 99)
    roll_back(store, activations(store)[0].number)
    grade_waiting(store, grader, chosen=active(store))
    assert load_result(store, cases()[1]).result.model == grader.name


@pytest.mark.parametrize(("cancel", "words"), [(True, "cancelled"), (False, "too few")])
def test_a_run_that_is_cancelled_or_fails_says_so_and_changes_nothing(store, graded, cancel, words):
    sign(store, graded({"1_L": retina()})[0].id, ClinicianGrade(Decision.ROUTINE, 0), "Me")
    run = start_run(store, Request([SIGNED]))
    if cancel:
        run.job.cancel()
    while run.job.running:
        time.sleep(0.1)
    assert words in run.job.state().trouble
    assert (run.job.succeeded, active(store)) == (False, "screening")


def test_a_patient_who_is_signed_and_in_a_table_counts_once(store, graded):
    for case in graded({"1_L": retina(), "2_L": retina()[::-1]}):
        sign(store, case.id, ClinicianGrade(Decision.ROUTINE, 0), "Me")
    signed, table = training_dataset(store, [SIGNED]), uploaded_table(store, "0" * 16)
    table.folder.mkdir(parents=True)
    signed.perceptual_hashes[1] = ~signed.perceptual_hashes[1]
    signed.save(table.folder / CASES)
    assert training_dataset(store, ["0" * 16, SIGNED]).table["patient"].tolist() == [
        *signed.table["patient"],
        "2",
    ]


def test_a_run_that_has_succeeded_is_never_begun_again(tmp_path):
    run = Run(tmp_path)
    run.job.write(State(ended=True))
    run.start()
    run.resume()
    assert run.job.succeeded
