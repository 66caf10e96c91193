"""Radar extrapolation: the latest radar, moved along with its echoes. It is the baseline, and an input of the model."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, NDArray

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.data.vil import has_radar
from sevir_tf.methods.advection import Window, advect, trace_back
from sevir_tf.methods.motion import estimate_motion

_NOISE_CODES = 50.0


class LatestRadar(NamedTuple):
    """What the support frames say about the radar at minute 0. The images are (1, H, W, 1)."""

    velocity: tf.Tensor
    """The echoes' motion, as `estimate_motion` returns it."""
    codes: tf.Tensor
    """Each pixel's latest measurement, carried along to minute 0, and 0 where there is none."""
    known: tf.Tensor
    """1 where there is such a measurement, and 0 elsewhere."""
    age: tf.Tensor
    """The minutes since it was made."""


def latest_radar(vil: tf.Tensor, minutes: tf.Tensor) -> LatestRadar:
    """Summarise (S, H, W, 1) VIL codes, which may be missing anywhere, at (S,) increasing `minutes` of at most 0."""
    present = has_radar(vil)
    codes, valid = tf.where(present, vil, 0.0), tf.cast(present, tf.float32)
    # Empty frames go first, so that the motion comes from the latest ones that have radar.
    order = tf.argsort(tf.reduce_max(valid, [1, 2, 3]), stable=True)
    codes, valid, minutes = (tf.gather(each, order) for each in (codes, valid, minutes))
    velocity = estimate_motion(codes, valid, minutes, PIXEL_KM["vil"], _NOISE_CODES)
    window = Window.of(codes, PIXEL_KM["vil"])

    def unfinished(frame: tf.Tensor, latest: LatestRadar) -> tf.Tensor:
        return (frame >= 0) & (tf.reduce_min(latest.known) < 1)

    def fill_from(frame: tf.Tensor, latest: LatestRadar) -> tuple[tf.Tensor, LatestRadar]:
        age = -minutes[frame]
        moved, share = advect(codes[frame][None], valid[frame][None], trace_back(velocity, age[None]), window, window)
        new = tf.ensure_shape(tf.cast(share > 0.5, tf.float32), latest.known.shape) * (1 - latest.known)
        return frame - 1, LatestRadar(velocity, latest.codes + new * moved, latest.known + new, latest.age + new * age)

    nothing = tf.zeros_like(codes[0])[None]
    start = tf.shape(codes)[0] - 1, LatestRadar(velocity, nothing, nothing, nothing)
    latest: LatestRadar = tf.while_loop(unfinished, fill_from, start, parallel_iterations=1)[1]
    return latest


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


def _move_latest_radar(vil: tf.Tensor, minutes: tf.Tensor, leads: tf.Tensor) -> tf.Tensor:
    latest = latest_radar(vil, minutes)
    window = Window.of(vil, PIXEL_KM["vil"])

    def move(displacement: tf.Tensor) -> tf.Tensor:
        moved, share = advect(latest.codes, latest.known, displacement[None], window, window)
        return tf.where(share > 0.5, moved, 0.0)[0]

    # One frame at a time stays in the processor's cache.
    return tf.map_fn(move, trace_back(latest.velocity, leads), parallel_iterations=1)


_extrapolate = tf.function(
    _move_latest_radar,
    input_signature=[tf.TensorSpec([None, None, None, 1]), tf.TensorSpec([None]), tf.TensorSpec([None])],
    autograph=False,
)
