"""Build the sections on how well a model did on a group of cases."""

from collections.abc import Mapping

from posterior_pole.evaluation.classification import Classification, Retention
from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.evaluation.metrics import METRIC_NAMES, auc, grade_scores
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.inference.summaries import P_GRADES
from posterior_pole.options import Method
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import MEASURES
from posterior_pole.reporting import plots
from posterior_pole.reporting.parts import Section, Table, format_number, group_label
from posterior_pole.terms import FINDINGS

UNCERTAINTIES = {str(name): label for name, label in MEASURES.items()} | {"aleatoric": "Aleatoric entropy"}
NO_LABELS = "None of these photographs has a label for this."
TRUE_LABELS = {"Grades 3 and 4": "Severe NPDR or PDR", "Proliferative": "PDR"}
POSITIVE_WHEN = {"not_cleared": "referred or needs grading", "referred": "referred"}


def overview(evaluations: Mapping[Method, Evaluation], method: Method) -> list[Section]:
    """Show the screening result first, then one method's decisions, then each head as a classifier."""
    header, results = ["", *(each.label for each in evaluations)], evaluations.values()
    rates = [
        [
            f"{rate.capitalize()} ({positive})",
            *(getattr(getattr(result, kind), rate).as_text(".1%") for result in results),
        ]
        for kind, positive in POSITIVE_WHEN.items()
        for rate in ("sensitivity", "specificity")
    ]
    made = [decision for decision in Decision if decision is not Decision.ERROR]
    decisions = [
        [
            TRUE_LABELS.get(kind, kind),
            f"{sum(counts.values()):,}",
            *(f"{counts.get(decision, 0):,}" for decision in made),
        ]
        for kind, counts in evaluations[method].decisions.items()
    ]
    findings = [
        [name, *(format_number(result.findings_auc[finding]) for result in results)]
        for finding, name in FINDINGS.items()
        if evaluations[method].findings_auc.get(finding) is not None
    ]
    return [
        Section(
            "Screening for referable retinopathy",
            "Referable means moderate NPDR or worse. Each photograph is counted at the model's default "
            "thresholds. The first two rows take every photograph that is not cleared as positive, and the "
            "last two take only referrals. Brackets hold 95% confidence intervals.",
            [Table(header, rates)],
        ),
        Section(
            "Decisions",
            f"The table counts the decisions that {method.label} made, for each true label.",
            [Table(["True label", "Photographs", *(decision.label for decision in made)], decisions)],
        ),
        _metrics(
            "Retinopathy grade",
            "The predicted grade is the most probable of the five. The AUC is for referable retinopathy.",
            {each: result.grades for each, result in evaluations.items()},
        ),
        _metrics(
            "Cataract",
            "Cataract is predicted when its probability is over 50%.",
            {each: result.cataract for each, result in evaluations.items()},
        ),
        Section("Findings", "The table gives the AUC for each finding.", [Table(header, findings)])
        if findings
        else Section("Findings", "No finding has an AUC, which needs photographs with it and without it."),
    ]


def _metrics(title: str, text: str, found: Mapping[Method, Classification | None]) -> Section:
    results = {method: result for method, result in found.items() if result}
    if not results:
        return Section(title, NO_LABELS)
    first = next(iter(results.values()))
    text = f"These figures cover {first.cases:,} photographs of {first.patients:,} patients. {text}"
    if sum(row.cases > 0 for row in first.classes) < 2:
        text += " The photographs are all of one class, so kappa and AUC cannot be given."
    rows = [
        [name, *(result.scores[key].as_text() for result in results.values())]
        for key, name in METRIC_NAMES.items()
    ]
    return Section(title, text, [Table(["", *(method.label for method in results)], rows)])


