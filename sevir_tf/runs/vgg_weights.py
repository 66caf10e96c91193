"""Which weights of VGG19 a run learns with. Its checkpoints hold only their fingerprint, so their file may move."""

import hashlib

import numpy as np

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints, State
from sevir_tf.settings.training import TrainSettings

REMEDY = "Give a copy of Keras's vgg19_weights_tf_dim_ordering_tf_kernels_notop.h5 as --vgg_weights."

_KEY = "vgg_fingerprint"
_DOWNLOADED = "253f8cb515780f3b799900260a226db6"
"""The MD5 sum that Keras requires of its download."""


def check_vgg_weights(settings: TrainSettings) -> State:
    """Refuse a file that cannot be read or is not the one that the run began with. Return what checkpoints record."""
    if settings.loss_fn != "mse+vgg":
        return {}
    fingerprint = _DOWNLOADED
    if settings.vgg_weights:
        try:
            with settings.vgg_weights.open("rb") as file:
                fingerprint = hashlib.file_digest(file, "md5").hexdigest()
        except OSError as error:
            raise UserError(f"Cannot read --vgg_weights {settings.vgg_weights}: {error.strerror}. {REMEDY}") from None
    state = Checkpoints(settings.logdir).latest()
    if state and state[_KEY].item() != fingerprint:
        raise UserError(
            f"--logdir {settings.logdir} began with other weights of VGG19 than "
            f"{settings.vgg_weights or 'those that Keras downloads'}. Give the same --vgg_weights, or a new folder."
        )
    return {_KEY: np.array(fingerprint)}
