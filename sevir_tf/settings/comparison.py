"""The settings that `sweep` and `compare` share."""

from typing import Literal

from sevir_tf.settings.base import Settings

Systems = Literal["own", "both"]


class TableSettings(Settings):
    systems: Systems = "own"
    """own shows each model as it is validated, zero-shot or adapted; both gives every model a row of each."""
