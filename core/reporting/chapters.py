"""Put an evaluation's sections in order."""

from collections.abc import Callable, Mapping

from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.evaluation.robustness import Experiments
from posterior_pole.models.bundle import Model
from posterior_pole.options import Method
from posterior_pole.reporting import damage, model_info, performance, robustness
from posterior_pole.reporting.parts import Section

OVERVIEW, NOISE, TRAINING = "Overview", "Noise and heat maps", "Training"


def chapters(
    model: Model,
    evaluations: Mapping[Method, Evaluation],
    experiments: Experiments,
    group: str,
    method: Method,
) -> dict[str, Callable[[], list[Section]]]:
    """Return a function per chapter that builds its sections, so that only those on show cost time."""
    return {
        OVERVIEW: lambda: performance.overview(evaluations, method),
        "Retinopathy grades": lambda: performance.in_detail(evaluations[method].grades),
        "Cataract": lambda: performance.in_detail(evaluations[method].cataract),
        "Damaged photographs": lambda: damage.sections(experiments.damage, method),
        NOISE: lambda: [
            robustness.noise(experiments.noise.get(group, []), method),
            robustness.maps(experiments.pointing),
        ],
        TRAINING: lambda: model_info.training(model, method),
        "Published figures": lambda: model_info.papers(evaluations),
    }


def left_out(scored: Predictions) -> str:
    if not scored.learnt:
        return ""
    return f"Photographs left out, because the model was trained on their patient: {scored.learnt:,}."
