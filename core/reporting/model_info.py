"""The sections on how a model was trained, and on the papers that it starts from."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
import torch
from scipy.stats import norm

from posterior_pole.evaluation.classification import Classification, mean_over
from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.models.bundle import Model
from posterior_pole.models.heads import GRADE
from posterior_pole.models.history import Point
from posterior_pole.models.priors import SpikeAndSlabPrior
from posterior_pole.options import Method
from posterior_pole.reporting import plots
from posterior_pole.reporting.parts import Section, Table, figure_of
from posterior_pole.terms import FINDINGS

TASKS = {GRADE: "Grade", **FINDINGS}
RETINOPATHY_PAPER = {
    Method.MC_DROPOUT: (0.9768, 0.97),
    Method.MFVI: (0.9423, 0.94),
    Method.DETERMINISTIC: (0.9144, 0.91),
}
"""Accuracy and F1."""
CATARACT_PAPER = {Method.MFVI: ("Bayesian CNN", 0.925), Method.DETERMINISTIC: ("CNN", 0.9125)}


def training(model: Model, method: Method) -> list[Section]:
    heads = model.card.methods[method].heads
    priors = [
        [
            TASKS[task],
            one.settings.get("prior", "-"),
            one.settings.get("prior_scale", "-"),
            one.settings.get("dropout", "-"),
        ]
        for task, one in heads.items()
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
    words = (
        "Of the network, under its mean weights, on some of each split's pictures."
        if model.network
        else "Of the heads, under their mean weights. They start from layers that have already learnt."
    )
    return [
        Section(
            "Learning curves",
            words if curves else "This model's folder holds none.",
            figures=[one for task, points in curves.items() for one in learning_curves(TASKS[task], points)],
        ),
        Section(
            "Priors",
            "Each head's prior is centred on the weights that it starts from. The figure shows both kinds "
            "that training offers, at the cataract head's scale.",
            [Table(["Head", "Prior", "Scale", "Dropout"], priors)],
            [plots.plot("The priors", shapes, {"title": "Weight, from its centre"}, {"title": "Density"})],
        ),
    ]


def learning_curves(name: str, points: list[Point]) -> list[go.Figure]:
    steps = [point["step"] for point in points]
    return [
        plots.plot(
            f"{name}: {kind}",
            plots.lines(
                {
                    split: (steps, [point.get(f"{split}_{kind}") for point in points])
                    for split in ("train", "val")
                }
            ),
            {"title": "Step"},
            {},
        )
        for kind in ("loss", "accuracy")
    ]


def papers(measured: Mapping[Method, Evaluation]) -> list[Section]:
    def accuracy(found: Classification | None) -> str:
        return found.scores["accuracy"].as_text(".1%") if found else "-"

    def mean(found: Classification | None, name: str) -> str:
        return figure_of(mean_over(found.classes, name) if found else None, ".1%")

    grades = [
        [method.label, f"{right:.2%}", accuracy(ours), f"{f1:.0%}", mean(ours, "f1")]
        for method, (right, f1) in RETINOPATHY_PAPER.items()
        if method in measured
        for ours in [measured[method].grades]
    ]
    cataract = [
        [f"{name}; ours by {method.label}", f"{right:.2%}", accuracy(ours), mean(ours, "recall")]
        for method, (name, right) in CATARACT_PAPER.items()
        if method in measured
        for ours in [measured[method].cataract]
    ]
    return [
        Section(
            "The retinopathy paper",
            "These figures do not compare. The paper tested on a merge of APTOS and DDR that it had balanced "
            "by class and then split; ours are of other photographs, with the grades as common as they come. "
            "Its MC-dropout recipe, rerun on APTOS alone with duplicates merged, gives 82.6%. A strong "
            "published model, nnMobileNet, reports 89.1% on APTOS, and 37 of that set's 131 groups of "
            "duplicate pictures carry conflicting grades. Balancing before splitting would explain the gap, "
            "but we cannot confirm that, and we have no DDR.",
            [Table(["Method", "Its accuracy", "Ours, on these cases", "Its F1", "Our mean F1"], grades)],
        ),
        Section(
            "The cataract paper",
            "These do not compare either. The paper tested cataract against normal eyes on about 80 "
            "pictures, most of them cataracts; ours are of every eye with the label, so balanced accuracy is "
            "the fairer figure. It counts 594 cataracts, where ODIR has about 300 and a common table lists "
            "each twice, so its test pictures may also have been training pictures. We cannot confirm that.",
            [Table(["Model", "Its accuracy", "Ours, on these cases", "Our balanced accuracy"], cataract)],
        ),
    ]
