"""How many of each class there are to learn from, and whether that is enough."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from posterior_pole.errors import LabelError
from posterior_pole.labels.splits import patients
from posterior_pole.models.heads import GRADE
from posterior_pole.terms import FINDINGS, GRADES, REFERABLE_FROM

LEARNT = (GRADE, "cataract", "dme", "glaucoma", "amd", "myopia", "other_disease")
"""Never the gates: a clinic's few bad pictures could only teach them to let more through."""
FEWEST_TO_LEARN, FEWEST_FOR_A_FINDING, FEWEST_TO_TELL = 3, 10, 10


@dataclass(frozen=True)
class SampleSize:
    photographs: dict[str, tuple[int, int]]
    """By class: to learn from, and held out."""
    tasks: tuple[str, ...]
    """The heads that have enough to learn from."""
    can_tell: bool
    set_aside: int
    """Rows of other splits."""

    @property
    def words(self) -> str:
        aside = f" {self.set_aside:,} rows are in neither `train` nor `val`, and are never used." * bool(
            self.set_aside
        )
        return self._enough() + aside

    def _enough(self) -> str:
        if not self.tasks:
            return (
                f"That is too few. Retraining needs {FEWEST_TO_LEARN} patients with referable retinopathy "
                f"and {FEWEST_TO_LEARN} without to learn from, or {FEWEST_FOR_A_FINDING} of each for "
                "cataract."
            )
        names = ", ".join("the grade" if task == GRADE else FINDINGS[task].lower() for task in self.tasks)
        if self.can_tell:
            return f"That is enough to retrain {names}, and to compare the result."
        return (
            f"That is enough to retrain {names}, but not to tell whether it helps. That needs "
            f"{FEWEST_TO_TELL} held-out patients with the disease and {FEWEST_TO_TELL} without; a few "
            "hundred cases in all do best."
        )

    def require_enough(self, name: Path | str) -> None:
        if not self.tasks:
            raise LabelError(f"{name}: {self.words}")


def sample_size(table: pd.DataFrame) -> SampleSize:
    train, val = (table[table["split"] == split] for split in ("train", "val"))
    classes = {name: (GRADE, grade) for grade, name in enumerate(GRADES)}
    for finding in (one for one in LEARNT[1:] if one == "cataract" or table[one].notna().any()):
        classes |= {FINDINGS[finding]: (finding, 1), f"{FINDINGS[finding]}: absent": (finding, 0)}
    counts = {
        name: (int((train[task] == n).sum()), int((val[task] == n).sum()))
        for name, (task, n) in classes.items()
    }
    tasks = tuple(
        task
        for task in LEARNT
        if minority_patients(train, task) >= (FEWEST_TO_LEARN if task == GRADE else FEWEST_FOR_A_FINDING)
    )
    tasks = tasks if set(tasks) & set(LEARNT[:2]) else ()  # The verdict rests on one of those two.
    can_tell = bool(tasks) and minority_patients(val, tasks[0]) >= FEWEST_TO_TELL
    return SampleSize(counts, tasks, can_tell, len(table) - len(train) - len(val))


def positive(table: pd.DataFrame, task: str) -> "pd.Series[bool]":
    return table[task] >= (REFERABLE_FROM if task == GRADE else 1)


def minority_patients(table: pd.DataFrame, task: str) -> int:
    """The patients with the disease or those without, whichever are fewer."""
    known = table[table[task].notna()]
    sick = positive(known, task).groupby(patients(known)).any()
    return int(min(sick.sum(), (~sick).sum()))
