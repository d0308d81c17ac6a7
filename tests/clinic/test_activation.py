import time
from dataclasses import replace

import pytest

from choices import activate, apply, roll_back
from posterior_pole import Decision, Grader
from posterior_pole.clinic.grading.activation import change_model, preview_activation, preview_roll_back
from posterior_pole.clinic.grading.active_model import active
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.grading.results import load_result
from posterior_pole.clinic.grading.threshold_versions import preview_thresholds
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.retraining.datasets import SIGNED
from posterior_pole.clinic.retraining.label_tables import CASES, uploaded_table
from posterior_pole.clinic.retraining.retrain import training_dataset
from posterior_pole.clinic.retraining.runs import Request, Run, start_run
from posterior_pole.errors import EntryError, ModelError
from posterior_pole.jobs import State
from signing import sign_visit
from support import diseased, retina


def test_only_open_cases_follow_the_active_model_and_keep_their_answer_meanwhile(
    store, graded, cases, grader
):
    signed, still_open = graded({"1_L": retina(), "2_L": diseased()})
    sign_visit(store, signed)
    activate(store, "cataract-bcnn")
    assert (waiting(store), cases()[1].model_says) == ([still_open.id], still_open.model_says)
    grade_waiting(store, grader, chosen="screening")
    assert waiting(store)

    paper = Grader("cataract-bcnn")
    grade_waiting(store, paper, chosen="cataract-bcnn")
    kept, again = (load_result(store, case) for case in cases())
    assert (kept.result.model, again.result.model) == (grader.name, paper.name)
    assert again.feature_grader().explain(again.result, "cataract").cells.shape == (7, 7)

    roll_back(store)
    grade_waiting(store, grader, chosen=active(store))
    assert load_result(store, cases()[1]).result.model == grader.name


@pytest.fixture
def never_urgent(store, grader):
    """Return a model, in the store's folder, that calls no eye urgent."""
    methods = {
        method: replace(card, policy=replace(card.policy, urgent=1.0))
        for method, card in grader.model.card.methods.items()
    }
    replace(grader.model, card=replace(grader.model.card, methods=methods)).save(
        store.folder / "retrained/1/lax"
    )
    return "retrained/1/lax"


def test_the_preview_of_an_activation_shows_lost_urgency_and_is_what_happens(
    store, graded, cases, grader, never_urgent
):
    apply(store, grader, replace(grader.policy, urgent=0.0, possible_retinopathy=0.0))
    graded({"1_L": diseased()})
    change = preview_activation(store, never_urgent)
    assert change.preview.loosened == {(Decision.URGENT, Decision.REFER): 1}
    assert (cases()[0].model_says, active(store)) == (Decision.URGENT, "screening")

    change_model(store, change, "Me", "A trial")
    grade_waiting(store, Grader(store.folder / never_urgent))
    assert cases()[0].model_says is Decision.REFER
    back = preview_roll_back(store).preview
    assert (back.moves, back.loosened) == ({(Decision.REFER, Decision.URGENT): 1}, {})


@pytest.mark.parametrize(
    ("reviewer", "reason", "words"), [("", "A trial", "your name"), ("Me", " ", "Say why")]
)
def test_a_model_that_no_comparison_recommends_needs_a_name_and_a_reason(store, reviewer, reason, words):
    with pytest.raises(EntryError, match=words):
        change_model(store, preview_activation(store, "cataract-cnn"), reviewer, reason)
    assert active(store) == "screening"


def test_a_preview_that_has_been_overtaken_changes_nothing(store, graded, grader, never_urgent):
    change = preview_activation(store, never_urgent)
    graded({"1_L": diseased()})
    with pytest.raises(EntryError, match="More cases were graded"):
        change_model(store, change, "Me", "A trial")

    activate(store, never_urgent)
    in_one_tab = preview_roll_back(store)
    roll_back(store)
    with pytest.raises(EntryError, match="changed elsewhere"):
        change_model(store, in_one_tab, "Me")


def test_a_damaged_model_cannot_be_activated_but_can_be_left(store, never_urgent):
    activate(store, never_urgent)
    (store.folder / never_urgent / "heads.safetensors").write_bytes(b"")
    roll_back(store)
    with pytest.raises(ModelError, match="damaged"):
        preview_activation(store, never_urgent)


@pytest.mark.slow
@pytest.mark.parametrize(("cancel", "words"), [(True, "cancelled"), (False, "too few")])
def test_a_run_that_is_cancelled_or_fails_says_so_and_changes_nothing(store, graded, cancel, words):
    sign_visit(store, graded({"1_L": retina()})[0])
    run = start_run(store, Request([SIGNED]))
    if cancel:
        run.job.cancel()
    while run.job.running:
        time.sleep(0.1)
    assert words in run.job.state().trouble
    assert (run.job.succeeded, active(store)) == (False, "screening")


def test_a_patient_who_is_signed_and_in_a_table_counts_once(store, graded):
    for case in graded({"1_L": retina(), "2_L": retina()[::-1]}):
        sign_visit(store, case)
    signed, table = training_dataset(store, [SIGNED]), uploaded_table(store, "0" * 16)
    table.add("labels.csv", b"")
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


def test_rolling_back_to_a_model_that_was_never_shown_safe_needs_a_reason(store, never_urgent):
    activate(store, never_urgent)
    assert not preview_roll_back(store).needs_reason
    activate(store, "screening")
    with pytest.raises(EntryError, match="Say why"):
        change_model(store, preview_roll_back(store), "Me")


def test_a_preview_counts_cases_that_keep_their_decision_but_leave_the_top_of_the_list(store, graded, grader):
    apply(store, grader, replace(grader.policy, urgent=0.0, unfamiliar=0.0))
    (case,) = graded({"1_L": diseased()})
    assert (case.priority, case.model_says) == (True, Decision.UNCERTAIN)
    preview = preview_thresholds(store, grader, replace(grader.policy, urgent=1.0, unfamiliar=0.0))
    assert (preview.moves, preview.no_longer_first) == ({}, 1)
