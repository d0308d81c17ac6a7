"""Build the sections on how well a model did on a group of cases."""

from collections.abc import Mapping
from dataclasses import replace

from posterior_pole.evaluation.classification import Classification, Retention
from posterior_pole.evaluation.evaluate import Evaluation
from posterior_pole.evaluation.metrics import METRIC_NAMES, auc, grade_scores
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.inference.summaries import P_GRADES
from posterior_pole.models.card import GRADE
from posterior_pole.options import Method
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import MEASURES
from posterior_pole.reporting import overlays, plots
from posterior_pole.reporting.parts import (
    Section,
    Table,
    count_photographs,
    format_number,
    group_label,
    unbroken,
)
from posterior_pole.terms import FINDINGS

UNCERTAINTIES = {str(name): label for name, label in MEASURES.items()} | {"aleatoric": "Aleatoric entropy"}
NO_LABELS = "None of these photographs has a label for this."
RATES = {"balanced_accuracy": "Balanced accuracy", "sensitivity": "Sensitivity", "specificity": "Specificity"}
TRUE_LABELS = {"Grades 3 and 4": "Severe NPDR or PDR", "Proliferative": "PDR"}
POSITIVE_WHEN = {"not_cleared": "referred or needs grading", "referred": "referred"}


def overview(
    evaluations: Mapping[Method, Evaluation], method: Method, tasks: tuple[str, ...]
) -> list[Section]:
    """Show the screening result first, then each of the model's own `tasks` as a classifier."""
    sections = []
    if GRADE in tasks:
        sections += _screening(evaluations, method, borrows_gates=len(tasks) == 1)
        text = "The predicted grade is the most probable of the five. The AUC is for referable retinopathy."
        sections.append(
            _metrics("Retinopathy grade", text, {each: found.grades for each, found in evaluations.items()})
        )
    if "cataract" in tasks:
        text = (
            "They are all the eyes with the label, sick or well. Cataract is predicted when its probability "
            "is over 50%."
        )
        sections.append(
            _metrics("Cataract", text, {each: found.cataract for each, found in evaluations.items()})
        )
    if len(tasks) > 1:
        sections.append(_findings(evaluations))
    return sections


def _screening(
    evaluations: Mapping[Method, Evaluation], method: Method, borrows_gates: bool
) -> list[Section]:
    header, results = ["", *(each.label for each in evaluations)], evaluations.values()
    rates = [
        [
            f"{rate.capitalize()} ({positive})",
            *(unbroken(getattr(getattr(result, kind), rate).as_text(".1%")) for result in results),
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
    borrowed = " This network gives only the grade; shared heads judge quality and the other findings."
    return [
        Section(
            "Screening for referable retinopathy",
            "Referable means moderate NPDR or worse. Each photograph is counted at the model's default "
            "thresholds. The first two rows take every photograph that is not cleared as positive, and the "
            "last two take only referrals. Brackets hold 95% confidence intervals."
            + borrowed
            * borrows_gates,
            [Table(header, rates)],
        ),
        Section(
            "Decisions",
            f"The table counts the decisions that {method.label} made, for each true label.",
            [Table(["True label", "Photographs", *(decision.label for decision in made)], decisions)],
        ),
    ]


def _findings(evaluations: Mapping[Method, Evaluation]) -> Section:
    results = list(evaluations.values())
    rows = [
        [name, *(format_number(result.findings_auc[finding]) for result in results)]
        for finding, name in FINDINGS.items()
        if results[0].findings_auc.get(finding) is not None
    ]
    if not rows:
        return Section("Findings", "No finding has an AUC, which needs photographs with it and without it.")
    header = ["", *(each.label for each in evaluations)]
    return Section("Findings", "The table gives the AUC for each finding.", [Table(header, rows)])


def _metrics(title: str, text: str, found: Mapping[Method, Classification | None]) -> Section:
    results = {method: result for method, result in found.items() if result}
    if not results:
        return Section(title, NO_LABELS)
    first = next(iter(results.values()))
    text = f"These figures cover {count_photographs(first.cases, first.patients)}. {text}"
    if sum(row.cases > 0 for row in first.classes) < 2:
        text += " The photographs are all of one class, so kappa and AUC cannot be given."
    rows = [
        [name, *(unbroken(result.scores[key].as_text()) for result in results.values())]
        for key, name in (RATES | METRIC_NAMES).items()
        if key in first.scores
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


def by_group(scored: Predictions, method: Method, tasks: tuple[str, ...]) -> Table:
    """Summarise the model's own `tasks` on each data split and source. The first column holds users' text."""
    columns = {}
    if GRADE in tasks:
        columns = {
            "accuracy": "Accuracy",
            "kappa": "Kappa",
            "referable_auc": "Referable AUC",
            "calibration_error": "Calibration error",
        }
    if "cataract" in tasks:
        columns["cataract_auc"] = "Cataract AUC"
    rows, groups = [], scored.groups()
    for name, group in scored.named_groups().items():
        table = scored.tables[method][groups[group]]
        scores = grade_scores(table["dr_grade"], table[P_GRADES].to_numpy(float))
        scores["cataract_auc"] = auc(table["cataract"], table["p_cataract"])
        rows.append([group_label(name), f"{len(table):,}", *(format_number(scores[key]) for key in columns)])
    return Table(["Data split", "Photos", *columns.values()], rows)


def in_detail(
    by_method: Mapping[Method, Classification | None], method: Method, level: float
) -> list[Section]:
    """Overlay every method, then describe one. `level` is that of the credible intervals."""
    found = by_method[method]
    if found is None:
        return [Section("No labels", NO_LABELS)]
    everyone = {each.label: result for each, result in by_method.items() if result}
    own = [_per_class(found), _uncertainty(found, level), _retention(found.retention)]
    if len(everyone) > 1:
        own = [replace(section, title=f"{section.title}, by {method.label}") for section in own]
    title = "The methods compared" if len(everyone) > 1 else "Curves"
    return [overlays.overlay(title, everyone), *own, overlays.bin_counts(everyone)]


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
    if len(classes) > 2 and (curves := {row.name: row.roc for row in classes if row.roc}):
        figures.append(plots.roc_plot("ROC curve of each class against the rest", curves))
    return Section(
        "Each class",
        "The prediction is the most probable class. Precision is the positive predictive value, and recall "
        "is the sensitivity. Entropy and deviation are the model's mean uncertainty. A dash means that there "
        "are no such cases.",
        [Table(header, rows)],
        figures,
    )


def _uncertainty(found: Classification, level: float) -> Section:
    rows = [
        [UNCERTAINTIES[name], format_number(mean), format_number(found.finds_errors[name])]
        for name, mean in found.mean_uncertainty.items()
    ]
    return Section(
        "Uncertainty",
        f"A useful measure of uncertainty is higher when the model is wrong. The {100 * level:g}% credible "
        f"interval is on average {format_number(found.width_when_right)} wide for right predictions, and "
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
