"""Retraining's advanced settings."""

from dataclasses import replace
from typing import Any, get_args

import pandas as pd
import streamlit as st

from posterior_pole.options import Method, PriorName, Recipe
from posterior_pole.training.papers.dataset import rows_for
from posterior_pole.training.papers.trainer import PAPERS, seconds_per_step
from posterior_pole.training.retrain.update_heads import MOST_STEPS, Update

RECIPES = {
    Recipe.HEADS: "Update the heads (seconds)",
    Recipe.DENSENET_MC_DROPOUT: "Whole DenseNet-121, MC dropout",
    Recipe.DENSENET_MFVI: "Whole DenseNet-121, MFVI",
    Recipe.DENSENET_DETERMINISTIC: "Whole DenseNet-121, deterministic",
    Recipe.CATARACT_CNN: "Cataract CNN",
    Recipe.CATARACT_BCNN: "Cataract Bayesian CNN",
}


def advanced(table: pd.DataFrame) -> tuple[Recipe, dict[str, Any]]:
    recipe = st.selectbox("Recipe", RECIPES, format_func=RECIPES.__getitem__)
    chosen: dict[str, Any] = {}
    plan = PAPERS.get(recipe)
    with st.container(horizontal=True):
        if plan is None:
            chosen["method"] = st.selectbox(
                "Method", [None, *Method], format_func=lambda one: one.label if one else "As now"
            )
        if recipe in (Recipe.HEADS, Recipe.CATARACT_BCNN):
            chosen["prior"] = st.selectbox("Prior, for MFVI", get_args(PriorName))
        if recipe in (Recipe.HEADS, Recipe.DENSENET_MC_DROPOUT):
            chosen["dropout"] = st.number_input(
                "Dropout rate",
                0.05,
                0.9,
                plan.dropout if plan else None,
                0.05,
                placeholder="As now",
                key=f"dropout-{recipe}",
            )
        epochs = st.number_input(
            "Epochs",
            1,
            1000,
            int(plan.epochs) if plan else None,
            placeholder=f"{MOST_STEPS} steps",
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
        st.info(
            f"{steps:,} steps take about **{_duration(seconds)}** on this computer, going by a few that were "
            "just timed; reading the pictures and checking the curves come on top. These are the papers' "
            "networks, to compare with, and a clinic's cases are far too few for them to beat the shipped "
            "model."
            + " The first run downloads ImageNet weights, 32 MB, from Hugging Face."
            * (recipe.task != "cataract")
        )
    return recipe, chosen


@st.cache_resource(show_spinner="Timing a few steps")
def _step_seconds(recipe: str) -> float:
    return seconds_per_step(PAPERS[Recipe(recipe)])


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{max(1, round(seconds / 60))} min"
