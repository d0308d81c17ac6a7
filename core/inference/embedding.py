"""Carry files through reading, framing and the trunk: the one path that grading and training share."""

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice

from torch import Tensor

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.flaws import Flaws
from posterior_pole.imaging.framing import Frame, Framing, Placement, frame
from posterior_pole.imaging.likeness import likeness
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.imaging.reading import Source
from posterior_pole.inference.runtime import Runtime

DECODERS = min(8, os.cpu_count() or 1)


@dataclass(frozen=True, eq=False)
class Embedding:
    """All that is kept of a photograph once the trunk has seen it: about 0.4 MB."""

    name: str
    feature_map: Tensor = field(repr=False)
    placement: Placement
    flaws: Flaws
    fingerprint: str
    """Of the framed pixels, so the same whatever tags or lossless format hold them."""
    likeness: bytes = field(repr=False)
    pixels: Pixels | None = field(default=None, repr=False)
    """The framed picture, kept only for a paper's network."""


def embed(
    sources: Iterable[Source], framing: Framing, runtime: Runtime, keep_pixels: bool = False
) -> Iterator[Embedding | UnreadableFileError]:
    """An embedding or an error per source, in order. Only the next batch is decoded ahead."""

    def attempt(source: Source) -> Frame | UnreadableFileError:
        try:
            return frame(source, framing)
        except UnreadableFileError as error:
            return UnreadableFileError(error.name, error.cause)  # Its traceback would hold on to pixels.

    remaining = iter(sources)
    ahead: deque[Future[Frame | UnreadableFileError]] = deque()
    decoders = ThreadPoolExecutor(DECODERS)
    try:
        while True:
            room = max(0, 2 * max(runtime.batch_size, DECODERS) - len(ahead))
            ahead.extend(decoders.submit(attempt, source) for source in islice(remaining, room))
            if not ahead:
                return
            batch = [ahead.popleft().result() for _ in range(min(runtime.batch_size, len(ahead)))]
            embeddings = iter(
                embed_frames([one for one in batch if isinstance(one, Frame)], runtime, keep_pixels)
            )
            yield from (next(embeddings) if isinstance(one, Frame) else one for one in batch)
    finally:
        decoders.shutdown(cancel_futures=True)


def embed_frames(frames: list[Frame], runtime: Runtime, keep_pixels: bool = False) -> list[Embedding]:
    maps = runtime([one.pixels for one in frames])
    return [
        Embedding(
            one.name,
            feature_map.half(),
            one.placement,
            one.flaws,
            _fingerprint(one),
            likeness(one.pixels),
            one.pixels if keep_pixels else None,
        )
        for one, feature_map in zip(frames, maps, strict=True)
    ]


def _fingerprint(framed: Frame) -> str:
    return hashlib.sha256(framed.pixels.tobytes()).hexdigest()
