"""Write an evaluation as one HTML file that needs no network."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.evaluation.robustness import Experiments
from posterior_pole.models.bundle import Model
from posterior_pole.options import Method
from posterior_pole.reporting.chapters import chapters, left_out
from posterior_pole.reporting.parts import group_label
from posterior_pole.reporting.performance import by_group
from posterior_pole.terms import NOTICE


def html_report(
    model: Model,
    scored: Predictions,
    evaluations: Mapping[str, Mapping[Method, Evaluation]],
    experiments: Experiments,
    table_notes: list[str],
    faults: list[str],
) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"without_template": _without_template, "group_label": group_label}
    methods = sorted(scored.tables, key=lambda method: method is not model.card.default_method)
    return environment.from_string((files(__package__) / "report.html").read_text("utf-8")).render(
        model=model.title,
        notes=[NOTICE, *table_notes, left_out(scored)],
        faults=faults,
        summaries={method.label: by_group(scored, method, model.card.own_tasks) for method in methods},
        pages={
            (group, method.label): {
                title: draw()
                for title, draw in chapters(model, by_method, experiments, group, method).items()
            }
            for group, by_method in evaluations.items()
            for method in methods
        },
        groups=scored.named_groups(),
        methods=[method.label for method in methods],
        plotly=get_plotlyjs(),
    )


def _without_template(figure: go.Figure) -> dict[str, Any]:
    """Drop Plotly's template, which would otherwise be repeated in every figure."""
    plain: dict[str, Any] = figure.to_plotly_json()
    plain["layout"].pop("template", None)
    return plain
