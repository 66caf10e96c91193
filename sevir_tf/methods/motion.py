"""Dense motion from a few frames, by coarse-to-fine Lucas-Kanade.

Lengths are in km and times in minutes. A vector is (along rows, along columns).
"""

import tensorflow as tf

from sevir_tf.methods.advection import CELL_KM, Window, move
from sevir_tf.methods.filters import blur, join_channels, split_channels

MOTION_FRAMES = 4
"""Motion is taken from this many of the latest frames."""

_LEVELS_KM = (16, 16, 8, 4, 2)
"""The pixel size of each iteration. The first finds movements of up to about 30 km from one frame to the next."""
_WINDOW = ((12.0, 1.0), (48.0, 0.1), (160.0, 0.003))
"""The (standard deviation in km, weight) of the Gaussians that make up the window. The wide ones fill in clear air."""
_PULL_TO_REST = 1e-8
"""Where nothing is within the window's reach, nothing moves."""
_FADE_MINUTES = 20.0


def estimate_motion(frames: tf.Tensor, valid: tf.Tensor, minutes: tf.Tensor, pixel_km: int, noise: float) -> tf.Tensor:
    """Find the steady velocity field that carries each of the latest frames to the next.

    Args:
        frames: (N, H, W, 1) finite values, the oldest frame first. One frame alone gives no motion.
        valid: (N, H, W, 1), 1 where a frame holds a measurement and 0 elsewhere.
        minutes: (N,) increasing times of the frames.
        pixel_km: The side of a pixel, which is 2 or 4.
        noise: A difference between neighbouring pixels that is too small to follow, in the frames' unit.

    Returns:
        (1, rows, columns, 2) velocities in km a minute, for cells of `CELL_KM` that cover the frames.
    """
    frames, valid, minutes = (each[-MOTION_FRAMES:] for each in (frames, valid, minutes))
    excess = -tf.shape(frames)[1:3] % (CELL_KM // pixel_km)
    padding = [[0, 0], [0, excess[0]], [0, excess[1]], [0, 0]]
    masked = tf.pad(join_channels([frames * valid, valid]), padding)
    cells = tf.shape(masked)[1:3] // (CELL_KM // pixel_km)

    def refine(velocity: tf.Tensor, level_km: tf.Tensor) -> tf.Tensor:
        def at_level(frame: tf.Tensor) -> tf.Tensor:
            return blur(tf.image.resize(masked[frame][None], cells * (CELL_KM // level_km), "area"), 0.7)

        # One pair of frames at a time, since the finest level of a large map takes much memory.
        def add_pair(frame: tf.Tensor, earlier: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, ...]:
            later, interval = tf.ensure_shape(at_level(frame), earlier.shape), minutes[frame] - minutes[frame - 1]
            constraints = _constraints(earlier, later, interval, velocity, tf.cast(level_km, tf.float32), noise)
            weight = tf.exp((minutes[frame] - minutes[-1]) / _FADE_MINUTES)
            return frame + 1, later, total + weight * tf.image.resize(constraints, cells, "area")

        start = 1, at_level(0), tf.zeros([1, cells[0], cells[1], 5])
        total = tf.while_loop(lambda frame, *_: frame < tf.size(minutes), add_pair, start, parallel_iterations=1)[2]
        return tf.ensure_shape(_solve(total, velocity), velocity.shape)

    at_rest = tf.zeros([1, cells[0], cells[1], 2])
    return tf.foldl(refine, tf.constant([km for km in _LEVELS_KM if km >= pixel_km]), at_rest, parallel_iterations=1)


def latest_frames(coverage: tf.Tensor, count: tf.Tensor | int) -> tf.Tensor:
    """Return the indices of at most `count` latest frames whose (N,) `coverage` is at least half of the best."""
    return tf.where(2 * coverage >= tf.reduce_max(coverage))[-count:, 0]


def _constraints(
    earlier: tf.Tensor, later: tf.Tensor, interval: tf.Tensor, velocity: tf.Tensor, pixel_km: tf.Tensor, noise: float
) -> tf.Tensor:
    """Return the five terms of each pixel's normal equations for a correction to `velocity`.

    The two frames are (1, H, W, 2): the values times their coverage, and the coverage.
    """
    window = Window.of(later, pixel_km)
    moved, moved_coverage = move(earlier, velocity * interval, window, window)
    frame, coverage = split_channels(later)
    moved, frame = tf.math.divide_no_nan(moved, moved_coverage), tf.math.divide_no_nan(frame, coverage)
    mean = tf.pad(moved + frame, [[0, 0], [1, 1], [1, 1], [0, 0]], "SYMMETRIC") / 2
    along_rows = (mean[:, 2:, 1:-1] - mean[:, :-2, 1:-1]) / 2
    along_columns = (mean[:, 1:-1, 2:] - mean[:, 1:-1, :-2]) / 2
    change = moved - frame

    # The edge of the radar's range must not look like an echo's, and growth or decay must not look like motion.
    weight = tf.square(tf.square(moved_coverage * coverage)) / (noise**2 + along_rows**2 + along_columns**2 + change**2)
    change *= tf.math.divide_no_nan(pixel_km, interval)
    pairs = [(along_rows, along_rows), (along_rows, along_columns), (along_columns, along_columns)]
    pairs += [(along_rows, change), (along_columns, change)]
    return join_channels([weight * first * second for first, second in pairs])


def _solve(constraints: tf.Tensor, velocity: tf.Tensor) -> tf.Tensor:
    """The least-squares velocity of each cell, from the constraints in the window around it."""
    rr, rc, cc, r, c = tf.unstack(constraints, 5, -1)
    along_rows, along_columns = tf.unstack(velocity, 2, -1)
    # As equations for the whole velocity, not for the correction, they hold for neighbouring cells too.
    terms = [rr, rc, cc, r + rr * along_rows + rc * along_columns, c + rc * along_rows + cc * along_columns]
    stacked = tf.stack(terms, -1)
    summed = tf.add_n([weight * blur(stacked, km / CELL_KM) for km, weight in _WINDOW])
    rr, rc, cc, r, c = tf.unstack(summed, 5, -1)
    # A straight edge says nothing about motion along it.
    ridge = _PULL_TO_REST + 1e-3 * (rr + cc)
    rr, cc = rr + ridge, cc + ridge
    return tf.stack([cc * r - rc * c, rr * c - rc * r], -1) / (rr * cc - rc**2)[..., None]
