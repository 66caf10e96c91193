"""The generator's encoder with the heads that contrastive learning puts on it."""

import keras
import tensorflow as tf

from sevir_tf.networks.kernels import ComputeOptions
from sevir_tf.networks.layers import Convolution
from sevir_tf.networks.network import Network
from sevir_tf.networks.unet import Encoder

DIMENSIONS = 128
_PROJECTOR_WIDTH, _PREDICTOR_WIDTH = 2048, 512


class Embedder(Network):
    """(N, H, W, 3) z-scored views to (N, 128) float32 embeddings, and as many predictions of their partners'.

    Without a predictor, an embedding is its own prediction.
    """

    def __init__(self, compute: ComputeOptions, width: int, predictor: bool = False) -> None:
        super().__init__(compute, "embedder")
        self.encoder = Encoder(compute, width)
        # The heads cost little, and pooled features differ too slightly between views for half precision.
        exact = ComputeOptions("float32")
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
        features = tf.cast(self.encoder(views, training=training)[-1], tf.float32)
        embeddings = tf.reduce_mean(features, [1, 2], keepdims=True)
        for layer in self.projector:
            embeddings = layer(embeddings, training=training)
        predictions = embeddings
        for layer in self.predictor:
            predictions = layer(predictions, training=training)
        return tf.squeeze(embeddings, [1, 2]), tf.squeeze(predictions, [1, 2])
