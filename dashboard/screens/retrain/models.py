"""The models that can grade: each retrained one with its comparison, and the shipped ones."""

import streamlit as st

from posterior_pole.clinic.grading.active_model import (
    activate,
    activations,
    active,
    model_path,
    name_of,
    roll_back,
)
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.retraining.runs import Run
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.datasets import feature_grader
from posterior_pole.dashboard.ui.errors import attempt
from posterior_pole.dashboard.ui.sections import follow, show_figures
from posterior_pole.dashboard.ui.text import counted, literal, table
from posterior_pole.jobs import State
from posterior_pole.models.bundle import CARD, Model, shipped_models
from posterior_pole.options import DEFAULT_MODEL
from posterior_pole.reporting.model_info import learning_curves
from posterior_pole.training.retrain.comparison import Conclusion, saved_comparison


def in_use() -> None:
    history = activations(store())
    names = [name_of(one.model) for one in history] + [DEFAULT_MODEL]
    st.markdown(f"Grading with **{names[0]}**", width="stretch")
    if history and st.button(f"Roll back to {names[1]}", icon=":material/undo:"):
        attempt(lambda: roll_back(store(), history[0].number, session().reviewer))


def show_run(run: Run) -> None:
    def curves(state: State) -> None:
        if state.news.get("curve"):
            show_figures(learning_curves("Learning", state.news["curve"]), f"live-{run.name}")

    follow(run.job, curves)
    if run.job.succeeded:
        _compared(run)
        with st.expander("Learning curves"):
            curves(run.job.state() or State())
    elif not run.job.running:
        with st.container(horizontal=True):
            for words, act in (("Try again", run.start), ("Discard", run.discard)):
                st.button(words, f"{words}-{run.name}", on_click=act)


def shipped() -> None:
    st.markdown("The papers' networks are there to compare with. They are less accurate than the default.")
    for name in sorted(shipped_models(), key=lambda name: name != DEFAULT_MODEL):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{name}**", width=300)
            _activation(name, recommended=name == DEFAULT_MODEL)


def _compared(run: Run) -> None:
    found = saved_comparison(run.output)
    current = found.old == as_applied(store(), feature_grader()).name
    recommended = current and found.verdict is Conclusion.BETTER
    show = (
        st.success
        if recommended
        else st.error
        if found.verdict in (Conclusion.MISSES_MORE, Conclusion.WORSE)
        else st.warning
    )
    stale = " **Another model or other thresholds are in force now: retrain to compare with those.**"
    show(f"**{found.verdict}.** {found.words}" + stale * (not current and run.model != active(store())))
    left, right = st.columns((3, 2), gap="medium")
    left.markdown(table(["With 95% intervals", "Old", "New"], found.rows))
    with right:
        st.markdown(
            f"On {counted(found.patients, 'patient')} that neither learnt from. The old one is "
            f"{literal(found.old)}."
        )
        st.markdown(found.thresholds)
        with st.container(horizontal=True):
            _activation(run.model, recommended)
            card = (run.output / CARD).read_bytes()
            st.download_button(
                "Its card", card, f"{run.name}.json", key=f"card-{run.name}", on_click="ignore"
            )


def _activation(model: str, recommended: bool) -> None:
    if model == active(store()):
        st.badge("Active", icon=":material/check:", color="green")
        return
    with (
        st.container(width="content") if recommended else st.popover("Activate anyway", key=f"anyway-{model}")
    ):
        if not recommended:
            st.markdown(
                "Nothing shows that this model is as safe. It will grade every open and new case, with its "
                "own thresholds."
            )
        if st.button(f"Activate {name_of(model)}", f"activate-{model}", type="primary"):
            Model.load(
                model_path(store(), model)
            )  # A damaged one is named now, and not left to stop the grading.
            attempt(lambda: activate(store(), model, session().reviewer))
