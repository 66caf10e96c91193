"""Multi-scale SSIM (Wang, Simoncelli and Bovik, 2003), as the official baselines take it from TensorFlow.

`tf.image.ssim_multiscale` takes longer on a CPU than the network does. This gives its value with separable
filters as small matrix products, and filters the truth once for all predictions.
"""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sevir_tf.data.vil import has_radar
from sevir_tf.verification.definition import Image, Score, Sums, divide

Images = NDArray[np.float32]

FRAMES = "ssim_frames"
"""The sum that counts the frames which have an SSIM."""

_POWERS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])
_WINDOW, _SIGMA = 11, 1.5
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_SHORTEST_BLOCK = 14


def ssim_sums(truth: Image, predictions: Sequence[Image]) -> list[Sums]:
    """Return each prediction's SSIM and a count of 1, or two zeros if the frame has too little radar for one."""
    values = multiscale_ssim(truth, predictions)
    return [{"ssim_sum": float(np.nan_to_num(value)), FRAMES: int(np.isfinite(value))} for value in values]


SCORE = Score("ssim", "MS-SSIM", ssim_sums, lambda sums, _: divide(sums.ssim_sum, sums[FRAMES]), spatial=True)


def multiscale_ssim(truth: Image, predictions: Sequence[Image]) -> NDArray[np.float64]:
    """Return one value for each prediction. Images are VIL codes, square, with a side of 176 or more that 16 divides.

    Windows that touch missing truth are left out. The result is NaN if that leaves none at some scale.
    """
    valid = has_radar(truth)
    missing = None if valid.all() else (~valid).astype(np.float32)
    # The official script truncates to whole codes.
    images = [image.astype(np.uint8).astype(np.float32) for image in (np.where(valid, truth, 0), *predictions)]
    factors = []
    for scale in range(len(_POWERS)):
        if scale:
            images = [_halve(image) for image in images]
            missing = None if missing is None else _halve(missing)
        whole = None if missing is None else _blur(missing) == 0
        if whole is not None and not whole.any():
            return np.full(len(predictions), np.nan)
        maps = _similarities(images[0], images[1:], with_luminance=scale == len(_POWERS) - 1)
        factors.append([(each if whole is None else each[whole]).mean() for each in maps])
    return np.prod(np.maximum(np.transpose(factors), 0) ** _POWERS, axis=1)


def _similarities(truth: Images, predictions: Sequence[Images], with_luminance: bool) -> list[Images]:
    """Return each prediction's similarity to the truth in every window."""
    truth_mean = _blur(truth)
    truth_spread = _blur(truth * truth) - truth_mean * truth_mean + _C2
    maps = []
    for prediction in predictions:
        mean = _blur(prediction)
        covariance = _blur(truth * prediction) - truth_mean * mean
        similarity = (2 * covariance + _C2) / (_blur(prediction * prediction) - mean * mean + truth_spread)
        if with_luminance:
            similarity *= (2 * truth_mean * mean + _C1) / (truth_mean * truth_mean + mean * mean + _C1)
        maps.append(similarity)
    return maps


def _blur(image: Images) -> Images:
    """Return the Gaussian mean of every window that fits, as (blocks of columns, rows, columns of a block).

    Only the mean over windows is wanted in the end, so they are never put back in order.
    """
    band = _band(len(image) - _WINDOW + 1)
    span, block = band.shape
    rows = band.T @ sliding_window_view(image, span, axis=0)[::block].swapaxes(1, 2)
    return sliding_window_view(rows.reshape(-1, len(image)), span, axis=1)[:, ::block].swapaxes(0, 1) @ band


@functools.cache
def _band(windows: int) -> Images:
    """Return the (block + 10, block) matrix that filters a block of pixels. Short blocks multiply few zeros."""
    block = next(size for size in range(min(_SHORTEST_BLOCK, windows), windows + 1) if windows % size == 0)
    gaussian = np.exp(-0.5 * ((np.arange(_WINDOW) - _WINDOW // 2) / _SIGMA) ** 2)
    columns = [np.pad(gaussian / gaussian.sum(), (start, block - 1 - start)) for start in range(block)]
    return np.stack(columns, axis=1).astype(np.float32)


def _halve(image: Images) -> Images:
    rows = image[::2] + image[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) * np.float32(0.25)
