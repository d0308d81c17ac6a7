import json
import math
from datetime import date

import pytest
import streamlit as st

from posterior_pole import Decision
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.grading.results import load_result
from posterior_pole.clinic.grading.serialisation import policy_from_json
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.review.draft import Choice, Draft, EyeDraft
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.dashboard.components.signoff_form.options import ENTRY_JSON, Entry, describe_entry
from posterior_pole.dashboard.components.station import station as station_component
from posterior_pole.dashboard.screens.review import look_ahead
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import EyeGrade
from posterior_pole.referral.decision import Verdict
from posterior_pole.referral.recall import INTERVALS
from signing import history, sign_visit, visit_of
from support import dicom_bytes, diseased, other_eye, retina

HEALTHY = {"1_L.png": retina(), "1_R.png": other_eye(retina(690))}
SICK = {"2_L.png": diseased(), "2_R.png": other_eye(retina(680))}


class Station:
    """Stands in for the station's JavaScript. `data` is what the page last gave it."""

    def draw(self, key, data, height, on_action_change):
        def send():
            st.session_state[key] = self
            on_action_change()

        self.data = json.loads(json.dumps(data))
        st.button("Send", key="send", on_click=send)

    def act(self, tab, name, **details):
        form = self.data["form"]
        self.action = {
            "name": name,
            "visit": self.data["viewer"]["visit"],
            "version": form["version"],
        } | details
        tab.button("send").click().run()

    def sign(self, tab, note="", **keys_by_eye):
        """Sign after pressing some keys on each eye, such as `left="3X"`."""
        entry = {"start": self.data["form"]["start"], "choices": []}
        for eye, keys in keys_by_eye.items():
            for key in keys:
                view = describe_entry(ENTRY_JSON.validate_python(entry), INTERVALS)
                entry["choices"].append(next(one["keys"][key] for one in view["eyes"] if one["eye"] == eye))
        self.act(tab, "sign", id="entry", note=note, **entry)

    @property
    def notices(self):
        return " ".join(f"{notice['title']} {notice['text']}" for notice in self.data["notices"])


@pytest.fixture
def station(monkeypatch):
    station = Station()
    monkeypatch.setattr(station_component, "component", lambda *parts: station.draw)
    monkeypatch.setattr(look_ahead, "expect_outlines", list)
    return station


def text_of(tab):
    kinds = (tab.subheader, tab.markdown, tab.caption, tab.info, tab.success, tab.warning, tab.error)
    return " ".join([one.value for kind in kinds for one in kind] + [button.label for button in tab.button])


def test_the_worse_eye_opens_first_and_signing_counts_through_the_list(open_page, graded, store, station):
    healthy, _, sick, _ = graded(HEALTHY | SICK)
    tab = open_page("review", reviewer="Tester")
    assert (station.data["viewer"]["first"], station.data["position"]) == (sick.id, "Visit 1 of 2")
    assert station.data["decision"]["headline"].startswith("Left eye: ")
    station.sign(tab, left="3XM")
    assert str(visit_of(store, sick).signoff.grade.eyes["left"]).startswith(
        "Severe NPDR (grade 3), maculopathy"
    )
    assert (station.data["title"], station.data["position"]) == ("1", "Visit 2 of 2")
    assert station.data["form"]["proposed"]
    assert station.data["form"]["view"]["agrees"]
    station.sign(tab)
    assert visit_of(store, healthy).status == "routine"
    assert "Every visit is signed" in text_of(tab)


@pytest.mark.parametrize(
    ("keys", "answer"), [("M", "present"), ("MM", "centre"), ("MMM", "present"), ("M3M", "present")]
)
def test_only_m_twice_running_means_the_centre_whatever_the_model_proposed(keys, answer):
    proposed = EyeDraft(Eye.LEFT, (1,), EyeGrade(2, maculopathy=True), graded=True)
    entry = Entry(Draft(date(2025, 1, 5), (proposed,)), [])
    for key in keys:
        entry.choices.append(Choice(**describe_entry(entry, INTERVALS)["eyes"][0]["keys"][key]))
    assert entry.draft.eyes[0].maculopathy == answer


