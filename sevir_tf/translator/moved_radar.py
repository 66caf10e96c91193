"""What the recommended model remembers of the support radar, and how it carries that to a later frame."""

from typing import NamedTuple

import tensorflow as tf

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.methods.advection import Window, advect, reach_km, trace_back
from sevir_tf.methods.blending import MovedRadar, Satellite
from sevir_tf.methods.filters import pool_valid, upsample
from sevir_tf.methods.regions import at_pixels, cell_size, cell_sums, region_sums
from sevir_tf.methods.ridge import RADAR_UNIT
from sevir_tf.methods.tiles import Tile, in_tiles
from sevir_tf.translator.extrapolation import LatestRadar, echo_motion, latest_radar, measured

_FINE_KM, _COARSE_KM = PIXEL_KM["vil"], PIXEL_KM["ir107"]
_TREND_MINUTES = 20.0
"""The trend is the change in this time."""


class RadarMemory(NamedTuple):
    """The whole scene at the time of the last support frame. The fields are those of `MovedRadar`."""

    velocity: tf.Tensor
    radar: tf.Tensor
    """(1, H, W, 1) at 1 km, like `known`."""
    known: tf.Tensor
    history: tf.Tensor
    """At 2 km, the channels `age`, `trend` and `trend_known`."""
    history_known: tf.Tensor
    restlessness: tf.Tensor
    """It has a value for each cell of `methods.regions`."""

    @classmethod
    def empty(cls) -> "RadarMemory":
        nothing = tf.zeros([1, 1, 1, 1])
        return cls(tf.zeros([1, 1, 1, 2]), nothing, nothing, tf.zeros([1, 1, 1, 3]), nothing, nothing)


def remember_radar(vil: tf.Tensor, minutes: tf.Tensor) -> RadarMemory:
    """Summarise (S, H, W, 1) VIL codes, which may be missing anywhere, at (S,) increasing `minutes` of at most 0."""
    velocity, followed = echo_motion(vil, minutes)

    def of_tile(tile: Tile) -> LatestRadar:
        return latest_radar(tile.cut(vil), minutes, tile.cut(velocity))

    latest = in_tiles(of_tile, tf.shape(vil)[1:3], reach_km(velocity, -minutes[0]), LatestRadar(*[tf.float32] * 3))
    latest = LatestRadar(*(tf.ensure_shape(each, [1, *vil.shape[1:]]) for each in latest))
    radar = latest.codes / RADAR_UNIT
    (now, known), (age, _) = (pool_valid(each, latest.known, _COARSE_KM) for each in (radar, latest.age))

    # With a single frame this is that frame, and no time has passed in which to see a trend.
    previous = followed[-2:][0]
    previous_age, window = -minutes[previous], Window.of(now, _COARSE_KM)
    displacement = trace_back(velocity, previous_age[None])
    before, seen = advect(*coarse_radar(vil[previous][None]), displacement, window, window)
    interval = previous_age - age
    trend_known = seen * known * tf.cast(interval > 0.5, tf.float32)
    trend = trend_known * (now - before) * _TREND_MINUTES / tf.maximum(interval, 0.5)
    change, echo = (region_sums(cell_sums(each, cell_size(now))) for each in (trend**2, trend_known * now**2))
    restlessness = tf.sqrt(change / (echo + 1)) * 5 / _TREND_MINUTES
    history = tf.concat([age, trend, trend_known], -1)
    return RadarMemory(velocity, radar, latest.known, history, known, tf.minimum(restlessness, 1))


def move_radar(memory: RadarMemory, frames: Satellite) -> MovedRadar:
    """Carry the remembered radar to the times and places of `frames`."""
    displacement = trace_back(memory.velocity, frames.minutes)
    coarse = Window.of(frames.valid, _COARSE_KM, frames.corners)
    fine = Window(_FINE_KM, coarse.size * _COARSE_KM, frames.corners)
    sharp, sharp_known = advect(memory.radar, memory.known, displacement, Window.of(memory.radar, _FINE_KM), fine)
    radar, known = pool_valid(sharp, sharp_known, _COARSE_KM)
    source = Window.of(memory.history, _COARSE_KM)
    history, _ = advect(memory.history, memory.history_known, displacement, source, coarse)
    age, trend, trend_known = tf.split(history, 3, -1)
    # Unknown pixels hold 0, and the step down to them must not count as detail.
    detail = (sharp - tf.math.divide_no_nan(upsample(radar * known), upsample(known))) * sharp_known
    restlessness = at_pixels(memory.restlessness, radar)
    age += frames.minutes[:, None, None, None]
    return MovedRadar(memory.velocity, radar, detail, known, age, trend, trend_known, restlessness)


def coarse_radar(vil: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return (N, H, W, 1) VIL codes in the model's unit on the satellite's grid, and the share that is measured."""
    codes, share = pool_valid(*measured(vil), _COARSE_KM)
    return codes / RADAR_UNIT, share
