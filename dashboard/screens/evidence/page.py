"""Show how well a model does on the cases that the reader chooses."""

import streamlit as st

from posterior_pole.clinic.grading.active_model import active, name_of
from posterior_pole.clinic.retraining.datasets import SHIPPED, Source
from posterior_pole.clinic.retraining.noise import experiments_on, noise_job, start_noise
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui import datasets
from posterior_pole.dashboard.ui.sections import follow, show_sections
from posterior_pole.dashboard.ui.text import literal, table
from posterior_pole.evaluation.evaluate import Evaluation, evaluate_group
from posterior_pole.models.bundle import Model
from posterior_pole.models.shipped import shipped_models
from posterior_pole.options import NOISY_PICTURES, Method
from posterior_pole.reporting.chapters import NOISE, OVERVIEW, chapters, left_out
from posterior_pole.reporting.parts import Table, group_label
from posterior_pole.reporting.performance import by_group


def show() -> None:
    st.title("Evidence", anchor=False)
    choices = st.container(horizontal=True, vertical_alignment="bottom")
    with choices:
        retrained = [run.model for run in runs(store()) if run.job.succeeded]
        offered = dict.fromkeys([active(store()), *shipped_models(), *retrained])
        name = st.selectbox("Model", offered, format_func=name_of, width=170)
        source = datasets.choose_source(name)
    grader, scored = datasets.feature_grader(name), datasets.require_cases(source, name)
    with choices:
        group = st.selectbox(
            "Data split",
            scored.groups(),
            format_func=group_label,
            key=f"group-{source.key}-{name}",
            width=200,
        )
        method = st.segmented_control(
            "Uncertainty method",
            list(scored.tables),
            default=grader.method,
            required=True,
            format_func=lambda method: method.label,
            help=f"The model grades with {grader.method.label}. MFVI is mean-field variational inference.",
        )
    datasets.warn_if_unreviewed(source)
    if group.partition(":")[0] == "val":
        st.caption("The model was calibrated on the validation set, so these figures flatter it a little.")

    experiments = experiments_on(store(), source.key, grader.model)
    contents = chapters(grader.model, _evaluations(source, name, group), experiments, group, method)
    tabs = st.tabs(list(contents), key="chapter", on_change="rerun")
    title, tab = next((title, tab) for title, tab in zip(contents, tabs, strict=True) if tab.open)
    with tab:
        if title == NOISE and source.key != SHIPPED:
            _offer_noise_test(source, grader.model)
        show_sections(contents[title]())
        if title == OVERVIEW and len(scored.groups()) > 1:
            st.subheader(f"Every data split, by {method.label}", anchor=False)
            summary = _summary(source, name, method)
            rows = ([literal(str(label).replace("|", "/")), *figures] for label, *figures in summary.rows)
            st.markdown(table(summary.header, rows))
    st.caption(f"These figures are of the model {literal(grader.model.title)}. {left_out(scored)}")


def _offer_noise_test(source: Source, model: Model) -> None:
    job = noise_job(store(), source.key, model)
    if not job.running and st.button(f"Test with noise on up to {NOISY_PICTURES} of these photographs"):
        start_noise(store(), source.key, model)
        st.rerun()
    follow(job)


@st.cache_resource(max_entries=40, show_spinner="Working out confidence intervals")
def _evaluations(source: Source, model: str, group: str) -> dict[Method, Evaluation]:
    return evaluate_group(datasets.scored(source, model), group, datasets.feature_grader(model).model.card)


@st.cache_resource(max_entries=12, show_spinner=False)
def _summary(source: Source, model: str, method: str) -> Table:
    return by_group(datasets.scored(source, model), Method(method))
