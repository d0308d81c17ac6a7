"""Train a model by any recipe, compare it with the old one, and save both the model and the comparison."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from posterior_pole.cameras.coverage import save_compared_cameras
from posterior_pole.errors import ModelError, UnreadableFileError
from posterior_pole.evaluation.dataset import CAMERA, FeatureDataset
from posterior_pole.evaluation.predictions import score
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.grader import Grader
from posterior_pole.models.bundle import Model, require_empty_folder
from posterior_pole.options import Device, Recipe
from posterior_pole.progress import Track, untracked
from posterior_pole.training.retrain.comparison import Comparison, Scored, TrainingNotes, compare
from posterior_pole.training.retrain.splits import Splits
from posterior_pole.training.retrain.update_heads import Update
from posterior_pole.training.retrain.update_model import Watch, update_model
from posterior_pole.training.sample_size import require_enough, retrainable_tasks


@dataclass(frozen=True, eq=False)
class TrainingData:
    name: Path | str
    """What error messages call these cases."""
    table: pd.DataFrame
    embed: Callable[[], tuple[FeatureDataset, list[UnreadableFileError]]]
    """Return the features of the readable pictures. A paper's network has no use for them."""
    verification_bias: bool = False

    @classmethod
    def of(cls, cases: FeatureDataset, verification_bias: bool = False) -> Self:
        return cls("The training data", cases.table, lambda: (cases, []), verification_bias)

    @classmethod
    def to_read(cls, name: Path | str, table: pd.DataFrame, grader: Grader, track: Track) -> Self:
        return cls(name, table, lambda: FeatureDataset.read(name, table, grader, track))


class Retrained(NamedTuple):
    model: Model
    comparison: Comparison
    errors: list[UnreadableFileError]


def retrain(
    data: TrainingData,
    recipe: Recipe,
    settings: Mapping[str, Any],
    old: FeatureGrader,
    output: Path,
    *,
    base: FeatureGrader | None = None,
    device: Device = "auto",
    track: Track = untracked,
    watch: Watch = lambda curve: None,
) -> Retrained:
    """`old` is the model to beat. The new one is built on `base`, which defaults to it and has its trunk."""
    base = base or old
    if base.model.card.needs_pixels:
        raise ModelError(f"{base.model.name}: a paper's network has no heads to update; name another model")
    require_enough(data.name, data.table, recipe)
    require_empty_folder(output)
    if recipe is Recipe.HEADS:
        cases, errors = data.embed()
        splits = Splits.of(cases, base.model, old.model)
        require_enough(data.name, splits.table, recipe, errors)
        model, notes = update_model(splits, base.model, old, Update(**settings), output, track, watch)
        model.save(output)
        task = retrainable_tasks(splits.train.table)[0]
    else:
        # This imports torchvision, which takes a second that updating the heads can save.
        from posterior_pole.training.papers.pipeline import train_paper

        model, cases, errors = train_paper(
            data.name, data.table, recipe, settings, base.model, output, device, track, watch
        )
        splits = Splits.of(cases, model, old.model)
        notes, task = TrainingNotes(tuned_on_held_out=True), recipe.task
    if data.verification_bias:
        notes = replace(notes, guarantee=None, verification_bias=True)

    def scored_by(grader: FeatureGrader) -> Scored:
        return Scored(score(splits.val, grader), grader.policy)

    shipped = scored_by(base) if base.key != old.key else None
    comparison = compare(old.name, scored_by(old), scored_by(FeatureGrader(model)), task, notes, shipped)
    save_compared_cameras(output, splits.val.table[CAMERA].dropna() if CAMERA in splits.val.table else [])
    comparison.save(output)
    return Retrained(model, comparison, errors)
