"""Store the anatomy that each case's photograph shows, and read it back without loading a model."""

import json
from collections.abc import Iterable

from pydantic import TypeAdapter

from posterior_pole.anatomy.landmarks import Anatomy
from posterior_pole.clinic.store.database import Database

_ANATOMY = TypeAdapter(Anatomy)


def save_anatomy(database: Database, case_id: int, anatomy: Anatomy | None) -> None:
    text = anatomy and _ANATOMY.dump_json(anatomy).decode()
    database.execute("UPDATE cases SET anatomy = ? WHERE id = ?", [text, case_id])


def anatomy_of(database: Database, case_ids: Iterable[int]) -> dict[int, Anatomy]:
    """Return each case's anatomy by its id. Waiting cases have none, nor have those of an earlier release.

    Anatomy says nothing of disease, so a masked case has it too.
    """
    rows = database.execute(
        "SELECT id, anatomy FROM cases WHERE id IN (SELECT value FROM json_each(?)) AND anatomy IS NOT NULL",
        [json.dumps(list(case_ids))],
    )
    return {case_id: _ANATOMY.validate_json(text) for case_id, text in rows}
