"""Every change to a record carries the name of the person who made it."""

from posterior_pole.errors import EntryError

LONGEST_NAME = 80


def require_reviewer(name: str) -> str:
    """Return the name with its spacing tidied, or refuse one that is empty or too long."""
    name = " ".join(name.split())
    if not name:
        raise EntryError("Give your name first. It is recorded with the change.")
    if len(name) > LONGEST_NAME:
        raise EntryError(f"Give your name, in at most {LONGEST_NAME} characters.")
    return name
