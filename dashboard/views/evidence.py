"""How good the model is, on the cases that the reader chooses."""

import streamlit as st

from posterior_pole.dashboard.state.preload import wait_for_imports
from posterior_pole.dashboard.state.services import store

wait_for_imports()

from posterior_pole.clinic.grading.active_model import active, name_of
from posterior_pole.clinic.retraining.datasets import SHIPPED, Source, experiments_on, noise_job, start_noise
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.dashboard.ui import datasets
from posterior_pole.dashboard.ui.sections import follow, show_sections
from posterior_pole.dashboard.ui.text import literal, table
from posterior_pole.evaluation.evaluate import Evaluation, measure
from posterior_pole.models.bundle import shipped_models
from posterior_pole.options import NOISY_PICTURES, Method
from posterior_pole.reporting.chapters import NOISE, OVERVIEW, chapters, left_out
from posterior_pole.reporting.parts import Table
from posterior_pole.reporting.performance import by_group


@st.cache_resource(max_entries=40, show_spinner="Resampling patients")
def measured(source: Source, model: str, group: str) -> dict[Method, Evaluation]:
    return measure(datasets.scored(source, model), group, datasets.feature_grader(model).model.card)


@st.cache_resource(max_entries=12, show_spinner=False)
def summary(source: Source, model: str, method: str) -> Table:
    return by_group(datasets.scored(source, model), Method(method))


st.title("Evidence", anchor=False)
choices = st.container(horizontal=True, vertical_alignment="bottom")
with choices:
    offered = dict.fromkeys(
        [active(store()), *shipped_models(), *(run.model for run in runs(store()) if run.job.succeeded)]
    )
    name = st.selectbox("Model", offered, format_func=name_of, width=190)
    grader = datasets.feature_grader(name)
    model = grader.model
    source = datasets.choose_source(name)
scored = datasets.require_cases(source, name)
with choices:
    group = st.selectbox("Part", scored.groups(), key=f"group-{source.key}-{name}", width=170)
    method = st.segmented_control(
        "Method",
        list(scored.tables),
        default=grader.method,
        required=True,
        format_func=lambda one: one.label,
    )
datasets.warn_if_unreviewed(source)
if group.partition(":")[0] == "val":
    st.caption(
        "A model is calibrated and its thresholds are set on val, so these figures flatter it a little."
    )

told = chapters(
    model, measured(source, name, group), experiments_on(store(), source.key, model), group, method
)
for (title, draw), tab in zip(
    told.items(), st.tabs(list(told), key="chapter", on_change="rerun"), strict=True
):
    if not tab.open:
        continue
    with tab:
        if title == NOISE and source.key != SHIPPED:
            job = noise_job(store(), source.key, model)
            if not job.running and st.button(f"Add noise to up to {NOISY_PICTURES} of these photographs"):
                start_noise(store(), source.key, model)
                st.rerun()
            follow(job)
        show_sections(draw())
        if title == OVERVIEW and len(scored.groups()) > 1:
            parts = summary(source, name, method)
            st.subheader(f"Every part, by {method.label}", anchor=False)
            st.markdown(
                table(
                    parts.header,
                    ([literal(str(part).replace("|", "/")), *rest] for part, *rest in parts.rows),
                )
            )
st.caption(f"Model {literal(model.title)}. {left_out(scored)}")
