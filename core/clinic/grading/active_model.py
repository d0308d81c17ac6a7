"""Say which model grades a clinic's cases, also when a release has changed the shipped ones.

A model is named by its name if it is shipped, and otherwise by its folder within the store.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from posterior_pole.cameras.coverage import compared_cameras, may_grade
from posterior_pole.cameras.signature import Signature
from posterior_pole.clinic.grading.queue import grade_open_cases_again
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.models.shipped import shipped_versions
from posterior_pole.options import DEFAULT_MODEL

MODELS = "models"
"""This folder of the store holds a copy of each model that has graded, as `version/name`."""
HELD_DEFAULT = 0
"""The activation with this number lies under all others, and names an earlier default model."""


@dataclass(frozen=True)
class Activation:
    number: int
    model: str
    at: datetime
    reviewer: str
    reason: str


def active(store: Store) -> str:
    follow_release(store)
    with store.reading() as database:
        return active_in(database)


def active_in(database: Database) -> str:
    row = database.execute("SELECT model FROM activations WHERE undone IS NULL ORDER BY id DESC").fetchone()
    return str(row["model"]) if row else DEFAULT_MODEL


def activations(store: Store) -> list[Activation]:
    """Return the current activation, then those that rolling back would return to."""
    follow_release(store)
    with store.reading() as database:
        rows = database.execute("SELECT * FROM activations WHERE undone IS NULL ORDER BY id DESC")
        return [
            Activation(
                row["id"], row["model"], datetime.fromisoformat(row["at"]), row["reviewer"], row["reason"]
            )
            for row in rows
        ]


def model_stack(store: Store) -> list[str]:
    """Return the active model, those that rolling back would return to, and last the default model."""
    return [*(activation.model for activation in activations(store)), DEFAULT_MODEL]


def model_for(store: Store, signatures: Sequence[Signature], stack: Sequence[str]) -> str:
    """Return the first model of a stack that may grade the camera with these signatures."""
    return next(model for model in stack if may_grade(store.folder / model, signatures))


def model_path(store: Store, model: str) -> str:
    """Return the name or folder that `Grader` takes for this model."""
    return str(store.folder / model) if "/" in model else model


def is_retrained(model: str) -> bool:
    return "/" in model and not model.startswith(f"{MODELS}/")


def is_retrained_without_cameras(store: Store, model: str) -> bool:
    """Return whether an earlier release retrained this model, and so did not record its cameras."""
    return is_retrained(model) and compared_cameras(store.folder / model) is None


def name_of(model: str) -> str:
    """Return the model's name as a page shows it."""
    name = model.rpartition("/")[2]
    return f"{name} (earlier version)" if model.startswith(f"{MODELS}/") else name


def new_model_is_waiting(store: Store) -> bool:
    """Return whether a release has brought a default model that this clinic has not yet accepted."""
    current = activations(store)[:1]
    with store.reading() as database:
        row = database.execute(
            "SELECT held_at FROM shipped_models WHERE name = ?", [DEFAULT_MODEL]
        ).fetchone()
    return bool(current) and row["held_at"] is not None and current[0].number <= row["held_at"]


def follow_release(store: Store) -> None:
    """Act on shipped models that have changed since the store was last opened.

    A clinic that has applied thresholds or activated a retrained model is held on the store's copy of
    the earlier version. Any other moves on, and its open cases are graded again.
    """
    with store.reading() as database:
        if not _changed_models(database):
            return
    with store.writing() as database:
        for name, earlier in _changed_models(database).items():
            if earlier and _was_adapted(database, name, earlier):
                _hold(database, name, earlier)
            elif name == active_in(database):
                grade_open_cases_again(database)
            database.execute(
                "INSERT INTO shipped_models (name, version) VALUES (?1, ?2)"
                " ON CONFLICT DO UPDATE SET version = ?2",
                [name, shipped_versions()[name]],
            )


def _changed_models(database: Database) -> dict[str, str | None]:
    """Return the version that the store knows of each changed model, or None for a new model."""
    known = dict(database.execute("SELECT name, version FROM shipped_models").fetchall())
    return {
        name: known.get(name) for name, version in shipped_versions().items() if known.get(name) != version
    }


def _was_adapted(database: Database, name: str, version: str) -> bool:
    query = "SELECT 1 FROM thresholds WHERE undone IS NULL AND model GLOB ?"
    if database.execute(query, [f"{name}/*@{version}"]).fetchone():
        return True
    return name == DEFAULT_MODEL and "/" in active_in(database)


def _hold(database: Database, name: str, version: str) -> None:
    """Make every activation that meant this version name the store's copy of it."""
    copy = f"{MODELS}/{version}/{name}"
    database.execute("UPDATE activations SET model = ? WHERE model = ?", [copy, name])
    if name == DEFAULT_MODEL:
        query = "INSERT OR IGNORE INTO activations (id, model, at, reviewer) VALUES (?, ?, ?, '')"
        database.execute(query, [HELD_DEFAULT, copy, now()])
        query = "UPDATE shipped_models SET held_at = (SELECT max(id) FROM activations) WHERE name = ?"
        database.execute(query, [name])
