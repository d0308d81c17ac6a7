"""Fine-tune the trunk in bytes to give the float trunk's feature map, features and logits."""

from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor

from posterior_pole.models.bundle import Model
from posterior_pole.models.card import GRADE
from posterior_pole.models.damage import nested_log_odds
from posterior_pole.models.pooling import pool
from posterior_pole.models.trunk import Trunk
from posterior_pole.models.trunk_layers import Layers
from posterior_pole.options import Method
from posterior_pole.training.quantisation.calibration import as_layer, as_matrix, damped
from posterior_pole.training.quantisation.simulation import Simulation

BATCH = 8
WARM_UP = 0.03
DAMPING = 0.03


class Teacher:
    """This says how far feature maps are from the float trunk's, in what a model makes of them."""

    def __init__(self, model: Model, device: torch.device) -> None:
        self._trunk = Trunk.streamlined(model.trunk.tensors()).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        heads = model.heads[Method.DETERMINISTIC]
        ordered = [heads[GRADE], *(head for task, head in heads.items() if task != GRADE)]
        self._grades = len(heads[GRADE].bias)
        self._weight = torch.cat([head.weight for head in ordered]).to(device)
        self._bias = torch.cat([head.bias for head in ordered]).to(device)
        self._mean, self._deviation = model.space.mean.to(device), model.space.deviation.to(device)

    def loss(self, pictures: Tensor, maps: Tensor) -> Tensor:
        """Add up root mean square errors picture by picture, so that no strange one outweighs the rest."""
        with torch.no_grad(), torch.autocast("cuda", torch.float16, pictures.is_cuda, cache_enabled=False):
            wanted = self._trunk(pictures).float()
        errors = [
            weight * ((ours - theirs).flatten(1).square().mean(1) + 1e-8).sqrt().mean()
            for weight, ours, theirs in zip(
                (4, 1, 0.2, 0.2, 0.1), self._outputs(maps), self._outputs(wanted), strict=True
            )
        ]
        return torch.stack(errors).sum()

    def _outputs(self, maps: Tensor) -> tuple[Tensor, ...]:
        """Return the map, the features, the log odds of referable disease, all four, and the findings'."""
        features = (pool(maps) - self._mean) / self._deviation
        logits = features @ self._weight.T + self._bias
        odds = nested_log_odds(logits[:, : self._grades])
        return maps, features, odds[:, :1], odds, logits[:, self._grades :]


def distilled(
    layers: Layers,
    moments: Mapping[str, Tensor],
    teacher: Teacher,
    pictures: Tensor,
    progress: Iterable[float],
    rate: float,
) -> Layers:
    """Take a step for each item of `progress`, which runs from 0 to 1.

    A convolution's change is learnt on whitened inputs and in units of its outputs' deviation, so `rate` is
    about the share by which one step moves any layer's output.
    """
    starts = {name: as_matrix(layers[name]) for name in moments}
    frames = {name: _whitened_frame(starts[name].double(), moments[name]) for name in moments}
    changes = {name: torch.zeros_like(start, requires_grad=True) for name, start in starts.items()}

    def current() -> Layers:
        return layers | {
            name: as_layer(starts[name] + deviation * (changes[name] @ whitening), layers[name])
            for name, (deviation, whitening) in frames.items()
        }

    batch, current_rate = varied(pictures), torch.zeros((), device=pictures.device)
    optimiser = torch.optim.Adam(
        changes.values(), current_rate, (0.9, 0.99), 1e-12, fused=True, capturable=pictures.is_cuda
    )

    def step() -> None:
        optimiser.zero_grad()
        teacher.loss(batch, Simulation(current(), in_bytes=True)(batch)).backward()  # type: ignore[no-untyped-call]
        optimiser.step()

    run_step = _as_cuda_graph(step) if pictures.is_cuda else step
    for done in progress:
        batch.copy_(varied(pictures))
        current_rate.fill_(rate * min(done / WARM_UP, 1 - done))
        run_step()
    with torch.no_grad():
        return current()


def varied(pictures: Tensor) -> Tensor:
    """Draw a batch that is mirrored and shifted at random. Half of it gets another camera's colours."""
    batch = pictures[torch.randint(len(pictures), (BATCH,)).to(pictures.device)]
    batch = batch.flip([axis for axis in (1, 2) if torch.rand(()) < 0.5])
    batch = batch.roll(torch.randint(-3, 4, (2,)).tolist(), (1, 2)).float()
    noise = torch.randn(BATCH // 2, 1, 1, 4, device=batch.device)
    batch[: BATCH // 2] *= (0.12 * noise[..., :3] + 0.15 * noise[..., 3:]).exp()
    return batch.round().clamp(max=255)


def _whitened_frame(matrix: Tensor, moments: Tensor) -> tuple[Tensor, Tensor]:
    """Return the deviation of each output, and a matrix that whitens the inputs to a total variance of 1."""
    variance = ((matrix @ moments) * matrix).sum(1) - (matrix @ moments[-1]) ** 2
    whitening = torch.linalg.cholesky(damped(moments, DAMPING).flip(0, 1)).inverse().flip(0, 1)
    return variance.clamp(min=0).sqrt()[:, None].float(), (whitening / len(moments) ** 0.5).float()


def _as_cuda_graph(step: Callable[[], None]) -> Callable[[], None]:
    """Record a step, whose thousands of small kernels take longer to launch one by one than to run."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream):
        step()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay
