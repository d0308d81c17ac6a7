"""Build the sections on how a model was trained, and on the two papers that it starts from."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
import torch
from scipy.stats import norm

from posterior_pole.evaluation.classification import Classification, macro_average
from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import GRADE
from posterior_pole.models.history import Point
from posterior_pole.models.priors import SpikeAndSlabPrior
from posterior_pole.options import Method
from posterior_pole.reporting import plots
from posterior_pole.reporting.parts import SPLIT_NAMES, Section, Table, format_number
from posterior_pole.terms import FINDINGS

TASKS = {GRADE: "Grade", **FINDINGS}
RETINOPATHY_PAPER = {
    Method.MC_DROPOUT: (0.9768, 0.97),
    Method.MFVI: (0.9423, 0.94),
    Method.DETERMINISTIC: (0.9144, 0.91),
}
"""The accuracy and F1 that the paper reports for each method."""
CATARACT_PAPER = {Method.MFVI: ("Bayesian CNN", 0.925), Method.DETERMINISTIC: ("CNN", 0.9125)}


def training(model: Model, method: Method) -> list[Section]:
    heads = model.card.methods[method].heads
    priors = [
        [TASKS[task], *(head.settings.get(name, "-") for name in ("prior", "prior_scale", "dropout"))]
        for task, head in heads.items()
    ]
    scale = float(heads["cataract"].settings.get("prior_scale", 1))
    weights = np.linspace(-6 * scale, 6 * scale, 201)
    densities = {
        "Normal": norm.pdf(weights, scale=scale),
        "Spike and slab": SpikeAndSlabPrior.around(scale)
        .log_density(torch.from_numpy(weights))
        .exp()
        .numpy(),
    }
    shapes = plots.lines({name: (weights.tolist(), density.tolist()) for name, density in densities.items()})
    curves = model.history.curves.get(method, {})
    text = (
        "These show how loss and accuracy changed during training, with each weight at its posterior mean."
        if curves
        else "This model was saved without its learning curves."
    )
    figures = [figure for task, points in curves.items() for figure in learning_curves(TASKS[task], points)]
    return [
        Section("Learning curves", text, figures=figures),
        Section(
            "Priors",
            "A head is the last layer that gives one output. Its prior is centred on the weights that it "
            "starts from. The figure shows both kinds of prior, at the cataract head's scale.",
            [Table(["Head", "Prior", "Scale", "Dropout"], priors)],
            [plots.plot("The priors", shapes, {"title": "Change in a weight"}, {"title": "Density"})],
        ),
    ]


def learning_curves(name: str, points: list[Point]) -> list[go.Figure]:
    steps, figures = [point["step"] for point in points], []
    for kind in ("loss", "accuracy"):
        series = {
            SPLIT_NAMES[split]: (steps, [point.get(f"{split}_{kind}") for point in points])
            for split in ("train", "val")
        }
        figures.append(plots.plot(f"{name}: {kind}", plots.lines(series), {"title": "Training step"}, {}))
    return figures


def papers(evaluations: Mapping[Method, Evaluation]) -> list[Section]:
    def ours(found: Classification | None, averaged: str) -> list[str]:
        if found is None:
            return ["-", "-"]
        return [
            found.scores["accuracy"].as_text(".1%"),
            format_number(macro_average(found.classes, averaged), ".1%"),
        ]

    grades = [
        [method.label, f"{accuracy:.2%}", f"{f1:.0%}", *ours(evaluations[method].grades, "f1")]
        for method, (accuracy, f1) in RETINOPATHY_PAPER.items()
        if method in evaluations
    ]
    cataract = [
        [f"{name} (ours: {method.label})", f"{accuracy:.2%}", *ours(evaluations[method].cataract, "recall")]
        for method, (name, accuracy) in CATARACT_PAPER.items()
        if method in evaluations
    ]
    return [
        Section(
            "The retinopathy paper",
            "These figures are not comparable. The paper tested on a merge of APTOS and DDR that it had "
            "balanced by class and then split. Ours are of other photographs, with no balancing. The paper's "
            "MC dropout recipe, rerun on APTOS alone with duplicates merged, gives 82.6%. A strong published "
            "model, nnMobileNet, reports 89.1% on APTOS, and 37 of that set's 131 groups of duplicate "
            "pictures carry conflicting grades. Balancing before splitting would explain the gap, but we "
            "cannot confirm that, and we do not have DDR.",
            [Table(["Method", "Paper's accuracy", "Paper's F1", "Our accuracy", "Our mean F1"], grades)],
        ),
        Section(
            "The cataract paper",
            "These are not comparable either. The paper tested cataract against normal eyes on about 80 "
            "pictures, most of them cataracts; ours are of every eye with the label, so balanced accuracy is "
            "the fairer figure. It counts 594 cataracts, where ODIR has about 300 and a common table lists "
            "each twice, so its test pictures may also have been training pictures. We cannot confirm that.",
            [Table(["Model", "Paper's accuracy", "Our accuracy", "Our balanced accuracy"], cataract)],
        ),
    ]
