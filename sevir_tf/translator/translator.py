"""The trained thing: satellite frames in, radar out, all in SEVIR's stored units."""

import copy
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import IMAGE_TYPES, SATELLITE_TYPES
from sevir_tf.errors import DivergedError, UserError
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.runs.checkpoints import State
from sevir_tf.runs.model import StoredModel
from sevir_tf.settings.training import TrainSettings
from sevir_tf.translator.inference import Inference, Parameters, frames_with_radar
from sevir_tf.translator.preprocessing import Preprocessing


class Translator:
    """Frames are dictionaries of arrays or tensors, each (frames, height, width, 1) or (frames, height, width).

    `ir069` and `ir107` are 192 pixels square, in 0.01 °C; `lght` is 48, in flashes; `vil` is 384, in codes 0 to 254.
    NaN and masked values count as missing.
    """

    def __init__(self, settings: TrainSettings, state: State, compute: ComputeOptions) -> None:
        self.settings = settings
        self._inference = inference = Inference(settings, compute, Preprocessing.of(settings, state))
        self._parameters = inference.parameters(state)
        # Each number of frames gets a graph of its own, since fixed shapes run faster.
        self._predict, self._adapt = (
            tf.function(compute.compile(function), autograph=False) for function in (inference.predict, inference.adapt)
        )

    @classmethod
    def of(cls, model: StoredModel, compute: ComputeOptions) -> Self:
        return cls(model.settings, model.state, compute)

    def predict(self, frames: Mapping[str, ArrayLike], batch_size: int = 10) -> NDArray[np.float32]:
        """(frames, 384, 384, 1) VIL codes, each from its own satellite frame. A `vil` in `frames` is never read."""
        if batch_size < 1:
            raise UserError(f"batch_size is {batch_size}. Give 1 or more.")
        arrays = _checked(frames, SATELLITE_TYPES)
        vil = np.empty((len(arrays["lght"]), sevir.SIZES["vil"], sevir.SIZES["vil"], 1), np.float32)
        for start in range(0, len(vil), batch_size):
            batch = {name: _as_tensor(images[start : start + batch_size]) for name, images in arrays.items()}
            vil[start : start + batch_size] = self._predict(self._parameters, batch)
        if np.isnan(vil.max(initial=0)):
            raise DivergedError("The prediction is NaN: adapting or training has diverged. Lower --inner_lr or --lr.")
        return vil

    def adapt(self, support: Mapping[str, ArrayLike]) -> Self:
        """A new translator, adapted to frames that have `vil` too. Frames without any valid radar are left out."""
        arrays = _checked(support, IMAGE_TYPES)
        if not len(arrays["vil"]):
            raise UserError("The support set is empty. Give at least one frame, or predict without adapting.")
        usable = frames_with_radar({name: _as_tensor(images) for name, images in arrays.items()})
        return self._with(self._adapt(self._parameters, usable)) if len(usable["vil"]) else self

    def with_state(self, state: State) -> Self:
        """The same compiled networks with other weights."""
        return self._with(self._inference.parameters(state))

    def _with(self, parameters: Parameters) -> Self:
        other = copy.copy(self)
        other._parameters = parameters
        return other


def _as_tensor(images: NDArray[np.number]) -> tf.Tensor:
    return tf.constant(images.astype(np.float32, copy=False))


def _checked(frames: Mapping[str, ArrayLike], types: Sequence[str]) -> dict[str, NDArray[np.number]]:
    arrays = {}
    for name in types:
        if not isinstance(frames, Mapping) or name not in frames:
            raise UserError(f"The frames have no {name!r}. Give a dictionary with {', '.join(types)}.")
        given = frames[name]
        images = (
            np.ma.filled(given.astype(np.float32), np.nan)
            if isinstance(given, np.ma.MaskedArray)
            else np.asarray(given)
        )
        size = sevir.SIZES[name]
        if images.shape[1:] not in ((size, size), (size, size, 1)):
            raise UserError(f"{name} has the shape {images.shape}. Give (frames, {size}, {size}, 1).")
        arrays[name] = images.reshape(-1, size, size, 1)
    if len({len(images) for images in arrays.values()}) > 1:
        counts = ", ".join(f"{name} has {len(images)}" for name, images in arrays.items())
        raise UserError(f"The numbers of frames differ: {counts}. Give the same frames of each.")
    return arrays
