"""Change the model that grades a clinic's cases. Each change is previewed and signed, and can be undone."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from posterior_pole.clinic.grading.active_model import (
    HELD_DEFAULT,
    activations,
    active,
    is_retrained,
    model_path,
    model_stack,
    name_of,
)
from posterior_pole.clinic.grading.camera_models import CameraModels
from posterior_pole.clinic.grading.preview import Preview, Snapshot
from posterior_pole.clinic.grading.queue import grade_open_cases_again
from posterior_pole.clinic.grading.stored_models import store_model
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.records.reviewers import require_reviewer
from posterior_pole.clinic.store.database import Store, now
from posterior_pole.errors import EntryError, ModelError
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.options import DEFAULT_MODEL
from posterior_pole.progress import Track, untracked
from posterior_pole.training.retrain.comparison import COMPARISON, saved_comparison

LONGEST_REASON = 300


@dataclass(frozen=True)
class ModelChange:
    """An activation or a roll-back that has been previewed, and waits to be confirmed."""

    model: str
    preview: Preview
    needs_reason: bool
    """No comparison shows that this model is as safe as the one that grades now."""
    rolls_back: int | None = None
    """This is the number of the activation to undo, if the change is a roll-back."""


def preview_activation(store: Store, model: str, track: Track = untracked) -> ModelChange:
    """Grade the open cases with a model, and store nothing. A damaged model raises `ModelError` here."""
    preview = _preview(store, model, model_stack(store), track)
    if model == active(store):
        raise EntryError(f"The model {name_of(model)} is already active.")
    return ModelChange(model, preview, needs_reason=not is_recommended(store, model))


def preview_roll_back(store: Store, track: Track = untracked) -> ModelChange:
    """Grade the open cases with the model that was active before the present one, and store nothing."""
    history, model = activations(store), previous_model(store)
    if model is None:
        raise EntryError("There is no earlier model to roll back to.")
    preview = _preview(store, model, model_stack(store)[1:], track)
    if activations(store) != history:
        raise EntryError("Another model has been activated meanwhile. Preview the roll-back again.")
    return ModelChange(
        model, preview, needs_reason=not _was_shown_safe(store, model), rolls_back=history[0].number
    )


def previous_model(store: Store) -> str | None:
    """Return the model that rolling back would return to, if there is one."""
    history = activations(store)
    if not history or history[0].number == HELD_DEFAULT:
        return None
    return history[1].model if len(history) > 1 else DEFAULT_MODEL


def is_recommended(store: Store, model: str) -> bool:
    """Return whether this is the default model, or has beaten the model and thresholds in force."""
    if model == DEFAULT_MODEL:
        return True
    if not (store.folder / model / COMPARISON).exists():
        return False
    comparison, current = saved_comparison(store.folder / model), _current_grader(store)
    return comparison.recommended and current is not None and comparison.old == current.name


def _was_shown_safe(store: Store, model: str) -> bool:
    """Return whether this is a default model, of any release, or one that passed its own comparison."""
    if not is_retrained(model):
        return model.rpartition("/")[2] == DEFAULT_MODEL
    return (store.folder / model / COMPARISON).exists() and saved_comparison(store.folder / model).recommended


def change_model(store: Store, change: ModelChange, reviewer: str, reason: str = "") -> None:
    """Make a previewed change. Open cases are graded again in the background, and signed ones stay."""
    reviewer, reason = require_reviewer(reviewer), " ".join(reason.split())
    if (change.needs_reason and not reason) or len(reason) > LONGEST_REASON:
        raise EntryError(f"Say why this model should grade patients, in at most {LONGEST_REASON} characters.")
    if current := _current_grader(store):
        store_model(store, current.model)  # A later roll-back finds it there, whatever is shipped by then.
    with store.writing() as database:
        change.preview.snapshot.require_current(database)
        if change.rolls_back is None:
            query = "INSERT INTO activations (model, at, reviewer, reason) VALUES (?, ?, ?, ?)"
            database.execute(query, [change.model, now(), reviewer, reason])
        else:
            query = "UPDATE activations SET undone = ? WHERE id = ?"
            database.execute(query, [", ".join(filter(None, [reviewer, now(), reason])), change.rolls_back])
        grade_open_cases_again(database)


def _preview(store: Store, model: str, under: list[str], track: Track) -> Preview:
    with store.reading() as database:
        snapshot = Snapshot.take(database)
    grader, current = as_applied(store, FeatureGrader(model_path(store, model))), _current_grader(store)
    outcomes = CameraModels(store, grader, under, partial(as_applied, store)).outcomes(snapshot.decisions)
    outcomes = iter(track(outcomes, total=len(snapshot.decisions), description="Grading open cases"))
    verdicts = {case_id: outcome.verdict for case_id, outcome, _ in outcomes}
    decisions = {case_id: verdict.decision for case_id, verdict in verdicts.items()}
    first = frozenset(case_id for case_id, verdict in verdicts.items() if verdict.priority)
    return Preview(snapshot, current.policy if current else None, grader.policy, decisions, first)


def _current_grader(store: Store) -> FeatureGrader | None:
    """Return None if the active model is damaged, since that must not stop a clinic from leaving it."""
    with suppress(ModelError):
        return as_applied(store, FeatureGrader(model_path(store, active(store))))
    return None
