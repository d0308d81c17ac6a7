"""List a clinic's cameras, and say which of them took a photograph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from sqlite3 import Row

from posterior_pole.cameras.profile import Profile
from posterior_pole.cameras.signature import Signature, closest
from posterior_pole.clinic.store.database import Database, Store

FEWEST_FOR_A_CAMERA = 5
"""Fewer photographs are more likely strays, such as a very dark one or a screenshot, than a camera."""
CASES_OF_CAMERA = """
    SELECT case_id FROM observations WHERE format_id IN (SELECT id FROM picture_formats WHERE camera_id = ?)
"""


@dataclass(frozen=True)
class PictureFormat:
    """This is one kind of picture that a camera takes."""

    id: int
    signature: Signature
    photographs: int
    first: date
    last: date
    profile: Profile | None


@dataclass(frozen=True)
class Camera:
    id: int
    name: str
    confirmed: bool
    formats: tuple[PictureFormat, ...]
    """The format with most photographs comes first."""

    @property
    def photographs(self) -> int:
        return sum(picture_format.photographs for picture_format in self.formats)

    @property
    def first(self) -> date:
        return min(picture_format.first for picture_format in self.formats)

    @property
    def last(self) -> date:
        return max(picture_format.last for picture_format in self.formats)

    @property
    def is_stray(self) -> bool:
        return not self.confirmed and self.photographs < FEWEST_FOR_A_CAMERA

    @property
    def profile(self) -> Profile | None:
        return self.formats[0].profile

    @property
    def signatures(self) -> list[Signature]:
        return [picture_format.signature for picture_format in self.formats]


def cameras(store: Store) -> list[Camera]:
    """Return the cameras that have any case, the one with most photographs first."""
    formats: dict[tuple[int, str, bool], list[PictureFormat]] = {}
    with store.reading() as database:
        for row in database.execute(
            "SELECT f.id, camera_id, name, confirmed, signature, since, p.profile, photographs, first, last"
            " FROM (SELECT format_id, count(*) AS photographs, min(taken) AS first, max(taken) AS last"
            "  FROM observations JOIN cases c ON c.id = case_id GROUP BY format_id)"
            " JOIN picture_formats f ON f.id = format_id JOIN cameras ON cameras.id = camera_id"
            " LEFT JOIN dust_profiles p ON version = f.profile ORDER BY photographs DESC"
        ):
            formats.setdefault((row["camera_id"], row["name"], bool(row["confirmed"])), []).append(
                PictureFormat(
                    row["id"],
                    _signature_in(row),
                    row["photographs"],
                    date.fromisoformat(row["first"]),
                    date.fromisoformat(row["last"]),
                    Profile.from_json(row["profile"]) if row["profile"] else None,
                )
            )
    found = [Camera(*camera, tuple(its_formats)) for camera, its_formats in formats.items()]
    return sorted(found, key=lambda camera: -camera.photographs)


def format_for(database: Database, signature: Signature, taken: str) -> int:
    """Return the id of a photograph's format, adding a camera if no known one takes such pictures."""
    rows = database.execute("SELECT * FROM picture_formats WHERE since <= ? ORDER BY since DESC", [taken])
    known = closest(signature, {int(row["id"]): Signature.from_json(row["signature"]) for row in rows})
    if known is not None:
        return known
    query = "INSERT INTO picture_formats (camera_id, signature) VALUES (?, ?) RETURNING id"
    return int(database.execute(query, [add_camera(database, signature), signature.to_json()]).fetchone()[0])


def add_camera(database: Database, signature: Signature) -> int:
    names_in_use = {row["name"] for row in database.execute("SELECT name FROM cameras")}
    names = (
        signature.label,
        *(f"{signature.label} ({number})" for number in range(2, len(names_in_use) + 2)),
    )
    name = next(name for name in names if name not in names_in_use)
    return int(database.execute("INSERT INTO cameras (name) VALUES (?) RETURNING id", [name]).fetchone()[0])


def signatures_of_case(database: Database, case_id: int) -> list[Signature]:
    """Return the signature of a case's photograph and of each format of its camera, if that is known."""
    rows = database.execute(
        "SELECT o.signature, since FROM observations o JOIN picture_formats f ON f.id = format_id"
        " WHERE case_id = ?1 AND o.signature IS NOT NULL UNION ALL"
        " SELECT sibling.signature, sibling.since FROM observations"
        " JOIN picture_formats own ON own.id = format_id"
        " JOIN picture_formats sibling USING (camera_id) WHERE case_id = ?1",
        [case_id],
    )
    return [_signature_in(row) for row in rows]


def signatures_of_file(known: Sequence[Camera], own: Signature) -> list[Signature]:
    """Return a file's signature and those of its camera. Of two like cameras, the newer is assumed."""
    matching = [(camera, other) for camera in known for other in camera.signatures if own.matches(other)]
    if not matching:
        return [own]
    camera, newest = max(matching, key=lambda pair: pair[1].in_use_since or date.min)
    return [replace(own, in_use_since=newest.in_use_since), *camera.signatures]


def _signature_in(row: Row) -> Signature:
    since = date.fromisoformat(row["since"]) if row["since"] else None
    return replace(Signature.from_json(row["signature"]), in_use_since=since)
