"""The thesis's networks in PyTorch, as fast as we can make them: tuned by hand, and also compiled.

Tuned means channels last, fused batch norm and a fused optimiser, and at inference batch norm folded into the kernels.
Compiled means all that, with the whole gradient, second order included, given to `torch.compile`.
On a GPU, both forms are replayed as CUDA graphs.
"""

import functools
from collections.abc import Callable

import torch
import torch._inductor.config
from torch.fx.experimental.proxy_tensor import make_fx

from benchmarks import torch_reference as reference
from benchmarks.measure import best_seconds, repeats_for

_BATCH_SIZES = (1, 10)
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.backends.cudnn.benchmark = True


def train(compiled: bool, maml: bool, adversarial: bool, frames: int, size: int, precision: str, repeats: int) -> float:
    """Return the seconds of a step on `frames` frames of `size` infrared pixels. MAML adapts on half of them."""
    variables, gradients = build_gradient(compiled, maml, adversarial, frames, size, precision)
    optimizer = torch.optim.Adam(variables, 2e-4, betas=(0.5, 0.999), fused=True, capturable=_DEVICE == "cuda")

    def step() -> None:
        for variable, gradient in zip(variables, gradients(), strict=True):
            variable.grad = _channels_last(gradient)
        optimizer.step()

    return _seconds(step, repeats)


def build_gradient(
    compiled: bool, maml: bool, adversarial: bool, frames: int, size: int, precision: str
) -> tuple[list[torch.Tensor], Callable[[], list[torch.Tensor]]]:
    """Return the weights, and a function that gives their gradients on one event."""
    both = tuple(map(_on_device, reference.initial_weights(32, 64, torch.float32)))
    players = reference.trainable(both if adversarial else both[:1])
    satellite, radar = _images(frames, 3, size), _images(frames, 1, 2 * size)

    def gradients(players: list[reference.Weights], x: torch.Tensor, y: torch.Tensor) -> list[torch.Tensor]:
        settings = {"n_support": frames // 2, "inner_steps": int(maml), "inner_lr": 1e-4, "lambda_l1": 100}
        with torch.autocast(_DEVICE, torch.bfloat16, enabled=precision == "mixed_bfloat16"):
            _, by_player = reference.episode_gradients(players, x, y, **settings)
        return [gradient for each in by_player for gradient in each.values()]

    if compiled:
        # `torch.compile` cannot differentiate twice, but it can compile a traced graph that does.
        traced = make_fx(gradients, tracing_mode="fake")(players, satellite, radar)
        # With more horizontal fusion, PyTorch 2.13 writes C++ for the second order that declares one name twice.
        options = {"cpp.max_horizontal_fusion_size": 1} if maml else {}
        gradients = torch.no_grad()(torch.compile(traced, dynamic=False, options=options))
    variables = [value for weights in players for value in weights.values()]
    return variables, functools.partial(gradients, players, satellite, radar)


def seconds_and_gib(function: Callable[[], object], repeats: int) -> tuple[float, float]:
    """Return the time of a call on a GPU, and its memory there without what cuDNN takes to choose its kernels."""
    function()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    function()
    gib = torch.cuda.max_memory_allocated() / 2**30
    return _seconds(function, repeats), gib


def predict(compiled: bool, counts: list[int], precision: str) -> list[float]:
    """Return the U-Net's seconds for each number of whole frames, at the batch size that suits it best."""
    dtype = torch.bfloat16 if precision == "mixed_bfloat16" else torch.float32
    network: Callable[[torch.Tensor], torch.Tensor] = _FoldedUNet(dtype)
    if compiled:
        torch._inductor.config.freezing = True  # The weights are then packed once, and each ReLU joins its convolution.
        network = torch.compile(network, dynamic=False)

    @torch.no_grad()
    def in_batches(frames: torch.Tensor, batch_size: int) -> torch.Tensor:
        whole, rest = divmod(len(frames), batch_size)
        return torch.cat([network(batch) for batch in frames.split([batch_size] * whole + [1] * rest)])

    def seconds(count: int) -> float:
        run = functools.partial(in_batches, _images(count, 3, 192))
        sizes = [size for size in _BATCH_SIZES if size <= count]
        return min(_seconds(functools.partial(run, size), repeats_for(count)) for size in sizes)

    return [seconds(count) for count in counts]


class _FoldedUNet(torch.nn.Module):
    """Each batch norm is folded into its convolution, which leaves a kernel and a bias."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        weights = _on_device(reference.initial_weights(32, 2, dtype)[0])
        for name, value in weights.items():
            if not name.endswith("gamma"):
                self.register_buffer(name.replace("beta", "bias"), value)
        self.dtype = dtype

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return reference.unet(dict(self.named_buffers()), images.to(self.dtype)).float()


def _seconds(function: Callable[[], object], repeats: int) -> float:
    if _DEVICE == "cpu":
        return best_seconds(function, repeats)
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        function()
    with torch.cuda.graph(graph, stream=stream):
        function()
    return best_seconds(lambda: (graph.replay(), torch.cuda.synchronize()), repeats)


def _images(count: int, channels: int, size: int) -> torch.Tensor:
    return _channels_last(torch.randn(count, channels, size, size, device=_DEVICE))


def _on_device(weights: reference.Weights) -> reference.Weights:
    return {name: _channels_last(value.to(_DEVICE)) for name, value in weights.items()}


def _channels_last(value: torch.Tensor) -> torch.Tensor:
    return value.contiguous(memory_format=torch.channels_last) if value.dim() == 4 else value
