"""A SavedModel that predicts and adapts with TensorFlow alone."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from sevir_tf.data import sevir
from sevir_tf.data.channels import IMAGE_TYPES, SATELLITE_TYPES
from sevir_tf.data.pipeline import frame_specs
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.runs.model import StoredModel
from sevir_tf.translator.inference import Inference, Parameters, frames_with_radar
from sevir_tf.translator.preprocessing import Preprocessing, Stored

_SUPPORT = "support_"
_FRAMES_AT_ONCE = 10


def save(model: StoredModel, folder: Path) -> None:
    # Plain float32 operations, which every TensorFlow from 2.15 on and TensorFlow Serving can run.
    inference = Inference(
        model.settings, ComputeOptions("float32", xla="nothing"), Preprocessing.of(model.settings, model.state)
    )
    initial = inference.parameters(model.state)
    module = tf.Module()
    module.parameters = [tf.Variable(value, trainable=False) for value in tf.nest.flatten(initial)]

    def stored_parameters() -> Parameters:
        return tf.nest.pack_sequence_as(initial, [variable.read_value() for variable in module.parameters])

    def serving_default(**frames: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"vil": _predict_in_batches(inference, stored_parameters(), _checked(frames, SATELLITE_TYPES))}

    def adapt_and_predict(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        support = _checked(inputs, IMAGE_TYPES, _SUPPORT)
        problem = "The support set is empty. Give at least one frame, or call serving_default."
        with tf.control_dependencies([tf.Assert(tf.shape(support["vil"])[0] > 0, [problem])]):
            usable = frames_with_radar(support)
        before = stored_parameters()
        adapted = tf.cond(tf.shape(usable["vil"])[0] > 0, lambda: inference.adapt(before, usable), lambda: before)
        return {"vil": _predict_in_batches(inference, adapted, _checked(inputs, SATELLITE_TYPES))}

    query = frame_specs(None, SATELLITE_TYPES)
    support = {_SUPPORT + name: spec for name, spec in frame_specs(None).items()}
    signatures = {
        function.__name__: tf.function(function, autograph=False).get_concrete_function(**specs)
        for function, specs in [(serving_default, query), (adapt_and_predict, query | support)]
    }
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signatures, options)


def _predict_in_batches(inference: Inference, parameters: Parameters, frames: Stored) -> tf.Tensor:
    """So that the memory for the network's layers does not grow with the number of frames."""
    count = tf.shape(frames["lght"])[0]
    shape = frame_specs(None)["vil"].shape

    def predict_next(start: tf.Tensor, batches: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        batch = {name: images[start : start + _FRAMES_AT_ONCE] for name, images in frames.items()}
        return start + _FRAMES_AT_ONCE, batches.write(batches.size(), inference.predict(parameters, batch))

    # It starts with an empty batch, so that no frames give no frames.
    batches = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False, element_shape=shape)
    start: tuple[Any, Any] = 0, batches.write(0, tf.zeros([0, *shape[1:]]))
    _, batches = tf.while_loop(lambda start, _: start < count, predict_next, start, parallel_iterations=1)
    return tf.ensure_shape(batches.concat(), shape)


def _checked(inputs: Stored, types: tuple[str, ...], prefix: str = "") -> Stored:
    """A signature does not enforce its shapes on every caller, and the network would accept some wrong ones."""
    names = ", ".join(prefix + name for name in types)
    frames = {name: tf.raw_ops.PlaceholderWithDefault(input=inputs[prefix + name], shape=None) for name in types}
    count = tf.shape(frames[types[0]])[:1]
    checks = []
    for name, images in frames.items():
        size = sevir.SIZES[name]
        shape = tf.shape(images)
        padded, expected = tf.concat([shape, [0] * 5], 0)[:5], tf.concat([count, [size, size, 1, 0]], 0)
        problem = f"{prefix}{name} must be (frames, {size}, {size}, 1), with equally many frames in {names}. It is"
        checks.append(tf.Assert(tf.reduce_all(tf.equal(padded, expected)), [problem, shape], summarize=5))
    with tf.control_dependencies(checks):
        return {name: tf.identity(inputs[prefix + name]) for name in types}
