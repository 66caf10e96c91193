"""The generator's encoder with the heads that contrastive learning puts on it."""

from typing import Any

import keras
import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.layers import Convolution
from sevir_tf.networks.network import Network
from sevir_tf.networks.unet import Encoder

DIMENSIONS = 128
_PROJECTOR_WIDTH, _PREDICTOR_WIDTH = 2048, 512


@keras.saving.register_keras_serializable("sevir_tf")
class Embedder(Network):
    """Maps (N, H, W, 3) z-scored views to (N, 128) embeddings, and to as many predictions of their partners'.

    Args:
        width: The number of channels of the encoder's first block.
        input_channels: The number of channels of the views.
        predictor: Whether a further head makes the predictions. Without it, an embedding is its own prediction.
        compute: Options for speed, which are not saved with the model.
        **kwargs: Those of any Keras model, such as `name` and `dtype`.
    """

    def __init__(
        self,
        width: int = 32,
        input_channels: int = 3,
        predictor: bool = False,
        *,
        compute: ComputeOptions | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(input_channels, compute, **kwargs)
        self.width = width
        self.encoder = Encoder(self.compute, width, input_channels)
        # The heads cost little, and pooled features differ too slightly between views for half precision.
        exact = ComputeOptions(self.variable_dtype)
        self.projector = [
            Convolution("projectora", exact, (8 * width, _PROJECTOR_WIDTH), size=1),
            Convolution("projectorb", exact, (_PROJECTOR_WIDTH, DIMENSIONS), size=1, leak=1.0),  # Batch norm alone.
        ]
        self.predictor: list[keras.layers.Layer] = []
        if predictor:
            self.predictor = [
                Convolution("predictora", exact, (DIMENSIONS, _PREDICTOR_WIDTH), size=1),
                Convolution("predictorb", exact, (_PREDICTOR_WIDTH, DIMENSIONS), size=1, batch_norm=False, leak=None),
            ]

    def call(self, views: tf.Tensor, training: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        features = keras.ops.cast(self.encoder(views, training=training)[-1], self.variable_dtype)
        embeddings = keras.ops.mean(features, (1, 2), keepdims=True)
        for layer in self.projector:
            embeddings = layer(embeddings, training=training)
        predictions = embeddings
        for layer in self.predictor:
            predictions = layer(predictions, training=training)
        return embeddings[:, 0, 0], predictions[:, 0, 0]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"width": self.width, "predictor": bool(self.predictor)}
