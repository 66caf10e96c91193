import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.methods.augmentation import AUGMENTATIONS, augment, blur, flip, noise, resized_crop

VIEWS, SIZE = 1000, 24
SEED = tf.constant([3, 128], tf.int64)
COORDINATES = np.stack(np.mgrid[:SIZE, :SIZE], -1).astype("float32")
"""A picture whose two channels are each pixel's row and column."""


def copies(picture):
    return tf.constant(np.broadcast_to(picture, (VIEWS, *picture.shape)))


def test_crops_cover_the_stated_areas_and_aspects_within_the_picture():
    views = resized_crop(copies(COORDINATES), SEED).numpy()
    inner = views[:, 2:-2, 2:-2]  # The outermost pixels may repeat the edge.
    steps = [np.diff(inner[..., 0], axis=1), np.diff(inner[..., 1], axis=2)]
    assert max(np.ptp(step, axis=(1, 2)).max() for step in steps) < 1e-4
    height, width = (step.mean((1, 2)) for step in steps)
    np.testing.assert_allclose(np.quantile(height * width, [0, 0.5, 1]), [0.2, 0.6, 1], atol=0.03)
    np.testing.assert_allclose(np.quantile(width / height, [0, 0.5, 1]), [3 / 4, 1, 4 / 3], atol=0.02)
    offsets = (inner.mean((1, 2)) + 0.5) / SIZE - 0.5
    room = (1 - np.column_stack([height, width])) / 2
    assert (np.abs(offsets) <= room + 1e-4).all()
    np.testing.assert_allclose(np.quantile(offsets / room, [0.1, 0.9], axis=0).T, [[-0.8, 0.8]] * 2, atol=0.07)
    assert abs(np.corrcoef(offsets.T)[0, 1]) < 0.1


def test_half_of_the_views_are_mirrored_east_to_west():
    views = flip(copies(COORDINATES), SEED).numpy()
    mirrored, kept = ((views == picture).all((1, 2, 3)) for picture in (COORDINATES[:, ::-1], COORDINATES))
    assert (mirrored != kept).all()
    assert mirrored.mean() == pytest.approx(0.5, abs=0.05)


def test_half_of_the_views_get_independent_noise():
    added = noise(copies(COORDINATES), SEED).numpy() - COORDINATES
    noisy = added[added.any((1, 2, 3))]
    assert len(noisy) / VIEWS == pytest.approx(0.5, abs=0.05)
    np.testing.assert_allclose(noisy.std((1, 2, 3)), 0.1, atol=0.01)
    assert np.abs(noisy.mean(0)).max() < 0.025


def test_a_fifth_of_the_views_are_blurred_by_the_stated_sigmas():
    point = np.zeros((SIZE, SIZE, 2), "float32")
    point[12, 12, 0] = 1
    views = blur(copies(point), SEED).numpy()
    assert not views[..., 1].any()
    np.testing.assert_allclose(views.sum((1, 2, 3)), 1, atol=1e-3)
    down, across = np.sqrt(np.einsum("nyx,yxc->cn", views[..., 0], (COORDINATES - 12) ** 2))
    np.testing.assert_allclose(down, across, atol=1e-4)
    assert (down > 0).mean() == pytest.approx(0.2, abs=0.04)
    np.testing.assert_allclose(np.quantile(down[down > 0], [0.5, 1]), [1.05, 2], atol=0.15)
    np.testing.assert_allclose(blur(tf.ones([50, SIZE, SIZE, 1]), SEED), 1, atol=1e-5)  # No dark rim.


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_each_follows_from_the_seed(name):
    views = tf.constant(np.random.default_rng(0).normal(size=(40, 8, 8, 3)), tf.float32)
    first, again, other = (augment(views, seed, [name]).numpy() for seed in (SEED, SEED, SEED + 1))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()
    np.testing.assert_array_equal(augment(views, SEED, []), views)


def test_flips_and_noise_are_drawn_apart():
    views = augment(copies(COORDINATES), SEED, ["flip", "noise"]).numpy()
    mirrored, noisy = views[:, 0, 0, 1] > SIZE / 2, views[:, 0, 0, 0] != 0
    assert (mirrored & noisy).mean() == pytest.approx(0.25, abs=0.05)
