import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.errors import UserError
from sevir_tf.methods.adapter import GAINS, META_WEIGHTS, Adapter
from sevir_tf.methods.batches import Frames
from sevir_tf.networks import ComputeOptions
from sevir_tf.settings.training import TrainSettings
from tests.methods.golden import Problem, flat, relative_error

FLOOR = -0.7
UNTRAINED = {name: tf.zeros(shape) for name, shape in META_WEIGHTS.items()}


def cells(seed, gain=1.0, shift=(0, 0)):
    """Two frames of a few round cells, in z-scores. Rows from 80 on are clear."""
    y, x = np.ogrid[:96, :64]
    centres = np.random.default_rng(seed).uniform(12, 48, (2, 4, 2)) + shift
    frames = [sum(np.exp(-((y - row) ** 2 + (x - column) ** 2) / 40) for row, column in frame) for frame in centres]
    return tf.constant(FLOOR + 2 * gain * np.array(frames)[..., None], tf.float32)


def fit(prediction, radar, steps=3, valid=None, weights=UNTRAINED):
    adapter = Adapter(FLOOR, 0.7, steps, rate=1.0)
    return adapter, adapter.fit(
        weights, prediction, Frames(None, radar, tf.ones_like(radar) if valid is None else valid)
    )


@pytest.mark.parametrize(
    "event", [{"gain": 1.4}, {"shift": (2, 0)}, {"shift": (0, -2)}, {"gain": 0.7, "shift": (-2, 1)}]
)
def test_three_steps_find_an_event_s_gain_and_shift_and_leave_clear_air_clear(event):
    adapter, gains = fit(cells(0), cells(0, **event))
    before, truth = cells(1), cells(1, **event)
    after = adapter.correct(before, gains)
    assert np.linalg.norm(after - truth) < 0.4 * np.linalg.norm(before - truth)
    np.testing.assert_allclose(after[:, 80:], FLOOR, atol=1e-4)


@pytest.mark.parametrize("scale", [0.05, 1, 20])
def test_even_the_highest_learned_rates_lower_the_error_with_every_step(scale):
    prediction, radar = cells(0, scale), cells(0, 1.5 * scale, (3, 1))
    weights = UNTRAINED | {"adapter/rates": tf.fill([GAINS], 9.0)}
    errors = []
    for steps in range(5):
        adapter, gains = fit(prediction, radar, steps, weights=weights)
        errors.append(np.linalg.norm((adapter.correct(prediction, gains) - radar)[:, ::2, ::2]))
    assert (np.diff(errors) < 0).all()


def test_missing_radar_teaches_nothing():
    prediction, radar = cells(0), cells(0, 1.4)
    valid = tf.cast(np.indices(radar.shape)[2] < 30, tf.float32)
    np.testing.assert_array_equal(*(fit(prediction, tf.where(valid > 0, radar, x), valid=valid)[1] for x in (0.0, 9.0)))
    assert not np.any(fit(prediction, radar, valid=0 * valid)[1])


def test_first_order_leaves_out_a_real_part_of_the_gradient():
    settings = {"adapt_layers": "adapter", "inner_lr": 1, "batch_norm": True}
    second, first = (
        Problem(ComputeOptions("float64"), first_order=flag, **settings).update().gradients["generator"]
        for flag in (False, True)
    )
    assert relative_error(first["head/kernel"], second["head/kernel"]) > 0.05
    for name in META_WEIGHTS:
        assert flat(second[name]).any()
        assert not flat(first[name]).any()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({}, ("adapter", 1, False)),
        ({"loss_fn": "gan+mae", "inner_lr": 0.5}, ("adapter", 0.5, False)),
        ({"encoder": "pretrained"}, ("adapter", 1, True)),
        ({"architecture": "official"}, ("adapter", 1, True)),
        ({"query_norm": "query"}, ("all", 1e-4, True)),
        ({"adapt_layers": "head"}, ("head", 1e-4, True)),
        ({"config": "thesis_maml_mae"}, ("all", 1e-4, True)),
        ({"config": "thesis_maml_gan"}, ("all", 1e-4, True)),
        ({"optimization": "joint"}, ("all", 1e-4, True)),
    ],
)
def test_maml_adapts_an_adapter_unless_the_thesis_s_variant_is_asked_for(flags, expected):
    settings = TrainSettings.of(**{"optimization": "maml"} | flags)
    assert (settings.adapt_layers, settings.inner_lr, settings.batch_norm) == expected


def test_a_setting_that_cannot_apply_to_an_adapter_is_refused():
    with pytest.raises(UserError, match="--learn_inner_lr does not apply"):
        TrainSettings.of(optimization="maml", adapt_layers="adapter", learn_inner_lr=True)
