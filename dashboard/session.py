"""The photographs of one browser tab, and the model that all tabs share."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

import streamlit as st

from posterior_pole.dashboard.text import literal
from posterior_pole.imaging.reading import Upload

if TYPE_CHECKING:
    from posterior_pole import Failure, Grader, Result


@st.cache_resource(show_spinner="Loading the model")
def shared_grader() -> "Grader":
    from posterior_pole import Grader  # Late, so that the first page does not wait for PyTorch.

    import_module("posterior_pole.inference.gradcam")  # Now, so that the first case does not wait for it.
    return Grader()


@dataclass
class Session:
    uploads: dict[str, Upload] = field(default_factory=dict)
    outcomes: "dict[str, Result | Failure]" = field(default_factory=dict)
    batches: int = 0

    def add(self, uploads: list[Upload]) -> None:
        """The same file twice is kept once; two files that only share a name are both kept."""
        for upload in uploads:
            self.uploads[f"{hashlib.sha256(upload.content).hexdigest()} {upload.name}"] = upload
        self.batches += 1

    def grade_waiting(self) -> Iterator[tuple[int, int]]:
        """Yield how many are done, of how many. A rerun may cut this short; the next one carries on."""
        keys = [key for key in self.uploads if key not in self.outcomes]
        outcomes = shared_grader().grade_all([self.uploads[key] for key in keys])
        for done, (key, outcome) in enumerate(zip(keys, outcomes, strict=True), 1):
            self.outcomes[key] = outcome
            yield done, len(keys)

    def by_need(self) -> list[str]:
        return sorted(self.outcomes, key=lambda key: self.outcomes[key].verdict.rank)

    def names(self) -> dict[str, str]:
        """What to call each photograph, as Markdown. Those that share a file name are numbered."""
        seen: Counter[str] = Counter()
        names = {}
        for key, upload in self.uploads.items():
            seen[upload.name] += 1
            names[key] = literal(upload.name) + (f" ({seen[upload.name]})" if seen[upload.name] > 1 else "")
        return names

    def clear(self) -> None:
        self.uploads.clear()
        self.outcomes.clear()


def session() -> Session:
    current: Session = st.session_state.setdefault("session", Session())
    return current
