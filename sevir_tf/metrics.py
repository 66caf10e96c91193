"""CSI, POD, SUCR and BIAS as Keras metrics, for any model that predicts VIL codes.

With H hits, M misses and F false alarms, counted in 64-bit integers over all batches and divided once.
Pixels whose truth is missing (255) are in no count. A score is NaN if its denominator is zero, or if the model
predicted NaN where there is radar.
"""

from typing import Any

import keras
import tensorflow as tf

from sevir_tf.data.vil import has_radar
from sevir_tf.verification import contingency


class _ContingencyScore(keras.metrics.Metric):
    ratio: str

    def __init__(self, threshold: float = 74, name: str | None = None, dtype: str | None = None) -> None:
        """Start with no pixels counted.

        Args:
            threshold: The VIL code, from 0 to 254, at or above which a pixel counts.
            name: The metric's name in logs and callbacks. The default is like "csi74".
            dtype: As for any Keras metric. The counts are always 64-bit integers.
        """
        super().__init__(name=name or f"{self.ratio}{threshold:g}", dtype=dtype)
        self.threshold = threshold
        self.counts = self.add_variable((3,), "zeros", "int64", name="counts")
        self.undefined = self.add_variable((), "zeros", "int64", name="undefined")

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Count one batch. The truth and the prediction are VIL codes of any one shape."""
        if sample_weight is not None:
            raise ValueError(f"{self.name} counts pixels and takes no weights. Mark pixels to leave out with 255.")
        truth, prediction = (tf.reshape(tf.cast(values, tf.float32), [-1]) for values in (y_true, y_pred))
        self.counts.assign_add(tf.stack(contingency.count(truth, prediction, self.threshold, tf.math.count_nonzero)))
        self.undefined.assign_add(tf.math.count_nonzero(tf.math.is_nan(prediction) & has_radar(truth)))

    def result(self) -> tf.Tensor:
        counts = contingency.Counts(*tf.unstack(tf.cast(self.counts, tf.float64)))
        numerator, denominator = contingency.RATIOS[self.ratio](counts)
        defined = (denominator > 0) & tf.equal(self.undefined, 0)
        return tf.where(defined, numerator / denominator, tf.constant(float("nan"), tf.float64))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"threshold": self.threshold}


@keras.saving.register_keras_serializable("sevir_tf")
class CSI(_ContingencyScore):
    """Critical success index, H / (H + M + F): from 0 to 1, which is perfect."""

    ratio = "csi"
    _direction = "up"  # Tells EarlyStopping and ModelCheckpoint that higher is better.


@keras.saving.register_keras_serializable("sevir_tf")
class POD(_ContingencyScore):
    """Probability of detection, H / (H + M): the share of observed pixels that were predicted."""

    ratio = "pod"
    _direction = "up"


@keras.saving.register_keras_serializable("sevir_tf")
class SUCR(_ContingencyScore):
    """Success ratio, H / (H + F): the share of predicted pixels that were observed."""

    ratio = "sucr"
    _direction = "up"


@keras.saving.register_keras_serializable("sevir_tf")
class BIAS(_ContingencyScore):
    """Frequency bias, (H + F) / (H + M): above 1, more was predicted than observed.

    It is best at 1, so a callback that monitors it must be given a `mode`.
    """

    ratio = "bias"
