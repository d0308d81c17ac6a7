"""Evaluate several models on the same photographs, each only for what it was trained to do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from posterior_pole.evaluation.classification import Classification, Question, classify
from posterior_pole.evaluation.predictions import Predictions, read_predictions
from posterior_pole.evaluation.robustness import Experiments, UnderNoise
from posterior_pole.models.card import CARD, Card, read_card
from posterior_pole.models.history import Curves, Point, TrainingHistory
from posterior_pole.models.shipped import SHIPPED, shipped_models
from posterior_pole.options import DEFAULT_MODEL, Method

PAPER_RUNS = SHIPPED / "paper-runs"
"""These runs of the papers' recipes are shipped as cards, curves and predictions, without their weights."""


@dataclass(frozen=True, eq=False)
class ScoredModel:
    name: str
    card: Card = field(repr=False)
    scored: Predictions
    curves: Curves = field(default_factory=dict, repr=False)
    noise: dict[str, list[UnderNoise]] = field(default_factory=dict, repr=False)

    @classmethod
    def stored_in(cls, folder: Path) -> Self:
        card, curves = read_card(folder), TrainingHistory.load(folder).curves
        scored = read_predictions(folder, card.version)
        return cls(folder.name, card, scored, curves, Experiments.load(folder).noise)


@dataclass(frozen=True, eq=False)
class Entry:
    """One method of one model, with its figures on the photographs that are compared."""

    model: ScoredModel
    method: Method
    figures: Classification
    curve: list[Point]
    noise: list[UnderNoise]

    @property
    def label(self) -> str:
        return self.model.name if self.model.card.network else f"{self.model.name}, {self.method.label}"


@dataclass(frozen=True)
class SideBySide:
    question: Question
    entries: list[Entry]
    absent: list[str]
    """These models answer the question, but have no predictions for exactly these photographs."""


def shipped_predictions() -> list[ScoredModel]:
    """Return the default model first, then the runs that have no weights, then the other shipped models."""
    runs = sorted(card.parent for card in PAPER_RUNS.glob(f"*/{CARD}"))
    others = [SHIPPED / name for name in shipped_models() if name != DEFAULT_MODEL]
    return [ScoredModel.stored_in(folder) for folder in (SHIPPED / DEFAULT_MODEL, *runs, *others)]


def on_common_cases(models: Sequence[ScoredModel]) -> list[ScoredModel]:
    """Of models that scored one table, keep only the rows that none of them was trained on."""
    common = models[0].scored.rows.index
    for model in models[1:]:
        common = common[common.isin(model.scored.rows.index)]
    return [ScoredModel(model.name, model.card, model.scored.at(common)) for model in models]


def comparable_groups(models: Sequence[ScoredModel], question: Question) -> dict[str, int]:
    """Count the models scored on each named group that has labels for the question, the most first."""
    counts: dict[str, int] = {}
    for model in _answering(models, question):
        groups = model.scored.groups()
        for name, group in model.scored.named_groups().items():
            if len(question.rows(model.scored.rows[groups[group]])):
                counts[name] = counts.get(name, 0) + 1
    return dict(sorted(counts.items(), key=lambda item: -item[1]))


def side_by_side(models: Sequence[ScoredModel], question: Question, named_group: str) -> SideBySide:
    """Stored predictions name no file, so photographs are the same if their group and label counts are."""
    entries, absent, reference = [], [], None
    for model in _answering(models, question):
        group = model.scored.named_groups().get(named_group)
        if group is None:
            absent.append(model.name)
            continue
        within = model.scored.groups()[group]
        labels = _label_counts(question.rows(model.scored.rows[within]))
        reference = reference or labels
        if labels != reference:
            absent.append(model.name)
            continue
        for method in sorted(model.scored.tables, key=lambda each: each is not model.card.default_method):
            if figures := classify(question.predictions(model.scored.tables[method][within])):
                curve = model.curves.get(method, {}).get(question.task, []) if model.card.network else []
                noise = [row for row in model.noise.get(group, []) if row.method is method]
                entries.append(Entry(model, method, figures, curve, noise))
    return SideBySide(question, entries, absent)


def _answering(models: Sequence[ScoredModel], question: Question) -> list[ScoredModel]:
    return [model for model in models if question.task in model.card.own_tasks]


def _label_counts(rows: pd.DataFrame) -> dict[object, int]:
    counts = rows[["dr_grade", "cataract"]].fillna(-1).value_counts()
    return {labels: int(count) for labels, count in counts.items()}
