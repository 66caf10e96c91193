"""The settings that `train` and `pretrain` have in common."""

import math
from typing import Literal

from sevir_tf.settings.base import Count, Location, Precision, Seed, Settings, SplitSettings, Xla

DEFAULT_EPOCHS = 40


class ComputeSettings(Settings):
    heading = "hardware"

    precision: Precision = "auto"
    """auto is the fastest format that the GPU or CPU has in hardware. Weights and statistics are always float32."""
    xla: Xla = "auto"
    """auto compiles the whole step on a GPU, and on a CPU only what lies between oneDNN's convolutions."""


class RunSettings(ComputeSettings, SplitSettings):
    heading = "the run"

    logdir: Location
    """The run's folder. The same command on the same folder resumes."""
    nepochs: Count | None = None
    """Stop after this many passes over the training data. Without --max_steps either, 40."""
    max_steps: Count | None = None
    """Stop after this many updates of the weights, if that comes first."""
    num_train: Count | None = None
    """Use only this many training events, spread evenly over the archive."""
    normalization: Literal["official", "thesis"] = "official"
    """Whose constants turn images into z-scores. The thesis's may have been computed from your test events too."""
    seed: Seed = 0
    """Draws the initial weights, the order of the data, crops and augmentations."""
    log_every: Count = 10
    """Steps between rows of metrics.csv."""
    checkpoint_every: Count = 200
    """Steps between checkpoints."""

    def last_step(self, steps_per_epoch: float) -> int:
        """Return the step at which the run ends."""
        epochs = self.nepochs or (math.inf if self.max_steps else DEFAULT_EPOCHS)
        return math.ceil(round(min(epochs * steps_per_epoch, self.max_steps or math.inf), 6))
