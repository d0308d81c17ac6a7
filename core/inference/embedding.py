"""Carry files through reading, framing and the trunk: the one path that grading and training share."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

from torch import Tensor

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.framing import Frame, Framing, Placement, frame
from posterior_pole.imaging.io.reader import Source
from posterior_pole.imaging.perceptual_hash import perceptual_hash
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.runtimes.runtime import Runtime
from posterior_pole.inference.runtimes.threads import cores, on_one_core, prefetch
from posterior_pole.models.pooling import pool


@dataclass(frozen=True, eq=False)
class Embedding:
    """All that is kept of a photograph once the trunk has seen it: about 0.4 MB."""

    name: str
    feature_map: Tensor = field(repr=False)
    placement: Placement
    flaws: Flaws
    fingerprint: str
    """Of the framed pixels, so the same whatever tags or lossless format hold them."""
    perceptual_hash: bytes = field(repr=False)
    pixels: Pixels | None = field(default=None, repr=False)
    """The framed picture, kept only for a paper's network."""

    @property
    def features(self) -> Tensor:
        with on_one_core():
            return pool(self.feature_map)


def embed(
    sources: Iterable[Source], framing: Framing, runtime: Runtime, keep_pixels: bool = False
) -> Iterator[Embedding | UnreadableFileError]:
    """An embedding or an error per source, in order. Reading, the trunk and the caller all overlap."""

    def attempt(source: Source) -> Frame | UnreadableFileError:
        try:
            return frame(source, framing)
        except UnreadableFileError as error:
            return UnreadableFileError(error.name, error.cause)  # Its traceback would hold on to pixels.

    def see(batch: list[Frame | UnreadableFileError]) -> list[Embedding | UnreadableFileError]:
        frames = [one for one in batch if isinstance(one, Frame)]
        embeddings = iter(embed_frames(frames, runtime, keep_pixels, throughput=True))
        return [next(embeddings) if isinstance(one, Frame) else one for one in batch]

    with closing(prefetch(attempt, sources, cores(), most=2 * cores() + runtime.batch_size)) as framed:
        batches = iter(lambda: list(islice(framed, runtime.batch_size)), [])
        with closing(prefetch(see, batches, runtime.streams, most=2 * runtime.streams)) as seen:
            for batch in seen:
                yield from batch


def embed_frames(
    frames: list[Frame], runtime: Runtime, keep_pixels: bool = False, throughput: bool = False
) -> list[Embedding]:
    maps = runtime([one.pixels for one in frames], throughput)
    return [
        Embedding(
            one.name,
            feature_map,
            one.placement,
            one.flaws,
            _fingerprint(one),
            perceptual_hash(one.pixels),
            one.pixels if keep_pixels else None,
        )
        for one, feature_map in zip(frames, maps, strict=True)
    ]


def _fingerprint(framed: Frame) -> str:
    return hashlib.sha256(framed.pixels.tobytes()).hexdigest()
