import json
import math

import pytest
import streamlit as st

from posterior_pole import Decision
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.grading.serialisation import policy_from_json
from posterior_pole.clinic.review.signoff import sign, signoffs
from posterior_pole.clinic.store.settings import Settings, save_settings, settings
from posterior_pole.dashboard.components.signoff_form import signoff_form
from posterior_pole.referral.clinician_grade import ClinicianGrade
from posterior_pole.referral.decision import Verdict
from support import diseased, retina

ROUTINE = ClinicianGrade(Decision.ROUTINE, 0, False, False)


class Form:
    """Stands in for the sign-off form's JavaScript. `data` is what the page last gave it."""

    def draw(self, key, data, on_signed_change, on_cancelled_change):
        def send():
            st.session_state[key] = self
            on_signed_change()

        self.data = data
        st.button("Send", key="send", on_click=send)

    def sign(self, tab, **draft):
        self.signed = {"case": self.data["case"], "amends": self.data["amends"], "draft": draft, "note": ""}
        tab.button("send").click().run()


@pytest.fixture
def form(monkeypatch):
    form = Form()
    monkeypatch.setattr(signoff_form, "component", lambda name: form.draw)
    return form


def text_of(tab):
    kinds = (tab.subheader, tab.markdown, tab.caption, tab.info, tab.success, tab.warning, tab.error)
    return " ".join([one.value for kind in kinds for one in kind] + [button.label for button in tab.button])


def test_masked_review_hides_the_answer_and_then_asks_for_a_second_look(open_page, graded, store, form):
    open_page("settings").segmented_control[0].set_value(1.0).run()
    (case,) = graded({"1_L.png": diseased()})
    assert "Refer" not in text_of(open_page("worklist"))
    tab = open_page("review", reviewer="Tester")
    assert (form.data["agreeing"], len(tab.get("plotly_chart"))) == ([], 0)
    form.sign(tab)
    assert "Choose a grade first" in text_of(tab)
    form.sign(tab, grade=0, outcome="routine")
    assert "Second look:" in text_of(tab)
    assert len(tab.get("plotly_chart")) == 1

    tab.button("amend").click().run()
    form.sign(tab, grade=2, outcome="refer")
    assert "Second look:" not in text_of(tab)
    assert [one.masked for one in signoffs(store, case.id)] == [True, False]
    assert "| Referrals that the model called routine | none yet | none yet |" in text_of(
        open_page("records")
    )


def test_the_second_of_two_tabs_is_told_and_can_amend(open_page, graded, store, form):
    (case,) = graded({"1_L.png": retina()})
    tab = open_page("review", reviewer="Second")
    sign(store, case.id, ROUTINE, "First")
    form.sign(tab, grade=1, outcome="routine")
    assert "Signed elsewhere while you had it open,** by ` First" in text_of(tab)
    assert len(signoffs(store, case.id)) == 1
    tab.button("amend").click().run()
    form.sign(tab, grade=1, outcome="routine")
    assert "Mild NPDR (grade 1)" in text_of(tab)
    assert [one.reviewer for one in signoffs(store, case.id)] == ["First", "Second"]


def test_only_the_eye_that_decides_the_visit_suggests_a_follow_up(open_page, graded):
    healthy, sick = graded({"1_L.png": retina(), "1_R.png": diseased()})
    assert "Suggested: **to be seen in" in text_of(open_page("review", case=sick.id))
    text = text_of(open_page("review", case=healthy.id))
    assert "The visit as a whole" in text
    assert "Suggested" not in text


def test_other_methods_are_shown_for_comparison(open_page, graded):
    graded({"1_L.png": diseased()})
    tab = open_page("review")
    assert len(tab.segmented_control("method").set_value("Side by side").run().get("plotly_chart")) == 3
    assert "Deterministic would say" in text_of(
        tab.segmented_control("method").set_value("Deterministic").run()
    )


def test_the_histograms_hold_every_draw_and_follow_the_credible_level(open_page, graded):
    def traces(tab):
        return json.loads(tab.get("plotly_chart")[0].proto.spec)["data"]

    graded({"1_L.png": diseased()})
    tab = open_page("review")
    bars = [trace["customdata"] for trace in traces(tab) if trace["type"] == "bar"]
    assert [sum(count for count, _ in row) for row in bars] == [300] * 8
    assert [len(trace["x"]) for trace in traces(tab) if trace.get("name") == "Threshold"] == [3]
    low, _, high = traces(tab)[1]["customdata"]
    wider = traces(tab.segmented_control("level").set_value(0.975).run())[1]["customdata"]
    assert wider[0] < low < high < wider[2]


def test_agree_is_not_offered_for_an_unreadable_file(open_page, graded, form):
    graded({"1_L.png": b"no picture"})
    tab = open_page("review", reviewer="Tester")
    assert form.data["agreeing"] == []
    form.sign(tab, grade=0, outcome="routine")
    assert "no photograph to grade" in text_of(tab)


def test_agree_is_not_offered_for_nan_inputs_stored_as_not_a_fundus(open_page, graded, store, form):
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
    assert form.data["agreeing"] == []
    assert "not a colour fundus" not in text_of(tab)
    form.sign(tab, grade=2, outcome="refer")
    assert signoffs(store, case.id)[0].clinician_grade.grade == 2


def test_an_empty_interval_is_refused_and_the_rest_of_settings_stays(open_page, store):
    save_settings(store, Settings(recall=tuple("abcde")))
    tab = open_page("settings")
    tab.main.text_input[0].set_value(" ")
    next(button for button in tab.button if button.label == "Save intervals").click().run()
    assert len(tab.error) == 1
    assert "Data" in [heading.value for heading in tab.subheader]
    assert settings(store).recall == tuple("abcde")
