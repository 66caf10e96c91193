"""The recommended model's inner loop on a scene of any size, with the working memory of one frame of one tile."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from sevir_tf.data.channels import SATELLITE_TYPES, is_infrared
from sevir_tf.data.vil import has_radar
from sevir_tf.methods.filters import one_by_one
from sevir_tf.methods.memory import RECENT_FRAMES, REMEMBERED
from sevir_tf.methods.motion import latest_frames
from sevir_tf.methods.parallax import find_parallax, parallax_sums
from sevir_tf.methods.regions import cell_size
from sevir_tf.methods.ridge import RADAR_UNIT, Fit, ridge_sums, solve_ridge
from sevir_tf.methods.tiles import Tile, in_tiles
from sevir_tf.translator.extrapolation import coarsen
from sevir_tf.translator.preprocessing import Stored

_MARGIN_KM = 64.0
"""What lies further from a pixel than this has no bearing on it through the satellite network."""
_FITTED_FRAMES = 3
"""The fit takes at most this many frames, spread over the support. Those between them show much the same storms."""

Features = Callable[[Stored], tuple[tf.Tensor, tf.Tensor]]
"""Returns the satellite network's output for some frames, and where they have infrared."""


class RecentSatellite(NamedTuple):
    """What the satellite network made of the latest support frames, before the parallax is taken out."""

    frames: tf.Tensor
    """Their (K,) indices among the support frames."""
    features: tf.Tensor
    seen: tf.Tensor


def fit_scene(features_of: Features, prior_strength: tf.Tensor, support: Stored) -> tuple[Fit, RecentSatellite]:
    """Do what `fit_support` does for the crops of an episode, for each region of a whole scene."""
    scene, cell, minutes = tf.shape(support["vil"])[1:3], cell_size(support["ir107"]), support["minutes"]
    coverage = one_by_one(_coverage, support["ir069"], support["ir107"], support["vil"])
    recent = latest_frames(coverage, RECENT_FRAMES)

    def observe(tile: Tile, frame: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor]:
        images = {name: tile.cut(support[name], frame) for name in SATELLITE_TYPES}
        features, seen = features_of({**images, "minutes": minutes[frame][None]})
        codes, share = coarsen(tile.cut(support["vil"], frame))
        return features, seen, codes / RADAR_UNIT, share * seen

    def in_each(function: Callable[[Tile, tf.Tensor], Any], frames: tf.Tensor, dtypes: Any) -> Any:
        """Return the sum of the function's first result over the frames, and its other results for each frame."""

        def of_tile(tile: Tile) -> Any:
            sums, *images = one_by_one(lambda frame: function(tile, frame[0]), frames, dtypes=dtypes)
            return tf.reduce_sum(sums, 0, keepdims=True), *images

        return in_tiles(of_tile, scene, _MARGIN_KM, dtypes)

    def for_parallax(tile: Tile, frame: tf.Tensor) -> tuple[tf.Tensor, ...]:
        features, seen, observed, valid = observe(tile, frame)
        return parallax_sums(tf.nn.relu(features[..., :1]), observed, valid, cell), features[..., :REMEMBERED], seen

    def for_ridge(tile: Tile, frame: tf.Tensor) -> tuple[tf.Tensor, ...]:
        features, _, observed, valid = observe(tile, frame)
        return (ridge_sums(features, observed, valid, minutes[frame][None], tile.cut(parallax), cell),)

    sums, features, seen = in_each(for_parallax, recent, (tf.float32,) * 3)
    parallax, correlation = find_parallax(sums)
    (sums,) = in_each(for_ridge, _spread_frames(coverage), (tf.float32,))
    fit, _ = solve_ridge(sums, parallax, correlation, prior_strength)

    return fit, RecentSatellite(recent, features, seen)


def _coverage(ir069: tf.Tensor, ir107: tf.Tensor, vil: tf.Tensor) -> tf.Tensor:
    """Count each frame's satellite pixels that have both infrared and radar."""
    has_both = is_infrared(ir069) & is_infrared(ir107) & has_radar(vil[:, ::2, ::2])
    return tf.math.count_nonzero(has_both, [1, 2, 3], dtype=tf.float32)


def _spread_frames(coverage: tf.Tensor) -> tf.Tensor:
    """Return the indices of the frames to fit on: the first and last that are mostly whole, and some between them."""
    usable = latest_frames(coverage, tf.size(coverage))
    last = tf.size(usable) - 1
    places = tf.linspace(0.0, tf.cast(last, tf.float32), tf.minimum(last + 1, _FITTED_FRAMES))
    return tf.gather(usable, tf.cast(tf.round(places), tf.int32))
