"""Score a model against a label table, and hold everything that was found."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
from pydantic_core import to_json

from posterior_pole.disk import writing_errors
from posterior_pole.errors import LabelError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.evaluate import Evaluation, evaluate_group
from posterior_pole.evaluation.pointing import pointing_game
from posterior_pole.evaluation.predictions import Predictions, score_unseen
from posterior_pole.evaluation.robustness import Experiments, under_noise
from posterior_pole.evaluation.under_damage import under_damage
from posterior_pole.inference.grader import Grader
from posterior_pole.models.card import Card
from posterior_pole.options import Method
from posterior_pole.progress import Track
from posterior_pole.reporting.html_report import html_report

JSON, HTML = "evidence.json", "report.html"


@dataclass(frozen=True, eq=False)
class Evidence:
    grader: Grader
    scored: Predictions
    groups: dict[str, dict[Method, Evaluation]] = field(repr=False)
    experiments: Experiments = field(repr=False)
    errors: list[str]
    """Each of these names a picture that could not be read, and was left out."""

    def save(self, folder: Path, table_notes: list[str]) -> None:
        model = self.grader.model
        figures = {
            "model": model.title,
            "own_tasks": model.card.own_tasks,
            "draws": self.grader.draws,
            "thresholds": {method: card.policy for method, card in _card_of(self.grader).methods.items()},
            "priors": {
                method: {task: head.settings for task, head in card.heads.items()}
                for method, card in model.card.methods.items()
            },
            "curves": model.history.curves,
            "learnt": self.scored.learnt,
            "unread": self.errors,
            "groups": self.groups,
            **vars(self.experiments),
        }
        page = html_report(model, self.scored, self.groups, self.experiments, table_notes, self.errors)
        write_files(
            folder,
            {JSON: to_json(figures, indent=1, by_alias=True), HTML: page.encode(errors="backslashreplace")},
        )


def gather_evidence(
    name: Path | str,
    table: pd.DataFrame,
    grader: Grader,
    track: Track,
    noise: int = 0,
    damage: int = 0,
    lesions: Path | None = None,
) -> Evidence:
    """`noise` and `damage` are the numbers of photographs in those experiments."""
    peaks = pointing_game(lesions, grader, track) if lesions else None
    cases, errors = FeatureDataset.read(name, table, grader, track)
    scored = score_unseen(cases, grader)
    if scored.rows.empty:
        raise LabelError(f"{name}: the model was trained on all of these patients; give it others")
    experiments = Experiments(
        under_noise(scored, grader, noise, track), peaks, under_damage(scored, grader, damage, track)
    )
    groups = {group: evaluate_group(scored, group, _card_of(grader)) for group in scored.groups()}
    return Evidence(grader, scored, groups, experiments, list(map(str, errors)))


def _card_of(grader: Grader) -> Card:
    """Return the model's card, with the grader's own thresholds for its method."""
    card = grader.model.card
    own = replace(card.methods[grader.method], policy=grader.policy)
    return replace(card, methods={**card.methods, grader.method: own})


def write_files(folder: Path, contents: dict[str, bytes]) -> None:
    with writing_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (folder / name).write_bytes(content)
