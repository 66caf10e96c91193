"""Semi-Lagrangian advection: each pixel takes its value from where the flow came from.

Lengths are in km from the corner of the scene, and times in minutes. A vector is (along rows, along columns).
"""

from typing import NamedTuple

import tensorflow as tf

from sevir_tf.methods.filters import channels_first, join_channels, split_channels

CELL_KM = 16
"""Velocities and displacements are smooth, so they are held for cells of this size and interpolated between them."""

_TRAJECTORY_STEPS = 4


class Window(NamedTuple):
    """Where the pixels of some images lie in the scene."""

    pixel_km: tf.Tensor | float
    size: tf.Tensor
    """The numbers of rows and columns."""
    corner: tf.Tensor
    """(N, 2) km, or (1, 2) if all images have the same."""

    @classmethod
    def of(cls, images: tf.Tensor, pixel_km: tf.Tensor | float, corner: tf.Tensor | None = None) -> Window:
        """The window of (N, H, W, C) images, which by default start at the scene's corner."""
        return cls(pixel_km, tf.shape(images)[1:3], tf.zeros([1, 2]) if corner is None else corner)

    def centres(self, axis: int) -> tf.Tensor:
        """The (N, H) positions of the rows for axis 0, or the (N, W) positions of the columns for axis 1."""
        return self.corner[:, axis, None] + (tf.range(self.size[axis], dtype=tf.float32) + 0.5) * self.pixel_km


def trace_back(velocity: tf.Tensor, minutes: tf.Tensor) -> tf.Tensor:
    """Return how far the air that is now in each cell has come in each of (N,) `minutes`, as (N, rows, columns, 2) km.

    `velocity` is (1, rows, columns, 2) km a minute. Beyond the scene, the flow is taken to be that at its edge.
    """
    cells = Window.of(velocity, CELL_KM)
    last = tf.cast(cells.size - 1, tf.float32)
    interval = minutes[:, None, None, None] / _TRAJECTORY_STEPS

    def step(state: tuple[tf.Tensor, tf.Tensor], _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        travelled, previous_step = state
        midpoint = (travelled + previous_step / 2) / CELL_KM
        rows = cells.centres(0)[:, :, None] / CELL_KM - 0.5 - midpoint[..., 0]
        columns = cells.centres(1)[:, None] / CELL_KM - 0.5 - midpoint[..., 1]
        inside = tf.clip_by_value(rows, 0.0, last[0]), tf.clip_by_value(columns, 0.0, last[1])
        this_step = tf.ensure_shape(interval * join_channels(_sample(velocity, *inside)), previous_step.shape)
        return travelled + this_step, this_step

    first_step = interval * velocity
    return tf.foldl(step, tf.range(_TRAJECTORY_STEPS), (tf.zeros_like(first_step), first_step))[0]


def reach_km(velocity: tf.Tensor, minutes: tf.Tensor) -> tf.Tensor:
    """Return how far from a place, along either axis, lies all that `minutes` of this flow can bring to it."""
    return tf.reduce_max(tf.abs(velocity)) * minutes + 2 * CELL_KM


def advect(
    images: tf.Tensor, valid: tf.Tensor, displacement: tf.Tensor, source: Window, target: Window
) -> tuple[tf.Tensor, tf.Tensor]:
    """Move images, with bilinear interpolation between their valid pixels.

    Args:
        images: (N, H, W, C) finite values in the window `source`, or (1, H, W, C) to move one image N times.
        valid: Like `images` with one channel: 1 where they hold a value, 0 where they do not, or a share between.
        displacement: (N, rows, columns, 2) km for the cells of the whole scene, as `trace_back` returns it.
        source: Where the images lie.
        target: The pixels to compute.

    Returns:
        The (N, h, w, C) moved images and their (N, h, w, 1) validity. Both are 0 for what comes from outside.
    """
    weighted = join_channels([*(channel * valid for channel in split_channels(images)), valid])
    *moved, moved_valid = move(weighted, displacement, source, target)
    return join_channels([tf.math.divide_no_nan(channel, moved_valid) for channel in moved]), moved_valid


def move(images: tf.Tensor, displacement: tf.Tensor, source: Window, target: Window) -> list[tf.Tensor]:
    """Do what `advect` does for images that are valid everywhere, and return each channel as (N, h, w, 1)."""
    rows, columns = target.centres(0), target.centres(1)
    cells = tf.shape(displacement)
    by_row, by_column = _interpolation(rows, cells[1]), _interpolation(columns, cells[2])
    positions = []
    for axis, centres in enumerate([rows[:, :, None], columns[:, None]]):
        travelled = tf.matmul(by_row @ displacement[..., axis], by_column, transpose_b=True)
        positions.append((centres - source.corner[:, axis, None, None] - travelled) / source.pixel_km - 0.5)
    return _sample(images, *positions)


def _interpolation(positions: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
    """The (N, pixels, cells) weights that interpolate linearly from the cells' centres to (N, pixels) positions."""
    index = tf.clip_by_value(positions / CELL_KM - 0.5, 0.0, tf.cast(cells - 1, tf.float32))
    return tf.nn.relu(1 - tf.abs(index[..., None] - tf.range(cells, dtype=tf.float32)))


def _sample(images: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> list[tf.Tensor]:
    """Interpolate each channel of (N or 1, H, W, C) images at (N, h, w) fractional indices. Outside they are 0."""
    count, height, width, _ = tf.unstack(tf.shape(images), 4)
    rows = tf.clip_by_value(rows + 1, 0.0, tf.cast(height + 1, tf.float32))
    columns = tf.clip_by_value(columns + 1, 0.0, tf.cast(width + 1, tf.float32))
    top, left = tf.floor(rows), tf.floor(columns)
    down, right = (tf.cast(share, images.dtype) for share in (rows - top, columns - left))
    stride = width + 3
    first = tf.cast(top, tf.int32) * stride + tf.cast(left, tf.int32)
    first += tf.range(count)[:, None, None] * (height + 3) * stride
    pixels = tf.reshape(tf.pad(images, [[0, 0], [1, 2], [1, 2], [0, 0]]), [-1, images.shape[-1]])

    # A gather costs the same for any number of channels. Arithmetic is faster once they are the first axis.
    top_left, top_right, bottom_left, bottom_right = (
        channels_first(tf.gather_nd(pixels, tf.expand_dims(first + step, -1))) for step in (0, 1, stride, stride + 1)
    )
    upper = top_left + right * (top_right - top_left)
    lower = bottom_left + right * (bottom_right - bottom_left)
    return tf.unstack(tf.expand_dims(upper + down * (lower - upper), -1), images.shape[-1])
