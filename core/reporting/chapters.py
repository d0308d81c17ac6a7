"""Put an evaluation's sections in order."""

from collections.abc import Callable, Mapping

from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.evaluation.robustness import Experiments
from posterior_pole.inference.network_predictor import cataract_level
from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import GRADE
from posterior_pole.options import Method
from posterior_pole.reporting import damage, model_info, performance, published, robustness
from posterior_pole.reporting.parts import Section

OVERVIEW, NOISE, TRAINING = "Overview", "Noise and heat maps", "Training"


def chapters(
    model: Model,
    evaluations: Mapping[Method, Evaluation],
    experiments: Experiments,
    group: str,
    method: Method,
) -> dict[str, Callable[[], list[Section]]]:
    """Return a function per chapter that builds its sections, so that only those on show cost time.

    A paper's network borrows the heads of every task but its own, so those have no chapter.
    """
    tasks = model.card.own_tasks
    contents = {OVERVIEW: lambda: performance.overview(evaluations, method, tasks)}
    if GRADE in tasks:
        grades = {each: found.grades for each, found in evaluations.items()}
        contents["Retinopathy grades"] = lambda: performance.in_detail(grades, method, CREDIBLE_LEVEL)
    if "cataract" in tasks:
        cataract = {each: found.cataract for each, found in evaluations.items()}
        contents["Cataract"] = lambda: performance.in_detail(cataract, method, cataract_level(model.card))
    if not model.card.network or (GRADE in tasks and experiments.damage.counts):
        contents["Damaged photographs"] = lambda: damage.sections(experiments.damage, method)
    return contents | {
        NOISE: lambda: [
            robustness.noise(experiments.noise.get(group, []), method, tasks[0]),
            *([robustness.maps(experiments.pointing)] if GRADE in tasks else []),
        ],
        TRAINING: lambda: model_info.training(model, method),
        "Published figures": lambda: _published(evaluations, tasks),
    }


def _published(evaluations: Mapping[Method, Evaluation], tasks: tuple[str, ...]) -> list[Section]:
    grades = [(each.label, each, found.grades) for each, found in evaluations.items() if found.grades]
    cataract = [
        (each.label, each, found.cataract_against_normal)
        for each, found in evaluations.items()
        if found.cataract_against_normal
    ]
    sections = {GRADE: published.retinopathy(grades), "cataract": published.cataract(cataract)}
    return [section for task, section in sections.items() if task in tasks]


def left_out(scored: Predictions) -> str:
    if not scored.learnt:
        return ""
    return f"Photographs left out, because the model was trained on their patient: {scored.learnt:,}."
