"""Build the sections that compare models on the same photographs."""

from collections.abc import Callable, Mapping

from posterior_pole.evaluation.classification import Question
from posterior_pole.evaluation.side_by_side import Entry, SideBySide
from posterior_pole.reporting import overlays, plots, published, robustness
from posterior_pole.reporting.model_info import describe_network
from posterior_pole.reporting.parts import Section, Table, count_photographs, format_number, unbroken
from posterior_pole.reporting.performance import RATES

GRADE_SCORES = {"accuracy": "Accuracy", "kappa": "Quadratic weighted kappa", "auc": "Referable AUC"}
CATARACT_SCORES = RATES | {"auc": "AUC"}
CALIBRATION_SCORES = {
    "calibration_error": "Calibration error",
    "brier": "Brier score",
    "log_loss": "Log loss",
}
MOST_LINES = 5


def chapters(compared: SideBySide) -> dict[str, Callable[[], list[Section]]]:
    """Return a function per chapter that builds its sections. There must be at least one entry."""
    entries, question = compared.entries, compared.question
    found = {entry.label: entry.figures for entry in entries}
    minor = [entry.label for entry in entries if entry.method is not entry.model.card.default_method]
    hidden = minor if len(entries) > MOST_LINES else []
    networks = [entry for entry in entries if entry.model.card.network]
    contents = {
        "Results": lambda: [
            _scores(compared),
            overlays.overlay("Curves", found, hidden),
            *([_recall_by_grade(entries)] if question is Question.GRADE else []),
            _models(entries),
        ],
        "Calibration": lambda: [_calibration(compared), _uncertainty(entries), overlays.bin_counts(found)],
    }
    if networks:
        contents["Noise"] = lambda: [_noise(networks, question.task, list(found))]
        contents["Training"] = lambda: [_learning_curves(networks, question.task, list(found))]
        ours = [(entry.label, entry.method, entry.figures) for entry in networks]
        if question is Question.GRADE:
            contents["Published figures"] = lambda: [published.retinopathy(ours)]
        elif question is Question.CATARACT_OR_NORMAL:
            contents["Published figures"] = lambda: [published.cataract(ours)]
    return contents


def _scores(compared: SideBySide) -> Section:
    first = compared.entries[0].figures
    text = f"Every row is of the same {count_photographs(first.cases, first.patients)}"
    if compared.question is Question.GRADE:
        text += ". The predicted grade is the most probable of the five."
    else:
        others = (
            "normal eyes" if compared.question is Question.CATARACT_OR_NORMAL else "other eyes, sick or well"
        )
        text += (
            f": {first.classes[1].cases:,} cataracts and {first.classes[0].cases:,} {others}. Cataract is "
            "predicted when its probability is over 50%."
        )
    text += " Brackets hold 95% confidence intervals. They leave out the luck of a training run."
    networks = [entry for entry in compared.entries if entry.model.card.network]
    epochs = {entry.label: _epochs(entry, compared.question.task) for entry in networks}
    if len(set(epochs.values())) > 1:
        listed = "; ".join(f"{label}, {count:g}" for label, count in epochs.items())
        text += f" The papers' networks were trained for different numbers of epochs: {listed}."
    if compared.absent:
        text += f" Not scored on exactly these photographs, and so left out: {', '.join(compared.absent)}."
    names = GRADE_SCORES if compared.question is Question.GRADE else CATARACT_SCORES
    rows = [_row(entry, names) for entry in compared.entries]
    return Section("Scores", text, [Table(["Model", *names.values()], rows)])


def _epochs(entry: Entry, task: str) -> float:
    return float(entry.model.card.methods[entry.method].heads[task].settings["epochs"])


def _recall_by_grade(entries: list[Entry]) -> Section:
    header = ["Model", *(f"{grade.name} ({grade.cases:,})" for grade in entries[0].figures.classes)]
    rows = [
        [entry.label, *(format_number(grade.recall, ".0%") for grade in entry.figures.classes)]
        for entry in entries
    ]
    text = (
        "Each cell is the share of a true grade that was given exactly that grade. The photographs of each "
        "grade are counted in brackets."
    )
    return Section("Each grade", text, [Table(header, rows)])


