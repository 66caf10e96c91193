import numpy as np
import pytest

from sevir_tf.translator.extrapolation import extrapolate

SUPPORT = np.array([-15, -10, -5, 0])
SHAPE = 150, 202


def cells(minutes, flow):
    """Round echoes, as (frames, height, width, 1) codes. `flow` gives each one's velocity from its starting place."""
    centres = np.random.default_rng(0).uniform(-40, np.add(SHAPE, 40), (60, 2))
    places = centres + np.multiply.outer(minutes, flow(centres))
    rows, columns = (np.exp(-((np.arange(SHAPE[axis]) - places[..., axis, None]) ** 2) / 50) for axis in (0, 1))
    return (150 * np.einsum("tnr,tnc->trc", rows, columns)).clip(0, 254)[..., None].astype(np.float32)


def steady(velocity):
    return lambda centres: np.broadcast_to(velocity, centres.shape)


def sheared(centres):
    return np.stack([0 * centres[:, 0], centres[:, 0] / 150 - 0.5], 1)


def csi(forecast, observed):
    """Away from the edges, over which unseen echoes flow in."""
    forecast, observed = (each[:, 40:-40, 50:-50] >= 74 for each in (forecast, observed))
    return (forecast & observed).sum() / (forecast | observed).sum()


@pytest.mark.parametrize("flow", [steady([0.3, -0.9]), steady([-1.5, 2.2]), sheared], ids=["slow", "fast", "sheared"])
def test_echoes_keep_moving(flow):
    leads = np.array([5, 20])
    assert csi(extrapolate(cells(SUPPORT, flow), SUPPORT, leads), cells(leads, flow)) > 0.9


def test_uneven_times_and_empty_frames_do_not_change_the_speed():
    minutes, flow = np.array([-32, -22, -20, -12, -10, -5, 0]), steady([0.5, 1.0])
    support = cells(minutes, flow)
    support[-3:] = np.nan
    assert csi(extrapolate(support, minutes, [15]), cells(np.array([15]), flow)) > 0.9


def test_each_pixel_takes_its_latest_radar():
    flow = steady([0.5, 1.0])
    support = cells(SUPPORT, flow)
    support[-1, 5:] = 255
    now, later = extrapolate(support, SUPPORT, [0, 10])[:, None]
    np.testing.assert_allclose(now[0, :5], support[-1, :5], atol=1e-3)
    assert csi(later, cells(np.array([10]), flow)) > 0.9


def test_nothing_flows_in_from_outside():
    support = cells(SUPPORT, steady([0.0, 1.0])).clip(20)
    forecast = extrapolate(support, SUPPORT, [30])
    assert not forecast[0, :, :25].any()
    assert forecast[0, 5:-5, 35:].min() > 19.99


def test_one_frame_persists_and_no_radar_is_clear():
    frame = cells(np.array([0]), sheared)
    np.testing.assert_allclose(extrapolate(frame, [0], [30]), frame, atol=1e-3)
    assert not extrapolate(np.full_like(frame, 255), [0], [30]).any()
