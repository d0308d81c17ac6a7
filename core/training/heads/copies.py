"""Make damaged copies of sound pictures, and copies that are only turned or shifted."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from posterior_pole.errors import UnreadableFileError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.imaging.damage import (
    DAMAGE,
    Strengths,
    another_view,
    damage,
    dim_file,
    generator_for,
    random_mixture,
)
from posterior_pole.imaging.framing import frame
from posterior_pole.imaging.io.reader import Photograph
from posterior_pole.imaging.perceptual_hash import stack
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.embedding import Embedder
from posterior_pole.labels.vocabulary import LABELS
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.progress import Track
from posterior_pole.terms import CAUSES, GATES, SCORE
from posterior_pole.training.heads.damage_model import Pairs

DAMAGED_COPIES = {"train": 1, "val": 2}
TURN_EVERY = {"train": 4, "val": 1}
DIM_EVERY = 5
SOUND_EVERY = 2
"""Only every second sound picture joins the copies from which the causes are learnt."""
PLAINLY_VISIBLE = 0.5
"""From this strength, a kind of damage should always be named."""
HIDES_LESIONS = {"defocus": 0.55, "camera shake": 0.55, "underexposure": 0.8, "JPEG": 0.65}
"""The backbone passes these kinds of damage at these strengths, though small lesions are lost."""
UNGRADABLE_SHARE = 0.03
"""A larger share of damaged copies starts to cost sensitivity to real ungradable pictures on `val`."""


@dataclass(frozen=True, eq=False)
class Copies:
    """The table of `cases` is that of the originals, with each copy's `strengths` of damage."""

    cases: FeatureDataset
    originals: Tensor
    """These are the features of each copy's original."""

    def pairs(self, split: str, space: FeatureSpace) -> Pairs:
        """Pair each copy with its original. A turned copy is as sound as that, so it is paired both ways."""
        rows = torch.tensor((self.cases.table["split"] == split).to_numpy())
        copy, original = space.standardise(self.cases.features[rows]), space.standardise(self.originals[rows])
        damaged = torch.tensor([bool(strengths) for strengths in self.cases.table["strengths"]])[rows]
        return Pairs(
            seen=torch.cat([copy, original[~damaged]]),
            sound=torch.cat([original, copy[~damaged]]),
            damaged=torch.cat([damaged, damaged[~damaged]]),
        )

    def causes(self) -> Tensor:
        """Return how plainly each copy shows each cause, from 0 to 1: `(copies, causes)`."""
        shown = torch.zeros(len(self.originals), len(CAUSES))
        for row, strengths in enumerate(self.cases.table["strengths"]):
            for kind, strength in strengths.items():
                if cause := DAMAGE[kind].cause:
                    shown[row, list(CAUSES).index(cause)] += strength / PLAINLY_VISIBLE
        return shown.clamp(max=1)

    def without_haze(self) -> FeatureDataset:
        """Return the copies of clear lenses whose damage a cataract could not have caused."""
        table = self.cases.table
        clear = np.array([bool(strengths) and "haze" not in strengths for strengths in table["strengths"]])
        return self.cases.where(clear & (table["cataract"] == 0))

    def for_gates(self, seed: int) -> FeatureDataset:
        """Label the copies for the gates: each is still a fundus, and a few of the worst are ungradable."""
        table = self.cases.table.reset_index(drop=True)
        ruined = np.array([_hides_lesions(strengths) for strengths in table["strengths"]])
        labels = table.assign(**dict.fromkeys(LABELS, np.nan)).drop(columns="strengths")
        labels.loc[labels["split"] == "train", "not_fundus"] = 0.0
        for _, gradable in table[table["ungradable"] == 0].groupby("split"):
            count = round(UNGRADABLE_SHARE * gradable["file"].nunique())
            candidates = gradable[ruined[gradable.index]].sample(frac=1, random_state=seed)
            labels.loc[candidates.index[:count], "ungradable"] = 1.0
        return replace(self.cases, table=labels)


def named_causes(train: FeatureDataset, copies: Copies) -> tuple[Tensor, Tensor]:
    """Return the features of training pictures, with how plainly each shows each cause.

    A real cataract counts as hazy and as nothing else, so that it is not blamed on the focus.
    """
    known = train.where(train.table["ungradable"] != 1)
    known = known.where((known.table["cataract"] == 1) | (np.arange(len(known.table)) % SOUND_EVERY == 0))
    shown = torch.zeros(len(known.table), len(CAUSES))
    shown[:, list(CAUSES).index("hazy")] = torch.tensor((known.table["cataract"] == 1).to_numpy())
    copied = torch.tensor((copies.cases.table["split"] == "train").to_numpy())
    return torch.cat([known.features, copies.cases.features[copied]]), torch.cat(
        [shown, copies.causes()[copied]]
    )


def _is_sound(table: pd.DataFrame) -> pd.Series[bool]:
    """Pictures with a cataract score come from a cataract clinic, so none of them counts as sound."""
    poor = (table[[*GATES, "cataract"]] == 1).any(axis=1)
    return ~(poor | table.filter([SCORE]).notna().any(axis=1))


def _hides_lesions(strengths: Strengths) -> bool:
    return any(strengths.get(kind, 0) >= least for kind, least in HIDES_LESIONS.items())


def embed_copies(cases: FeatureDataset, embedder: Embedder, seed: int, track: Track) -> Copies:
    """Copy every picture that is sound, as far as its labels tell."""
    sound = cases.where(_is_sound(cases.table))
    rows, strengths, features = [], [], []

    def copies() -> Iterator[Photograph]:
        pictures = enumerate(zip(sound.table["file"], sound.table["split"], strict=True))
        for row, (file, split) in track(pictures, total=len(sound.table), description="Damaging copies"):
            for suffered, pixels in copies_of(frame(file, embedder.framing).pixels, split, seed):
                rows.append(row)
                strengths.append(suffered)
                yield Photograph(pixels, str(file))

    kept, flaws, hashes = [], [], []
    for number, embedding in enumerate(embedder.embed(copies())):
        if not isinstance(embedding, UnreadableFileError):
            kept.append(number)
            features.append(embedding.features)
            flaws.append(embedding.flaws)
            hashes.append(embedding.perceptual_hash)
    table = sound.table.iloc[rows].assign(strengths=np.array(strengths, object)).iloc[kept]
    return Copies(
        FeatureDataset(table, torch.stack(features), flaws, stack(hashes)), sound.features[rows][kept]
    )


def copies_of(pixels: Pixels, split: str, seed: int) -> Iterator[tuple[Strengths, Pixels]]:
    """Yield the copies of one framed picture, each with the damage that it suffered."""
    for copy in range(1, DAMAGED_COPIES[split] + 1):
        random = generator_for(pixels, seed, copy)
        strengths = random_mixture(random)
        yield strengths, damage(pixels, strengths, random)
    checksum = zlib.crc32(pixels.tobytes())
    if checksum % DIM_EVERY == 0:
        random = generator_for(pixels, seed, DAMAGED_COPIES[split] + 1)
        strengths = dim_file(random)
        yield strengths, damage(pixels, strengths, random)
    if checksum % TURN_EVERY[split] == 0:
        yield {}, another_view(pixels, generator_for(pixels, seed, 0))
