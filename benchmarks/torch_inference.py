"""The inference baseline: channels last, and PyTorch's own fused batch norm wherever it can be used."""

import functools
import json
import sys

import torch
import torch.nn.functional as F  # noqa: N812

from benchmarks import torch_reference as reference
from benchmarks.measure import best_seconds

_convolve = reference.convolve


def convolve(
    weights: reference.Weights, name: str, x: torch.Tensor, given: reference.Statistics | None = None
) -> torch.Tensor:
    """In place of the reference's, whose statistics must be differentiable and so take a slower path."""
    if f"{name}/gamma" not in weights:
        return _convolve(weights, name, x)
    x = F.conv2d(x, weights[f"{name}/kernel"], padding=1)
    if given is None:  # With a momentum of 1, this leaves the batch's statistics in STATISTICS.
        return F.batch_norm(x, *STATISTICS[name], weights[f"{name}/gamma"], weights[f"{name}/beta"], True, 1.0)
    return F.batch_norm(x, *given[name], weights[f"{name}/gamma"], weights[f"{name}/beta"])


def adapt_and_predict(support: torch.Tensor, radar: torch.Tensor, query: torch.Tensor) -> torch.Tensor:
    weights = WEIGHTS
    with torch.autocast("cpu", torch.bfloat16, enabled=sys.argv[1] == "mixed_bfloat16"):
        if len(support):
            loss = (reference.unet(weights, support) - radar).abs().mean()
            gradients = dict(zip(weights, torch.autograd.grad(loss, list(weights.values())), strict=True))
            weights = {name: value.detach() - 1e-4 * gradients[name] for name, value in weights.items()}
        with torch.no_grad():
            return torch.cat([reference.unet(weights, batch, given=STATISTICS) for batch in query.split(10)])


def channels_last(value: torch.Tensor) -> torch.Tensor:
    return value.contiguous(memory_format=torch.channels_last) if value.dim() == 4 else value


if __name__ == "__main__":
    reference.convolve = convolve
    generator, _ = reference.initial_weights(32, 2, torch.float32)
    WEIGHTS = {name: channels_last(value).requires_grad_() for name, value in generator.items()}
    STATISTICS = {
        name.removesuffix("/gamma"): (torch.zeros(value.shape), torch.ones(value.shape))
        for name, value in generator.items()
        if name.endswith("/gamma")
    }
    seconds = []
    for support, query in json.loads(sys.argv[2]):
        shapes = [(support, 3, 192, 192), (support, 1, 384, 384), (query, 3, 192, 192)]
        frames = [channels_last(torch.randn(shape)) for shape in shapes]
        seconds.append(best_seconds(functools.partial(adapt_and_predict, *frames)))
    print(json.dumps(seconds))
