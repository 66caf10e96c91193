"""Inference for the models that adapt by gradient steps, as in the thesis, and may see the last radar frame."""

import dataclasses
from typing import Any, NamedTuple

import tensorflow as tf

from sevir_tf.data.vil import MISSING_VIL, has_radar
from sevir_tf.methods.adaptation import adapt
from sevir_tf.methods.adapter import GAINS
from sevir_tf.methods.batches import Frames
from sevir_tf.methods.objectives import GENERATOR, ByNetwork
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.network import read, restore
from sevir_tf.runs.checkpoints import State
from sevir_tf.settings.model import ModelConfig
from sevir_tf.translator import gate, regime
from sevir_tf.translator.inference import Inference, graph
from sevir_tf.translator.preprocessing import Preprocessing, Stored

_FLOAT16_LOSS_SCALE = 1024.0
ADAPTED_AT_ONCE = 10
"""A support set with more frames than this, and than in training, is taken in parts, which bounds the memory."""


class Parameters(NamedTuple):
    weights: ByNetwork
    statistics: ByNetwork
    last_frame: Stored
    """`last_ir107` and `last_vil`, each (1, height, width, 1), for a model that sees the last radar frame.

    Until there is such a frame, each is a single missing pixel.
    """


class FineTuning(Inference):
    def __init__(self, config: ModelConfig, compute: ComputeOptions) -> None:
        compute = dataclasses.replace(compute, second_order=False)
        self._config, self._preprocessing = config, Preprocessing.of(config)
        self._loss_scale = _FLOAT16_LOSS_SCALE if compute.precision == "mixed_float16" else 1.0
        self._objective = regime.build_objective(config, compute, self._preprocessing)
        self.network = self._objective.networks[GENERATOR]
        self._predict, self._descend = graph(compute.compile(self._forward)), graph(compute.compile(self._take_steps))

    def parameters(self, state: State) -> Parameters:
        restore(self._objective.variables(), state)
        names = ("last_ir107", "last_vil") if self._config.last_radar else ()
        last_frame = {name: tf.fill([1, 1, 1, 1], float("nan")) for name in names}
        return Parameters(self._objective.weights(), {GENERATOR: read(self.network.named_statistics())}, last_frame)

    def predict(self, parameters: Parameters, frames: Stored) -> tf.Tensor:
        return self._predict(parameters, frames)

    def adapt(self, parameters: Parameters, support: Stored) -> Parameters:
        # Radar under missing infrared would teach the model that a blank sky rains.
        seen = tf.where(gate.has_satellite(support), tf.cast(support["vil"], tf.float32), float(MISSING_VIL))
        usable = gate.frames_with_radar({**support, "vil": seen})
        return tf.cond(tf.shape(usable["vil"])[0] > 0, lambda: self._adapt(parameters, usable), lambda: parameters)

    def _adapt(self, parameters: Parameters, support: Stored) -> Parameters:
        if self._config.last_radar:
            parameters = parameters._replace(last_frame=_latest_radar(support))
        if self._config.optimization == "joint" and self._config.inner_lr == 0:
            return parameters
        weights, statistics = self._descend_in_parts(parameters, support)
        return parameters._replace(weights=weights, statistics=statistics)

    def _descend_in_parts(self, parameters: Parameters, support: Stored) -> tuple[ByNetwork, ByNetwork]:
        """Average what each part's steps give, by its share of the radar. For one step, that averages the gradients."""
        count = tf.shape(support["vil"])[0]
        parts = 1 + (count - 1) // max(ADAPTED_AT_ONCE, self._config.n_support)
        pixels = tf.math.count_nonzero(has_radar(support["vil"]), [1, 2, 3], dtype=tf.float32)
        start = parameters.weights, parameters.statistics

        def add_part(number: tf.Tensor, total: Any) -> tuple[tf.Tensor, Any]:
            frames = tf.range(number, count, parts)
            part = {name: tf.gather(values, frames) for name, values in support.items()}
            share = tf.reduce_sum(tf.gather(pixels, frames)) / tf.reduce_sum(pixels)
            return number + 1, self._descend(start, part, share, total)

        nothing = tf.nest.map_structure(tf.zeros_like, start)
        return tf.while_loop(lambda number, _: number < parts, add_part, (0, nothing), parallel_iterations=1)[1]

    def _take_steps(self, start: tuple[ByNetwork, ByNetwork], support: Stored, share: tf.Tensor, total: Any) -> Any:
        """Add `share` of the adapted weights and statistics to `total`."""
        adapted = self._adapted(*start, self._preprocessing.frames(support))
        return tf.nest.map_structure(lambda so_far, new: so_far + share * new, total, adapted)

    def _adapted(self, weights: ByNetwork, statistics: ByNetwork, support: Frames) -> tuple[ByNetwork, ByNetwork]:
        """A meta-trained model adapts as it did in training. A jointly trained one keeps its moving averages."""
        meta_trained = self._config.optimization != "joint"
        last = adapt(
            self._objective,
            weights,
            support,
            regime.build_inner_loop(self._config),
            statistics=None if meta_trained else statistics,
            scale=self._loss_scale,
        )[-1]
        if meta_trained and self._config.query_norm == "support":
            statistics = last.outcome.statistics
        return last.after, statistics

    def _forward(self, parameters: Parameters, frames: Stored) -> tf.Tensor:
        count = frames["lght"].shape[0] or tf.shape(frames["lght"])[0]
        _, height, width, _ = frames["ir107"].shape
        sides = {"last_ir107": (height, width), "last_vil": (2 * height, 2 * width)}
        earlier = {
            name: tf.broadcast_to(image, [count, *sides[name], 1]) for name, image in parameters.last_frame.items()
        }
        return self._preprocessing.codes(self._translate(parameters, self._preprocessing.inputs({**frames, **earlier})))

    def _translate(self, parameters: Parameters, inputs: tf.Tensor) -> tf.Tensor:
        # The statistics are given, so no frame affects another.
        prediction, _ = self.network.apply(parameters.weights[GENERATOR], inputs, parameters.statistics[GENERATOR])
        return prediction


