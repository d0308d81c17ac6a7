from datetime import UTC, date, datetime

import pytest

from posterior_pole.clinic.deletion.patient import delete_patient
from posterior_pole.clinic.records.corrections import amend_case, amend_patient
from posterior_pole.clinic.review.agreement import Share
from posterior_pole.clinic.review.follow_up import follow_ups, mark_seen, recently_seen
from posterior_pole.clinic.review.masking import signed_visits
from posterior_pole.clinic.review.rates import By, figures
from posterior_pole.clinic.review.worklist import latest_change_of_lists
from posterior_pole.errors import EntryError
from posterior_pole.referral.clinician_grade import EyeGrade
from signing import sign_visit, visit_of


def go_to(store, day):
    store.clock = lambda: datetime.fromisoformat(day).replace(tzinfo=UTC)


def listed(store, day):
    go_to(store, day)
    return [(one.visit.patient.identifier, one.stage, one.days_left) for one in follow_ups(store)]


@pytest.fixture
def screen(store, add):
    """Photograph both of a patient's eyes on a day, and sign them that day."""

    def screen(patient, day, grade, reviewer="Me"):
        go_to(store, day)
        case, _ = (add(f"{patient}_{eye}_{day}", "routine") for eye in "RL")
        sign_visit(store, case, grade, reviewer)
        return case

    return screen


def test_a_patient_becomes_due_then_overdue_until_they_come_again(store, screen):
    screen(1, "2024-03-01", 0)
    assert listed(store, "2025-01-29") == []
    assert listed(store, "2025-01-30") == [("1", "Due", 30)]
    assert listed(store, "2025-03-01") == [("1", "Due", 0)]
    assert listed(store, "2025-03-02") == [("1", "Overdue", -1)]
    screen(1, "2025-03-10", 1)
    assert listed(store, "2025-03-10") == []
    assert listed(store, "2025-09-01") == [("1", "Due", 9)]


def test_an_ungradable_visit_is_chased_for_a_retake(store, screen):
    screen(1, "2024-03-01", None)
    assert listed(store, "2024-04-03") == [("1", "Overdue", -2)]


def test_a_referral_is_listed_until_it_is_seen_whatever_a_later_visit_shows(store, screen):
    referred = screen(1, "2024-03-01", 4)
    assert listed(store, "2024-03-02") == [("1", "Referred, not yet seen", 30)]
    later = screen(1, "2024-05-01", 0)
    assert listed(store, "2024-05-01") == [("1", "Overdue", -30)]
    for case, day in ((referred, date(2024, 5, 2)), (referred, date(2024, 2, 1)), (later, date(2024, 5, 1))):
        with pytest.raises(EntryError):
            mark_seen(store, visit_of(store, case), day, "Me")

    mark_seen(store, visit_of(store, referred), date(2024, 3, 20), "Me")
    (seen,) = recently_seen(store)
    assert (follow_ups(store), seen.id, seen.signoff.seen) == ([], referred.id, date(2024, 3, 20))
    mark_seen(store, seen, None, "Me")
    assert (len(follow_ups(store)), recently_seen(store)) == (1, [])


def test_an_amended_referral_stays_seen_unless_it_became_more_urgent(store, screen):
    case = screen(1, "2024-03-01", 2)
    mark_seen(store, visit_of(store, case), date(2024, 3, 1), "Me")
    sign_visit(store, case, 2, right=1)
    assert follow_ups(store) == []
    sign_visit(store, case, 4)
    assert len(follow_ups(store)) == 1


def test_a_referral_that_becomes_urgent_is_chased_again_even_with_the_same_date(store, screen):
    case = screen(1, "2024-03-01", EyeGrade(2, maculopathy=True))
    mark_seen(store, visit_of(store, case), date(2024, 3, 1), "Me")
    sign_visit(store, case, 3)
    assert listed(store, "2024-06-01") == [("1", "Referred, not yet seen", 0)]


def test_a_mark_of_seen_does_not_follow_a_photograph_to_another_patient(store, screen):
    case = screen(1, "2024-03-01", 4)
    mark_seen(store, visit_of(store, case), date(2024, 3, 1), "Me")
    amend_case(store, case.id, "2", case.eye, case.taken, "Me")
    sign_visit(store, case, 4)
    assert ("2", "Referred, not yet seen", 31) in listed(store, "2024-03-01")


def test_a_second_tab_cannot_overwrite_a_mark_that_it_has_not_shown(store, screen):
    stale = visit_of(store, screen(1, "2024-03-01", 4))
    mark_seen(store, stale, date(2024, 3, 1), "One")
    with pytest.raises(EntryError, match="meanwhile"):
        mark_seen(store, stale, date(2024, 3, 1), "Two")


def test_a_period_takes_visits_by_their_day_or_by_their_latest_change(store, screen):
    amended, other = screen(1, "2024-03-01", 0), screen(2, "2024-04-01", 0)
    go_to(store, "2024-06-01")
    sign_visit(store, amended, 2)
    assert [visit.id for visit in signed_visits(store, date(2024, 4, 1))] == [other.id]
    assert [visit.id for visit in signed_visits(store, date(2024, 5, 1), by_signing=True)] == [amended.id]


def test_rates_count_signed_visits_by_period_month_and_reviewer(store, add, screen):
    screen(1, "2024-03-01", 0, "A"), screen(2, "2024-03-02", 4, "A"), screen(3, "2024-04-01", None, "B")
    seen = screen(4, "2024-04-02", 2, "B")
    add("5_L_2024-04-03", "urgent")
    go_to(store, "2024-05-01")
    mark_seen(store, visit_of(store, seen), date(2024, 5, 1), "Me")
    found, groups = figures(store).whole, figures(store).groups
    assert (found.visits, found.signed, found.seen_in_time) == (5, Share(4, 5), Share(1, 2))
    assert [one.count for one in (found.routine, found.referred, found.urgent, found.retake)] == [1, 2, 1, 1]
    assert figures(store, until=date(2024, 3, 31)).whole == groups[By.MONTH]["2024-03"]
    assert {name: one.urgent.count for name, one in groups[By.REVIEWER].items()} == {"A": 1, "B": 0}
    assert groups[By.CAMERA] == {"Camera not known": found}


def test_the_lists_notice_whatever_is_done_in_another_tab(store, screen):
    case = screen(1, "2024-03-01", 2)
    states = [latest_change_of_lists(store)]
    for change in (
        lambda: sign_visit(store, case, 4),
        lambda: mark_seen(store, visit_of(store, case), date(2024, 3, 1), "Me"),
        lambda: amend_patient(store, case.patient.id, "1", "Ada", "Me"),
        lambda: delete_patient(store, case.patient.id, "Me"),
    ):
        change()
        states.append(latest_change_of_lists(store))
    assert len(set(states)) == 5
    with store.reading() as database:
        assert database.execute("SELECT * FROM attendances").fetchall() == []
