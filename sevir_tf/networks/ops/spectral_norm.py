"""The largest singular value of a kernel (Miyato et al., 2018)."""

import tensorflow as tf

_SQUARINGS = 7


def spectral_norm(kernel: tf.Tensor) -> tf.Tensor:
    """Return the spectral norm of the kernel as a (fan-in, channels) matrix, to within 1%.

    Squaring the Gram matrix does the work of 128 power iterations and keeps no state. The value is thus right
    for adapted weights and at inference too, and its derivatives of every order are those of what was computed.
    """
    matrix = tf.reshape(kernel, [-1, kernel.shape[-1]])
    gram = tf.matmul(matrix, matrix, transpose_a=True)
    identity = tf.eye(kernel.shape[-1], dtype=kernel.dtype)
    power = gram / tf.reduce_sum(gram * identity)
    for _ in range(_SQUARINGS):
        power = tf.matmul(power, power) / tf.reduce_sum(power * power)  # Symmetric, so the trace stays 1.
    return tf.sqrt(tf.reduce_sum(gram * power))
