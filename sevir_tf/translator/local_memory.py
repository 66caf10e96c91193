"""Building the recommended model's memory for a scene of any size, one tile at a time."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.methods.advection import Window, advect, reach_km, trace_back
from sevir_tf.methods.filters import one_by_one
from sevir_tf.methods.memory import Memory, SupportRadar, remember
from sevir_tf.methods.parallax import shift
from sevir_tf.methods.ridge import RADAR_UNIT
from sevir_tf.methods.tiles import STEP_KM, Tile, in_tiles
from sevir_tf.translator.extrapolation import coarsen, measured
from sevir_tf.translator.local_fit import RecentSatellite

_SATELLITE_KM = PIXEL_KM["ir107"]

Reader = Callable[[Tile, tf.Tensor], Sequence[tf.Tensor]]
"""Returns the values and the validity, at 2 km, of a part of one of some frames."""


def remember_scene(
    vil: tf.Tensor,
    minutes: tf.Tensor,
    velocity: tf.Tensor,
    recent: RecentSatellite,
    parallax: tf.Tensor,
    keeps_radar: bool,
) -> Memory:
    """Summarise (S, H, W, 1) VIL codes, which may be missing anywhere, at (S,) increasing `minutes` of at most 0."""
    displacement, kept = trace_back(velocity, -minutes), 1.0 if keeps_radar else 0.0

    def read_radar(tile: Tile, number: tf.Tensor) -> Sequence[tf.Tensor]:
        return coarsen(tile.cut(vil, number))

    def read_satellite(tile: Tile, number: tf.Tensor) -> Sequence[tf.Tensor]:
        return [shift(tile.cut(each, number), tile.cut(parallax)) for each in (recent.features, recent.seen)]

    def carry(read: Reader, frames: tf.Tensor, tile: Tile) -> tuple[tf.Tensor, tf.Tensor]:
        """Move each of the support `frames` from upwind into the tile, to the time of the last."""
        target = Window(_SATELLITE_KM, (tile.stop - tile.start) // _SATELLITE_KM, tf.zeros([1, 2]))

        def of_frame(number: tf.Tensor, frame: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            upwind = tile.widened(reach_km(velocity, -minutes[frame[0]]))
            images, valid = read(upwind, number[0])
            source = Window.of(images, _SATELLITE_KM, upwind.corner_from(tile))
            return advect(images, valid, tile.cut(displacement, frame[0]), source, target)

        return one_by_one(of_frame, tf.range(tf.size(frames)), frames, dtypes=(tf.float32, tf.float32))

    def of_tile(tile: Tile) -> Memory:
        codes, share = carry(read_radar, tf.range(tf.size(minutes)), tile)
        last, last_valid = measured(tile.cut(vil, tf.size(minutes) - 1))
        radar = SupportRadar(codes / RADAR_UNIT, kept * share, minutes, kept * last / RADAR_UNIT, kept * last_valid)
        return remember(radar, recent.frames, *carry(read_satellite, recent.frames, tile))

    return in_tiles(of_tile, tf.shape(vil)[1:3], STEP_KM, Memory(tf.float32, tf.float32))
