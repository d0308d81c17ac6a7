"""List the models that can grade, each retrained one with its comparison, and change the active one."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date

import streamlit as st

from posterior_pole.cameras.coverage import compared_cameras
from posterior_pole.clinic.cameras.registry import cameras
from posterior_pole.clinic.grading.activation import (
    LONGEST_REASON,
    ModelChange,
    change_model,
    is_recommended,
    preview_activation,
    preview_roll_back,
    previous_model,
)
from posterior_pole.clinic.grading.active_model import active, name_of, new_model_is_waiting
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.retraining.datasets import own_sources
from posterior_pole.clinic.retraining.runs import Run
from posterior_pole.dashboard.screens.retrain.comparison import show_comparison
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.change_preview import show_preview
from posterior_pole.dashboard.ui.datasets import feature_grader
from posterior_pole.dashboard.ui.errors import attempt, show_error
from posterior_pole.dashboard.ui.reviewer import ask_reviewer
from posterior_pole.dashboard.ui.sections import follow, show_figures
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.jobs import State
from posterior_pole.models.card import CARD
from posterior_pole.models.shipped import shipped_models
from posterior_pole.options import DEFAULT_MODEL
from posterior_pole.reporting.model_info import learning_curves
from posterior_pole.training.retrain.comparison import saved_comparison


def in_use() -> None:
    st.markdown(f"Grading with **{name_of(active(store()))}**", width="stretch")
    previous = previous_model(store())
    if previous and st.button(f"Roll back to {name_of(previous)}", icon=":material/undo:"):
        _open_dialog(lambda: preview_roll_back(store(), _progress))


def new_model_notice() -> None:
    if not new_model_is_waiting(store()):
        return
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            "**This release brings a new model.** You have applied thresholds or activated a retrained "
            "model, so nothing has changed for you. They belong to the earlier model, and do not carry over.",
            width="stretch",
        )
        if st.button("Preview the new model", type="primary"):
            _open_dialog(lambda: preview_activation(store(), DEFAULT_MODEL, _progress))


def show_run(run: Run) -> None:
    def curves(state: State) -> None:
        if state.news.get("curve"):
            show_figures(learning_curves("Learning", state.news["curve"]), f"live-{run.name}")

    follow(run.job, curves)
    if run.job.succeeded:
        _provenance(run)
        _comparison(run)
        with st.expander("Learning curves"):
            curves(run.job.state() or State())
    elif not run.job.running:
        with st.container(horizontal=True):
            st.button("Try again", f"Try again-{run.name}", on_click=run.start)
            st.button("Discard", f"Discard-{run.name}", on_click=run.discard)


def shipped() -> None:
    st.markdown(
        "The papers' networks are there to compare with, and miss far more disease than the default model. "
        "The Evidence page has their figures."
    )
    for name in sorted(shipped_models(), key=lambda name: name != DEFAULT_MODEL):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{name}**", width=300)
            _activation_button(name)


def _provenance(run: Run) -> None:
    """Say when a model was made, from which data, and which cameras it may grade."""
    labels = {source.key: source.label for source in own_sources(store())}
    data = ", ".join(literal(labels.get(key, "A deleted label table")) for key in run.request.sources)
    compared = compared_cameras(run.output)
    made = compared[0].compared_on if compared else date.fromtimestamp((run.output / CARD).stat().st_mtime)
    scope = f"It was compared on {_cameras_of(run.model)}, and grades no other camera."
    if compared is None:
        scope = "An earlier release made it, without recording its cameras, so it grades them all."
    st.markdown(f"It was trained on {made:%d %b %Y}. Data chosen for it: {data}. {scope}")


def _cameras_of(model: str) -> str:
    """Name a model's cameras as the clinic does, where the clinic has them."""
    known, names = cameras(store()), []
    for compared in compared_cameras(store().folder / model) or []:
        same = [camera.name for camera in known if any(map(compared.signature.matches, camera.signatures))]
        names += same or [compared.signature.label]
    return ", ".join(map(literal, dict.fromkeys(names))) or "no known camera"


def _comparison(run: Run) -> None:
    comparison = saved_comparison(run.output)
    current = run.model == active(store()) or comparison.old == as_applied(store(), feature_grader()).name
    with show_comparison(comparison, current), st.container(horizontal=True):
        _activation_button(run.model)
        card = (run.output / CARD).read_bytes()
        st.download_button("Model card", card, f"{run.name}.json", key=f"card-{run.name}", on_click="ignore")


def _activation_button(model: str) -> None:
    if model == active(store()):
        st.badge("Active", icon=":material/check:", color="green")
        return
    recommended = is_recommended(store(), model)
    label = "Preview and activate" if recommended else "Preview (not recommended)"
    if st.button(label, f"activate-{model}", type="primary" if recommended else "secondary"):
        _open_dialog(lambda: preview_activation(store(), model, _progress))


def _open_dialog(preview: Callable[[], ModelChange]) -> None:
    try:
        _change_dialog(preview())
    except PosteriorPoleError as error:
        show_error(error)


@st.dialog("Change the model that grades", width="medium")
def _change_dialog(change: ModelChange) -> None:
    name = name_of(change.model)
    if compared_cameras(store().folder / change.model) is None:
        st.markdown(f"**{name}** will grade every open and new case, with the thresholds in force for it.")
    else:
        st.markdown(
            f"**{name}** will grade the open and new cases of {_cameras_of(change.model)}, with the "
            "thresholds in force for it. Other cameras keep the model that they had before it."
        )
    if change.needs_reason:
        st.error("**Nothing shows that this model is as safe as the active one.** It may miss more disease.")
    show_preview(change.preview)
    with st.form("change-model", border=False):
        reason = ""
        if change.needs_reason:
            reason = st.text_input(
                "Why should it grade patients?", max_chars=LONGEST_REASON, autocomplete="off"
            )
        reviewer = ask_reviewer("change-model")
        action = "Activate" if change.rolls_back is None else "Roll back to"
        if st.form_submit_button(f"{action} {name} now", type="primary"):
            attempt(lambda: change_model(store(), change, reviewer, reason))


def _progress[Item](items: Iterable[Item], /, *, total: int, description: str) -> Iterator[Item]:
    bar = st.empty()
    for done, item in enumerate(items):
        if done % max(1, total // 100) == 0:
            bar.progress(done / total, f"{description}: {done:,} of {total:,}")
        yield item
    bar.empty()
