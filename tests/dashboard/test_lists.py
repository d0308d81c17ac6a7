"""The Worklist, Due, Records and Patient pages."""

import json
from datetime import datetime, timedelta

import pytest

from posterior_pole import Upload
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.dashboard.screens.records import downloads, period
from posterior_pole.referral.clinician_grade import EyeGrade
from posterior_pole.referral.decision import Decision, Verdict
from signing import sign_visit


@pytest.fixture
def visit(store):
    """Add both eyes of a visit, with the model's decision and grade but without pictures."""

    def visit(patient, day, decision="routine", grade=0):
        for eye in "RL":
            name = f"{patient}_{eye}_{day}.jpg"
            receive(store, Upload(name, name.encode()), day)
            with store.writing() as database:
                case = select_cases(database, "c.name = ?", [name])[0]
                verdict = Verdict(Decision(decision), ("a reason",), True, decision == "urgent")
                add_decision(database, case.id, "model", verdict, grade)
        return case

    return visit


def go_to(store, day):
    store.clock = lambda: datetime.fromisoformat(f"{day}T12:00").astimezone()


def rows(tab):
    """Return the text of each cell of the page's table."""
    (table,) = tab.main.get("bidi_component")
    listed = json.loads(table.proto.json)["rows"]
    return [["; ".join(part["text"] for part in cell) for cell in row["cells"]] for row in listed]


def test_the_worklist_gives_the_grades_the_reason_and_the_wait_of_fifty_visits(store, visit, open_page):
    for patient in range(100, 151):
        visit(patient, "2025-03-04")
    visit(7, "2025-03-04", "urgent", 4)
    go_to(store, store.today() + timedelta(3))
    listed = rows(open_page("worklist"))
    patient, day, result, right, left = listed[0]
    assert (len(listed), patient, day) == (50, "7", "2025-03-04; waiting 3 days")
    assert result.startswith("Urgent; ")
    assert "a reason" in result.lower()
    assert right == left == "PDR; 1 photograph"


def test_no_list_gives_a_masked_answer_away(store, visit, open_page):
    save_settings(store, Settings(masked_share=1))
    case = visit(7, "2025-03-04", "urgent", 4)
    for tab in (open_page("worklist"), open_page("patient", patient=case.patient.id)):
        shown = tab.main.get("bidi_component")[0].proto.json + " ".join(one.value for one in tab.markdown)
        assert "Masked" in shown
        assert not any(word in shown for word in ("Urgent", "PDR", "reason (", "a reason", '"red"'))
    assert sign_visit(store, case, 4).masked


def test_the_due_page_lists_referrals_first_and_follows_the_clock(store, visit, open_page):
    go_to(store, "2025-03-04")
    for patient, day, grade in ((7, "2024-01-10", 0), (8, "2024-03-20", 0), (9, "2025-03-01", 4)):
        sign_visit(store, visit(patient, day), grade)
    tab = open_page("due")
    assert [(row[0], *row[3:]) for row in rows(tab)] == [
        ("9", "in 28 days", "Mark seen"),
        ("7", "53 days overdue", ""),
        ("8", "in 16 days", ""),
    ]
    go_to(store, "2025-05-01")
    visit(7, "2025-05-01")
    assert [row[0] for row in rows(tab.segmented_control("due-group").set_value("Overdue").run())] == [
        "9",
        "8",
    ]
    assert [row[0] for row in rows(tab.text_input("due-search").set_value("8").run())] == ["8"]


def test_a_patients_grades_are_listed_over_time(store, visit, open_page):
    sign_visit(store, visit(7, "2023-03-04"), 1)
    sign_visit(store, visit(7, "2024-03-04"), 0, left=None)
    sign_visit(store, visit(7, "2025-03-04"), 0, left=EyeGrade(2, True))
    tab = open_page("patient", patient=visit(7, "2025-09-04").patient.id)
    assert [row[1:3] for row in rows(tab)] == [
        ["Not signed", "Not signed"],
        ["No retinopathy", "Moderate NPDR; Maculopathy; up from Mild NPDR"],
        ["No retinopathy; down from Mild NPDR", "Ungradable"],
        ["Mild NPDR", "Mild NPDR"],
    ]
    assert [one.label for one in tab.get("download_button")] == ["Provisional PDF", *["PDF letter"] * 3]


def test_records_counts_a_period_by_month_and_by_reviewer(store, visit, open_page):
    go_to(store, "2025-03-04")
    for patient, day, grade, reviewer in (
        (7, "2025-01-10", 0, "A"),
        (8, "2025-02-10", 2, "A"),
        (9, "2025-02-11", 0, "*B*"),
    ):
        sign_visit(store, visit(patient, day), grade, reviewer)
    tab = open_page("records")
    assert [(row[0], row[1], row[4]) for row in rows(tab)] == [
        ("Whole period", "3", "33%; 1 of 3"),
        ("2025-02", "2", "50%; 1 of 2"),
        ("2025-01", "1", "0%; 0 of 1"),
    ]
    assert tab.get("download_button")[0].label == "3 letters as one PDF"
    tab.segmented_control("period").set_value("Last month").run()
    assert any(
        "| Referrals that the model called routine | none yet | 1 of 1" in one.value for one in tab.markdown
    )
    tab.segmented_control("rates-by").set_value("Reviewer").run()
    assert [row[:2] for row in rows(tab)] == [["Whole period", "2"], ["*B*", "1"], ["A", "1"]]


def test_a_large_clinic_opens_on_recent_visits_and_is_pointed_to_the_command(
    store, visit, open_page, monkeypatch
):
    monkeypatch.setattr(period, "MANY_VISITS", 2)
    monkeypatch.setattr(downloads, "MOST_AT_ONCE", 1)
    go_to(store, "2025-03-04")
    for patient, day in ((7, "2024-01-10"), (8, "2025-02-10"), (9, "2025-02-11")):
        sign_visit(store, visit(patient, day))
    tab = open_page("records")
    assert rows(tab)[0][:2] == ["Whole period", "2"]
    assert [one.label for one in tab.get("download_button") if not one.disabled] == [
        "Signed cases as CSV",
        "All cases as CSV",
    ]
    assert any("posterior-pole export" in one.value for one in tab.caption)
