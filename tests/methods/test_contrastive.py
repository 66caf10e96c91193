import math

import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.methods.contrastive import MOMENTUM_EMBEDDER, MoCo, diagnose, info_nce, negative_cosine, nt_xent
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.training.sgd import CoupledSGD, WarmCosine

PAIRS = 5
FIRST, SECOND = np.random.default_rng(0).normal(size=(2, 2 * PAIRS, 7)).astype("float32")


def cosine(a, b):
    return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))


def partner(view):
    return (view + PAIRS) % (2 * PAIRS)


def picking_loss(queries, keys, candidates, temperature):
    """The papers' formula, a view at a time."""
    losses = []
    for view, query in enumerate(queries):
        scores = {other: math.exp(cosine(query, keys[other]) / temperature) for other in candidates(view)}
        losses.append(-math.log(scores[partner(view)] / sum(scores.values())))
    return np.mean(losses)


def test_losses_of_two_perpendicular_pairs():
    views = tf.constant([[2.0, 0], [0, 3], [5, 0], [0, 1]])
    assert float(nt_xent(views, 0.5)) == pytest.approx(math.log(1 + 2 * math.exp(-2)), rel=1e-5)
    assert float(info_nce(views, views, 0.5)) == pytest.approx(math.log(1 + math.exp(-2)), rel=1e-5)
    assert float(negative_cosine(views, views)) == pytest.approx(-1)


def test_losses_follow_the_papers():
    def all_others(view):
        return set(range(2 * PAIRS)) - {view}

    def other_side(view):
        return range(PAIRS, 2 * PAIRS) if view < PAIRS else range(PAIRS)

    assert float(nt_xent(FIRST, 0.1)) == pytest.approx(picking_loss(FIRST, FIRST, all_others, 0.1), rel=1e-5)
    assert float(info_nce(FIRST, SECOND, 0.2)) == pytest.approx(picking_loss(FIRST, SECOND, other_side, 0.2), rel=1e-5)
    cosines = [cosine(FIRST[view], SECOND[partner(view)]) for view in range(2 * PAIRS)]
    assert float(negative_cosine(FIRST, SECOND)) == pytest.approx(-np.mean(cosines), abs=1e-6)


@pytest.mark.parametrize("loss", [negative_cosine, lambda queries, keys: info_nce(queries, keys, 0.1)])
def test_no_gradient_reaches_the_targets(loss):
    vectors = [tf.constant(FIRST), tf.constant(SECOND)]
    with tf.GradientTape() as tape:
        tape.watch(vectors)
        value = loss(*vectors)
    by_predictions, by_targets = tape.gradient(value, vectors)
    assert np.abs(by_predictions).min() > 0
    assert by_targets is None


@pytest.mark.parametrize(
    ("views", "spread", "accuracy"),
    [
        ([[1, 2]] * 4, 0, 0),
        ([[1, 0], [0, 1], [-1, 0], [0, -1]] * 2, 1, 1),
        ([[1, 0], [0, 1], [-1, 0], [0, -1], [1, 0], [0, 1], [0, -1], [-1, 0]], 1, 0.5),
    ],
)
def test_the_logs_show_a_collapse(views, spread, accuracy):
    logs = {name: float(value) for name, value in diagnose(tf.constant(views, tf.float32)).items()}
    assert logs == pytest.approx({"spread": spread, "pair_accuracy": accuracy}, abs=1e-6)


def test_the_momentum_encoder_starts_equal_and_follows():
    moco = MoCo(ComputeOptions(), width=2, temperature=0.1, momentum=0.75)
    leaders, followers = (moco.networks[name].named_weights() for name in ("embedder", MOMENTUM_EMBEDDER))
    start = {name: leaders[name].numpy() for name in followers}
    for name, follower in followers.items():
        np.testing.assert_array_equal(follower, start[name])
        leaders[name].assign(start[name] + 1)
    moco.after_update()
    for name, follower in followers.items():
        np.testing.assert_allclose(follower, start[name] + 0.25, atol=1e-6)


def test_the_rate_rises_falls_and_starts_again():
    rate = WarmCosine(peak=2.0, warmup_steps=4, decay_steps=16)
    expected = {0: 0.5, 1: 1, 3: 2, 4: 2, 8: 1.5, 10: 1, 12: 0.5, 16: 2, 22: 1}
    assert {step: float(rate(step)) for step in expected} == pytest.approx(expected, abs=1e-5)


def test_sgd_is_pytorchs_under_a_changing_rate():
    variable = tf.Variable([1.0, -2.0])
    optimizer = CoupledSGD(WarmCosine(peak=0.3, warmup_steps=3, decay_steps=9), weight_decay=0.1)
    weights, velocity = np.array([1.0, -2.0]), 0
    for rate, gradient in zip([0.1, 0.2, 0.3], FIRST[:3, :2], strict=True):
        optimizer.apply([tf.constant(gradient)], [variable])
        velocity = 0.9 * velocity + gradient + 0.1 * weights
        weights = weights - rate * velocity
    np.testing.assert_allclose(variable, weights, rtol=1e-5)
