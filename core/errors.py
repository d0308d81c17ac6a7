"""Errors that a user can mend. Each message names the file, the cause and the fix."""


class PosteriorPoleError(Exception):
    """This is the base of every error that is meant to be shown to a user as it stands."""


class UnreadableFileError(PosteriorPoleError):
    """A file that cannot be read as one photograph."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name
        self.cause = cause

    def in_row(self, row: object) -> UnreadableFileError:
        return UnreadableFileError(f"row {row}, {self.name}", self.cause)

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class ModelError(PosteriorPoleError):
    """A model that is missing, damaged or of a format that this release does not know."""


class LabelError(PosteriorPoleError):
    """A label table that cannot be read, or that holds too little to learn from."""


class StoreError(PosteriorPoleError):
    """A store of cases that cannot be opened or written, or that a newer release made."""


class EntryError(PosteriorPoleError):
    """Something entered about a case that cannot be recorded as it stands."""


class AlreadySignedError(EntryError):
    """Somebody has signed the visit since it was opened."""


class VisitChangedError(EntryError):
    """A photograph has joined or left the visit, or changed its eye, since the visit was opened."""


class NoteNeededError(EntryError):
    """A sign-off is milder than its findings or than the one that it amends, and has no note."""


class TooFewError(PosteriorPoleError):
    """The cases at hand cannot answer the question. The message says what would."""
