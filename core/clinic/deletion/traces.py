"""Recognise a patient in photographs, file names and text that are not filed under their record."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from posterior_pole.clinic.deletion.other_records import Mentions
from posterior_pole.clinic.records.patients import HAS_CASES, name_words, select_patients
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.imaging.identity import is_placeholder, normalise_id
from posterior_pole.imaging.perceptual_hash import stack

SHORTEST_DISTINCTIVE_ID = 6
"""Public data sets and cameras number from 1, so a shorter ID is as likely to be somebody else's."""


@dataclass(frozen=True, eq=False)
class Traces:
    """These are the IDs, names and photographs by which one patient can be recognised."""

    mentions: Mentions
    """It leaves out any name that another patient has, and any ID that another has or once had."""
    digests: set[str]
    sizes: set[int]
    perceptual_hashes: NDArray[np.uint8]

    @classmethod
    def of(cls, store: Store, database: Database, patient_id: int, mentions: Mentions) -> Self:
        others = select_patients(database, f"p.id != ? AND {HAS_CASES}", [patient_id])
        other_names = {tuple(name_words(other.name)) for other in others}
        former_ids = database.execute(
            "SELECT old_value FROM amendments JOIN patients p ON p.id = old_patient_id"
            f" WHERE field = 'patient' AND old_value != '' AND p.id != ? AND {HAS_CASES}",
            [patient_id],
        )
        identifiers = mentions.source_ids.difference(
            (other.source_id for other in others), (normalise_id(value) for (value,) in former_ids)
        )
        cases = database.execute(
            "SELECT digest, file, flaws, likeness FROM cases LEFT JOIN features ON case_id = id"
            " WHERE patient_id = ?",
            [patient_id],
        ).fetchall()
        originals = [store.originals.path(case["file"]) for case in cases]
        return cls(
            Mentions(
                {identifier for identifier in identifiers if not is_placeholder(identifier)},
                {name for name in mentions.names if tuple(name_words(name)) not in other_names},
            ),
            {case["digest"] for case in cases},
            {original.stat().st_size for original in originals if original.exists()} - {0},
            # All blank frames have one hash, whoever they were taken of.
            stack(
                [
                    case["likeness"]
                    for case in cases
                    if case["flaws"] and not json.loads(case["flaws"])["blank"]
                ]
            ),
        )

    @property
    def distinctive(self) -> Mentions:
        """Return the long IDs and full names, which mean this patient wherever they appear."""
        return Mentions(
            {
                source_id
                for source_id in self.mentions.source_ids
                if len(source_id) >= SHORTEST_DISTINCTIVE_ID
            },
            {name for name in self.mentions.names if len(name_words(name)) > 1},
        )

    def has_id(self, identifier: str) -> bool:
        return normalise_id(identifier) in self.mentions.source_ids

    def starts_with_id(self, path: str) -> bool:
        """Tell whether the name of a file, or of one of its folders, starts with one of the patient's IDs."""
        return any(
            re.search(rf"(?:^|/){re.escape(source_id)}(?![^\W_]|-\d)", normalise_id(path) or "")
            for source_id in self.mentions.source_ids
        )

    def is_copy(self, file: Path) -> bool:
        """Tell whether a file is one of the patient's originals, byte for byte."""
        return (
            file.stat().st_size in self.sizes
            and hashlib.sha256(file.read_bytes()).hexdigest() in self.digests
        )
