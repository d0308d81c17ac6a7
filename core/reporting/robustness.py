"""Build the sections on added noise and on heat maps."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from posterior_pole.evaluation.pointing import Pointing
from posterior_pole.evaluation.robustness import UnderNoise
from posterior_pole.options import MAP_METHODS, Method
from posterior_pole.reporting import plots
from posterior_pole.reporting.parts import Section, Table, format_number

NOT_MEASURED = Section("Added noise", "This has not been measured on these cases.")


def noise(rows: Sequence[UnderNoise], method: Method, task: str) -> Section:
    if not rows:
        return NOT_MEASURED
    by_method = {row.method.label: [other for other in rows if other.method == row.method] for row in rows}
    header = [
        "Noise",
        "Accuracy",
        "Precision",
        "Recall",
        "F1",
        "AUC",
        "Entropy",
        "Cleared",
        _missed(task),
    ]
    table = [
        [
            f"{row.sigma:g}",
            *map(format_number, (row.accuracy, row.precision, row.recall, row.f1, row.auc, row.entropy)),
            f"{row.cleared:.0%}",
            f"{row.missed} of {row.referable}",
        ]
        for row in by_method.get(method.label, [])
    ]
    return Section(
        "Added noise",
        f"{_introduction(rows[0], task)} The table is for {method.label}, and its precision, recall and F1 "
        "are averaged over the classes.",
        [Table(header, table)],
        _figures(by_method),
    )


def noise_side_by_side(
    by_model: Mapping[str, Sequence[UnderNoise]], task: str, order: Sequence[str]
) -> Section:
    """The models must have been given the same photographs and noise."""
    if not by_model:
        return NOT_MEASURED
    first = next(iter(by_model.values()))
    rows = [
        [name, *(f"{format_number(row.accuracy, '.2f')} ({row.missed})" for row in own)]
        for name, own in by_model.items()
    ]
    return Section(
        "Added noise",
        f"{_introduction(first[0], task)} Each cell gives the accuracy, and in brackets how many of the "
        f"{first[0].referable} sick eyes were cleared. The networks share the heads that refuse a poor "
        "photograph, so those heads decide much of what is cleared. The default model was measured on "
        "another sample, which is under its own name.",
        [Table(["Model", *(f"Noise {row.sigma:g}" for row in first)], rows)],
        _figures(by_model, order),
    )


def _missed(task: str) -> str:
    return "Cataract but cleared" if task == "cataract" else "Referable but cleared"


def _introduction(row: UnderNoise, task: str) -> str:
    sample = f", of which {row.referable} are cataracts and the rest normal" if task == "cataract" else ""
    return (
        f"Gaussian noise was added to {row.cases:,} photographs{sample}. They are a sample, so their "
        "accuracy without noise is not that of the whole set. The noise's standard deviation is given in "
        "grey levels out of 255. As photographs get worse, a safe model grows less sure and clears fewer."
    )


def _figures(by_name: Mapping[str, Sequence[UnderNoise]], order: Sequence[str] = ()) -> list[go.Figure]:
    figures = []
    titles = {
        "accuracy": "Accuracy",
        "auc": "AUC",
        "entropy": "Mean entropy",
        "cleared": "Share cleared as routine",
    }
    for figure, title in titles.items():
        series = {
            name: ([row.sigma for row in own], [getattr(row, figure) for row in own])
            for name, own in by_name.items()
        }
        y_axis = {"rangemode": "tozero"} | (plots.SHARES if figure == "cleared" else {})
        x_axis = {"title": "Standard deviation of the noise"}
        figures.append(plots.plot(title, plots.lines(series, "lines+markers", order), x_axis, y_axis))
    return figures


def maps(pointing: Pointing | None) -> Section:
    if pointing is None:
        return Section(
            "Heat maps",
            "This has not been measured. It needs lesion masks, given to `evaluate` as `--lesions`.",
        )
    rows = [[name, pointing.hits[method].as_text(".0%")] for method, name in MAP_METHODS.items()]
    return Section(
        "Heat maps",
        "The table shows how often the hottest point of the retinopathy heat map lies on a lesion, or within "
        f"16 pixels of one in a picture of 448. It rests on {pointing.pictures} photographs with outlined "
        "lesions. The network may have been trained on these photographs, but never on the outlines.",
        [
            Table(
                ["Heat map", "Hottest point on a lesion"],
                [*rows, ["A random point", f"{pointing.chance:.0%}"]],
            )
        ],
    )
