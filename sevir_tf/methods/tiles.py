"""Computing on a large scene one tile at a time, so that the working memory does not grow with the scene.

Images are (N, H, W, C), and each covers the whole scene, so the size of its pixels follows from its shape.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

STEP_KM = 32
"""The sides of a scene and the edges of its tiles are multiples of this, which every grid's pixels divide."""
TILE_KM = 768
"""The longest side of a tile, without its margin."""


class Tile(NamedTuple):
    """A rectangle in a scene. Each field is (2,) whole km, along rows and columns."""

    start: tf.Tensor
    stop: tf.Tensor
    scene: tf.Tensor

    def widened(self, km: tf.Tensor | float) -> "Tile":
        """Return this tile with a margin of at least `km`, as far as the scene goes."""
        margin = STEP_KM * tf.cast(tf.math.ceil(km / STEP_KM), tf.int32)
        return Tile(tf.maximum(self.start - margin, 0), tf.minimum(self.stop + margin, self.scene), self.scene)

    def within(self, outer: "Tile") -> "Tile":
        """Return this tile as a part of `outer`, taken as a scene of its own."""
        return Tile(self.start - outer.start, self.stop - outer.start, outer.stop - outer.start)

    def cut(self, images: tf.Tensor, frame: tf.Tensor | None = None) -> tf.Tensor:
        """Return the part of `images`, or of one `frame` of them, that covers this tile.

        A single pixel stands for any part of the scene.
        """
        size = tf.shape(images)[1:3]
        start, stop = self.start * size // self.scene, -(-self.stop * size // self.scene)
        first = 0 if frame is None else tf.cast(frame, tf.int32)
        count, frames = (-1, images.shape[0]) if frame is None else (1, 1)
        part = tf.slice(images, [first, start[0], start[1], 0], [count, stop[0] - start[0], stop[1] - start[1], -1])
        return tf.ensure_shape(part, [frames, None, None, images.shape[3]])


def in_tiles(function: Callable[[Tile], Any], scene: tf.Tensor, margin_km: tf.Tensor | float, dtypes: Any) -> Any:
    """Call `function` on each tile of a scene, with a margin, and join what it returns without the margins.

    Args:
        function: Returns a nest of images that cover the tile which it is given.
        scene: The scene's (2,) sides in km.
        margin_km: How far the result at a pixel depends on its surroundings. With enough, tiles leave no trace.
        dtypes: The nest of the results' number types.
    """
    counts = -(-scene // TILE_KM)
    sides = STEP_KM * -(-scene // (counts * STEP_KM))
    counts = -(-scene // sides)

    def compute(number: tf.Tensor) -> Any:
        start = tf.stack([number // counts[1], number % counts[1]]) * sides
        tile = Tile(start, tf.minimum(start + sides, scene), scene)
        wide = tile.widened(margin_km)

        def to_full_size(images: tf.Tensor) -> tf.Tensor:
            core = tile.within(wide).cut(images)
            size = tf.shape(core)[1:3]
            lacking = size * sides // (tile.stop - start) - size
            return tf.pad(core, [[0, 0], [0, lacking[0]], [0, lacking[1]], [0, 0]])

        return tf.nest.map_structure(to_full_size, function(wide))

    def join(tiles: tf.Tensor) -> tf.Tensor:
        _, frames, height, width, channels = tf.unstack(tf.shape(tiles), 5)
        grid = tf.transpose(tf.reshape(tiles, [counts[0], counts[1], frames, height, -1]), [2, 0, 3, 1, 4])
        joined = tf.reshape(grid, [frames, counts[0] * height, counts[1] * width, channels])
        whole = Tile(tf.zeros_like(scene), scene, counts * sides).cut(joined)
        return tf.ensure_shape(whole, [tiles.shape[1], None, None, tiles.shape[4]])

    # Two tiles at a time keep the cores busy through the operations that cannot be divided among them.
    numbers = tf.range(tf.reduce_prod(counts))
    return tf.nest.map_structure(join, tf.map_fn(compute, numbers, fn_output_signature=dtypes, parallel_iterations=2))
