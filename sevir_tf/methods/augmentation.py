"""The thesis's four augmentations, on whole batches of z-scored (N, H, W, C) views.

Each draws anew for each view, from a stateless (2,) seed. Cropping and blurring are one matrix for a view's rows and
one for its columns, so that views of different sizes and sigmas share two batched products.
"""

import math
from collections.abc import Callable, Sequence

import tensorflow as tf

Augmentation = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]

_SMALLEST_AREA, _WIDEST_ASPECT = 0.2, 4 / 3
_FLIP_CHANCE = 0.5
_NOISE_CHANCE, _NOISE_DEVIATION = 0.5, 0.1
_BLUR_CHANCE, _BLUR_SIGMAS = 0.2, (0.1, 2.0)


def resized_crop(views: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Stretch a random rectangle bilinearly over the whole view."""
    size, shape, top, left = _draw(views, seed, 4)
    area = _SMALLEST_AREA + (1 - _SMALLEST_AREA) * size
    # A large rectangle fits only if it is nearly square.
    aspect = tf.exp((2 * shape - 1) * tf.minimum(math.log(_WIDEST_ASPECT), -tf.math.log(area)))
    rows = _stretching(views.shape[1], tf.sqrt(area / aspect), top)
    return _transform(views, rows, _stretching(views.shape[2], tf.sqrt(area * aspect), left))


def flip(views: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Mirror half of the views from east to west."""
    (luck,) = _draw(views, seed, 1)
    return tf.where(luck[..., tf.newaxis] < _FLIP_CHANCE, tf.reverse(views, [2]), views)


def noise(views: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Add Gaussian noise to half of the views."""
    of_views, of_pixels = tf.unstack(tf.random.split(seed))
    (luck,) = _draw(views, of_views, 1)
    deviation = tf.where(luck[..., tf.newaxis] < _NOISE_CHANCE, _NOISE_DEVIATION, 0.0)
    return views + deviation * tf.random.stateless_normal(tf.shape(views), of_pixels)


def blur(views: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Blur a fifth of the views with a Gaussian of a random width."""
    luck, strength = _draw(views, seed, 2)
    sigma = _BLUR_SIGMAS[0] + (_BLUR_SIGMAS[1] - _BLUR_SIGMAS[0]) * strength
    blurred = _transform(views, _blurring(views.shape[1], sigma), _blurring(views.shape[2], sigma))
    return tf.where(luck[..., tf.newaxis] < _BLUR_CHANCE, blurred, views)


AUGMENTATIONS: dict[str, Augmentation] = {"resized_crop": resized_crop, "flip": flip, "noise": noise, "blur": blur}
"""The augmentations by the settings that switch them on, in the order in which they apply."""


def augment(views: tf.Tensor, seed: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    """Apply the named augmentations. Leaving one out does not change what the others draw."""
    for number, (name, augmentation) in enumerate(AUGMENTATIONS.items()):
        if name in names:
            views = augmentation(views, tf.random.split(seed, len(AUGMENTATIONS))[number])
    return views


def _draw(views: tf.Tensor, seed: tf.Tensor, count: int) -> list[tf.Tensor]:
    """`count` uniform numbers for each view, as (N, 1, 1) tensors."""
    return tf.unstack(tf.random.stateless_uniform([count, views.shape[0], 1, 1], seed))


def _stretching(size: int, extent: tf.Tensor, place: tf.Tensor) -> tf.Tensor:
    """(N, size, size) matrices that stretch the share `extent` of a line, at `place` from 0 to 1, over all of it."""
    pixels = tf.range(size, dtype=tf.float32)
    sources = place * (1 - extent) * size + (pixels[:, tf.newaxis] + 0.5) * extent - 0.5
    return tf.nn.relu(1 - tf.abs(tf.clip_by_value(sources, 0, size - 1) - pixels))


def _blurring(size: int, sigma: tf.Tensor) -> tf.Tensor:
    """(N, size, size) Gaussian matrices, whose weights sum to 1 at the edges too."""
    pixels = tf.range(size, dtype=tf.float32)
    return tf.nn.softmax(-0.5 * tf.square((pixels[:, tf.newaxis] - pixels) / sigma))


def _transform(views: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    return tf.einsum("nxw,nywc->nyxc", columns, tf.einsum("nyh,nhwc->nywc", rows, views))
