"""The recommended model's inner loop on a scene of any size, with the working memory of one frame of one tile."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from sevir_tf.data.channels import IMAGE_TYPES, is_infrared
from sevir_tf.data.vil import has_radar
from sevir_tf.methods.blending import Adaptation, Satellite, reference_estimates
from sevir_tf.methods.filters import one_by_one, pool
from sevir_tf.methods.motion import latest_frames
from sevir_tf.methods.parallax import find_parallax, parallax_sums
from sevir_tf.methods.regions import cell_size
from sevir_tf.methods.ridge import ridge_sums, solve_ridge
from sevir_tf.methods.tiles import Tile, in_tiles
from sevir_tf.translator.moved_radar import coarse_radar
from sevir_tf.translator.preprocessing import Stored

MARGIN_KM = 96.0
"""What lies further from a pixel than this has next to no bearing on it, through both networks."""

_PARALLAX_FRAMES = 4
"""The network must see them once more, after the parallax is known."""

Features = Callable[[Stored], tuple[tf.Tensor, tf.Tensor]]
"""Returns the satellite network's output for some frames, and where they have infrared."""


def fit_scene(features_of: Features, prior_strength: tf.Tensor, support: Stored) -> Adaptation:
    """Do what `Blending.adapt` does for the crops of an episode, for each region of a whole scene."""
    scene, cell = tf.shape(support["vil"])[1:3], cell_size(support["ir107"])
    coverage = one_by_one(_coverage, support["ir069"], support["ir107"], support["vil"])
    recent = latest_frames(coverage, _PARALLAX_FRAMES)

    def observe(tile: Tile, frame: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor]:
        images = {name: tile.cut(support[name], frame) for name in IMAGE_TYPES}
        return *features_of({**images, "minutes": support["minutes"][frame][None]}), *coarse_radar(images["vil"])

    def summed(sums: Callable[[Tile, tf.Tensor], tf.Tensor], frames: tf.Tensor) -> tf.Tensor:
        def of_tile(tile: Tile) -> tf.Tensor:
            each = tf.map_fn(
                lambda frame: sums(tile, frame), frames, fn_output_signature=tf.float32, parallel_iterations=1
            )
            return tf.reduce_sum(each, 0)

        return in_tiles(of_tile, scene, MARGIN_KM, tf.float32)

    def for_parallax(tile: Tile, frame: tf.Tensor) -> tf.Tensor:
        features, seen, radar, valid = observe(tile, frame)
        return parallax_sums(tf.nn.relu(features[..., :1]), radar, valid * seen, cell)

    def for_ridge(tile: Tile, frame: tf.Tensor) -> tf.Tensor:
        features, seen, radar, valid = observe(tile, frame)
        return ridge_sums(features, radar, valid * seen, support["minutes"][frame][None], tile.cut(parallax), cell)

    def for_reference(tile: Tile) -> Any:
        features, seen, _, _ = observe(tile, recent[-1])
        return reference_estimates(features, seen, tf.nest.map_structure(tile.cut, fit))

    parallax, correlation = find_parallax(summed(for_parallax, recent))
    fit, _ = solve_ridge(summed(for_ridge, tf.range(tf.size(coverage))), parallax, correlation, prior_strength)
    estimates, seen = in_tiles(for_reference, scene, MARGIN_KM, (tf.float32, tf.float32))
    return Adaptation(fit, Satellite(estimates, seen, support["minutes"][recent[-1]][None], tf.zeros([1, 2])))


def _coverage(ir069: tf.Tensor, ir107: tf.Tensor, vil: tf.Tensor) -> tf.Tensor:
    """Count each frame's satellite pixels that have both infrared and radar."""
    seen = tf.cast(is_infrared(ir069) & is_infrared(ir107), tf.float32)
    return tf.reduce_sum(seen * pool(tf.cast(has_radar(vil), tf.float32), 2), [1, 2, 3])
