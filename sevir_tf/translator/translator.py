"""The trained model as Python users hold it: satellite frames in, radar out, all in SEVIR's stored units."""

import copy
import sys
from collections.abc import Mapping
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tqdm import tqdm

from sevir_tf.data.channels import DTYPES, IMAGE_TYPES, SATELLITE_TYPES, Arrays
from sevir_tf.errors import DivergedError, UserError
from sevir_tf.methods.objectives import GENERATOR
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.network import restore
from sevir_tf.runs.checkpoints import State
from sevir_tf.runs.model import StoredModel
from sevir_tf.settings.model import ModelConfig
from sevir_tf.translator import gate
from sevir_tf.translator.families import build_inference
from sevir_tf.translator.frames import in_order_of_time, read_frames
from sevir_tf.translator.inference import Parameters, consecutive_minutes, frames_at_once
from sevir_tf.translator.preprocessing import Stored

_MINUTE = np.timedelta64(1, "m")
_LARGE_MAP_PIXELS = 1_000_000
"""From this many infrared pixels on, the work takes long enough to show its progress."""
_in_one_call = tf.function(autograph=False, reduce_retracing=True)
"""A decorator. Run one by one from Python, the gate's small operations would take a tenth of a prediction."""
_with_radar = _in_one_call(gate.frames_with_radar)


