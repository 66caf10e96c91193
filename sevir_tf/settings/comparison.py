"""The settings that `sweep` and `compare` share."""

from typing import Literal

from sevir_tf.settings.base import Settings

Systems = Literal["own", "both"]


class TableSettings(Settings):
    systems: Systems = "own"
    """own shows joint models zero-shot and meta-trained ones adapted; both gives every model a row of each."""
