"""The order in which the evidence is told."""

from collections.abc import Callable, Mapping

from posterior_pole.evaluation.experiments import Experiments
from posterior_pole.evaluation.measuring import Measured
from posterior_pole.evaluation.scoring import Scored
from posterior_pole.exhibits import background, results, trials
from posterior_pole.exhibits.parts import Section
from posterior_pole.models.bundle import Model
from posterior_pole.options import Method

OVERVIEW, NOISE, TRAINING = "Overview", "Noise and maps", "Training"


def chapters(
    model: Model, measured: Mapping[Method, Measured], experiments: Experiments, group: str, method: Method
) -> dict[str, Callable[[], list[Section]]]:
    """Each is drawn when it is called."""
    return {
        OVERVIEW: lambda: results.overview(measured, method),
        "Grades": lambda: results.in_detail(measured[method].grades),
        "Cataract": lambda: results.in_detail(measured[method].cataract),
        NOISE: lambda: [
            trials.noise(experiments.noise.get(group, []), method),
            trials.maps(experiments.pointing),
        ],
        TRAINING: lambda: background.training(model, method),
        "The papers": lambda: background.papers(measured),
    }


def left_out(scored: Scored) -> str:
    if not scored.learnt:
        return ""
    return f"Left out: {scored.learnt:,} photographs of patients whom the model seems to have learnt from."
