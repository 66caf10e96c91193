import numpy as np
import pytest

from sevir_tf.data.holes import draw_hole


def holes(shape):
    return np.array([draw_hole(np.random.default_rng(seed), shape, 384, 320) for seed in range(20)])


def test_a_disc_lies_whole_within_the_frame_at_any_place():
    discs = holes("disc")
    np.testing.assert_allclose(discs.sum((1, 2)), np.pi * 100**2, rtol=0.002)
    centres = np.array([np.argwhere(disc).mean(0) for disc in discs])
    assert (np.ptp(centres, axis=0) > np.array([384 - 200, 320 - 200]) / 2).all()


def test_a_wedge_is_at_most_an_eighth_of_a_site_s_range():
    areas = holes("wedge").sum((1, 2))
    assert areas.max() == pytest.approx(np.pi * 230**2 / 8, rel=0.01)
    assert areas.min() > areas.max() / 2


def test_a_coast_cuts_off_a_side_or_a_corner():
    coasts = holes("coast")
    assert coasts[:, [0, 0, -1, -1], [0, -1, 0, -1]].any(1).all()
    assert 0.15 < coasts.mean((1, 2)).min() < coasts.mean((1, 2)).max() < 0.5
