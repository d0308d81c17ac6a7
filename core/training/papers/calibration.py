"""Score a paper's network on pictures, and calibrate it on those that it did not learn from."""

import torch
from torch import Generator, Tensor

from posterior_pole.inference.network_predictor import as_batch, mixed_precision
from posterior_pole.models.paper_layers import drawing
from posterior_pole.models.paper_networks import CataractNet, Network
from posterior_pole.training.heads.calibration import fit_temperature
from posterior_pole.training.papers.dataset import PictureDataset

AT_ONCE, CALIBRATION_DRAWS = 16, 30


@torch.no_grad()
def drawn_logits(network: Network, dataset: PictureDataset, draws: int) -> Tensor:
    """Return `(pictures, draws, classes)`, on the CPU."""
    device, parts = next(network.parameters()).device, []
    with drawing(Generator(device).manual_seed(0)), mixed_precision(device):
        for pixels in torch.split(torch.from_numpy(dataset.pixels), AT_ONCE):
            pictures = as_batch(pixels.to(device))
            parts.append(torch.stack([network(pictures) for _ in range(draws)], 1))
    return torch.cat(parts).float().cpu()


def calibrate(network: CataractNet, val: PictureDataset, draws: int) -> None:
    """Fold in a temperature and offsets. The classes weigh the same, as in the paper's balanced sets."""
    network.rescale(*fit_temperature(drawn_logits(network, val, draws), val.classes, val.shares))
