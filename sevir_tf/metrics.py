"""CSI, POD, SUCR and BIAS as Keras metrics, for any model that predicts VIL codes.

With H hits, M misses and F false alarms, counted in 64-bit integers over all batches and divided once.
A score whose denominator is zero is NaN. Pixels whose truth is missing (255) are in no count.
"""

from typing import Any

import keras
import tensorflow as tf

from sevir_tf.verification import contingency


class _ContingencyScore(keras.metrics.Metric):
    ratio: str

    def __init__(self, threshold: float = 74, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(name=name or f"{self.ratio}{threshold:g}", dtype=dtype)
        self.threshold = threshold
        self.counts = self.add_variable((3,), "zeros", "int64", name="counts")

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        if sample_weight is not None:
            raise ValueError(f"{self.name} counts pixels and takes no weights. Mark pixels to leave out with 255.")
        truth, prediction = (tf.reshape(tf.cast(values, tf.float32), [-1]) for values in (y_true, y_pred))
        self.counts.assign_add(tf.stack(contingency.count(truth, prediction, self.threshold, tf.math.count_nonzero)))

    def result(self) -> tf.Tensor:
        counts = contingency.Counts(*tf.unstack(tf.cast(self.counts, tf.float64)))
        numerator, denominator = contingency.RATIOS[self.ratio](counts)
        return tf.where(denominator > 0, numerator / denominator, tf.constant(float("nan"), tf.float64))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"threshold": self.threshold}


@keras.saving.register_keras_serializable("sevir_tf")
class CSI(_ContingencyScore):
    """Critical success index, H / (H + M + F): from 0 to 1, which is perfect."""

    ratio = "csi"


@keras.saving.register_keras_serializable("sevir_tf")
class POD(_ContingencyScore):
    """Probability of detection, H / (H + M): the share of observed pixels that were predicted."""

    ratio = "pod"


@keras.saving.register_keras_serializable("sevir_tf")
class SUCR(_ContingencyScore):
    """Success ratio, H / (H + F): the share of predicted pixels that were observed."""

    ratio = "sucr"


@keras.saving.register_keras_serializable("sevir_tf")
class BIAS(_ContingencyScore):
    """Frequency bias, (H + F) / (H + M): above 1, more was predicted than observed."""

    ratio = "bias"
