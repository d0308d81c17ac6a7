"""If I set it here, how many do I send to hospital, and how many do I miss?"""

import streamlit as st

from posterior_pole.dashboard.state.preload import wait_for_imports
from posterior_pole.dashboard.state.services import store

wait_for_imports()

from posterior_pole.clinic.grading.active_model import active
from posterior_pole.clinic.grading.threshold_versions import in_force, not_undone, versions
from posterior_pole.clinic.retraining.datasets import SHIPPED, Source
from posterior_pole.dashboard.screens.thresholds import apply_dialog, tradeoff
from posterior_pole.dashboard.screens.thresholds.finder import finder, tell_found
from posterior_pole.dashboard.screens.thresholds.sliders import trial
from posterior_pole.dashboard.ui import datasets
from posterior_pole.dashboard.ui.sections import show_figures
from posterior_pole.evaluation.operating_points import with_measure
from posterior_pole.evaluation.screening import CLEARED, REFERRED, Population
from posterior_pole.referral.condition import Condition
from posterior_pole.reporting.chapters import left_out
from posterior_pole.reporting.curves import Curves

CHOOSING, EVERY_PART = "\0choosing", "\0every"
UNITS = {False: "Photographs", True: "Patients"}


@st.cache_resource(max_entries=16, show_spinner=False)
def population(source: Source, model: str, part: str, condition: str, by_patient: bool) -> Population:
    scored = datasets.scored(source, model)
    choosing, reporting = scored.halves()
    table = scored.tables[datasets.feature_grader(model).method]
    rows = table if part == EVERY_PART else table[choosing if part == CHOOSING else reporting[part]]
    return Population(rows, Condition(condition), by_patient)


@st.cache_resource(max_entries=16, show_spinner=False)
def curves(source: Source, model: str, part: str, condition: str, by_patient: bool) -> Curves:
    return Curves(population(source, model, part, condition, by_patient))


@st.cache_resource(max_entries=3, show_spinner=False)
def parts(source: Source, model: str) -> list[str]:
    return list(datasets.scored(source, model).halves()[1])


name = active(store())
grader = datasets.feature_grader(name)
history = versions(store(), grader)
current, (_, policy_now) = next(iter(not_undone(history)), None), in_force(history, grader)
tried = trial(policy_now)

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Thresholds", anchor=False, width="content")
heading.markdown(
    f"In force for {grader.model.name}: **{apply_dialog.version_name(current)}**", width="stretch"
)
if current and heading.button("Undo", icon=":material/undo:"):
    apply_dialog.undo_dialog(grader, history)

choices = st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
with choices:
    source = datasets.choose_source(name)
scored = datasets.require_cases(source, name)
with choices:
    part = st.selectbox(
        "Report on", parts(source, name), key=f"part-{source.key}", width=170, persist_state="session"
    )
    conditions: list[Condition] = list(Condition)
    condition = st.selectbox("Condition", conditions, key="condition", width=190, persist_state="session")
    by_patient = st.selectbox(
        "Count", UNITS, format_func=UNITS.__getitem__, key="unit", width=135, persist_state="session"
    )
    usual = 100 * condition.usual_prevalence
    prevalence = (
        st.number_input(
            "Prevalence, %",
            0.1,
            99.0,
            usual,
            1.0,
            "%g",
            width=135,
            key=f"prevalence-{condition}",
            persist_state="session",
        )
        / 100
    )
datasets.warn_if_unreviewed(source)

which = source, name, part, condition.value, by_patient
reported, unit = population(*which), UNITS[by_patient].lower()
about = source, name, condition


def choosing() -> Population:
    return population(source, name, CHOOSING, condition.value, by_patient)


left, right = st.columns((4, 7), gap="medium")
with left, st.container(gap="xsmall"):
    tried.sliders(lambda policy, measure: with_measure(choosing(), policy, measure))
    finder(tried, source, choosing, scored.choosing_part, prevalence, about)
changed = tried.policy != policy_now
heading.button("Reset", on_click=tried.take, args=(policy_now,), disabled=not changed)
if heading.button("Apply", type="primary", disabled=not changed):
    apply_dialog.apply_dialog(grader, policy_now, tried.policy, reported)

outcomes = reported.outcomes(tried.policy)
accuracies = [
    reported.accuracy(positive, prevalence) for positive in (outcomes != CLEARED, outcomes == REFERRED)
]
with right, st.container(gap="xsmall"):
    with st.container(gap="xsmall", key="trade"):
        if reported.lacking:
            st.info(reported.lacking)
        else:
            counts = reported.counts(outcomes, prevalence)
            st.markdown(
                f"**Per 1,000 {unit} screened,** going by {len(outcomes):,} {unit}, "
                f"{reported.positives:,} of them "
                f"with {condition.lower()}"
            )
            tradeoff.per_thousand(
                counts, reported.counts(reported.outcomes(policy_now), prevalence), condition
            )
        if found := tried.found(about):
            tell_found(found, part or "", accuracies[0].sensitivity)
    names = ["Rates", "ROC", "Uncertainty", "Misses", "Versions"]
    tabs = dict(zip(names, st.tabs(names, key="threshold-tab", on_change="rerun"), strict=True))

with tabs["Rates"]:
    tradeoff.rates(*accuracies)
    ungraded = (
        ""
        if reported.lacking or counts.cleared_ungradable is None
        else f"{counts.cleared_ungradable:.1f} per 1,000 are cleared though ungradable."
    )
    st.caption(
        "A miss is a cleared case: a person is taken to catch the rest. Severe is sight-threatening, grades "
        f"3 and 4. Arrows compare with the thresholds in force. {ungraded} {left_out(scored)}"
    )
if tabs["ROC"].open and not reported.lacking:
    with tabs["ROC"]:
        show_figures(curves(*which).roc(*accuracies), "roc", across=1)
        st.caption(
            "The curve is of the probability alone. The points are of the whole policy, gates included."
        )
if tabs["Uncertainty"].open:
    with tabs["Uncertainty"]:
        show_figures(curves(*which).uncertainty(tried.policy), "uncertainty")
        st.caption(
            "Of the most probable grade, per graded photograph. The upright line is the uncertainty "
            "threshold."
        )
if tabs["Misses"].open:
    with tabs["Misses"]:
        held = source.key != SHIPPED  # Then every miss is worth a look, in whichever part it lies.
        among = population(source, name, EVERY_PART, condition.value, by_patient) if held else reported
        tradeoff.misses(among.missed(tried.policy), condition)
with tabs["Versions"]:
    apply_dialog.show_versions(history)
