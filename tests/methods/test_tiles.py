import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.methods import tiles


def smooth_and_shrink(images):
    smooth = tf.nn.avg_pool2d(images, 9, 1, "SAME")
    return smooth, tf.nn.avg_pool2d(smooth, 16, 16, "VALID")


@pytest.mark.parametrize(("sides", "count"), [((32, 64), 1), ((96, 160), 6), ((224, 32), 4)])
def test_tiles_with_a_margin_give_what_the_whole_scene_does(monkeypatch, sides, count):
    monkeypatch.setattr(tiles, "TILE_KM", 64)
    images, widths = tf.random.stateless_normal((2, sides[0] // 2, sides[1] // 2, 3), (0, 0)), []

    def compute(tile):
        widths.append(max(tile.stop - tile.start))
        return smooth_and_shrink(tile.cut(images))

    tiled = tiles.in_tiles(compute, tf.constant(sides), 8.0, (tf.float32, tf.float32))
    for actual, expected in zip(tiled, smooth_and_shrink(images), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6)
    assert (len(widths), max(widths) <= 64 + 2 * 32) == (count, True)
