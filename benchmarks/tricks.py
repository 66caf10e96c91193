"""What each tuned operation of `sevir_tf.networks.ops` gains: it is replaced by its plain form, and timed in turn."""

import contextlib
import dataclasses
import functools
import statistics
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import tensorflow as tf

from sevir_tf.methods import objectives, rules
from sevir_tf.methods.adaptation import InnerLoop
from sevir_tf.methods.batches import Episode, Frames
from sevir_tf.networks import PatchGAN, UNet
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.hardware import choose_compute
from sevir_tf.networks.ops import batch_norm, convolution, winograd

ROUNDS = 5


def _convolve_plainly(images: tf.Tensor, kernel: tf.Tensor, stride: int = 1) -> tf.Tensor:
    return convolution.convolve(ComputeOptions(), images, kernel, stride)


PLAIN_FORMS: dict[str, tuple[object, str, Callable[..., Any]]] = {
    "Compiled batch norm": (
        batch_norm,
        "_fused_normalise",
        lambda *constants: functools.partial(batch_norm._normalise_plainly, *constants),
    ),
    "Convolving before upsampling": (convolution, "_convolve_then_upsample", convolution._upsample_then_convolve),
    "Winograd's method in the discriminator": (winograd, "convolve", _convolve_plainly),
    "Our gradients without oneDNN": (convolution, "_with_faster_gradients", lambda _, *both: _convolve_plainly(*both)),
    "One output channel by taps": (convolution, "_add_taps", convolution._pad_and_convolve),
    "1x1 convolution as a product": (convolution, "_multiply_pixels", lambda *both: tf.nn.conv2d(*both, 1, "VALID")),
}


def slowdowns(optimization: str, loss: str, size: int) -> dict[str, float]:
    """Return, for each operation, the median ratio of a step's processor time without it to that with it."""
    steps = {}
    for trick in (None, *PLAIN_FORMS):
        with mock.patch.object(*PLAIN_FORMS[trick]) if trick else contextlib.nullcontext():
            steps[trick] = _traced_step(optimization, loss, size)
    rounds = [{name: _seconds(step) for name, step in steps.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(seconds[name] / seconds[None] for seconds in rounds) for name in PLAIN_FORMS}


def _traced_step(optimization: str, loss: str, size: int) -> Callable[[], object]:
    """Build the gradient of 4 + 4 frames, with every weight adapting under MAML, and run it once."""
    compute = choose_compute("auto", "auto", long_job=True)
    compute = dataclasses.replace(compute, second_order=optimization == "maml")
    objective: objectives.Objective = objectives.Reconstruction(UNet(compute=compute))
    if loss == "gan":
        objective = objectives.Adversarial(UNet(compute=compute), PatchGAN(compute=compute), lambda_l1=100)
    rule = rules.joint if optimization == "joint" else rules.Maml(InnerLoop())
    batch = _frames(8, size) if optimization == "joint" else Episode(_frames(4, size), _frames(4, size))
    gradient = tf.function(lambda weights, batch: rule(objective, weights, batch), autograph=False)
    step = functools.partial(gradient, objective.weights(), batch)
    step()
    return step


def _frames(count: int, size: int) -> Frames:
    radar = tf.random.normal((count, 2 * size, 2 * size, 1))
    return Frames(tf.random.normal((count, size, size, 3)), radar, tf.ones_like(radar))


def _seconds(step: Callable[[], object]) -> float:
    start = time.process_time()
    step()
    return time.process_time() - start