def test_a_masked_visit_tells_the_browser_nothing_and_then_gets_a_second_look(
    open_page, graded, store, station
):
    save_settings(store, Settings(masked_share=1))
    sick, _ = graded(SICK)
    tab = open_page("review", reviewer="Tester")
    sent = station.data
    assert (sent["posteriors"], sent["form"]["proposed"], sent["form"]["start"]["outcome"]) == (
        {},
        False,
        None,
    )
    for photograph in sent["viewer"]["photographs"]:
        assert [name for name in ("outlines", "map", "status", "fovea") if photograph.get(name)] == []
    station.act(tab, "details", case=sick.id)
    assert tab.segmented_control[0].options == ["Details", "History"]

    station.sign(tab, right="0X")
    assert station.data["form"]["error"].startswith("Left eye: choose a grade")
    station.sign(tab, right="0X", left="0X")
    assert "Second look. Left eye" in station.notices
    assert (station.data["viewer"]["first"], len(station.data["posteriors"])) == (sick.id, 2)
    assert station.data["decision"]["colour"] != "green"
    station.act(tab, "keep")
    assert "Every visit is signed" in text_of(tab)
    assert [one.masked for one in history(store, sick)] == [True]


def test_the_second_of_two_tabs_is_told_and_a_milder_amendment_needs_a_note(
    open_page, graded, store, station
):
    case, _ = graded(HEALTHY)
    tab = open_page("review", reviewer="Second")
    sign_visit(store, case, 2, "First")
    station.sign(tab, left="1")
    assert "Signed elsewhere while you had it open, by First" in station.notices
    station.sign(tab, left="1", right="1")
    assert station.data["form"]["needsNote"]
    station.sign(tab, "Only microaneurysms.", left="1", right="1")
    assert (station.data["decision"]["label"], station.notices) == ("Signed as Routine", "")
    assert [one.reviewer for one in history(store, case)] == ["First", "Second"]


def test_a_photograph_that_arrives_meanwhile_is_not_signed_unseen(open_page, graded, store, station):
    case, _ = graded(HEALTHY)
    tab = open_page("review", reviewer="Tester")
    graded({"1_L2.png": diseased()})
    station.sign(tab)
    assert "photographs have changed" in station.data["form"]["error"]
    assert (history(store, case), len(station.data["viewer"]["photographs"])) == ([], 3)


def test_an_entry_that_is_sent_twice_signs_once_and_still_goes_on(open_page, graded, store, station):
    healthy, _, sick, _ = graded(HEALTHY | SICK)
    tab = open_page("review", reviewer="Tester")
    station.sign(tab, left="2X")
    tab.query_params = {"case": str(sick.id)}
    tab.button("send").click().run()
    assert (len(history(store, sick)), history(store, healthy)) == (1, [])
    assert station.data["title"] == "1"


def test_a_later_visit_shows_the_age_and_the_last_grades_and_pairs_each_eye(
    open_page, graded, store, station
):
    def visit(day, left):
        tags = {"PatientID": "7", "PatientBirthDate": "19600601", "StudyDate": day}
        eyes = {"L": left, "R": other_eye(left)}
        return {f"{day}{side}.dcm": dicom_bytes(eyes[side], ImageLaterality=side, **tags) for side in eyes}

    earlier, *_ = graded(visit("20240105", retina(600)) | visit("20250105", diseased()))
    sign_visit(store, earlier, left=1)
    open_page("review")
    assert station.data["facts"] == ["age 64", str(date(2025, 1, 5))]
    assert station.data["lastVisit"]["text"] == "right, No retinopathy (grade 0); left, Mild NPDR (grade 1)"
    viewer = station.data["viewer"]
    assert [viewer["previous"][one["counterpart"]]["eye"] for one in viewer["photographs"]] == [
        "right",
        "left",
    ]