def group_figures(scored: Predictions, method: Method) -> dict[str, dict[str, float | None]]:
    """Return the number of photographs and the main figures of each data split and source."""
    figures = {}
    for group, within in scored.groups().items():
        table = scored.tables[method][within]
        scores = grade_scores(table["dr_grade"], table[P_GRADES].to_numpy(float))
        figures[group] = {
            "photographs": len(table),
            **{name: scores[name] for name in ("accuracy", "kappa", "referable_auc", "calibration_error")},
            "cataract_auc": auc(table["cataract"], table["p_cataract"]),
        }
    return figures


def by_group(scored: Predictions, method: Method) -> Table:
    """Summarise each data split and source in a row. The first column holds users' text."""
    rows = [
        [group_label(group), f"{figures.pop('photographs'):,}", *map(format_number, figures.values())]
        for group, figures in group_figures(scored, method).items()
    ]
    header = [
        "Data split",
        "Photos",
        "Accuracy",
        "Kappa",
        "Referable AUC",
        "Calibration error",
        "Cataract AUC",
    ]
    return Table(header, rows)


def in_detail(found: Classification | None) -> list[Section]:
    if found is None:
        return [Section("No labels", NO_LABELS)]
    return [_per_class(found), _uncertainty(found), _retention(found.retention)]


def _per_class(found: Classification) -> Section:
    classes, names = found.classes, [row.name for row in found.classes]
    header = ["True class", "Photographs", "Precision", "Recall", "F1", "AUC", "Entropy", "Deviation"]
    rows = [
        [
            row.name,
            f"{row.cases:,}",
            *map(format_number, (row.precision, row.recall, row.f1, row.auc, row.entropy, row.deviation)),
        ]
        for row in classes
    ]
    figures = [
        plots.matrix_plot("Confusion matrix", names, [row.chosen for row in classes], "Predicted class"),
        plots.matrix_plot(
            "Mean probability of each class", names, [row.posterior for row in classes], "Class"
        ),
    ]
    if curves := {row.name: row.roc for row in classes if row.roc}:
        figures.append(plots.roc_plot("ROC curve of each class against the rest", curves))
    observed = plots.lines({"Observed": (found.confidence, found.observed)}, "lines+markers")
    axes = plots.SHARES | {"title": "Predicted probability"}, plots.SHARES | {"title": "Share that was right"}
    figures.append(plots.plot("Calibration", [plots.diagonal(), *observed], *axes, showlegend=False))
    return Section(
        "Each class",
        "The prediction is the most probable class. Precision is the positive predictive value, and recall "
        "is the sensitivity. Entropy and deviation are the model's mean uncertainty. A dash means that there "
        "are no such cases.",
        [Table(header, rows)],
        figures,
    )


def _uncertainty(found: Classification) -> Section:
    rows = [
        [UNCERTAINTIES[name], format_number(mean), format_number(found.finds_errors[name])]
        for name, mean in found.mean_uncertainty.items()
    ]
    return Section(
        "Uncertainty",
        "A useful measure of uncertainty is higher when the model is wrong. The 95% credible interval is on "
        f"average {format_number(found.width_when_right)} wide for right predictions, and "
        f"{format_number(found.width_when_wrong)} for wrong ones.",
        [Table(["Measure", "Mean", "AUC for detecting a wrong prediction"], rows)],
        [plots.histogram_plot(found.entropies, "Entropy")],
    )


def _retention(retention: Retention) -> Section:
    tenths = [index for index, share in enumerate(retention.retained) if round(share * 100) % 10 == 0]
    rows = [
        [name, *(format_number(values[index]) for index in tenths)]
        for name, values in (("Accuracy", retention.accuracy), ("AUC", retention.auc))
    ]
    return Section(
        "Setting uncertain photographs aside",
        "The model keeps the photographs of lowest entropy, and a clinician grades the rest. The best "
        "possible curve uses the true labels to set the largest errors aside first.",
        [Table(["Share kept", *(f"{retention.retained[index]:.0%}" for index in tenths)], rows)],
        plots.retention_plots(retention),
    )
