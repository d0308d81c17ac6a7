"""Read and save the settings that a clinic has chosen."""

import json
from dataclasses import asdict, dataclass, replace

from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.errors import EntryError
from posterior_pole.referral.recall import INTERVALS, ROWS, names_a_time

LONGEST_INTERVAL = 40
LONGEST_CLINIC_NAME, LONGEST_ADDRESS, MOST_ADDRESS_LINES = 120, 400, 6


@dataclass(frozen=True)
class Settings:
    masked_share: float = 0.0
    """For this share of patients, drawn at random, the model's answer is hidden until a visit is signed."""
    recall: tuple[str, ...] = INTERVALS
    """Each of `recall.ROWS` has an interval, in the clinic's own words."""
    clinic_name: str = ""
    clinic_address: str = ""
    """Letters are headed by the name, and by these lines, which may give a telephone number too."""

    def __post_init__(self) -> None:
        if not 0 <= self.masked_share <= 1:
            raise EntryError(
                f"The share of masked patients is {self.masked_share}; give a share from 0 to 1."
            )
        if len(self.recall) != len(ROWS) or not all(
            0 < len(interval.strip()) <= LONGEST_INTERVAL for interval in self.recall
        ):
            raise EntryError(f"Give each row an interval of at most {LONGEST_INTERVAL} characters.")
        if len(self.clinic_name) > LONGEST_CLINIC_NAME:
            raise EntryError(f"Keep the clinic's name to {LONGEST_CLINIC_NAME} characters.")
        lines = self.clinic_address.strip().splitlines()
        if len(self.clinic_address) > LONGEST_ADDRESS or len(lines) > MOST_ADDRESS_LINES:
            raise EntryError(
                f"Keep the clinic's address to {MOST_ADDRESS_LINES} lines and {LONGEST_ADDRESS} characters."
            )


def settings_in(database: Database) -> Settings:
    rows = database.execute("SELECT name, value FROM settings")
    stored = Settings(**{name: json.loads(value) for name, value in rows})
    return replace(stored, recall=tuple(stored.recall))


def settings(store: Store) -> Settings:
    with store.reading() as database:
        return settings_in(database)


def save_settings(store: Store, chosen: Settings) -> None:
    with store.writing() as database:
        for row, interval, before in zip(ROWS, chosen.recall, settings_in(database).recall, strict=True):
            if interval != before and not names_a_time(interval):
                raise EntryError(
                    f"{row}: “{interval}” gives no date. Write a time such as 2 weeks or 6-12 months."
                )
        rows = [(name, json.dumps(value)) for name, value in asdict(chosen).items()]
        database.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)
