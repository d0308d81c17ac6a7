"""`Grader` is the one entry point for grading."""

import os
from collections.abc import Iterable, Iterator

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.framing import Frame, frame
from posterior_pole.imaging.io.reader import Source
from posterior_pole.inference.embedding import Embedder, Embedding
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.result import Failure, Result
from posterior_pole.inference.runtimes.runtime import open_runtime
from posterior_pole.models.bundle import Model
from posterior_pole.options import DEFAULT_MODEL, Device
from posterior_pole.referral.policy import Policy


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
        framing = self.model.card.framing
        self.runtime = open_runtime(self.model.trunk, framing.side, device, half, compiled)
        self._embedder = Embedder(self.model.extractor, framing, self.runtime, self.predictor.needs_pixels)

    def grade(self, source: Source) -> Result:
        """Grade one photograph, or raise `UnreadableFileError`."""
        return self.assess(self.embed_frames([frame(source, self.model.card.framing)])[0])

    def grade_all(self, sources: Iterable[Source]) -> Iterator[Result | Failure]:
        """Yield an outcome for each source, in order. A file that cannot be read stops nothing."""
        if isinstance(sources, str | os.PathLike):
            raise TypeError("grade_all takes many photographs; for a folder, pass find_photographs([folder])")
        yield from map(self.outcome_of, self.embed(sources))

    def embed(self, sources: Iterable[Source]) -> Iterator[Embedding | UnreadableFileError]:
        return self._embedder.embed(sources)

    def embed_frames(self, frames: list[Frame], throughput: bool = False) -> list[Embedding]:
        return self._embedder.embed_frames(frames, throughput)
