"""The mean squared and the mean absolute error, in VIL codes, over the pixels that have radar."""

from collections.abc import Sequence

import numpy as np

from sevir_tf.data.vil import has_radar
from sevir_tf.verification.definition import Image, Score, Sums, divide


def error_sums(truth: Image, predictions: Sequence[Image]) -> list[Sums]:
    """Return, for each prediction, the number of pixels with radar and the sums of its errors at them."""
    missing = ~has_radar(truth)
    pixels = truth.size - int(np.count_nonzero(missing))
    sums: list[Sums] = []
    for prediction in predictions:
        error = np.abs(np.subtract(prediction, truth, dtype=np.float32))
        error[missing] = 0
        squared = np.square(error)
        sums.append({"pixels": pixels, "absolute_error": float(error.sum()), "squared_error": float(squared.sum())})
    return sums


SCORES = (
    Score("mse", "MSE", error_sums, lambda sums, _: divide(sums.squared_error, sums.pixels), best="lowest", digits=1),
    Score("mae", "MAE", error_sums, lambda sums, _: divide(sums.absolute_error, sums.pixels), best="lowest", digits=2),
)