class Translator:
    """A trained model, as `sevir_tf.load` and `sevir_tf.train` return it.

    It takes frames as a `Scene`, or as a dictionary of arrays or tensors of (frames, height, width, 1), with or without
    the last axis, of any size, and with row 0 in the south.
    xarray's arrays are read by their labels instead.

    - `ir069` and `ir107` are brightness temperatures in 0.01 °C, in pixels of 2 km.
    - `lght` is the number of flashes in pixels of 8 km, so it has a quarter of the infrared's height and width.
    - `vil` is radar in VIL codes from 0 to 254, in pixels of 1 km, so it has twice the infrared's height and width.
    - `time`, which may be left out, is each frame's time in UTC.

    NaN and masked values are missing. Values that cannot be in these units raise a UserError.

    Attributes:
        config: The architecture, normalisation and adaptation that were stored with the weights.
        stored: The run or file that the model was read from, with its path, step and logs. None once it has adapted.
    """

    def __init__(self, config: ModelConfig, state: State, compute: ComputeOptions) -> None:
        self.config = config
        self.stored: StoredModel | None = None
        self._state, self._inference = state, build_inference(config, compute)
        self._parameters = self._inference.parameters(state)
        self._last_support_time: np.datetime64 | None = None
        self._support_size: tuple[int, ...] | None = None

    @classmethod
    def of(cls, model: StoredModel, compute: ComputeOptions) -> Self:
        """Build the networks of a stored model."""
        translator = cls(model.config, model.state, compute)
        translator.stored = model
        return translator

    @property
    def network(self) -> keras.Model:
        """A new Keras model with the generator's trained weights. It works in z-scores; see `config.z_scores`."""
        own = self._inference.network
        network = type(own).from_config(own.get_config() | {"dtype": "float32"})
        variables = network.named_weights() | network.named_statistics()
        restore({f"{GENERATOR}/{name}": variable for name, variable in variables.items()}, self._state)
        return network

    def predict(self, frames: Mapping[str, Any], batch_size: int = 10) -> NDArray[np.float32]:
        """Predict the radar of each frame, from that frame and the support frames that the model has adapted to.

        Args:
            frames: `ir069`, `ir107` and `lght`. A `vil` among them is never read.
            batch_size: The number of frames to compute at once, on which the result does not depend.

        Returns:
            VIL codes from 0 to 254, as (frames, height, width, 1) in pixels of 1 km, with NaN where infrared is
            missing. For labelled frames it is a DataArray, whose y goes north and whose x goes east.
        """
        if batch_size < 1:
            raise UserError(f"batch_size is {batch_size}. Give 1 or more.")
        given = read_frames(frames, SATELLITE_TYPES)
        minutes = self._lead_minutes(given.utc, given.frame_count)
        _, height, width, _ = given.images["ir107"].shape
        if self._support_size not in (None, (height, width)):
            raise UserError(
                f"ir107 has {(height, width)} pixels, and had {self._support_size} in the support frames. "
                "Give frames of the same ground."
            )
        vil = np.empty((given.frame_count, 2 * height, 2 * width, 1), np.float32)
        batch_size = int(frames_at_once([height, width], min(batch_size, max(len(vil), 1))))
        size = tf.constant([height, width])
        for start in tqdm(range(0, len(vil), batch_size), "Predicting", disable=height * width <= _LARGE_MAP_PIXELS):
            rows = slice(start, start + batch_size)
            batch = _admit({name: images[rows] for name, images in given.images.items()})
            codes = self._inference.predict(self._parameters, {**batch, "minutes": tf.constant(minutes[rows])})
            vil[rows], diverged = _finish(codes, batch, size)
            if diverged:
                raise DivergedError(gate.DIVERGED)
        if given.labelled is None:
            return vil
        from sevir_tf.translator.labels import label_radar

        return label_radar(vil, given.labelled)  # type: ignore[return-value]

    def adapt(self, support: Mapping[str, Any]) -> Self:
        """Return a new model that has adapted to a storm. This one is unchanged.

        Args:
            support: `ir069`, `ir107`, `lght` and `vil` from before the radar went down. Frames without times must be
                in order, and count as 5 minutes apart. Frames without any valid radar are left out.
        """
        given = in_order_of_time(read_frames(support, IMAGE_TYPES))
        if not given.frame_count:
            raise UserError("The support set is empty. Give at least one frame, or predict without adapting.")
        if given.utc is None:
            last_time, minutes = None, consecutive_minutes(given.frame_count)
        else:
            last_time, minutes = given.utc[-1], tf.constant((given.utc - given.utc[-1]) / _MINUTE, tf.float32)
        usable = _with_radar({**_admit(given.images), "minutes": minutes})
        if not len(usable["vil"]):
            return self
        if given.images["ir107"][0].size > _LARGE_MAP_PIXELS:
            tqdm.write(f"Adapting to {len(usable['vil'])} frames of a large map.", sys.stderr)
        adapted = self._with(self._inference.adapt(self._parameters, usable))
        adapted._last_support_time, adapted._support_size = last_time, given.images["ir107"].shape[1:3]
        return adapted

    def with_state(self, state: State) -> Self:
        """Return the same traced networks with other weights."""
        other = self._with(self._inference.parameters(state))
        other._state = state
        return other

    def __repr__(self) -> str:
        origin = f" {self.stored.path} at step {self.stored.step}" if self.stored else ""
        return f"<Translator{origin}: {self.config.architecture} network of width {self.config.width}>"

    def _with(self, parameters: Parameters) -> Self:
        other = copy.copy(self)
        other._parameters, other.stored = parameters, None
        return other

    def _lead_minutes(self, times: NDArray[np.datetime64] | None, count: int) -> NDArray[np.float32]:
        """Return the minutes since the last support frame, or NaN for a frame that is not known to follow it."""
        if times is None or self._last_support_time is None:
            return np.full(count, np.nan, np.float32)
        minutes = (times - self._last_support_time) / _MINUTE
        return np.where(minutes >= 0, minutes, np.nan).astype(np.float32)


def _admit(images: Arrays) -> Stored:
    """SEVIR's integers become floats last, and its radar never, to spare a large map's memory."""
    given = {
        name: tf.constant(array if array.dtype == DTYPES[name] else array.astype(np.float32, copy=False))
        for name, array in images.items()
    }
    frames, problem = _padded_and_checked(given)
    if message := problem.numpy():
        raise UserError(message.decode())
    return frames


@_in_one_call
def _padded_and_checked(given: Stored) -> tuple[Stored, tf.Tensor]:
    padded = {name: gate.padded(images, name, tf.shape(given["ir107"])[1:3]) for name, images in given.items()}
    frames = {name: each if each.dtype == tf.uint8 else tf.cast(each, tf.float32) for name, each in padded.items()}
    return frames, gate.wrong_unit(frames)


@_in_one_call
def _finish(codes: tf.Tensor, padded: Stored, size: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return gate.finish(codes, {name: padded[name][:, : size[0], : size[1]] for name in ("ir069", "ir107")})
