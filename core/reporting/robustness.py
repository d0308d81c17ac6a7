"""Build the sections on added noise and on heat maps."""

from collections.abc import Sequence

from posterior_pole.evaluation.pointing import Pointing
from posterior_pole.evaluation.robustness import UnderNoise
from posterior_pole.options import MAP_METHODS, Method
from posterior_pole.reporting import plots
from posterior_pole.reporting.parts import Section, Table, format_number


def noise(rows: Sequence[UnderNoise], method: Method) -> Section:
    if not rows:
        return Section("Added noise", "This has not been measured on these cases.")
    by_method = {row.method: [other for other in rows if other.method == row.method] for row in rows}
    header = [
        "Noise",
        "Accuracy",
        "Precision",
        "Recall",
        "F1",
        "AUC",
        "Entropy",
        "Cleared",
        "Referable but cleared",
    ]
    table = [
        [
            f"{row.sigma:g}",
            *map(format_number, (row.accuracy, row.precision, row.recall, row.f1, row.auc, row.entropy)),
            f"{row.cleared:.0%}",
            f"{row.missed} of {row.referable}",
        ]
        for row in by_method.get(method, [])
    ]
    figures = []
    for title, name in (("Accuracy", "accuracy"), ("Share cleared as routine", "cleared")):
        series = {
            each.label: ([row.sigma for row in own], [getattr(row, name) for row in own])
            for each, own in by_method.items()
        }
        x_axis, y_axis = {"title": "Standard deviation of the noise"}, plots.SHARES | {"rangemode": "tozero"}
        figures.append(plots.plot(title, plots.lines(series, "lines+markers"), x_axis, y_axis))
    return Section(
        "Added noise",
        f"Gaussian noise was added to {rows[0].cases:,} photographs. Its standard deviation is given in "
        "grey levels out of 255. A safe model clears fewer photographs as they get worse. The table is for "
        f"{method.label}, and its precision, recall and F1 are averaged over the grades.",
        [Table(header, table)],
        figures,
    )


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
