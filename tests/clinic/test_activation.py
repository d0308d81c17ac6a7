import time

import pytest

from posterior_pole import Decision, Grader
from posterior_pole.clinic.activation import activate, activations, active, roll_back
from posterior_pole.clinic.grading import grade_waiting
from posterior_pole.clinic.learning import cases_to_learn
from posterior_pole.clinic.queue import waiting
from posterior_pole.clinic.readings import load_reading
from posterior_pole.clinic.runs import Request, Run, start_run
from posterior_pole.clinic.signing import sign
from posterior_pole.clinic.sources import SIGNED
from posterior_pole.clinic.tables import CASES, uploaded_table
from posterior_pole.errors import EntryError
from posterior_pole.jobs import State
from posterior_pole.referral.assessment import Assessment
from support import diseased, retina


def test_only_open_cases_follow_the_active_model_and_keep_their_answer_meanwhile(
    store, graded, cases, grader
):
    signed, still_open = graded({"1_L": retina(), "2_L": diseased()})
    sign(store, signed.id, Assessment(Decision.ROUTINE, 0), "Me")
    assert cases_to_learn(store, [SIGNED]).table["case"].tolist() == [signed.id]
    activate(store, "cataract-bcnn")
    assert (list(waiting(store)), cases()[1].model_says) == ([still_open.id], still_open.model_says)
    grade_waiting(store, grader, chosen="screening")
    assert waiting(store)

    paper = Grader("cataract-bcnn")
    grade_waiting(store, paper, chosen="cataract-bcnn")
    kept, again = (load_reading(store, case) for case in cases())
    assert (kept.result.model, again.result.model) == (grader.name, paper.name)
    assert again.assessor().explain(again.result, "cataract").cells.shape == (7, 7)

    with pytest.raises(EntryError, match="meanwhile"):
        roll_back(store, 99)
    roll_back(store, activations(store)[0].number)
    grade_waiting(store, grader, chosen=active(store))
    assert load_reading(store, cases()[1]).result.model == grader.name


@pytest.mark.parametrize(("cancel", "words"), [(True, "cancelled"), (False, "too few")])
def test_a_run_that_is_cancelled_or_fails_says_so_and_changes_nothing(store, graded, cancel, words):
    sign(store, graded({"1_L": retina()})[0].id, Assessment(Decision.ROUTINE, 0), "Me")
    run = start_run(store, Request([SIGNED]))
    if cancel:
        run.job.cancel()
    while run.job.running:
        time.sleep(0.1)
    assert words in run.job.state().trouble
    assert (run.job.succeeded, active(store)) == (False, "screening")


def test_a_patient_who_is_signed_and_in_a_table_counts_once(store, graded):
    for case in graded({"1_L": retina(), "2_L": retina()[::-1]}):
        sign(store, case.id, Assessment(Decision.ROUTINE, 0), "Me")
    signed, table = cases_to_learn(store, [SIGNED]), uploaded_table(store, "0" * 16)
    table.folder.mkdir(parents=True)
    signed.likenesses[1] = ~signed.likenesses[1]
    signed.save(table.folder / CASES)
    assert cases_to_learn(store, ["0" * 16, SIGNED]).table["patient"].tolist() == [
        *signed.table["patient"],
        "2",
    ]


def test_a_run_that_has_succeeded_is_never_begun_again(tmp_path):
    run = Run(tmp_path)
    run.job.write(State(ended=True))
    run.start()
    run.resume()
    assert run.job.succeeded
