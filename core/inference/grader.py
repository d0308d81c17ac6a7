"""`Grader` is the one entry point for grading."""

import copy
import os
from collections.abc import Iterable, Iterator, Sized
from functools import cache, partial
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from posterior_pole.cameras.cleaning import AssignProfiles, observed
from posterior_pole.cameras.folder import DustLearner
from posterior_pole.cameras.profile import Profile
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.framing import Frame, frame
from posterior_pole.imaging.io.reader import Photograph, Source, is_one_source, read
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.close_calls import has_strange_colours
from posterior_pole.inference.embedding import Embedder, Embedding
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.lesions.finder import shipped_finder
from posterior_pole.inference.lesions.found import Lesions
from posterior_pole.inference.result import Failure, Result
from posterior_pole.inference.runtimes.runtime import Runtime, open_runtime
from posterior_pole.models.bundle import Model
from posterior_pole.options import DEFAULT_MODEL, Device
from posterior_pole.progress import untracked, with_bar
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy

if TYPE_CHECKING:
    import pandas as pd

    from posterior_pole.inference.dataframes import Sources


class Grader(FeatureGrader):
    """This grades photographs with one method of one model. Threads may share it.

    `method` and `policy` default to those in the model's card. `half=False` forces fp32.
    `compiled` has CUDA compile the trunk, which only a very long job repays.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = DEFAULT_MODEL,
        *,
        method: str | None = None,
        draws: int | None = None,
        policy: Policy | None = None,
        device: Device = "auto",
        half: bool = True,
        compiled: bool = False,
    ) -> None:
        super().__init__(model, method=method, draws=draws, policy=policy, device=device, half=half)
        runtime = partial(
            open_runtime, self.model.trunk, self.model.card.framing.side, device, half, compiled
        )
        # Telling a close call would run a paper's network twice, which costs more than int8 saves.
        self.runtime = runtime(None if self.predictor.needs_pixels else self.model.int8_trunk)
        self._float_runtime = cache(runtime)
        self._lesion_finder = partial(shipped_finder, device, half)

    def grade(self, source: Source, profile: Profile | None = None) -> Result:
        """Grade one photograph, or raise `UnreadableFileError`. A camera's profile has its dust left out."""
        framing = self.model.card.framing
        framed = observed(source, framing, profile).cleaned() if profile else frame(source, framing)
        return self.assess(self.embed_frames([framed])[0])

    def without_int8(self) -> Self:
        """Return this grader with the float trunk for every photograph."""
        other = copy.copy(self)
        other.runtime = self._float_runtime()
        return other

    def warm_up(self) -> None:
        """Do now what would slow down the first photographs of `embed`: load and compile every network."""
        side = self.model.card.framing.side
        # A ramp of red is lit, so its anatomy is looked for, and strange, so it gets a second pass.
        ramp = np.zeros((side, side, 3), np.uint8)
        ramp[..., 0] = np.linspace(64, 255, side)
        self.embed_frames([frame(Photograph(ramp), self.model.card.framing)], throughput=True)

    def lesions(self, source: Source, profile: Profile | None = None) -> Lesions:
        """Outline one photograph's lesions and find its disc and fovea, or raise `UnreadableFileError`.

        A camera's profile has its dust left out. The first call loads the lesion model.
        """
        photograph = read(source)
        return self.lesions_of(photograph, self.grade(photograph, profile), profile)

    def lesions_of(self, source: Source, result: Result, profile: Profile | None = None) -> Lesions:
        """Do as `lesions` does for a photograph that has been graded already."""
        is_fundus = result.decision is not Decision.NOT_FUNDUS
        return self._lesion_finder().find(
            source, result.anatomy, [profile] if profile else [], is_fundus=is_fundus
        )

    def grade_all(
        self, sources: Iterable[Source] | pd.DataFrame, *, learn_dust: bool = True
    ) -> Iterator[Result | Failure]:
        """Yield an outcome for each source, in order. A file that cannot be read stops nothing.

        Each camera's dust is learnt from the sources themselves, and left out.
        """
        if is_one_source(sources):
            raise TypeError("grade_all takes many photographs; for a folder, pass find_photographs([folder])")
        if hasattr(sources, "iloc"):
            from posterior_pole.inference.dataframes import photographs_in

            sources = photographs_in(cast("pd.DataFrame", sources))
        yield from map(self.outcome_of, self.embed(sources, learn_dust=learn_dust))

    def table(self, sources: Sources, *, learn_dust: bool = True, progress: bool = True) -> pd.DataFrame:
        """Grade photographs, a folder, or a DataFrame's `file` column, and return the command's columns.

        A DataFrame or a Series keeps its index. A file that cannot be read gets a row with its `error`.
        """
        from posterior_pole.inference.dataframes import grade_table  # The command has no need of pandas.

        return grade_table(self, sources, learn_dust, with_bar if progress else untracked)

    def features(self, sources: Sources, *, learn_dust: bool = True, progress: bool = True) -> pd.DataFrame:
        """Return the trunk's 1,024 pooled features, a row per photograph, for the same sources as `table`.

        A file that cannot be read gets a warning, and a row of NaN.
        """
        from posterior_pole.inference.dataframes import feature_table

        return feature_table(self, sources, learn_dust, with_bar if progress else untracked)

    def embed(
        self, sources: Iterable[Source], *, learn_dust: bool = True
    ) -> Iterator[Embedding | UnreadableFileError]:
        # A stream may wait for its next photograph, so its dust is learnt only from the earlier ones.
        learner = DustLearner() if isinstance(sources, Sized) else DustLearner(read_ahead=0)
        return self.embed_with(sources, learner.assign_profiles if learn_dust else None)

    def embed_with(
        self, sources: Iterable[Source], assign_profiles: AssignProfiles | None
    ) -> Iterator[Embedding | UnreadableFileError]:
        """Embed photographs whose profiles the caller learns or keeps."""
        return self._embedder.embed(sources, assign_profiles)

    def embed_frames(self, frames: list[Frame], throughput: bool = False) -> list[Embedding]:
        return self._embedder.embed_frames(frames, throughput)

    @property
    def _embedder(self) -> Embedder:
        model, needs_pixels = self.model, self.predictor.needs_pixels
        return Embedder(model.extractor, model.card.framing, self.runtime, needs_pixels, self._second_pass)

    def _second_pass(self, embedding: Embedding, pixels: Pixels) -> Runtime | None:
        """The float trunk decides wherever int8 might decide otherwise, by this grader's thresholds."""
        stem = self.runtime.int8_stem
        is_needed = stem and (has_strange_colours(stem, pixels) or self.is_close_call(embedding))
        return self._float_runtime() if is_needed else None
