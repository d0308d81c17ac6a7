"""Which model grades the clinic's cases. Each change is kept, and can be rolled back."""

from dataclasses import dataclass
from datetime import datetime

from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.errors import EntryError
from posterior_pole.options import DEFAULT_MODEL


@dataclass(frozen=True)
class Activation:
    number: int
    model: str
    """A shipped model's name, or a folder within the store."""
    at: datetime
    reviewer: str


def active_in(database: Database) -> str:
    row = database.execute("SELECT model FROM activations WHERE undone IS NULL ORDER BY id DESC").fetchone()
    return str(row["model"]) if row else DEFAULT_MODEL


def active(store: Store) -> str:
    with store.reading() as database:
        return active_in(database)


def model_path(store: Store, model: str) -> str:
    """As `Grader` takes it."""
    return str(store.folder / model) if "/" in model else model


def name_of(model: str) -> str:
    return model.rpartition("/")[2]


def activations(store: Store) -> list[Activation]:
    """The one in force first, then those that rolling back would return to."""
    with store.reading() as database:
        rows = database.execute("SELECT * FROM activations WHERE undone IS NULL ORDER BY id DESC")
        return [
            Activation(row["id"], row["model"], datetime.fromisoformat(row["at"]), row["reviewer"])
            for row in rows
        ]


def activate(store: Store, model: str, reviewer: str = "") -> None:
    """Open cases are graded again in the background. Signed ones are left as they are."""
    with store.writing() as database:
        if model != active_in(database):
            database.execute("INSERT INTO activations VALUES (NULL, ?, ?, ?, NULL)", [model, now(), reviewer])
            _grade_again(database)


def roll_back(store: Store, number: int, reviewer: str = "") -> None:
    with store.writing() as database:
        if database.execute("SELECT max(id) FROM activations WHERE undone IS NULL").fetchone()[0] != number:
            raise EntryError("Another model has been activated meanwhile, so nothing was rolled back.")
        database.execute("UPDATE activations SET undone = ? WHERE id = ?", [f"{reviewer}, {now()}", number])
        _grade_again(database)


def _grade_again(database: Database) -> None:
    database.execute(
        "UPDATE cases SET stale = 1 WHERE signoff_id IS NULL AND id IN (SELECT case_id FROM features)"
    )
