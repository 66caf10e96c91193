"""The estimator behind the figures on motion in docs/simulator.md. It takes real events as well as simulated ones."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

BLOCK, REACH, LAG = 24, 16, 2  # 48 km, 32 km and 10 minutes


def motion(vil, ir107, frames=range(0, 47, 6)):
    """The speed of the clouds and the spread of the echoes' velocities, both as shares of the echoes' speed.

    The images are (rows, columns, frames), as stored. Both figures are NaN for an event with too little rain.
    """
    vil = vil[::2, ::2].clip(31)
    figures = []
    for frame in frames:
        corners = range(REACH, len(vil) - BLOCK - REACH + 1, BLOCK * 2 // 3)
        rainy = [(y, x) for y in corners for x in corners if (vil[y:, x:, frame][:BLOCK, :BLOCK] >= 74).mean() > 0.05]
        if len(rainy) < 8:
            continue
        echoes, clouds = (np.array([_shift(images, frame, *corner) for corner in rainy]) for images in (vil, ir107))
        echo_speed, cloud_speed = (np.hypot(*shifts.T).mean() for shifts in (echoes, clouds))
        figures.append([cloud_speed / echo_speed, np.sqrt(echoes.var(axis=0).sum()) / echo_speed])
    return np.median(figures, axis=0) if figures else np.full(2, np.nan)


def _shift(images, frame, y, x):
    """Where a block correlates best with the later frame, in pixels from its own place."""
    block = images[y : y + BLOCK, x : x + BLOCK, frame].astype(float)
    area = images[y - REACH : y + BLOCK + REACH, x - REACH : x + BLOCK + REACH, frame + LAG].astype(float)
    mean, square = (_block_means(_block_means(area**power).T).T for power in (1, 2))
    score = signal.correlate(area, block - block.mean(), "valid", "fft") / np.sqrt((square - mean**2).clip(1))
    row, column = np.unravel_index(score[1:-1, 1:-1].argmax(), (2 * REACH - 1,) * 2)
    near = score[row : row + 3, column : column + 3]
    return np.array([row + _vertex(*near[:, 1]), column + _vertex(*near[1])]) + 1 - REACH


def _block_means(image):
    return sliding_window_view(image, BLOCK, axis=0).mean(axis=-1)


def _vertex(before, peak, after):
    return np.clip((after - before) / (2 * (2 * peak - before - after) + 1e-9), -0.5, 0.5)
