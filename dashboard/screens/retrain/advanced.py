"""Ask for a retraining's recipe and its settings."""

from dataclasses import replace
from typing import Any, get_args

import pandas as pd
import streamlit as st

from posterior_pole.options import Method, PriorName, Recipe
from posterior_pole.training.papers.dataset import rows_for
from posterior_pole.training.papers.trainer import PAPERS, seconds_per_step
from posterior_pole.training.retrain.update_heads import DEFAULT_STEPS, Update

RECIPES = {
    Recipe.HEADS: "Update the last layers (takes seconds)",
    Recipe.DENSENET_MC_DROPOUT: "Whole DenseNet-121, MC dropout",
    Recipe.DENSENET_MFVI: "Whole DenseNet-121, MFVI",
    Recipe.DENSENET_DETERMINISTIC: "Whole DenseNet-121, deterministic",
    Recipe.CATARACT_CNN: "Cataract CNN",
    Recipe.CATARACT_BCNN: "Cataract Bayesian CNN",
}


def advanced_settings(table: pd.DataFrame) -> tuple[Recipe, dict[str, Any]]:
    recipe = st.selectbox("Recipe", RECIPES, format_func=RECIPES.__getitem__)
    chosen: dict[str, Any] = {}
    plan = PAPERS.get(recipe)
    with st.container(horizontal=True):
        if plan is None:
            chosen["method"] = st.selectbox(
                "Uncertainty method",
                [None, *Method],
                format_func=lambda method: method.label if method else "Unchanged",
            )
        if recipe in (Recipe.HEADS, Recipe.CATARACT_BCNN):
            chosen["prior"] = st.selectbox("Prior (MFVI only)", get_args(PriorName))
        if recipe in (Recipe.HEADS, Recipe.DENSENET_MC_DROPOUT):
            chosen["dropout"] = st.number_input(
                "Dropout rate",
                0.05,
                0.9,
                plan.dropout if plan else None,
                0.05,
                placeholder="Unchanged",
                key=f"dropout-{recipe}",
            )
        epochs = st.number_input(
            "Epochs",
            1,
            1000,
            int(plan.epochs) if plan else None,
            placeholder=f"{DEFAULT_STEPS} steps",
            key=f"epochs-{recipe}",
        )
        rate = st.number_input(
            "Learning rate", 1e-6, 0.5, (plan or Update).rate, format="%g", key=f"rate-{recipe}"
        )
    chosen = {
        name: value
        for name, value in (chosen | {"epochs": epochs, "rate": rate}).items()
        if value is not None
    }
    if plan:
        rows = rows_for(recipe.task, table)
        steps = replace(plan, **chosen).steps(max(1, int((rows["split"] == "train").sum())))
        seconds = steps * _step_seconds(recipe)
        note = (
            f"Training takes about **{_duration(seconds)}** on this computer ({steps:,} steps), plus the "
            "time to read the pictures. This is a paper's network, offered for comparison. A clinic has far "
            "too few cases for it to beat the shipped model."
        )
        if recipe.task != "cataract":
            note += " The first run downloads 32 MB of ImageNet weights from Hugging Face."
        st.info(note)
    return recipe, chosen


@st.cache_resource(show_spinner="Timing a few steps")
def _step_seconds(recipe: str) -> float:
    return seconds_per_step(PAPERS[Recipe(recipe)])


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{max(1, round(seconds / 60))} min"
