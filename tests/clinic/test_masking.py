import ast
from pathlib import Path

import pytest

from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.letters.pictures import best_photograph
from posterior_pole.clinic.review.masking import signed_visits, visits_to_show
from posterior_pole.clinic.review.next_visit import ReviewOrder
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.clinic.review.signoff import confirm_second_look
from posterior_pole.clinic.review.worklist import worklist_page
from posterior_pole.clinic.store.settings import Settings, save_settings
from signing import sign_visit, visit_of

ROOT = Path(__file__).parents[2]
UNRECORDED_LOADERS = {
    "select_cases",
    "require_case",
    "visits_of",
    "worklist",
    "open_visits",
    "select_visits",
    "visits_of_cases",
    "model_answer",
}
WAYS_TO_SEE = {
    "review": lambda store, case: open_visit(store, case.id),
    "patient": lambda store, case: visits_to_show(store, case.patient.id),
    "worklist": lambda store, case: worklist_page(store),
    "csv": lambda store, case: export_csv(store),
}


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
    assert imported == set(), "Use visits_to_show, open_visit or worklist_page."


@pytest.mark.parametrize("see", WAYS_TO_SEE.values(), ids=WAYS_TO_SEE)
def test_a_sign_off_is_masked_only_if_the_answer_was_never_shown(store, add, see):
    seen = add("1_L", "refer")
    see(store, seen)
    unseen = add("2_L", "urgent")
    mask_everyone(store)
    see(store, unseen)
    assert [sign_visit(store, case).masked for case in (seen, unseen)] == [False, True]
    assert not sign_visit(store, unseen, 4).masked


def test_only_the_worklist_page_on_show_is_recorded(store, add, cases):
    for patient in range(5):
        add(f"{patient}_L", "routine")
    ReviewOrder(store).next_visit()
    assert len(worklist_page(store, page=2, rows_per_page=3).rows) == 2
    assert [case.shown for case in cases()] == [False] * 3 + [True] * 2


def test_nothing_of_the_answer_shows_until_the_visit_is_signed(store, add):
    mask_everyone(store)
    first, _, _ = add("1_L1", "ungradable"), add("1_L2", "urgent"), add("1_R", "routine")
    opened = open_visit(store, first.id)
    visit = opened.visit
    assert (opened.answer, visit.ruling, visit.superseded, visit.priority) == (None, None, set(), False)
    assert best_photograph(store, visit, "left").id == first.id
    sign_visit(store, first, 0)
    add("1_R2", "routine")
    opened = open_visit(store, first.id)
    assert (opened.answer, opened.visit.signoff.disagreements, opened.history[0].disagreements) == (
        None,
        (),
        (),
    )


@pytest.mark.parametrize(
    ("model", "signed", "words"),
    [
        ({"decision": "urgent"}, {"left": 2}, "suspects severe"),
        ({"decision": "urgent"}, {"left": 0, "right": 4}, "suspects severe"),
        ({"decision": "uncertain", "priority": True}, {"left": 0}, "suspects severe"),
        ({"decision": "ungradable", "priority": True}, {"left": None}, "suspects severe"),
        ({"decision": "urgent", "grade": 4}, {"left": 3}, "most probable grade is PDR"),
        ({"decision": "refer"}, {"left": 1, "right": 2}, "would refer"),
        ({"decision": "refer"}, {"left": None}, "would refer"),
        ({"decision": "refer"}, {"left": 2, "outcome": "routine", "note": "Under care."}, "would refer"),
        ({"decision": "ungradable"}, {"left": 0}, "too poor"),
        ({"decision": "not_fundus"}, {"left": 0}, "too poor"),
        ({"decision": "uncertain", "lacks_macula": True}, {"left": 0}, "left macula not in view"),
        ({"decision": "uncertain"}, {"left": 0}, None),
        ({"decision": "urgent", "grade": 2}, {"left": 2, "outcome": "urgent"}, None),
        ({"decision": "routine"}, {"left": 4}, None),
    ],
)
def test_every_disagreement_in_the_dangerous_direction_comes_back(store, add, model, signed, words):
    mask_everyone(store)
    case, _ = add("1_L", **model), add("1_R", "routine")
    reasons = sign_visit(store, case, **signed).disagreements
    assert [words in reason for reason in reasons] == ([True] if words else [])
    assert [row.reason for row in worklist_page(store).rows] == list(reasons)


def test_a_second_look_covers_both_eyes_and_stays_until_somebody_answers_it(store, add):
    mask_everyone(store)
    kept, _, amended = add("1_L", "urgent"), add("1_R", "urgent"), add("2_L", "refer")
    assert len(sign_visit(store, kept, 2).disagreements) == 2
    assert ReviewOrder(store).next_visit(kept.id).id == kept.id
    assert ReviewOrder(store).next_visit(kept.id, skipped={kept.id}).id == amended.id
    sign_visit(store, amended, 0)
    export_csv(store), open_visit(store, kept.id)
    assert (len(worklist_page(store).rows), signed_visits(store)) == (2, [])

    confirm_second_look(store, visit_of(store, kept), "Me")
    sign_visit(store, amended, 2)
    assert (ReviewOrder(store).next_visit(), worklist_page(store).rows, len(signed_visits(store))) == (
        None,
        [],
        2,
    )


def test_a_second_look_is_not_lost_when_a_late_photograph_hides_the_answer_again(store, add):
    mask_everyone(store)
    case = add("1_L", "urgent")
    sign_visit(store, case, 0)
    worklist_page(store)
    add("1_R", "routine")
    again = sign_visit(store, case, 0)
    assert (again.masked, again.awaits_second_look) == (False, True)
