"""What the methods learn from: normalised frames, and episodes of them."""

from typing import NamedTuple

import tensorflow as tf


class Frames(NamedTuple):
    inputs: tf.Tensor
    """(N, H, W, 3): ir069, ir107 and lght; and three more channels for a model that sees the last radar frame."""
    targets: tf.Tensor
    """(N, 2H, 2W, 1): radar, and 0 where it is missing."""
    valid: tf.Tensor
    """(N, 2H, 2W, 1): 1 where there is radar, else 0."""


class Episode(NamedTuple):
    support: Frames
    query: Frames
