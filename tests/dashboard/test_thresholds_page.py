import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from streamlit.testing.v1 import AppTest

from choices import activate, apply
from posterior_pole.clinic.grading.active_model import activations, active
from posterior_pole.clinic.grading.threshold_versions import versions
from posterior_pole.evaluation.screening import Unit
from signing import sign_visit, stored_case
from support import retina


def named(widgets, label):
    return next(widget for widget in widgets if widget.label.startswith(label))


def shown(tab):
    return " ".join(
        element.value for kind in (tab.markdown, tab.info, tab.warning, tab.error) for element in kind
    )


def missed(tab):
    return float(named(tab.metric, "Missed").value)


def test_thresholds_are_found_for_a_sensitivity_and_promise_nothing_on_other_cameras(open_page):
    tab = open_page("thresholds")
    before = missed(tab)
    named(tab.number_input, "Sensitivity").set_value(99.5)
    named(tab.button, "Find thresholds").click().run()
    assert "598 or more patients" in shown(tab)
    named(tab.number_input, "Sensitivity").set_value(95.0)
    named(tab.button, "Find thresholds").click().run()
    assert "95% confidence" in tab.info[0].value
    assert missed(tab) < before
    named(tab.selectbox, "Data split").set_value("external: rahim").run()
    assert "nothing is guaranteed" in shown(tab)


@pytest.mark.parametrize("unit", list(Unit))
def test_the_tiles_add_up_and_both_figures_are_in_view(open_page, unit):
    tab = open_page("thresholds")
    named(tab.selectbox, "Count").set_value(unit)
    named(tab.select_slider, "**Referable").set_range(0.02, 0.6).run()
    assert f"Per 1,000 {unit}s" in shown(tab)
    assert sum(int(tile.value) for tile in tab.metric[:3]) == 1000
    assert sum(int(tile.delta or 0) for tile in tab.metric[:3]) == 0
    scores, roc = (json.loads(chart.proto.spec) for chart in tab.get("plotly_chart"))
    assert [line["x0"] for line in scores["layout"]["shapes"]] == pytest.approx(logit([0.02, 0.6]))
    shares = np.concatenate([bars["y"] for bars in scores["data"]])
    assert [shares[shares > 0].sum(), shares[shares < 0].sum()] == pytest.approx([1, -1], abs=0.001)
    missed_bars, not_cleared = scores["data"][0], roc["data"][2]
    assert sum(missed_bars["y"]) == pytest.approx(1 - not_cleared["y"][0], abs=0.001)


def test_a_retrained_model_says_why_the_public_sets_have_no_scores(open_page, store, grader):
    grader.model.save(store.folder / "retrained/1/clinic-1")
    activate(store, "retrained/1/clinic-1")
    tab = open_page("thresholds")
    assert "no scores from this model" in tab.main.subheader[0].value
    named(tab.button, "Use this clinic's signed cases").click().run()
    assert named(tab.selectbox, "Cases").value == "signed"
    assert "Public data sets" in named(tab.selectbox, "Cases").options


def test_the_preview_reports_misses_of_a_condition_that_is_not_on_show(open_page):
    tab = open_page("thresholds")
    named(tab.select_slider, "**Cataract").set_range(0.5, 1.0).run()
    named(tab.button, "Apply").click().run()
    assert "More disease would be missed" in shown(tab)
    assert "Cataract: not referred" in shown(tab)


def test_looser_thresholds_are_announced_even_if_no_case_changes(open_page):
    tab = open_page("thresholds")
    named(tab.select_slider, "**Uncertainty").set_value(1.0).run()
    named(tab.button, "Apply").click().run()
    assert "0 of 0 open cases" in shown(tab)
    assert "less strict for uncertain grades" in tab.warning[0].value


def test_a_case_that_would_lose_its_place_at_the_top_is_announced():
    def page():
        from collections import Counter
        from unittest.mock import Mock

        from posterior_pole.dashboard.ui.change_preview import show_preview

        unchanged = {"before": None, "moves": Counter(), "loosened": Counter(), "being_graded": 0}
        show_preview(
            Mock(no_longer_first=1, decisions={1: "uncertain"}, snapshot=Mock(masked=0), **unchanged)
        )

    assert "No longer listed first:** 1 case" in AppTest.from_function(page).run(timeout=60).warning[0].value


def test_undo_warns_of_the_cases_that_it_would_clear(open_page, store, graded, grader):
    (case,) = graded({"1_L.png": retina()})
    apply(store, grader, replace(grader.policy, possible_retinopathy=0.0), "*Winter*")
    tab = open_page("thresholds")
    assert "` *Winter* `" in shown(tab)
    named(tab.button, "Undo").click().run()
    assert "less strict for referable retinopathy" in tab.warning[0].value
    assert "1 from uncertain to routine" in tab.warning[1].value
    assert (stored_case(store, case.id).model_says, versions(store, grader)[0].undone) == ("uncertain", None)


def test_too_few_signed_cases_are_said_to_flatter_the_model(open_page, store, graded):
    first, _ = graded({"1_L.png": retina(), "2_L.png": retina(690)})
    sign_visit(store, first, 2)
    tab = open_page("thresholds")
    named(tab.selectbox, "Cases").set_value("signed").run()
    assert "1 of 2" in shown(tab)
    assert "no cases with" in shown(tab)


def test_no_click_activates_a_papers_network_or_rolls_back(open_page, store):
    tab = open_page("retrain", reviewer="Tester")
    tab.button("activate-cataract-cnn").click().run()
    assert "Nothing shows that this model is as safe" in shown(tab)
    assert active(store) == "screening"
    activate(store, "cataract-cnn")
    named(open_page("retrain", reviewer="Tester").button, "Roll back").click().run()
    assert len(activations(store)) == 1
