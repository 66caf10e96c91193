"""The features of VGG19 by which `--loss_fn mse+vgg` compares radar images."""

import warnings
from pathlib import Path

import keras
import tensorflow as tf

from sevir_tf.errors import UserError
from sevir_tf.runs.vgg_weights import REMEDY


class VggFeatures:
    """The last convolution of VGG19, whose weights are fixed. It is no part of the model that is trained.

    Args:
        weights: A Keras file with the weights of VGG19 without its top, or None for Keras's download of ImageNet's.
        shift: The VIL code of a z-score of 0.
        scale: The number of VIL codes in a z-score.
    """

    def __init__(self, weights: Path | None, shift: float, scale: float) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # Keras warns of each absent layer before it fails.
                vgg = keras.applications.VGG19(include_top=False, weights=str(weights or "imagenet"))
        except Exception as error:  # Keras reports a failed download as a plain Exception.
            reason = str(error).partition("\n")[0].rstrip(".")
            failure = f"--vgg_weights {weights} does not hold" if weights else "Keras could not download"
            raise UserError(f"{failure} the weights of VGG19 without its top ({reason}). {REMEDY}") from None
        vgg.trainable = False
        self._model = keras.Model(vgg.input, vgg.get_layer("block5_conv4").output)
        self._shift, self._scale = shift, scale

    def __call__(self, radar: tf.Tensor) -> tf.Tensor:
        """Return the (N, H/16, W/16, 512) features of (N, H, W, 1) z-scored radar.

        As in the official script, VGG19 sees VIL codes as a grey image, without ImageNet's preprocessing.
        """
        return self._model(tf.tile(radar * self._scale + self._shift, [1, 1, 1, 3]))
