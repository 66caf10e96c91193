"""A SavedModel that predicts and adapts with TensorFlow alone."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from sevir_tf.data import sevir
from sevir_tf.data.channels import IMAGE_TYPES, PIXEL_KM, SATELLITE_TYPES
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.runs.model import StoredModel
from sevir_tf.translator import gate
from sevir_tf.translator.families import build_inference
from sevir_tf.translator.inference import Parameters, consecutive_minutes, frames_at_once, graph
from sevir_tf.translator.preprocessing import Stored

SIGNATURES = ("serving_default", "adapt_and_predict", "adapt_and_predict_episodes", "adapt_and_predict_timed")

_SUPPORT = "support_"
_FRAMES_AT_ONCE = 10
_MOST_MINUTES = 1_000_000
"""Beyond this, float32 rounds a time by more than seconds. Minutes since 1970 come in steps of two."""

Specs = dict[str, tf.TensorSpec]


def save(model: StoredModel, folder: Path) -> None:
    """Write `model` to the new `folder`, in plain float32 operations that TensorFlow 2.15 and later can run."""
    served = _Served(model)
    module = tf.Module()
    module.parameters = served.variables
    query, support = served.specs(SATELLITE_TYPES), served.specs(IMAGE_TYPES, _SUPPORT)
    minutes = dict.fromkeys(["minutes", f"{_SUPPORT}minutes"], tf.TensorSpec([None]))
    functions: list[tuple[Callable[..., Any], Specs]] = [
        (served.zero_shot, query),
        (served.one_episode, query | support),
        (served.episodes, _by_episode(query | support)),
        (served.episodes, _by_episode(query | support | minutes)),
    ]
    signatures = {
        name: graph(function).get_concrete_function(**specs)
        for name, (function, specs) in zip(SIGNATURES, functions, strict=True)
    }
    # Keras's TFSMLayer looks for an attribute of this name, and passes it one dictionary.
    module.serve = module.serving_default = graph(lambda frames: served.zero_shot(**frames))
    for specs in (query, served.specs(IMAGE_TYPES)):
        module.serve.get_concrete_function(specs)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signatures, options)


class _Served:
    def __init__(self, model: StoredModel) -> None:
        self._inference = build_inference(model.config, ComputeOptions("float32", xla="nothing"))
        self._initial = self._inference.parameters(model.state)
        self.variables = [tf.Variable(value, trainable=False) for value in tf.nest.flatten(self._initial)]
        # Traced once, for all the signatures that call them.
        self._zero_shot, self._adapted = graph(self._predict_zero_shot), graph(self._adapt_and_predict)

    def specs(self, types: Sequence[str], prefix: str = "") -> Specs:
        """Return the shapes of some image types, which are SEVIR's unless the model takes any."""
        sides = dict.fromkeys(types) if self._inference.takes_any_size else sevir.SIZES
        return {prefix + name: tf.TensorSpec([None, sides[name], sides[name], 1]) for name in types}

    def zero_shot(self, **inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"vil": self._zero_shot(self._admit(inputs, SATELLITE_TYPES))}

    def one_episode(self, **inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"vil": self._adapted(self._admit(inputs, IMAGE_TYPES, _SUPPORT), self._admit(inputs, SATELLITE_TYPES))}

    def episodes(self, **inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        """Take one episode from each row, so that a server may join the requests of several callers."""
        rows = [tf.shape(values)[0] for values in inputs.values()]
        with _asserting(tf.reduce_min(rows) == tf.reduce_max(rows), "Give equally many episodes in every input."):
            inputs = {name: tf.identity(values) for name, values in inputs.items()}
        vil = tf.map_fn(
            tf.autograph.experimental.do_not_convert(lambda episode: self.one_episode(**episode)["vil"]),
            inputs,
            parallel_iterations=1,
            fn_output_signature=self.specs(["vil"])["vil"],
        )
        return {"vil": vil}

    def _admit(self, inputs: Mapping[str, tf.Tensor], types: Sequence[str], prefix: str = "") -> Stored:
        """Return the frames whose names have this `prefix`, with their `minutes`, once their shapes and units pass."""
        size = _shape_of(inputs["ir107"])[1:3] if self._inference.takes_any_size else tf.fill([2], sevir.INPUT_SIZE)
        frames = _of_right_shapes(inputs, types, prefix, size)
        count = tf.shape(frames["lght"])[0]
        untimed = consecutive_minutes(count) if prefix else tf.fill([count], float("nan"))
        minutes = inputs.get(f"{prefix}minutes", untimed)
        is_timed = (tf.size(minutes) == count) & ~tf.reduce_any(tf.abs(minutes) > _MOST_MINUTES)
        if prefix:
            is_timed &= tf.reduce_all(tf.math.is_finite(minutes))
        problem = gate.wrong_unit(frames)
        untimely = f"{prefix}minutes needs a time for each frame, of at most {_MOST_MINUTES:,} minutes."
        with _asserting(problem == "", problem), _asserting(is_timed, untimely):
            return {name: tf.identity(values) for name, values in {**frames, "minutes": minutes}.items()}

    def _padded(self, frames: Stored) -> Stored:
        size, specs = tf.shape(frames["ir107"])[1:3], self.specs([name for name in IMAGE_TYPES if name in frames])
        images = {name: gate.padded(frames[name], name, size) for name in specs}
        return {**frames, **{name: tf.ensure_shape(images[name], spec.shape) for name, spec in specs.items()}}

    def _trained(self) -> Parameters:
        return tf.nest.pack_sequence_as(self._initial, [variable.read_value() for variable in self.variables])

    def _predict_zero_shot(self, query: Stored) -> tf.Tensor:
        return self._predict(self._trained(), query)

    def _adapt_and_predict(self, support: Stored, query: Stored) -> tf.Tensor:
        problem = "The support set is empty. Give at least one frame, or call serving_default."
        with _asserting(tf.shape(support["vil"])[0] > 0, problem):
            order = tf.argsort(support["minutes"], stable=True)
        support = {name: tf.gather(values, order) for name, values in support.items()}
        last = support["minutes"][-1]
        usable = gate.frames_with_radar({**self._padded(support), "minutes": support["minutes"] - last})
        trained = self._trained()
        adapted = tf.cond(
            tf.shape(usable["vil"])[0] > 0, lambda: self._inference.adapt(trained, usable), lambda: trained
        )
        leads = tf.where(query["minutes"] >= last, query["minutes"] - last, float("nan"))
        return self._predict(adapted, {**query, "minutes": leads})

    def _predict(self, parameters: Parameters, frames: Stored) -> tf.Tensor:
        """Predict in batches, so that the memory for the network's layers does not grow with the number of frames."""
        count, shape = tf.shape(frames["lght"])[0], self.specs(["vil"])["vil"].shape
        size = tf.shape(frames["ir107"])[1:3]
        step = frames_at_once(size, _FRAMES_AT_ONCE)

        def predict_next(start: tf.Tensor, batches: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            batch = {name: values[start : start + step] for name, values in frames.items()}
            vil, diverged = gate.finish(self._inference.predict(parameters, self._padded(batch)), batch)
            with _asserting(~diverged, gate.DIVERGED):
                return start + step, batches.write(batches.size(), vil)

        # It starts with an empty batch, so that no frames give no frames.
        batches = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False, element_shape=shape)
        start: tuple[Any, Any] = 0, batches.write(0, tf.zeros([0, 2 * size[0], 2 * size[1], 1]))
        _, batches = tf.while_loop(lambda start, _: start < count, predict_next, start, parallel_iterations=1)
        return tf.ensure_shape(batches.concat(), shape)


def _by_episode(specs: Specs) -> Specs:
    return {name: tf.TensorSpec([None, *spec.shape]) for name, spec in specs.items()}


def _asserting(condition: tf.Tensor, *message: Any) -> Any:
    """Return a context whose operations run only if `condition` holds, and else fail with the `message`."""
    return tf.control_dependencies([tf.Assert(condition, list(message), summarize=5)])


def _shape_of(images: tf.Tensor) -> tf.Tensor:
    """Return the first five sides that `images` really has, with 0 for those that it lacks.

    A signature does not enforce its shapes on every caller, and the network would accept some wrong ones.
    """
    return tf.concat([tf.shape(tf.raw_ops.PlaceholderWithDefault(input=images, shape=None)), [0] * 5], 0)[:5]


def _of_right_shapes(inputs: Mapping[str, tf.Tensor], types: Sequence[str], prefix: str, size: tf.Tensor) -> Stored:
    """Return the frames once they cover the ground of infrared frames of this (2,) `size`, equally often."""
    names = ", ".join(prefix + name for name in types)
    count, checks = _shape_of(inputs[prefix + types[0]])[:1], []
    for name in types:
        shape, sides_km = _shape_of(inputs[prefix + name]), size * PIXEL_KM["ir107"]
        # A lightning pixel may hang over the edge, or be left off.
        least, most = (
            tf.concat([count, sides, [1, 0]], 0)
            for sides in (sides_km // PIXEL_KM[name], -(-sides_km // PIXEL_KM[name]))
        )
        problem = [f"{prefix}{name} must be", most[:4], f"with equally many frames in {names}. It is", shape[:4]]
        checks.append(tf.Assert(tf.reduce_all((least <= shape) & (shape <= most)), problem, summarize=5))
    with tf.control_dependencies(checks):
        return {name: tf.identity(inputs[prefix + name]) for name in types}
