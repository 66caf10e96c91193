"""Max pooling."""

import keras
import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions


def pool(compute: ComputeOptions, images: tf.Tensor) -> tf.Tensor:
    """Take the maximum of each 2x2 block, from (N, H, W, C) to (N, H/2, W/2, C)."""
    if compute.xla != "step":
        return tf.nn.max_pool2d(images, 2, 2, "VALID")
    # XLA cannot compile max_pool2d's second derivative in half precision, and its derivatives of reduce_max are slow.
    _, height, width, channels = keras.ops.shape(images)
    blocks = tf.reshape(images, [-1, height // 2, 2, width // 2, 2, channels])
    pairs = tf.maximum(blocks[:, :, 0], blocks[:, :, 1])
    return tf.maximum(pairs[:, :, :, 0], pairs[:, :, :, 1])
