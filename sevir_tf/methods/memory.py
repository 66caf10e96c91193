"""What the recommended model remembers of the support frames, and how it carries that along the flow.

For each parcel of air it keeps the latest radar, and what the satellite showed at that same time. The satellite's
change since then is the growth or decay that the radar has missed. This holds for a whole frame in an outage, and
equally for the echoes that drift into a hole. Radar is in units of `RADAR_UNIT` codes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.methods.advection import Window, move
from sevir_tf.methods.filters import halve, join_channels, split_channels, upsample
from sevir_tf.methods.regions import cell_size, cell_sums, region_sums

RECENT_FRAMES = 4
"""The satellite is remembered from this many of the latest support frames."""
REMEMBERED = 4
"""The number of the satellite network's first features that are remembered."""

_FINE_KM, _COARSE_KM = PIXEL_KM["vil"], PIXEL_KM["ir107"]
_TREND_MINUTES = 20.0
"""The trend is the change in this time."""
_FALLBACK = 1e-3
"""The weight of any other frame, which counts only where the wanted one has no infrared."""


class SupportRadar(NamedTuple):
    """The radar of the support frames, each carried to the time of the last."""

    radar: tf.Tensor
    """(S, H, W, 1) at 2 km, like `share`, which says how much of each pixel was measured."""
    share: tf.Tensor
    minutes: tf.Tensor
    last: tf.Tensor
    """The last frame at 1 km, and 0 where it is missing."""
    last_valid: tf.Tensor


class Memory(NamedTuple):
    """Images at the time of the last support frame. Each value is multiplied by how well it is known, from 0 to 1."""

    radar: tf.Tensor
    """(1, 2H, 2W, 2): the latest radar at 1 km, and how well that is known."""
    history: tf.Tensor
    """(1, H, W, C): the radar's age and trend, and the satellite's features, in the order that `recall` reads."""

    @classmethod
    def empty(cls) -> Memory:
        return cls(tf.zeros([1, 1, 1, 2]), tf.zeros([1, 1, 1, 5 + 2 * REMEMBERED]))


class Recalled(NamedTuple):
    """The memory at the times and places of some frames, as (N, H, W, 1) images at 2 km."""

    radar: tf.Tensor
    detail: tf.Tensor
    """At 1 km: what `radar` lacks once it is upsampled."""
    known: tf.Tensor
    age: tf.Tensor
    trend: tf.Tensor
    """How the echo was growing when it was last seen."""
    trend_known: tf.Tensor
    seen: tf.Tensor
    """How well the satellite is remembered. The two fields below are multiplied by it."""
    with_radar: Sequence[tf.Tensor]
    """The satellite's features when the radar last saw this air."""
    before: Sequence[tf.Tensor]
    """Their mean over the recent frames before the last."""

    @classmethod
    def nothing(cls, minutes: tf.Tensor, target: Window) -> Recalled:
        """Return what `recall` makes of an empty memory, without its work."""
        zeros, detail = (tf.zeros([tf.size(minutes), *tf.unstack(each * target.size, 2), 1]) for each in (1, 2))
        age, features = zeros + minutes[:, None, None, None], [zeros] * REMEMBERED
        return cls(zeros, detail, zeros, age, zeros, zeros, zeros, features, features)


def remember(support: SupportRadar, recent: tf.Tensor, features: tf.Tensor, seen: tf.Tensor) -> Memory:
    """Summarise the support frames.

    Args:
        support: Their radar, the oldest frame first.
        recent: The (K,) ascending indices of the frames whose satellite is remembered.
        features: (K, H, W, REMEMBERED) of the satellite network, carried to the time of the last support frame.
        seen: (K, H, W, 1), 1 where those come from infrared and 0 elsewhere.
    """
    radar, share, minutes = support.radar, support.share, support.minutes[:, None, None, None]
    # Each frame supplies what all later ones lack.
    weights = share * tf.math.cumprod(1 - share, exclusive=True, reverse=True)
    known, latest, age = (_total(weights * each) for each in (1, radar, -minutes))
    interval = minutes[1:] - minutes[:-1]
    paired = weights[1:] * share[:-1] * tf.cast(interval > 0.5, share.dtype)
    trend = _total(paired * (radar[1:] - radar[:-1]) * (_TREND_MINUTES / tf.maximum(interval, 0.5)))

    is_earlier = tf.cast(recent < recent[-1], share.dtype)[:, None, None, None]
    ever_seen, planes = tf.reduce_max(seen, 0, keepdims=True), split_channels(features)
    history = [known, age, trend, _total(paired), ever_seen]
    for wanted in (tf.gather(weights, recent), is_earlier):
        shares = (wanted + _FALLBACK) * seen
        shares *= tf.math.divide_no_nan(ever_seen, _total(shares))
        history += [_total(shares * plane) for plane in planes]

    lacking = 1 - support.last_valid
    fine = [support.last + lacking * upsample(latest), support.last_valid + lacking * upsample(known)]
    return Memory(join_channels(fine), join_channels(history))


def recall(memory: Memory, corner: tf.Tensor, displacement: tf.Tensor, minutes: tf.Tensor, target: Window) -> Recalled:
    """Carry a memory that starts at `corner` by the `displacement` of (N,) later `minutes`, to a window at 2 km."""
    fine = Window(_FINE_KM, target.size * _COARSE_KM, target.corner)
    sharp, sharp_known = move(memory.radar, displacement, Window.of(memory.radar, _FINE_KM, corner), fine)
    radar, known = halve(sharp), halve(sharp_known)
    # Unknown pixels hold 0, and the step down to them must not count as detail.
    detail = sharp - sharp_known * tf.math.divide_no_nan(upsample(radar), upsample(known))

    source = Window.of(memory.history, _COARSE_KM, corner)
    age_known, age, trend, trend_known, seen, *features = move(memory.history, displacement, source, target)
    age = tf.stop_gradient(tf.math.divide_no_nan(age, age_known)) + minutes[:, None, None, None]
    trend, trend_known, seen = map(tf.stop_gradient, (trend, trend_known, seen))
    radar = tf.math.divide_no_nan(radar, known)
    return Recalled(radar, detail, known, age, trend, trend_known, seen, features[:REMEMBERED], features[REMEMBERED:])


def restlessness(memory: Memory) -> tf.Tensor:
    """Return the share by which the echoes around each cell changed in 5 minutes, beyond their motion."""
    radar, history = halve(memory.radar[..., :1]), tf.stop_gradient(memory.history)
    trend, trend_known = history[..., 2:3], history[..., 3:4]
    change, echo = (region_sums(cell_sums(each, cell_size(radar))) for each in (trend**2, trend_known * radar**2))
    return tf.minimum(tf.sqrt(change / (echo + 1)) * 5 / _TREND_MINUTES, 1)


def _total(frames: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(frames, 0, keepdims=True)