def test_the_histograms_hold_every_draw_and_follow_the_credible_level(open_page, graded, store, station):
    case, _ = graded(SICK)
    tab = open_page("review")
    rows = station.data["posteriors"][str(case.id)]["histograms"]["rows"]
    assert [row["label"] for row in rows[-2:]] == ["Maculopathy", "Cataract"]
    assert [sum(row["counts"]) for row in rows] == [300] * 9
    assert [row["threshold"] is not None for row in rows] == [False] * 5 + [True] * 4
    assert [row["likeliest"] for row in rows].index(True) == load_result(store, case).result.grade
    assert rows[2]["text"] == str(load_result(store, case).result.retinopathy[2])

    station.act(tab, "details", case=case.id)
    assert "**Deterministic** would say" in text_of(tab)
    tab.selectbox("level").set_value(0.99).run()
    wider = station.data["posteriors"][str(case.id)]["histograms"]["rows"][2]["interval"]
    assert wider[0] < rows[2]["interval"][0] < rows[2]["interval"][2] < wider[2]
    for panel, words in [
        ("Uncertainty", "aleatoric"),
        ("Other findings", "Probability"),
        ("History", "Not signed"),
    ]:
        assert words in text_of(tab.segmented_control("panel").set_value(panel).run())


def test_agree_is_not_offered_beside_an_unreadable_file(open_page, graded, station):
    graded(HEALTHY | {"1_L2.png": b"no picture", "3_L.png": b"nor this"})
    tab = open_page("review", reviewer="Tester", case=1)
    assert not station.data["form"]["proposed"]
    station.act(tab, "next")
    station.sign(tab, left="2X")
    assert "no photograph to grade" in station.data["form"]["error"]


def test_agree_is_not_offered_for_nan_inputs_stored_as_not_a_fundus(open_page, graded, store, station):
    (case,) = graded({"1_L.png": diseased()})
    with store.writing() as database:
        row = database.execute("SELECT * FROM readings JOIN posteriors p ON p.id = posterior_id").fetchone()
        inputs = json.loads(row["evidence"])
        inputs |= {name: math.nan for name, value in inputs.items() if isinstance(value, float)}
        database.execute("UPDATE posteriors SET evidence = ?", [json.dumps(inputs)])
        verdict = Verdict(Decision.NOT_FUNDUS, ("this is not a colour fundus photograph",))
        policy = policy_from_json(row["policy"])
        add_decision(database, case.id, row["model"], verdict, None, row["posterior_id"], policy)
    tab = open_page("review", reviewer="Tester")
    assert not station.data["form"]["proposed"]
    assert "not a colour fundus" not in str(station.data["decision"])
    station.sign(tab, left="2X")
    assert visit_of(store, case).signoff.grade.eyes["left"].grade == 2


def test_a_visit_is_opened_at_its_address_and_for_its_reviewer(open_page, graded, station):
    for case in graded({"41_L.png": diseased(), "42_L.png": diseased(seed=1)}):
        tab = open_page("review", reviewer="Tester", case=case.id)
        assert station.data["title"] == case.patient.identifier
        assert any("Tester" in line.value for line in tab.sidebar.markdown)


def test_details_asks_before_moving_a_photograph_to_a_patient_on_record(open_page, graded, store, station):
    def identifiers_after(label):
        next(button for button in tab.button if button.label == label).click().run()
        with store.reading() as database:
            return [case.patient.identifier for case in select_cases(database)]

    graded({"1_L.png": retina(), "2_L.png": diseased()})
    tab = open_page("review", reviewer="Tester", case=2)
    station.act(tab, "details", case=2)
    tab.segmented_control("panel").set_value("Details").run()
    [box for box in tab.text_input if box.label == "Patient ID"][-1].set_value("1")
    assert identifiers_after("Save details") == ["1", "2"]
    assert identifiers_after("Move the photograph") == ["1", "1"]
