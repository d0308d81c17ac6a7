"""The sections on noise and on maps."""

from collections.abc import Sequence

from posterior_pole.evaluation.robustness import Pointing, UnderNoise
from posterior_pole.options import MAP_METHODS, Method
from posterior_pole.reporting import plots
from posterior_pole.reporting.parts import Section, Table, figure_of


def noise(rows: Sequence[UnderNoise], method: Method) -> Section:
    if not rows:
        return Section("Under noise", "Not measured on these cases.")
    table = [
        [
            f"{one.sigma:g}",
            *map(figure_of, (one.accuracy, one.precision, one.recall, one.f1, one.auc, one.entropy)),
            f"{one.cleared:.0%}",
            f"{one.missed} of {one.referable}",
        ]
        for one in rows
        if one.method == method
    ]
    methods = {one.method: [row for row in rows if row.method == one.method] for one in rows}
    figures = [
        plots.plot(
            title,
            plots.lines(
                {
                    m.label: ([one.sigma for one in own], [getattr(one, name) for one in own])
                    for m, own in methods.items()
                },
                "lines+markers",
            ),
            {"title": "Standard deviation of the noise"},
            plots.SHARES | {"rangemode": "tozero"},
        )
        for title, name in (("Accuracy", "accuracy"), ("Share called routine", "cleared"))
    ]
    return Section(
        "Under noise",
        f"Gaussian noise, in grey levels of 255, added to {rows[0].cases:,} photographs after framing. "
        f"Precision, recall and F1 are means over the grades. The table is for {method.label}.",
        [
            Table(
                [
                    "Noise",
                    "Accuracy",
                    "Precision",
                    "Recall",
                    "F1",
                    "AUC",
                    "Entropy",
                    "Routine",
                    "Referable but routine",
                ],
                table,
            )
        ],
        figures,
    )


def maps(pointing: Pointing | None) -> Section:
    if pointing is None:
        return Section(
            "Maps", "Not measured: it needs photographs with lesion masks, given to evaluate as --lesions."
        )
    rows = [[name, pointing.hits[method].as_text(".0%")] for method, name in MAP_METHODS.items()]
    return Section(
        "Maps",
        f"How often the map's peak for any retinopathy lies on a lesion or within 16 px of one at 448 px, in "
        f"{pointing.pictures} photographs with lesion masks. The network may have learnt from these "
        "pictures, but never from a mask.",
        [Table(["Map", "Peak on a lesion"], [*rows, ["A random point", f"{pointing.chance:.0%}"]])],
    )
