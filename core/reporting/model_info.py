"""Build the sections on how a model was trained."""

import numpy as np
import plotly.graph_objects as go
import torch
from scipy.stats import norm

from posterior_pole.imaging.paper_preprocessing import CATARACT_SIDE, RETINOPATHY_SIDE
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import GRADE, Card
from posterior_pole.models.history import Point
from posterior_pole.models.paper_networks import CATARACT_SPIKE_AND_SLAB
from posterior_pole.models.priors import SpikeAndSlabPrior
from posterior_pole.options import Method, Recipe
from posterior_pole.reporting import plots
from posterior_pole.reporting.parts import SPLIT_NAMES, Section, Table
from posterior_pole.terms import FINDINGS

TASKS = {GRADE: "Grade", **FINDINGS}


def training(model: Model, method: Method) -> list[Section]:
    card, curves = model.card, model.history.curves.get(method, {})
    measured = (
        "on a fixed sample of each data split" if card.network else "with each weight at its posterior mean"
    )
    text = (
        f"These show how loss and accuracy changed during training, {measured}."
        if curves
        else "This model was saved without its learning curves."
    )
    figures = [figure for task, points in curves.items() for figure in learning_curves(TASKS[task], points)]
    learning = Section("Learning curves", text, figures=figures)
    if not card.network:
        return [learning, _priors_of_heads(card, method)]
    priors = (
        [_priors_plot(1, CATARACT_SPIKE_AND_SLAB, "Weight")]
        if card.network.recipe is Recipe.CATARACT_BCNN
        else []
    )
    return [Section("The network", describe_network(card), figures=priors), learning]


def describe_network(card: Card) -> str:
    """Say what a paper's network is, and how long it was trained."""
    assert card.network
    recipe = card.network.recipe
    settings = card.methods[recipe.method].heads[recipe.task].settings
    if recipe.task == GRADE:
        kind = f"A whole DenseNet-121 at {RETINOPATHY_SIDE} px"
        if recipe.method is not Method.DETERMINISTIC:
            kind += f", sampled by {recipe.method.label}"
    else:
        kind = f"A small CNN at {CATARACT_SIDE} px"
        if recipe is Recipe.CATARACT_BCNN:
            kind += f", whose first and last layers have a {card.network.prior} prior"
    epochs = "one epoch" if settings["epochs"] == 1 else f"{settings['epochs']:g} epochs"
    text = f"{kind}, trained for {epochs} in batches of {settings['batch']:g}."
    if settings.get("kept_epoch", settings["epochs"]) != settings["epochs"]:
        text += f" Epoch {settings['kept_epoch']:g} was kept."
    if settings.get("kl_weight", 1) != 1:
        text += f" Its posterior is tempered: the KL term has a weight of {settings['kl_weight']:g}."
    if "seed" not in settings:
        text += " An earlier script trained it."
    return text


def _priors_of_heads(card: Card, method: Method) -> Section:
    heads = card.methods[method].heads
    priors = [
        [TASKS[task], *(head.settings.get(name, "-") for name in ("prior", "prior_scale", "dropout"))]
        for task, head in heads.items()
    ]
    scale = float(heads["cataract"].settings.get("prior_scale", 1))
    return Section(
        "Priors",
        "A head is the last layer that gives one output. Its prior is centred on the weights that it "
        "starts from. The figure shows both kinds of prior, at the cataract head's scale.",
        [Table(["Head", "Prior", "Scale", "Dropout"], priors)],
        [_priors_plot(scale, SpikeAndSlabPrior.around(scale), "Change in a weight")],
    )


def _priors_plot(scale: float, mixture: SpikeAndSlabPrior, across: str) -> go.Figure:
    weights = np.linspace(-6 * scale, 6 * scale, 201)
    densities = {
        "Normal": norm.pdf(weights, scale=scale),
        "Spike and slab": mixture.log_density(torch.from_numpy(weights)).exp().numpy(),
    }
    shapes = plots.lines({name: (weights.tolist(), density.tolist()) for name, density in densities.items()})
    return plots.plot("The priors", shapes, {"title": across}, {"title": "Density"})


def learning_curves(name: str, points: list[Point]) -> list[go.Figure]:
    steps, figures = [point["step"] for point in points], []
    for kind in ("loss", "accuracy"):
        series = {
            SPLIT_NAMES[split]: (steps, [point.get(f"{split}_{kind}") for point in points])
            for split in ("train", "val")
        }
        figures.append(plots.plot(f"{name}: {kind}", plots.lines(series), {"title": "Training step"}, {}))
    if points and "scale" in points[0]:
        scales = plots.lines({"Scale": (steps, [point["scale"] for point in points])})
        figures.append(
            plots.plot("Mean scale of the weights' posterior", scales, {"title": "Training step"}, {})
        )
    return figures
