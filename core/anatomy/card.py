"""The anatomy network's folder: its weights, and a card that says how they were made."""

import threading
from collections.abc import Mapping
from pathlib import Path

import torch
from pydantic import BaseModel, ValidationError

from posterior_pole.anatomy.network import AnatomyNetwork
from posterior_pole.disk import write_atomically
from posterior_pole.errors import ModelError
from posterior_pole.models.weights import WeightsFile

CARD, WEIGHTS = "anatomy.json", "network.safetensors"
"""The card is not called card.json, because that name marks a model that grades."""


class AnatomyCard(BaseModel):
    format: int = 1
    purpose: str = "Finds the optic disc and the fovea in a colour fundus photograph. For research only."
    sha256: str
    seed: int
    steps: int
    pictures: Mapping[str, Mapping[str, int]]
    """This counts each source's training pictures by their kind of label."""
    validation: Mapping[str, float]


def save_network(
    folder: Path,
    network: AnatomyNetwork,
    *,
    seed: int,
    steps: int,
    pictures: Mapping[str, Mapping[str, int]],
    validation: Mapping[str, float],
) -> AnatomyCard:
    # Only the kernels are halved. They are nearly all of the size, and a variance might overflow.
    tensors = {
        name: tensor.cpu().half() if tensor.ndim == 4 else tensor.cpu()
        for name, tensor in network.state_dict().items()
    }
    weights = WeightsFile.holding(WEIGHTS, tensors)
    card = AnatomyCard(
        sha256=weights.sha256, seed=seed, steps=steps, pictures=pictures, validation=validation
    )
    write_atomically(folder / WEIGHTS, weights.content)
    write_atomically(folder / CARD, f"{card.model_dump_json(indent=1)}\n".encode())
    return card


def read_card(folder: Path) -> AnatomyCard:
    try:
        return AnatomyCard.model_validate_json((folder / CARD).read_bytes())
    except OSError, ValidationError:
        raise ModelError(f"{folder / CARD}: it is missing or damaged; copy or install it again") from None


_building = threading.Lock()
"""Threads that forked the generator at once would restore each other's state."""


def load_network(folder: Path) -> AnatomyNetwork:
    card, weights = read_card(folder), WeightsFile.read(folder / WEIGHTS)
    if weights.sha256 != card.sha256:
        raise ModelError(f"{weights.name}: it does not match its card; copy or install it again")
    # This leaves the caller's random numbers alone. So would the meta device, but it takes a second to load.
    with _building, torch.random.fork_rng([]):
        network = AnatomyNetwork()
    network.load_state_dict(weights.tensors(), assign=True)
    return network.float().eval()
