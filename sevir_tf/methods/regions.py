"""Sums over the region around each place, so that every storm of a large scene gets a fit of its own.

A scene is divided into cells, whose sums are (1, rows, columns, C). Along a side that is no longer than a region there
is a single cell, so a small scene has one fit. Images are on the satellite's grid.
"""

import tensorflow as tf

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.methods.tiles import STEP_KM

REGION_CELLS = 13
"""A region is a square of 416 km around a cell, moved inwards where it would leave the scene."""

_CELL_PIXELS = STEP_KM // PIXEL_KM["ir107"]


def cell_size(images: tf.Tensor) -> tf.Tensor:
    """Return the (2,) pixels to a cell's sides, in the scene that (N, H, W, C) `images` cover."""
    size = tf.shape(images)[1:3]
    return tf.where(size > REGION_CELLS * _CELL_PIXELS, _CELL_PIXELS, size)


def by_cell(images: tf.Tensor, cell: tf.Tensor) -> tf.Tensor:
    """Rearrange (N, H, W, C) images into (N, rows, columns, pixels of a cell, C)."""
    count, height, width, _ = tf.unstack(tf.shape(images), 4)
    rows, columns, channels = height // cell[0], width // cell[1], images.shape[-1]
    blocks = tf.transpose(tf.reshape(images, [count * rows, cell[0], columns, cell[1] * channels]), [0, 2, 1, 3])
    return tf.reshape(blocks, [count, rows, columns, cell[0] * cell[1], channels])


def cell_sums(images: tf.Tensor, cell: tf.Tensor) -> tf.Tensor:
    """Sum (N, H, W, C) images over the frames and over each cell."""
    return tf.reduce_sum(by_cell(images, cell), [0, 3])[None]


def region_sums(sums: tf.Tensor) -> tf.Tensor:
    """Add up the cells' `sums` over the region around each cell."""
    rows, columns = (tf.cast(_regions(tf.shape(sums)[axis]), sums.dtype) for axis in (1, 2))
    return tf.einsum("xj,nyjc->nyxc", columns, tf.einsum("yi,nijc->nyjc", rows, sums))


def at_pixels(values: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
    """Interpolate the cells' `values` to the pixels of `images`. A single cell stays one, and broadcasts."""
    if values.shape[1:3] == (1, 1):
        return values
    size = tf.where(tf.shape(values)[1:3] > 1, tf.shape(images)[1:3], 1)
    return tf.cast(tf.image.resize(values, size), values.dtype)


def _regions(cells: tf.Tensor) -> tf.Tensor:
    """Return (cells, cells) booleans that say, along one axis, which cells lie in the region of each."""
    places = tf.range(cells)
    first = tf.maximum(tf.minimum(places - REGION_CELLS // 2, cells - REGION_CELLS), 0)[:, None]
    return (first <= places) & (places < first + REGION_CELLS)
