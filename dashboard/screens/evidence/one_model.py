"""Show how well one model does on the cases that the reader chooses."""

import streamlit as st

from posterior_pole.clinic.grading.active_model import name_of
from posterior_pole.clinic.retraining.datasets import SHIPPED, Source
from posterior_pole.clinic.retraining.noise import experiments_on, noise_job, start_noise
from posterior_pole.dashboard.screens.evidence import choices, side_by_side
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui import datasets
from posterior_pole.dashboard.ui.sections import follow, show_sections
from posterior_pole.dashboard.ui.text import literal, table
from posterior_pole.evaluation.classification import Question
from posterior_pole.evaluation.evaluate import Evaluation, evaluate_group
from posterior_pole.models.bundle import Model
from posterior_pole.options import DEFAULT_MODEL, NOISY_PICTURES, Method
from posterior_pole.reporting.chapters import NOISE, OVERVIEW, chapters, left_out
from posterior_pole.reporting.parts import Table, format_number, group_label
from posterior_pole.reporting.performance import by_group


def show() -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        name = st.selectbox(
            "Model",
            choices.offered_models(),
            format_func=name_of,
            key="model",
            persist_state="session",
            bind="query-params",
            width=230,
        )
        source = datasets.choose_source(name)
    grader = datasets.feature_grader(name)
    if grader.model.card.needs_pixels and source.key != SHIPPED:
        st.info(
            "A paper's network runs whole for each draw, so this page shows only its stored predictions. To "
            "score it on your own photographs, run `posterior-pole evaluate` with `--model` and `--keep`."
        )
        return
    scored = datasets.require_cases(source, name)
    with row:
        photographs = choices.choose_photographs(scored.named_groups(), "split")
        method = st.segmented_control(
            "Uncertainty method",
            list(scored.tables),
            default=grader.method,
            required=True,
            key="method-shown",
            bind="query-params",
            format_func=lambda method: method.label,
            help=f"The model grades with {grader.method.label}. MFVI is mean-field variational inference.",
        )
    datasets.warn_if_unreviewed(source)
    choices.warn_if_tuned_on(photographs)
    if grader.model.card.network:
        _beside_the_default(source, grader.model, photographs)

    group = scored.named_groups()[photographs]
    experiments = experiments_on(store(), source.key, grader.model)
    contents = chapters(grader.model, _evaluations(source, name, group), experiments, group, method)
    title, tab = choices.open_chapter(contents, "chapter")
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


def _beside_the_default(source: Source, model: Model, photographs: str) -> None:
    """A paper's network is scored on one source, which may be easier than the others."""
    is_cataract = "cataract" in model.card.own_tasks
    question, score, called = (
        (Question.CATARACT, "auc", "AUC") if is_cataract else (Question.GRADE, "kappa", "kappa")
    )
    entries = side_by_side.compared(source, (), question, photographs).entries
    by_name = {entry.model.name: entry.figures for entry in reversed(entries)}
    text = f"This network was scored only on {literal(group_label(photographs))}."
    if model.name in by_name and DEFAULT_MODEL in by_name:
        ours, default = (
            format_number(by_name[name].scores[score].value) for name in (model.name, DEFAULT_MODEL)
        )
        text += (
            f" On those same photographs its {called} is **{ours}**, and the default model's is "
            f"**{default}**, by {entries[0].method.label}."
        )
    # Streamlit puts a choice in the address only if it was there before its widget was first drawn.
    st.session_state[choices.QUESTION] = question
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(text)
        compare = {choices.VIEW: choices.SIDE_BY_SIDE, choices.QUESTION: question}
        st.button("See them side by side", on_click=lambda: st.session_state.update(compare))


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
    tasks = datasets.feature_grader(model).model.card.own_tasks
    return by_group(datasets.scored(source, model), Method(method), tasks)
