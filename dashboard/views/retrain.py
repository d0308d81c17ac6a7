"""Teach the model this clinic's camera and habits, see whether that helped, and choose which model grades."""

import streamlit as st

from posterior_pole.dashboard.state.preload import wait_for_imports
from posterior_pole.dashboard.state.services import store

wait_for_imports()

import pandas as pd

from posterior_pole.clinic.retraining.datasets import SIGNED, Source, own_sources
from posterior_pole.clinic.retraining.retrain import training_dataset
from posterior_pole.clinic.retraining.runs import Request, runs, start_run
from posterior_pole.dashboard.screens.retrain import models
from posterior_pole.dashboard.screens.retrain.advanced import advanced
from posterior_pole.dashboard.ui.empty_state import TABLES
from posterior_pole.dashboard.ui.text import table
from posterior_pole.options import Recipe
from posterior_pole.training.retrain.sample_size import sample_size


@st.cache_resource(max_entries=3, show_spinner="Counting the cases")
def labels(chosen: tuple[Source, ...]) -> pd.DataFrame:
    return training_dataset(store(), [source.key for source in chosen]).table


with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Retrain", anchor=False, width="content")
    models.in_use()
done = runs(store())
busy = any(run.job.running for run in done)

with st.expander("Train a new model", expanded=not done, key=f"new-{len(done)}"):
    offered = {source.key: source for source in own_sources(store())}
    left, right = st.columns((3, 2), gap="large")
    with left:
        st.markdown(
            "The model learns your camera and your grading from what was signed, never from its own guesses. "
            "A third of the patients are held out to test it on. You can review meanwhile, and nothing "
            "changes until you activate it."
        )
        keys = st.multiselect("Learn from", offered, [SIGNED], lambda key: offered[key].label)
        st.page_link(TABLES[0], label=TABLES[1], icon=TABLES[2])
    if keys:
        rows = labels(tuple(offered[key] for key in keys))
        counted = sample_size(rows)
        right.markdown(
            table(
                ["Photographs", "To learn from", "Held out"],
                ([name, *two] for name, two in counted.photographs.items()),
            )
        )
        with left:
            (st.success if counted.can_tell else st.warning)(counted.words)
            recipe, settings = advanced(rows) if st.toggle("Advanced") else (Recipe.HEADS, {})
            if st.button("Retrain now", type="primary", disabled=busy or not counted.tasks):
                start_run(store(), Request(keys, recipe, settings))
                st.rerun()

for index, run in enumerate(done):
    title = f"{run.name}: {run.request.recipe}"
    with st.container(border=True) if index == 0 else st.expander(title):
        if index == 0:
            st.subheader(title, anchor=False)
        models.show_run(run)
with st.expander("Shipped models"):
    models.shipped()
