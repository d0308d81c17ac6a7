"""The order in which the evidence is told."""

from collections.abc import Callable, Mapping

from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.evaluation.robustness import Experiments
from posterior_pole.models.bundle import Model
from posterior_pole.options import Method
from posterior_pole.reporting import model_info, performance, robustness
from posterior_pole.reporting.parts import Section

OVERVIEW, NOISE, TRAINING = "Overview", "Noise and maps", "Training"


def chapters(
    model: Model, measured: Mapping[Method, Evaluation], experiments: Experiments, group: str, method: Method
) -> dict[str, Callable[[], list[Section]]]:
    """Each is drawn when it is called."""
    return {
        OVERVIEW: lambda: performance.overview(measured, method),
        "Grades": lambda: performance.in_detail(measured[method].grades),
        "Cataract": lambda: performance.in_detail(measured[method].cataract),
        NOISE: lambda: [
            robustness.noise(experiments.noise.get(group, []), method),
            robustness.maps(experiments.pointing),
        ],
        TRAINING: lambda: model_info.training(model, method),
        "The papers": lambda: model_info.papers(measured),
    }


def left_out(scored: Predictions) -> str:
    if not scored.learnt:
        return ""
    return f"Left out: {scored.learnt:,} photographs of patients whom the model seems to have learnt from."
