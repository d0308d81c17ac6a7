"""The sections that tell how a model did on a group of cases."""

from collections.abc import Mapping

from posterior_pole.evaluation.classification import Classification, LabelledPredictions
from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.evaluation.metrics import auc, unweighted
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.options import Method
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import MEASURES
from posterior_pole.reporting import plots
from posterior_pole.reporting.parts import Section, Table, figure_of
from posterior_pole.terms import FINDINGS

SCORES = {
    "accuracy": "Accuracy",
    "kappa": "Quadratic kappa",
    "auc": "AUC",
    "calibration_error": "Calibration error",
    "brier": "Brier score",
    "log_loss": "Log loss",
}
UNCERTAINTIES = {str(name): label for name, label in MEASURES.items()} | {"aleatoric": "Aleatoric entropy"}
NO_LABELS = "None of these photographs has that label."


def overview(measured: Mapping[Method, Evaluation], method: Method) -> list[Section]:
    """The methods side by side, and then the decisions of one."""
    header = ["", *(one.label for one in measured)]
    rates = [
        [
            f"{rate.capitalize()}, {name}",
            *(getattr(getattr(one, kind), rate).as_text(".1%") for one in measured.values()),
        ]
        for kind, name in (("not_cleared", "not cleared"), ("referred", "referred outright"))
        for rate in ("sensitivity", "specificity")
    ]
    findings = [
        [name, *(figure_of(one.findings_auc[finding]) for one in measured.values())]
        for finding, name in FINDINGS.items()
        if measured[method].findings_auc[finding] is not None
    ]
    made = [decision for decision in Decision if decision is not Decision.ERROR]
    decisions = [
        [kind, f"{sum(counts.values()):,}", *(f"{counts.get(decision, 0):,}" for decision in made)]
        for kind, counts in measured[method].decisions.items()
    ]
    return [
        _scores(
            "Five grades",
            "The AUC is for referable retinopathy.",
            {m: one.grades for m, one in measured.items()},
        ),
        Section(
            "Referable retinopathy",
            "Of photographs, at the model's default thresholds. Not cleared is referred or sent to a person.",
            [Table(header, rates)],
        ),
        _scores(
            "Cataract",
            "The answer is cataract from a probability of a half.",
            {m: one.cataract for m, one in measured.items()},
        ),
        Section(
            "Findings",
            "The AUC of each." if findings else "No finding is both present and absent here.",
            [Table(header, findings)] * bool(findings),
        ),
        Section(
            f"Decisions by {method.label}",
            "",
            [Table(["True label", "Photographs", *(one.label for one in made)], decisions)],
        ),
    ]


def _scores(title: str, words: str, found: Mapping[Method, Classification | None]) -> Section:
    results = {method: one for method, one in found.items() if one}
    if not results:
        return Section(title, NO_LABELS)
    first = next(iter(results.values()))
    rows = [[name, *(one.scores[key].as_text() for one in results.values())] for key, name in SCORES.items()]
    single = " They are all of one class, so kappa and AUC cannot be given." * (
        sum(one.cases > 0 for one in first.classes) < 2
    )
    return Section(
        title,
        f"{first.cases:,} photographs of {first.patients:,} patients, whatever their decision.{single} "
        f"{words} In brackets, 95% intervals from resampling patients.",
        [Table(["", *(method.label for method in results)], rows)],
    )


def by_group(scored: Predictions, method: Method) -> Table:
    """Its first column is users' text."""
    rows = []
    for group, within in scored.groups().items():
        table = scored.tables[method][within]
        answers = LabelledPredictions.of_grades(table)
        grades = (unweighted(answers.metrics[name], len(answers.truth)) for name in list(SCORES)[:4])
        rows.append(
            [
                group,
                f"{len(table):,}",
                *map(figure_of, [*grades, auc(table["cataract"], table["p_cataract"])]),
            ]
        )
    return Table(
        ["Cases", "Number", "Accuracy", "Kappa", "Referable AUC", "Calibr. error", "Cataract AUC"],
        rows,
    )


def in_detail(found: Classification | None) -> list[Section]:
    if found is None:
        return [Section("No labels", NO_LABELS)]
    names = [one.name for one in found.classes]
    per_class = [
        [
            one.name,
            f"{one.cases:,}",
            *map(figure_of, (one.precision, one.recall, one.f1, one.auc, one.entropy, one.deviation)),
        ]
        for one in found.classes
    ]
    curves = {one.name: one.roc for one in found.classes if one.roc}
    measures = [
        [UNCERTAINTIES[name], figure_of(mean), figure_of(found.finds_errors[name])]
        for name, mean in found.mean_uncertainty.items()
    ]
    kept = found.retention
    listed = [index for index, share in enumerate(kept.retained) if round(share * 100) % 10 == 0]
    retention = [
        [name, *(figure_of(values[index]) for index in listed)]
        for name, values in (("Accuracy", kept.accuracy), ("AUC", kept.auc))
    ]
    reliability = [
        plots.diagonal(),
        *plots.lines({"Observed": (found.confidence, found.observed)}, "lines+markers"),
    ]
    return [
        Section(
            "Per class",
            "By the most probable class. Entropy and deviation are means over the class's photographs. "
            "A dash stands where there are no such cases.",
            [
                Table(
                    ["True class", "Photographs", "Precision", "Recall", "F1", "AUC", "Entropy", "Deviation"],
                    per_class,
                )
            ],
            [
                plots.matrix_plot(
                    "Confusion matrix", names, [one.chosen for one in found.classes], "Most probable class"
                ),
                plots.matrix_plot(
                    "Mean posterior", names, [one.posterior for one in found.classes], "Probability of"
                ),
                *([plots.roc_plot("ROC, each class against the rest", curves)] if curves else []),
                plots.plot(
                    "Reliability",
                    reliability,
                    plots.SHARES | {"title": "Confidence"},
                    plots.SHARES | {"title": "Right"},
                    showlegend=False,
                ),
            ],
        ),
        Section(
            "Uncertainty",
            f"The 95% credible interval is on average {figure_of(found.width_when_right)} wide for right "
            f"answers and {figure_of(found.width_when_wrong)} for wrong ones.",
            [Table(["Measure", "Mean", "AUC for a wrong answer"], measures)],
            [plots.histogram_plot(found.entropies, "Entropy")],
        ),
        Section(
            "Retention",
            "The cases of least entropy are kept, and the rest referred. The best possible knows the labels, "
            "and refers the largest errors first.",
            [Table(["Retained", *(f"{kept.retained[index]:.0%}" for index in listed)], retention)],
            plots.retention_plots(kept),
        ),
    ]
