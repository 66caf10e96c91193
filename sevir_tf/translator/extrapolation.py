"""Radar extrapolation: the latest radar, moved along with its echoes. It is the baseline to beat."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, NDArray

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.data.vil import MISSING_VIL, has_radar
from sevir_tf.methods.advection import Window, advect, trace_back
from sevir_tf.methods.filters import halve_valid, one_by_one
from sevir_tf.methods.motion import MOTION_FRAMES, estimate_motion, latest_frames

_NOISE_CODES = 50.0
_MOTION_KM = 2


class LatestRadar(NamedTuple):
    """What the support frames say about the radar at minute 0. The images are (1, H, W, 1)."""

    codes: tf.Tensor
    """Each pixel's latest measurement, carried along to minute 0, and 0 where there is none."""
    known: tf.Tensor
    """1 where there is such a measurement, and 0 elsewhere."""


def coarsen(vil: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return (N, H, W, 1) VIL codes in pixels of 2 km, and the share of each pixel that is measured."""
    return halve_valid(*measured(vil))


def echo_motion(vil: tf.Tensor, minutes: tf.Tensor) -> tf.Tensor:
    """Return the velocity of the echoes in (S, H, W, 1) VIL codes at (S,) increasing `minutes`."""
    chosen = latest_frames(_coverage(vil), MOTION_FRAMES)
    excess = tf.shape(vil)[1:3] % _MOTION_KM
    padding = [[0, 0], [0, excess[0]], [0, excess[1]], [0, 0]]

    def coarse(frame: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return coarsen(tf.pad(vil[frame[0]][None], padding, constant_values=MISSING_VIL))

    codes, share = one_by_one(coarse, chosen, dtypes=(tf.float32, tf.float32))
    return estimate_motion(codes, share, tf.gather(minutes, chosen), _MOTION_KM, _NOISE_CODES)


def latest_radar(vil: tf.Tensor, minutes: tf.Tensor, velocity: tf.Tensor) -> LatestRadar:
    """Summarise (S, H, W, 1) VIL codes, which may be missing anywhere, at (S,) increasing `minutes` of at most 0."""
    window, frames = Window.of(vil, PIXEL_KM["vil"]), tf.where(_coverage(vil) > 0)[:, 0]

    def unfinished(remaining: tf.Tensor, latest: LatestRadar) -> tf.Tensor:
        return (remaining > 0) & (tf.reduce_min(latest.known) < 1)

    def fill_in(remaining: tf.Tensor, latest: LatestRadar) -> tuple[tf.Tensor, LatestRadar]:
        frame = frames[remaining - 1]
        age, then = -minutes[frame], measured(vil[frame][None])
        codes, share = tf.cond(
            age > 0, lambda: advect(*then, trace_back(velocity, age[None]), window, window), lambda: then
        )
        new = tf.cast(share > 0.5, tf.float32) * (1 - latest.known)
        filled = LatestRadar(latest.codes + new * codes, latest.known + new)
        return remaining - 1, tf.nest.map_structure(lambda now, old: tf.ensure_shape(now, old.shape), filled, latest)

    nothing = tf.zeros_like(vil[0], tf.float32)[None]
    start = tf.size(frames), LatestRadar(nothing, nothing)
    latest: LatestRadar = tf.while_loop(unfinished, fill_in, start, parallel_iterations=1)[1]
    return latest


def measured(vil: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return VIL codes with 0 where they are missing, and a mask that is 0 there and 1 elsewhere."""
    present = has_radar(vil)
    return tf.where(present, tf.cast(vil, tf.float32), 0.0), tf.cast(present, tf.float32)


def extrapolate(support_vil: ArrayLike, support_minutes: ArrayLike, lead_minutes: ArrayLike) -> NDArray[np.float32]:
    """Move each pixel's latest radar along with the echoes.

    Args:
        support_vil: (S, H, W, 1) VIL codes at 1 km, the oldest frame first. 255 and NaN are missing.
        support_minutes: (S,) times of those frames, which are at most 0.
        lead_minutes: (Q,) times to extrapolate to, on the same clock.

    Returns:
        (Q, H, W, 1) VIL codes. What flows in from outside the frame, or from where no radar is known, is 0.
    """
    arrays = (np.asarray(each, np.float32) for each in (support_vil, support_minutes, lead_minutes))
    return np.asarray(_extrapolate(*arrays))


def _coverage(vil: tf.Tensor) -> tf.Tensor:
    """Count the measured pixels of each frame."""
    return one_by_one(lambda frame: tf.reduce_sum(tf.cast(has_radar(frame), tf.int32), [1, 2, 3]), vil, dtypes=tf.int32)


def _move_latest_radar(vil: tf.Tensor, minutes: tf.Tensor, leads: tf.Tensor) -> tf.Tensor:
    velocity = echo_motion(vil, minutes)
    latest = latest_radar(vil, minutes, velocity)
    window = Window.of(vil, PIXEL_KM["vil"])

    def move(displacement: tf.Tensor) -> tf.Tensor:
        moved, share = advect(latest.codes, latest.known, displacement[None], window, window)
        return tf.where(share > 0.5, moved, 0.0)[0]

    # One frame at a time stays in the processor's cache.
    return tf.map_fn(move, trace_back(velocity, leads), parallel_iterations=1)


_extrapolate = tf.function(
    _move_latest_radar,
    input_signature=[tf.TensorSpec([None, None, None, 1]), tf.TensorSpec([None]), tf.TensorSpec([None])],
    autograph=False,
)
