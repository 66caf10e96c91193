"""Networks without kinks, for tests that compare two ways to one gradient. As a program, it is `sevir-tf` with them.

In a tiny network, one ReLU or pooling choice that rounding flips can change the gradient by a tenth. Whether any does
depends on the processor.
"""

from contextlib import contextmanager
from unittest import mock

import tensorflow as tf

from sevir_tf.cli.main import main
from sevir_tf.networks import layers
from sevir_tf.networks.ops import batch_norm
from sevir_tf.translator import families


@contextmanager
def smooth_networks():
    def activate(images, leak):
        return leak * images + (1 - leak) * tf.nn.softplus(4 * images) / 4

    with (
        mock.patch.object(batch_norm, "activate", activate),
        mock.patch.multiple(layers, activate=activate, pool=lambda _, images: tf.nn.avg_pool2d(images, 2, 2, "VALID")),
        mock.patch.object(families, "_build", families._build.__wrapped__),  # Share no traced graph with other tests.
    ):
        yield


if __name__ == "__main__":
    with smooth_networks():
        raise SystemExit(main())
