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

    def widened(self, km: tf.Tensor | float) -> Tile:
        """Return this tile with a margin of at least `km`, as far as the scene goes."""
        margin = STEP_KM * tf.cast(tf.math.ceil(km / STEP_KM), tf.int32)
        return Tile(tf.maximum(self.start - margin, 0), tf.minimum(self.stop + margin, self.scene), self.scene)

    def within(self, outer: Tile) -> Tile:
        """Return this tile as a part of `outer`, taken as a scene of its own."""
        return Tile(self.start - outer.start, self.stop - outer.start, outer.stop - outer.start)

    def corner_from(self, other: Tile) -> tf.Tensor:
        """Return the (1, 2) km from the corner of `other` to that of this tile."""
        return tf.cast(self.start - other.start, tf.float32)[None]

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

    shapes: list[list[int | None]] = []

    def add_tile(number: tf.Tensor, *wholes: tf.Tensor) -> tuple[tf.Tensor, ...]:
        start = tf.stack([number // counts[1], number % counts[1]]) * sides
        tile = Tile(start, tf.minimum(start + sides, scene), scene)
        wide = tile.widened(margin_km)
        parts = [tile.within(wide).cut(images) for images in tf.nest.flatten(function(wide))]
        shapes[:] = [[part.shape[0], None, None, part.shape[3]] for part in parts]
        return number + 1, *(_paste(whole, part, tile) for whole, part in zip(wholes, parts, strict=True))

    # Two tiles at a time keep the cores busy through the operations that cannot be divided among them.
    nothing = [tf.zeros([0, 0, 0, 0], dtype) for dtype in tf.nest.flatten(dtypes)]
    _, *wholes = tf.while_loop(
        lambda number, *_: number < tf.reduce_prod(counts),
        add_tile,
        (0, *nothing),
        (tf.TensorShape([]), *[tf.TensorShape([None] * 4)] * len(nothing)),
        parallel_iterations=2,
    )
    return tf.nest.pack_sequence_as(dtypes, [tf.ensure_shape(*pair) for pair in zip(wholes, shapes, strict=True)])


def _paste(whole: tf.Tensor, part: tf.Tensor, tile: Tile) -> tf.Tensor:
    """Write a tile's `part` into the images of the `whole` scene, which are empty before the first tile.

    TensorFlow does this in place, whereas joining the tiles at the end would hold a large map three times.
    """
    frames, height, width, channels = tf.unstack(tf.shape(part), 4)
    pixels, km = tf.stack([height, width]), tile.stop - tile.start
    size, corner = pixels * tile.scene // km, pixels * tile.start // km

    def paste() -> tf.Tensor:
        # The unit of writing is a piece of one row that is a step long, or a single pixel if those are longer.
        length = tf.maximum(width * STEP_KM // km[1], 1)
        rows = tf.range(frames)[:, None, None] * size[0] + corner[0] + tf.range(height)[:, None]
        pieces = (rows * size[1] + corner[1]) // length + tf.range(width // length)
        shape = [frames, size[0], size[1], channels]
        so_far = tf.cond(tf.size(whole) > 0, lambda: whole, lambda: tf.zeros(shape, part.dtype))
        target, updates = (tf.reshape(each, [-1, length * channels]) for each in (so_far, part))
        return tf.reshape(tf.tensor_scatter_nd_update(target, tf.reshape(pieces, [-1, 1]), updates), shape)

    return tf.cond(tf.reduce_all(km == tile.scene), lambda: part, paste)
