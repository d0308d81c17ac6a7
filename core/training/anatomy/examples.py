"""Hold the framed pictures that the anatomy network learns from, with whatever is known of each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.imaging.framing import Frame, Framing, frame
from posterior_pole.imaging.identity import Eye
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.progress import Track

SIDE = 160
"""This is larger than the network's input, so that a narrow field cut from a picture keeps its detail."""
COORDINATES = ["disc_x", "disc_y", "fovea_x", "fovea_y"]


@dataclass(frozen=True, eq=False)
class Examples:
    """Whatever is not known of a picture is NaN."""

    pictures: Tensor
    """This is RGB in grey levels, `(pictures, 3, side, side)`."""
    landmarks: Tensor
    """This is `(pictures, 2, 2)`: the disc's `(x, y)` and the fovea's, from -1 to 1 across the frame."""
    right_eye: Tensor
    """This is 1 for a right eye and 0 for a left."""

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return type(self)(self.pictures[rows], self.landmarks[rows], self.right_eye[rows])

    def __len__(self) -> int:
        return len(self.pictures)

    @property
    def located(self) -> Tensor:
        return self.landmarks.isfinite().flatten(1).all(1)


def rows_to_learn_from(
    table: pd.DataFrame, landmarks: Path, most: int | None = None, seed: int = 0
) -> pd.DataFrame:
    """Return the fundus photographs of `train` and `val`, with their `COORDINATES` and `eye`.

    Each source gives at most `most` training pictures, and a fifth as many for validation.
    """
    rows = with_landmarks(
        table[table["split"].isin(["train", "val"]) & (table["not_fundus"] != 1)], landmarks
    )
    if not rows.loc[rows["split"] == "train", COORDINATES].notna().all(axis=1).any():
        raise LabelError(
            f"{landmarks}: it marks no training picture of the label table; check its file column"
        )
    if most:
        shuffled = rows.sample(frac=1, random_state=seed)
        marked_first = shuffled.sort_values("disc_x", key=pd.isna, kind="stable")
        place = marked_first.groupby(["source", "split"]).cumcount().reindex(rows.index)
        rows = rows[place < np.where(rows["split"] == "train", most, most / 5)]
    return rows if "eye" in rows else rows.assign(eye="")


def with_landmarks(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Add the `COORDINATES` of a CSV file, whose `file` is relative to it, to a label table."""
    try:
        marks = pd.read_csv(path, usecols=["file", *COORDINATES], dtype=dict.fromkeys(COORDINATES, float))
    except (OSError, ValueError) as error:
        columns = ", ".join(["file", *COORDINATES])
        raise LabelError(f"{path}: it cannot be read ({error}); give a CSV file with {columns}") from None
    if (marks[COORDINATES].abs() > 2).any(axis=None):
        raise LabelError(f"{path}: it seems to be in pixels; give shares of each picture's width and height")
    marks.index = pd.Index([(path.parent / str(name)).resolve() for name in marks.pop("file")])
    marks = marks[~marks.index.duplicated()].reindex([Path(file).resolve() for file in table["file"]])
    return table.join(marks.set_axis(table.index))


def read_examples(
    table: pd.DataFrame, device: torch.device, track: Track
) -> tuple[Examples, pd.DataFrame, list[UnreadableFileError]]:
    """Return the examples, their rows of the table, and the errors of the pictures that were left out."""
    pictures = torch.empty(len(table), 3, SIDE, SIDE, dtype=torch.uint8)
    marks, kept, errors = table[COORDINATES].to_numpy(float, copy=True).reshape(-1, 2, 2), [], []
    frames = prefetch(_try_to_frame, table["file"], cores(), most=4 * cores())
    for row, framed in enumerate(track(frames, total=len(table), description="Reading pictures")):
        if isinstance(framed, UnreadableFileError):
            errors.append(framed.in_row(table.index[row]))
            continue
        pictures.numpy()[row] = framed.pixels.transpose(2, 0, 1)
        marks[row] = [framed.placement.to_frame(x, y) for x, y in marks[row]]
        kept.append(row)
    right_eye = table["eye"].str.lower().map({Eye.RIGHT.value: 1.0, Eye.LEFT.value: 0.0}).to_numpy(np.float32)
    examples = Examples(
        pictures.to(device),
        torch.tensor(2 * marks - 1, dtype=torch.float32, device=device),
        torch.tensor(right_eye, device=device),
    )
    return examples[torch.tensor(kept, dtype=torch.long)], table.iloc[kept], errors


def _try_to_frame(file: Path) -> Frame | UnreadableFileError:
    try:
        return frame(file, Framing(SIDE, quality=None))
    except UnreadableFileError as error:
        return UnreadableFileError(error.name, error.cause)


def is_right_eye(landmarks: Tensor) -> Tensor:
    """In an upright photograph of a right eye, the disc lies to the right of the fovea."""
    return landmarks[:, 0, 0] > landmarks[:, 1, 0]


def span_of(landmarks: Tensor) -> Tensor:
    distance: Tensor = (landmarks[:, 0] - landmarks[:, 1]).norm(dim=-1)
    return distance
