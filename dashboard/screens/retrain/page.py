"""Train a model on the clinic's cases, see whether that helped, and choose which model grades."""

import streamlit as st

from posterior_pole.clinic.grading.active_model import active
from posterior_pole.clinic.retraining.datasets import SIGNED, Source, own_sources
from posterior_pole.clinic.retraining.retrain import planned_splits
from posterior_pole.clinic.retraining.runs import Request, runs, start_run
from posterior_pole.dashboard.screens.retrain import models
from posterior_pole.dashboard.screens.retrain.advanced import RECIPES, advanced_settings
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.datasets import warn_if_unreadable
from posterior_pole.dashboard.ui.empty_state import TABLES
from posterior_pole.dashboard.ui.text import table
from posterior_pole.options import Recipe
from posterior_pole.training.retrain.splits import Splits
from posterior_pole.training.retrain.wording import class_name, describe_sample_size


def show() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Retrain", anchor=False, width="content")
        models.in_use()
    models.new_model_notice()
    history = runs(store())
    with st.expander("Train a new model", expanded=not history, key=f"new-{len(history)}"):
        _new_run(busy=any(run.job.running for run in history))
    for run in history:
        title = (
            run.name if run.request.recipe is Recipe.HEADS else f"{run.name}: {RECIPES[run.request.recipe]}"
        )
        latest = run is history[0]
        with st.container(border=True) if latest else st.expander(title):
            if latest:
                st.subheader(f"New model {title}", anchor=False)
            models.show_run(run)
    with st.expander("Shipped models"):
        models.shipped()


def _new_run(busy: bool) -> None:
    sources = {source.key: source for source in own_sources(store())}
    left, right = st.columns((3, 2), gap="large")
    with left:
        st.markdown(
            "Retraining adapts the model to your camera and your grading. It learns only from signed cases "
            "and label tables. A third of the patients are kept back as a validation set, to compare the "
            "new model with the old one. Nothing changes until you activate the new model."
        )
        keys = st.multiselect("Learn from", sources, [SIGNED], lambda key: sources[key].label)
        st.page_link(TABLES[0], label=TABLES[1], icon=TABLES[2])
        if not keys:
            return
        splits = _splits(tuple(sources[key] for key in keys), active(store()))
        warn_if_unreadable(splits.train.unreadable)
        message = st.container()
        recipe, settings = advanced_settings(splits.table) if st.toggle("Advanced") else (Recipe.HEADS, {})
        size = splits.sample_size(recipe)
        (message.success if size.can_compare and not size.shortage else message.warning)(
            describe_sample_size(size)
        )
        if st.button("Retrain now", type="primary", disabled=busy or bool(size.shortage)):
            start_run(store(), Request(keys, recipe, settings))
            st.rerun()
    rows = ([class_name(*label), *counts] for label, counts in size.photographs.items())
    right.markdown(table(["Photographs", "Training set", "Validation set"], rows))


@st.cache_resource(max_entries=3, show_spinner="Counting the cases")
def _splits(sources: tuple[Source, ...], active_model: str) -> Splits:
    """The active model is an argument so that activating another counts the cases again."""
    return planned_splits(store(), [source.key for source in sources])