class AdapterTuning(FineTuning):
    """Leaves the generator's weights as they are, and takes the steps on the gains of an adapter behind it."""

    def __init__(self, config: ModelConfig, compute: ComputeOptions) -> None:
        super().__init__(config, compute)
        self._adapter = regime.build_adapter(config, self._preprocessing)

    def parameters(self, state: State) -> Parameters:
        parameters = super().parameters(state)
        return parameters._replace(weights=parameters.weights | {"adapter": {"gains": tf.zeros(GAINS)}})

    def _adapted(self, weights: ByNetwork, statistics: ByNetwork, support: Frames) -> tuple[ByNetwork, ByNetwork]:
        kept = statistics[GENERATOR] if self._config.optimization == "joint" else None
        prediction, used = self.network.apply(weights[GENERATOR], support.inputs, kept)
        gains = self._adapter.fit(weights[GENERATOR], prediction, support)
        return weights | {"adapter": {"gains": gains}}, {GENERATOR: used}

    def _translate(self, parameters: Parameters, inputs: tf.Tensor) -> tf.Tensor:
        return self._adapter.correct(super()._translate(parameters, inputs), parameters.weights["adapter"]["gains"])


def _latest_radar(support: Stored) -> Stored:
    """Return each pixel's latest radar, and the clouds of the frame that gave the most of it."""
    frames = tf.range(tf.shape(support["vil"])[0])[:, None, None, None]
    latest = frames == tf.reduce_max(tf.where(has_radar(support["vil"]), frames, -1), 0, keepdims=True)
    vil = tf.reduce_max(tf.where(latest, support["vil"], -1.0), 0, keepdims=True)
    main_frame = tf.argmax(tf.math.count_nonzero(latest, [1, 2, 3]))
    return {"last_ir107": support["ir107"][main_frame][tf.newaxis], "last_vil": vil}
