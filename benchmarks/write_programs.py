"""Write the gradients that `train` compiles on a GPU as StableHLO, with their inputs and what a CPU makes of them.

`benchmarks.run_programs` runs them on a GPU host that has JAX and PyTorch, and needs no TensorFlow there.
"""

import argparse
import dataclasses
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from benchmarks.programs import CASES, PRECISIONS, sample
from sevir_tf.data.episodes import EpisodeShape
from sevir_tf.data.outages import draw_outage
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.runs.warm_start import NORMALIZATIONS
from sevir_tf.settings.model import ModelConfig
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.translator import regime
from sevir_tf.translator.blending import prepare_outage
from sevir_tf.translator.preprocessing import Preprocessing


def write(storms: Path, output: Path) -> None:
    start_tensorflow()
    output.mkdir(parents=True, exist_ok=True)
    source, arrays, inputs = SevirSource(storms), {}, {}
    for recipe in CASES:
        settings = TrainSettings.of(config=recipe, sevir_data=storms)
        config = ModelConfig.for_training(settings, NORMALIZATIONS[settings.normalization])
        batch = _batch(source, settings, config)
        for precision in PRECISIONS:
            gradient, values = _gradient(config, ComputeOptions(precision, "step"), batch)
            compiled = tf.function(gradient, jit_compile=True, autograph=False)
            program = compiled.experimental_get_compiler_ir(*map(tf.TensorSpec.from_tensor, values))(stage="stablehlo")
            (output / f"{recipe}.{precision}.mlir").write_text(program)
        gradient, values = _gradient(config, ComputeOptions(), batch)
        arrays[recipe] = sample(tf.function(gradient, autograph=False)(*values))
        # The recipes share most of their inputs, which are named by their content and so stored once.
        inputs[recipe] = [
            hashlib.sha256(np.asarray(value).tobytes() + f"{value.shape}".encode()).hexdigest() for value in values
        ]
        arrays |= dict(zip(inputs[recipe], values, strict=True))
    np.savez_compressed(output / "arrays.npz", **arrays)
    (output / "inputs.json").write_text(json.dumps(inputs))


def _batch(source: SevirSource, settings: TrainSettings, config: ModelConfig) -> Any:
    event, shape = source.events[0], EpisodeShape(settings.n_support, settings.n_query)
    if settings.optimization == "ridge":
        drawn = draw_outage(np.random.default_rng(0), source, event, shape, source.frame_count)
        return prepare_outage(config, settings.crop, tf.nest.map_structure(tf.constant, drawn))
    frames = {name: images.astype(np.float32) for name, images in source.read(event, shape.frames).items()}
    preprocessing = Preprocessing.of(config)
    return (
        preprocessing.frames(frames)
        if settings.optimization == "joint"
        else preprocessing.episode(shape.divide(frames))
    )


def _gradient(config: ModelConfig, compute: ComputeOptions, batch: Any) -> tuple[Callable[..., Any], list[tf.Tensor]]:
    """Return a function from a list of tensors to the list of the gradients, and its arguments."""
    keras.utils.set_random_seed(0)
    preprocessing = Preprocessing.of(config)
    compute = dataclasses.replace(compute, second_order=regime.is_second_order(config))
    if config.optimization == "ridge":
        objective = regime.build_blending(config, compute)
    else:
        objective = regime.build_objective(config, compute, preprocessing)
    rule = regime.build_rule(config, preprocessing)
    # Rounded weights take half of the room in the file.
    weights = tf.nest.map_structure(lambda each: tf.cast(tf.cast(each, tf.bfloat16), tf.float32), objective.weights())

    def gradient(*values: tf.Tensor) -> list[tf.Tensor]:
        return tf.nest.flatten(rule(objective, *tf.nest.pack_sequence_as((weights, batch), values))[1])

    return gradient, tf.nest.flatten((weights, batch))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.write_programs", description=__doc__)
    parser.add_argument("--sevir_data", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True, help="the folder to take to the GPU host")
    options = parser.parse_args()
    write(options.sevir_data, options.output)
