"""Importing the official baselines' Keras 2 `.h5` models.

Their Lambda layers hold Python bytecode, which is never loaded. The stored graph is walked back from its output and
matched against the official U-Net, layer by layer, and the weights and constants are copied.
"""

import base64
import json
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.channels import PIXEL_KM, SATELLITE_TYPES, Z_SCORES
from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import State

_ENCODER = ("stem", "down1", "down2", "down3", "down4")
_MAX_WEIGHTS = 10**8
"""The most weights that one array may have. The largest in the official model has 9.4 million."""
_PLAIN = {"padding": "same", "activation": "linear", "use_bias": True, "dilation_rate": [1, 1]}


class _MismatchError(Exception):
    """How a file differs from the official U-Net, as a phrase."""


class _Layer(NamedTuple):
    name: str
    kind: str
    config: dict[str, Any]
    inputs: list[str]


def import_weights(path: Path) -> State:
    """Return the model's arrays, named as a checkpoint names those of `networks.official.OfficialUNet`."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            if "model_config" not in file.attrs:
                raise _MismatchError("it has no model_config, so it holds data or weights alone")
            return _Importer(file).read()
    except _MismatchError as error:
        reason = str(error)
    except OSError as error:
        reason = f"it is cut short or is not an HDF5 file ({error})"
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        reason = f"it is not laid out as a Keras 2 functional model ({type(error).__name__}: {error})"
    raise UserError(
        f"Cannot import {path}: {reason}. Give a run's folder, or the official synrad U-Net as saved by model.save()."
    )


class _Importer:
    def __init__(self, file: h5py.File) -> None:
        self._file, self._state = file, State()
        model = json.loads(file.attrs["model_config"])
        if model["class_name"] not in ("Model", "Functional"):
            raise _MismatchError(f"it is a {model['class_name']} model")
        self._graph = model["config"]
        self._layers = {
            layer["name"]: _Layer(
                layer["name"],
                layer["class_name"],
                layer["config"],
                [source[0] for call in layer["inbound_nodes"] for source in call],
            )
            for layer in self._graph["layers"]
        }

    def read(self) -> State:
        outputs = {output[0] for output in self._graph["output_layers"]}  # Some files list theirs twice.
        if len(outputs) != 1:
            raise _MismatchError(f"it has {len(outputs)} different outputs")
        head = self._expect(outputs.pop(), "Conv2D", **_PLAIN, kernel_size=[1, 1], strides=[1, 1])
        kernel, bias = self._arrays(head)
        shift, scale = Z_SCORES["vil"]  # It predicts VIL codes, and ours z-scores.
        self._store("head", kernel=kernel / scale, bias=(bias - shift) / scale)
        self._state["z_scores/vil"] = np.array([shift, scale])

        name, skips = head.inputs[0], []
        for level in range(5, 0, -1):
            name, skip = self._upsampling(f"up{level}", self._block(f"up{level}", name), has_skip=level < 5)
            skips += skip
        for block in reversed(_ENCODER[1:]):
            pool = self._expect(self._block(block, name), "MaxPooling2D", pool_size=[2, 2], strides=[2, 2])
            name = pool.inputs[0]
            if name != skips.pop():
                raise _MismatchError(f"the skip connection at {name} leads elsewhere")
        self._inputs(self._block(_ENCODER[0], name))
        return self._state

    def _block(self, block: str, name: str) -> str:
        """Copy the block that ends at the layer `name`, and return the name of the layer before it."""
        for layer in (f"{block}b", f"{block}a"):
            norm = self._normalisation(name)
            convolution = self._expect(norm.inputs[0], "Conv2D", **_PLAIN, kernel_size=[3, 3], strides=[1, 1])
            kernel, bias = self._arrays(convolution)
            self._store_normalised(layer, kernel, bias, norm)
            name = convolution.inputs[0]
        return name

    def _upsampling(self, layer: str, name: str, has_skip: bool) -> tuple[str, list[str]]:
        norm = self._normalisation(name)
        *skip, name = self._expect(norm.inputs[0], "Concatenate").inputs if has_skip else norm.inputs
        transposed = self._expect(name, "Conv2DTranspose", **_PLAIN, kernel_size=[2, 2], strides=[2, 2])
        kernel, bias = self._arrays(transposed)  # (row, column, out, in)
        self._store_normalised(layer, kernel.transpose(3, 0, 1, 2).reshape(1, 1, kernel.shape[3], -1), bias, norm)
        return transposed.inputs[0], skip

    def _normalisation(self, name: str) -> _Layer:
        activation = self._expect(name, "Activation", activation="relu")
        return self._expect(activation.inputs[0], "BatchNormalization", epsilon=1e-3, center=True, scale=True)

    def _inputs(self, name: str) -> None:
        ir069, ir107, resized = self._lambda(name, b"concat").inputs
        sources = [ir069, ir107, self._lambda(resized, b"resize").inputs[0]]
        inputs = [each[0] for each in self._graph["input_layers"]]
        extent = self._layers[inputs[1]].config["batch_input_shape"][1] * PIXEL_KM["ir107"]
        for image_type, source, expected in zip(SATELLITE_TYPES, sources, inputs, strict=True):
            z_score, size = self._lambda(source, b"scale"), extent // PIXEL_KM[image_type]
            if z_score.inputs != [expected]:
                raise _MismatchError(f"its inputs are not {', '.join(SATELLITE_TYPES)}, in this order")
            self._expect(expected, "InputLayer", batch_input_shape=[None, size, size, 1])
            constants = z_score.config["arguments"]
            self._state[f"z_scores/{image_type}"] = np.array([constants["mu"], constants["scale"]], float)

    def _lambda(self, name: str, word: bytes) -> _Layer:
        """Return a Lambda layer. Its bytecode is never loaded, so all that is checked is that it contains `word`."""
        layer = self._expect(name, "Lambda")
        function = layer.config["function"]
        code = (function["items"] if isinstance(function, dict) else function)[0]
        if word not in base64.b64decode(code):
            raise _MismatchError(f"the Lambda layer {name} does not use `{word.decode()}`")
        return layer

    def _expect(self, name: str, kind: str, **config: object) -> _Layer:
        layer = self._layers[name]
        if layer.kind != kind:
            raise _MismatchError(f"the layer {name} is a {layer.kind}, where the official U-Net has a {kind}")
        for key, value in config.items():
            if layer.config[key] != value:
                raise _MismatchError(f"the layer {name} has {key} {layer.config[key]}, and the official one {value}")
        return layer

    def _arrays(self, layer: _Layer) -> list[NDArray[np.float64]]:
        """Return a layer's arrays in the order of its `weight_names`, since HDF5 lists them alphabetically."""
        group = self._file["model_weights"][layer.name]
        datasets = [group[name] for name in group.attrs["weight_names"]]
        if any(each.file != self._file or each.external or each.size > _MAX_WEIGHTS for each in datasets):
            raise _MismatchError(f"the weights of {layer.name} lie in another file, or are too large")
        return [dataset[()].astype(np.float64) for dataset in datasets]

    def _store_normalised(self, layer: str, kernel: NDArray[Any], bias: NDArray[Any], norm: _Layer) -> None:
        gamma, beta, mean, variance = self._arrays(norm)
        mean[-len(bias) :] -= bias  # Adding a bias before batch norm is the same as lowering its mean.
        self._store(layer, kernel=kernel, gamma=gamma, beta=beta, mean=mean, variance=variance)

    def _store(self, layer: str, **parts: NDArray[Any]) -> None:
        self._state |= {f"generator/{layer}/{part}": array.astype(np.float32) for part, array in parts.items()}
