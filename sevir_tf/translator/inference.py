"""Predicting and adapting as pure graph functions, shared by the Python API and the SavedModel."""

import dataclasses
from typing import NamedTuple

import tensorflow as tf

from sevir_tf.data.pipeline import frame_specs
from sevir_tf.data.vil import has_radar
from sevir_tf.methods.adaptation import adapt
from sevir_tf.methods.objectives import GENERATOR, ByNetwork
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.network import read, restore
from sevir_tf.runs.checkpoints import State
from sevir_tf.settings.training import TrainSettings
from sevir_tf.translator import regime
from sevir_tf.translator.preprocessing import Preprocessing, Stored

_FLOAT16_LOSS_SCALE = 1024.0


class Parameters(NamedTuple):
    """All that adaptation changes."""

    weights: ByNetwork
    statistics: ByNetwork
    last_frame: Stored
    """`last_ir107` and `last_vil`, each (1, height, width, 1), for a model that sees the last radar frame."""


class Inference:
    def __init__(self, settings: TrainSettings, compute: ComputeOptions, preprocessing: Preprocessing) -> None:
        compute = dataclasses.replace(compute, second_order=False)
        self.settings, self.compute, self._preprocessing = settings, compute, preprocessing
        self._objective = regime.build_objective(settings, compute, preprocessing)

    def parameters(self, state: State) -> Parameters:
        restore(self._objective.variables(), state)
        averages = read(self._objective.networks[GENERATOR].named_statistics())
        missing = {name: tf.fill(spec.shape, float("nan")) for name, spec in frame_specs(1).items()}
        return Parameters(self._objective.weights(), {GENERATOR: averages}, self._last_frame(missing))

    def predict(self, parameters: Parameters, frames: Stored) -> tf.Tensor:
        """VIL codes. The statistics are given, so no frame affects another."""
        count = frames["lght"].shape[0] or tf.shape(frames["lght"])[0]
        frames = {**frames, **{name: tf.repeat(image, count, 0) for name, image in parameters.last_frame.items()}}
        prediction, _ = self._objective.networks[GENERATOR].apply(
            parameters.weights[GENERATOR], self._preprocessing.inputs(frames), parameters.statistics[GENERATOR]
        )
        return self._preprocessing.vil(prediction)

    def adapt(self, parameters: Parameters, support: Stored) -> Parameters:
        """A meta-trained model adapts as it did in training. A jointly trained one keeps its moving averages."""
        meta_trained = self.settings.optimization != "joint"
        parameters = parameters._replace(last_frame=self._last_frame(support))
        if not meta_trained and self.settings.inner_lr == 0:
            return parameters
        last = adapt(
            self._objective,
            parameters.weights,
            self._preprocessing.frames(support),
            regime.build_inner_loop(self.settings),
            statistics=None if meta_trained else parameters.statistics,
            scale=_FLOAT16_LOSS_SCALE if self.compute.precision == "mixed_float16" else 1.0,
        )[-1]
        takes_statistics = meta_trained and self.settings.query_norm == "support"
        statistics = last.outcome.statistics if takes_statistics else parameters.statistics
        return parameters._replace(weights=last.after, statistics=statistics)

    def _last_frame(self, frames: Stored) -> Stored:
        names = ("ir107", "vil") if self.settings.last_radar else ()
        return {f"last_{name}": tf.reshape(frames[name][-1], [1, *frames[name].shape[1:]]) for name in names}


def frames_with_radar(support: Stored) -> Stored:
    keep = tf.reduce_any(has_radar(support["vil"]), [1, 2, 3])
    return {name: tf.boolean_mask(images, keep) for name, images in support.items()}
