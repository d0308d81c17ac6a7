import ast
from pathlib import Path

import pytest

from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.review.masking import visits_to_show
from posterior_pole.clinic.review.next_case import next_case
from posterior_pole.clinic.review.open_case import open_case
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.clinic.review.worklist import ROWS_PER_PAGE, worklist_page
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.referral.clinician_grade import ClinicianGrade, usual_outcome

ROOT = Path(__file__).parents[2]
UNRECORDED_LOADERS = {"select_cases", "require_case", "find_case", "visits_of", "worklist", "second_looks"}
WAYS_TO_SEE = {
    "review": lambda store, case: open_case(store, case.id),
    "patient": lambda store, case: visits_to_show(store, case.patient.id),
    "worklist": lambda store, case: worklist_page(store),
    "csv": lambda store, case: export_csv(store),
}


def graded_as(grade):
    return ClinicianGrade(usual_outcome(grade, False, False), grade, False, False)


def mask_everyone(store):
    save_settings(store, Settings(masked_share=1))


def test_no_page_or_command_loads_cases_without_recording_it():
    imported = {
        f"{file.relative_to(ROOT)}: {name.name}"
        for folder in ("dashboard", "core/cli")
        for file in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and ".clinic." in (node.module or "")
        for name in node.names
        if name.name in UNRECORDED_LOADERS
    }
    assert imported == set(), "Use visits_to_show, open_case or worklist_page."


@pytest.mark.parametrize("see", WAYS_TO_SEE.values(), ids=WAYS_TO_SEE)
def test_a_sign_off_is_masked_only_if_the_answer_was_never_shown(store, add, see):
    seen = add("1_L", "refer")
    see(store, seen)
    unseen = add("2_L", "urgent")
    mask_everyone(store)
    see(store, unseen)
    signed = [sign(store, case.id, graded_as(0), "Me") for case in (seen, unseen)]
    assert [one.masked for one in signed] == [False, True]
    assert not sign(store, unseen.id, graded_as(4), "Me", amends=signed[1].id).masked


def test_only_the_worklist_page_on_show_is_recorded(store, add, cases):
    for patient in range(ROWS_PER_PAGE + 2):
        add(f"{patient}_L", "routine")
    next_case(store)
    assert len(worklist_page(store, page=2).rows) == 2
    assert [case.shown for case in cases()] == [False] * ROWS_PER_PAGE + [True] * 2


def test_the_answer_stays_hidden_until_the_whole_visit_is_signed(store, add, cases):
    mask_everyone(store)
    first, second = add("1_L1", "urgent"), add("1_L2", "urgent")
    sign(store, first.id, graded_as(2), "Me")
    assert [(case.model_says, case.status) for case in cases()] == [("blind", "refer"), ("blind", "blind")]
    opened = open_case(store, first.id)
    assert (opened.visit.status, opened.needs_second_look) == ("refer", False)
    assert next_case(store, first.id).id == second.id
    assert sign(store, second.id, graded_as(4), "Me").masked
    assert next_case(store, second.id, skipped={first.id}).id == first.id


def test_each_eye_gets_its_second_look_whoever_signed_it_and_however_late(store, add):
    mask_everyone(store)
    eyes, agreed = [add("1_L", "urgent"), add("1_R", "refer")], add("2_L", "refer")
    for case, grade in zip([*eyes, agreed], (2, 0, 4), strict=True):
        sign(store, case.id, graded_as(grade), "Me")
    visits_to_show(store, eyes[0].patient.id)
    assert [(row.visit.patient.id, row.needs_second_look) for row in worklist_page(store).rows] == [
        (eyes[0].patient.id, True)
    ]
    for case in eyes:
        assert next_case(store).id == case.id
        assert open_case(store, case.id).needs_second_look
    assert (next_case(store), worklist_page(store).rows) == (None, [])
