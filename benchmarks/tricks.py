"""What each tuned operation of `sevir_tf.networks.ops` gains: it is replaced by its plain form, and timed in turn."""

import contextlib
import functools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import tensorflow as tf

from benchmarks.measure import Bench, Row
from sevir_tf.methods import objectives, rules
from sevir_tf.methods.adaptation import InnerLoop
from sevir_tf.methods.batches import Episode, Frames
from sevir_tf.networks import ComputeOptions, PatchGAN, UNet
from sevir_tf.networks.hardware import choose_compute
from sevir_tf.networks.ops import batch_norm, convolution, winograd

ROUNDS = 5

PLAIN_FORMS: dict[str, tuple[object, str, Callable[..., Any]]] = {
    "Compiled batch norm": (
        batch_norm,
        "_fused_normalise",
        lambda *constants: functools.partial(batch_norm._normalise_plainly, *constants),
    ),
    "Convolving before upsampling": (convolution, "_convolve_then_upsample", convolution._upsample_then_convolve),
    "Winograd's method": (winograd, "convolve", convolution._pad_and_convolve),
    "1x1 convolution as a product": (convolution, "_multiply_pixels", lambda *both: tf.nn.conv2d(*both, 1, "VALID")),
}


def speed(_: Bench) -> Iterator[Row]:
    for optimization in ("joint", "maml"):
        for loss in ("mae", "gan+mae"):
            steps = {}
            for trick in (None, *PLAIN_FORMS):
                with mock.patch.object(*PLAIN_FORMS[trick]) if trick else contextlib.nullcontext():
                    steps[trick] = _traced_step(choose_compute("auto", "auto"), optimization, loss)
            yield {"Slowdown without it": f"{optimization}, `{loss}`", **slowdowns(steps)}


def slowdowns(steps: dict[Any, Callable[[], object]]) -> dict[str, float]:
    """Return each step's median ratio of processor time to that of the first step."""
    first, *others = steps
    rounds = [{name: _seconds(step) for name, step in steps.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(seconds[name] / seconds[first] for seconds in rounds) for name in others}


def _traced_step(compute: ComputeOptions, optimization: str, loss: str) -> Callable[[], object]:
    """Build the gradient of 4 + 4 whole frames, with every weight adapting under MAML, and run it once."""
    objective: objectives.Objective = objectives.Reconstruction(UNet(compute=compute))
    if loss == "gan+mae":
        objective = objectives.Adversarial(UNet(compute=compute), PatchGAN(compute=compute), lambda_l1=100)
    rule = rules.joint if optimization == "joint" else rules.Maml(InnerLoop())
    batch = _frames(8) if optimization == "joint" else Episode(_frames(4), _frames(4))
    gradient = tf.function(lambda weights, batch: rule(objective, weights, batch), autograph=False)
    step = functools.partial(gradient, objective.weights(), batch)
    step()
    return step


def _frames(count: int) -> Frames:
    radar = tf.random.normal((count, 384, 384, 1))
    return Frames(tf.random.normal((count, 192, 192, 3)), radar, tf.ones_like(radar))


def _seconds(step: Callable[[], object]) -> float:
    start = time.process_time()
    step()
    return time.process_time() - start