def _calibration(compared: SideBySide) -> Section:
    text = "Lower is better."
    if any(entry.model.card.network for entry in compared.entries):
        text += (
            " The papers' DenseNets learn from equally many of each grade, and are not calibrated afterwards."
            if compared.question is Question.GRADE
            else " The cataract networks are calibrated for as many cataracts as normal eyes, so they "
            "overstate cataract where it is rarer."
        )
    rows = [_row(entry, CALIBRATION_SCORES) for entry in compared.entries]
    return Section("Calibration", text, [Table(["Model", *CALIBRATION_SCORES.values()], rows)])


def _uncertainty(entries: list[Entry]) -> Section:
    measures = ("entropy", "deviation")
    rows = [
        [
            entry.label,
            *(format_number(entry.figures.mean_uncertainty[measure]) for measure in measures),
            *(format_number(entry.figures.finds_errors[measure]) for measure in measures),
        ]
        for entry in entries
    ]
    header = ["Model", "Mean entropy", "Mean deviation", "AUC of entropy", "AUC of deviation"]
    text = (
        "Deviation is the standard deviation between a model's draws, so a deterministic model has none. "
        "Each AUC says how well that measure tells wrong predictions from right ones; chance is 0.5."
    )
    return Section("Uncertainty", text, [Table(header, rows)])


def _row(entry: Entry, names: Mapping[str, str]) -> list[str]:
    return [entry.label, *(unbroken(entry.figures.scores[name].as_text()) for name in names)]


def _models(entries: list[Entry]) -> Section:
    rows = []
    for model in dict.fromkeys(entry.model for entry in entries):
        card, trained_on = model.card, model.card.pictures.get("train", {})
        kind = (
            describe_network(card)
            if card.network
            else f"Calibrated heads on one fine-tuned trunk, at {card.framing.side} px."
        )
        sources = "one source" if len(trained_on) == 1 else f"{len(trained_on)} sources"
        rows.append([model.name, kind, f"{sum(trained_on.values()):,} photographs from {sources}"])
    return Section(
        "What each model is",
        "Models that learnt from different photographs, at another size or for fewer epochs differ by more "
        "than their method.",
        [Table(["Model", "What it is", "Trained on"], rows)],
    )


def _noise(networks: list[Entry], task: str, order: list[str]) -> Section:
    """The default model's noise is of another sample of photographs, so it stays in its own chapter."""
    measured = {entry.label: entry.noise for entry in networks if entry.noise}
    return robustness.noise_side_by_side(measured, task, order)


def _learning_curves(networks: list[Entry], task: str, order: list[str]) -> Section:
    def series(name: str) -> dict[str, plots.Line]:
        found: dict[str, plots.Line] = {}
        for entry in networks:
            if entry.curve and name in entry.curve[0]:
                epochs = _epochs(entry, task)
                along = [point["step"] * epochs / entry.curve[-1]["step"] for point in entry.curve]
                found[entry.label] = along, [point[name] for point in entry.curve]
        return found

    titles = {
        "train_loss": "Loss on the training set",
        "val_loss": "Loss on the validation set",
        "train_accuracy": "Accuracy on the training set",
        "val_accuracy": "Accuracy on the validation set",
        "scale": "Mean scale of the weights' posterior",
    }
    figures = [
        plots.plot(title, plots.lines(series(name), order=order), {"title": "Epoch"}, {}, showlegend=True)
        for name, title in titles.items()
        if series(name)
    ]
    text = (
        "Each point is measured on a fixed sample of its data split, so it differs from the scores on the "
        "whole."
    )
    if lacking := [entry.label for entry in networks if not entry.curve]:
        text += f" Saved without curves: {', '.join(lacking)}."
    return Section("Learning curves", text, figures=figures)
