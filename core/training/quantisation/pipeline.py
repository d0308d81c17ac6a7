"""Make the int8 copy of a model's trunk: rescale its layers to bytes, and round their weights."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.damage import damage, generator_for, random_mixture
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.io.reader import Photograph
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.models.bundle import Model
from posterior_pole.models.int8_trunk import Int8Trunk
from posterior_pole.models.trunk_layers import folded
from posterior_pole.progress import Track, untracked
from posterior_pole.training.quantisation.calibration import in_bytes, input_moments
from posterior_pole.training.quantisation.rounding import with_whole_weights

FEWEST_FILES, MOST_FILES = 100, 128
DAMAGE_EVERY = 5
BATCH = 4


def read_pictures(
    files: Sequence[Path], framing: Framing, seed: int, track: Track = untracked
) -> tuple[list[Pixels], list[UnreadableFileError]]:
    """Return a sample of the pictures, framed, with damaged copies of some, and the errors of the rest."""

    def read(row: int) -> Sequence[Pixels | UnreadableFileError]:
        try:
            pixels = frame(files[row], framing).pixels
            if row % DAMAGE_EVERY:
                return [pixels]
            random = generator_for(pixels, seed)
            return [pixels, frame(Photograph(damage(pixels, random_mixture(random), random)), framing).pixels]
        except UnreadableFileError as error:
            return [error]

    rows = np.random.default_rng(seed).permutation(len(files))[:MOST_FILES].tolist()
    made = track(prefetch(read, rows, cores(), 4 * cores()), total=len(rows), description="Reading pictures")
    items = [item for some in made for item in some]
    return (
        [item for item in items if isinstance(item, np.ndarray)],
        [item for item in items if isinstance(item, UnreadableFileError)],
    )


def quantise(model: Model, pictures: Sequence[Pixels], seed: int, track: Track = untracked) -> Int8Trunk:
    """Fit the copy to framed pictures. It needs no labels."""
    generator = torch.Generator().manual_seed(seed)
    stacked = torch.from_numpy(np.stack(pictures))
    batches = [_recoloured(batch, generator) for batch in torch.split(stacked, BATCH)]
    tracked = track(batches, total=len(batches), description="Measuring ranges")
    layers, units, fewer = in_bytes(folded(model.trunk.tensors()), tracked), {}, batches[::2]
    tracked = track(fewer, total=len(fewer), description="Measuring inputs")
    for name, moments in input_moments(layers, tracked).items():
        layers[name], units[name] = with_whole_weights(layers[name], moments)
    return Int8Trunk(model.trunk.sha256, layers, units)


def _recoloured(batch: Tensor, generator: torch.Generator) -> Tensor:
    """Give every second picture another camera's colours and exposure."""
    noise = torch.randn(len(batch), 1, 1, 4, generator=generator)
    noise[::2] = 0
    gains = (0.12 * noise[..., :3] + 0.15 * noise[..., 3:]).exp()
    return (batch * gains).round().clamp(max=255).byte()
