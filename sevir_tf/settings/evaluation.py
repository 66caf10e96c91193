"""The settings of `evaluate`."""

from typing import Literal

from sevir_tf.settings.base import ArchiveSettings, Count, Location, Seed, SplitMethod, Xla

Protocol = Literal["few_shot", "all_frames", "thesis"]


class EvaluateSettings(ArchiveSettings):
    model: Location
    """A run's folder. Its best checkpoint is scored."""
    output: Location | None = None
    """FILE.csv, with FILE_events.csv and FILE.html beside it. If not given, SUBSET_PROTOCOL.csv in the run."""
    protocol: Protocol = "few_shot"
    """few_shot pools the query frames; all_frames scores all 49, zero-shot; thesis averages over events."""
    subset: Literal["test", "validation"] = "test"
    """Choose among models on validation, and keep test for the end."""
    split: SplitMethod | None = None
    """date or random; the run's own if not given. Events that the model has seen are never scored."""
    split_seed: Seed | None = None
    """Draws the random split; the run's own if not given."""
    num_test: Count | None = None
    """Score only this many events, spread evenly over the subset."""
    n_support: Count | None = None
    """Frames to adapt on; the run's own number if not given."""
    n_query: Count | None = None
    """Frames to score after those; the run's own number if not given."""
    batch_size: Count = 10
    """Frames to predict at once. The scores do not depend on it."""
    xla: Xla = "auto"
    """As in train. Scoring is always in float32."""
