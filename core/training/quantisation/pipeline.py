"""Make the int8 copy of a model's trunk: rescale to bytes, prune, fine-tune, and round the weights."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
from posterior_pole.training.quantisation.calibration import UNCLIPPED, in_bytes, input_moments
from posterior_pole.training.quantisation.distillation import BATCH, Teacher, distilled, varied
from posterior_pole.training.quantisation.pruning import pruned, stakes
from posterior_pole.training.quantisation.rounding import with_whole_weights

FEWEST_PICTURES, MOST_FILES = 500, 7000
DAMAGE_EVERY = 5
CALIBRATION_PICTURES = 128


@dataclass(frozen=True)
class Settings:
    minutes: float = 7
    keep: float = 0.6
    """Pruning leaves the dense layers this share of their multiplications."""
    rate: float = 0.004
    unclipped: float = UNCLIPPED
    seed: int = 0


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


def quantise(model: Model, pictures: Tensor, settings: Settings, track: Track = untracked) -> Int8Trunk:
    """Fit the copy to framed `pictures`, on their device. It needs no labels."""
    torch.manual_seed(settings.seed)
    batches = [varied(pictures) for _ in range(0, min(len(pictures), CALIBRATION_PICTURES), BATCH)]
    weights = {name: tensor.to(pictures.device) for name, tensor in model.trunk.tensors().items()}
    layers = in_bytes(folded(weights), batches, settings.unclipped)
    teacher = Teacher(model, pictures.device)
    at_stake = stakes(layers, [batch[::4] for batch in batches], teacher.loss)
    layers, moments = pruned(layers, input_moments(layers, batches), at_stake, settings.keep)
    if settings.minutes:
        progress = _progress(60 * settings.minutes, track)
        layers = distilled(layers, moments, teacher, pictures, progress, settings.rate)
        moments = input_moments(layers, batches)
    units = {}
    for name in moments:
        layers[name], units[name] = with_whole_weights(layers[name], moments[name])
    return Int8Trunk(model.trunk.sha256, layers, units)


def _progress(seconds: float, track: Track) -> Iterator[float]:
    """Yield the share of the time that has passed, until it is up."""
    start = time.monotonic()
    for percent in track(range(1, 101), total=100, description="Fine-tuning"):
        while (done := (time.monotonic() - start) / seconds) < percent / 100:
            yield done
