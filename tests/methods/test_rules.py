import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.methods import rules
from sevir_tf.methods.adaptation import adapt
from sevir_tf.methods.batches import Frames
from sevir_tf.methods.objectives import WithSmoothCsi
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.translator import regime
from sevir_tf.translator.preprocessing import Preprocessing
from tests.methods.golden import Problem, flat, relative_error

FLOAT64 = ComputeOptions("float64")


def slope(problem, network, direction, step=1e-8):
    """Of the network's outer loss along `direction`, by central differences."""

    def loss(distance):
        moved = {name: value + distance * direction[name] for name, value in problem.weights[network].items()}
        return float(problem.update(problem.weights | {network: moved}).outcome.losses[network])

    return (loss(step) - loss(-step)) / (2 * step)


@pytest.mark.parametrize(
    ("network", "settings"),
    [
        ("generator", {}),
        ("generator", {"loss_fn": "mse", "inner_steps": 2, "query_norm": "query", "csi_weight": 1}),
        ("generator", {"learn_inner_lr": True, "adapt_layers": "decoder", "inner_steps": 2}),
        ("generator", {"architecture": "official", "width": 1}),
        ("generator", {"adapt_layers": "adapter", "inner_lr": 1}),
        ("generator", {"adapt_layers": "adapter", "inner_lr": 1, "loss_fn": "gan+mae", "batch_norm": True}),
        # With the other network held still, finite differences see what treating it as a constant does.
        ("generator", {"loss_fn": "gan+mae", "adapt_discriminator": False}),
        ("discriminator", {"loss_fn": "gan+mae", "spectral_norm": True, "adapt_layers": "head"}),
    ],
)
@pytest.mark.slow
def test_the_meta_gradient_matches_finite_differences(network, settings):
    problem = Problem(FLOAT64, **settings)
    if network == "discriminator":
        descend = problem.rule.inner.descend
        vars(problem.rule.inner)["descend"] = lambda name, w, g: descend(name, w, g) if name == network else w
    rng = np.random.default_rng(0)
    if not problem.settings.batch_norm:  # Biases of zero leave some ReLUs exactly on their kink.
        problem.weights = tf.nest.map_structure(lambda value: value + rng.normal(0, 0.01, value.shape), problem.weights)
    direction = {name: rng.normal(size=value.shape) for name, value in problem.weights[network].items()}
    gradient = problem.update().gradients[network]
    assert flat(gradient) @ flat(direction) == pytest.approx(slope(problem, network, direction), rel=1e-4)


def test_the_adversarial_term_alone_moves_every_weight_of_the_generator():
    gradients = Problem(FLOAT64, loss_fn="gan+mae", lambda_l1=0).update().gradients["generator"]
    assert len(gradients) == 62
    assert all(np.abs(gradient).max() > 0 for gradient in gradients.values())


@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
@pytest.mark.slow
def test_second_order_steps_compile_under_xla_in_half_precision(precision):
    problem = Problem(ComputeOptions(precision, "step"), loss_fn="gan+mae", inner_lr=1e-3)
    actual, exact = problem.compiled_update(), Problem(FLOAT64, loss_fn="gan+mae", inner_lr=1e-3).update()
    assert {part.dtype for part in tf.nest.flatten(actual)} == {tf.float32}
    assert relative_error(actual.outcome.losses, exact.outcome.losses) < 0.02
    for network in exact.gradients:  # The direction, since half precision is coarse on so few pixels.
        assert np.corrcoef(flat(actual.gradients[network]), flat(exact.gradients[network]))[0, 1] > 0.7


def test_the_loss_scale_changes_nothing_but_the_range():
    problem = Problem(ComputeOptions("float32"), loss_fn="gan+mae")
    np.testing.assert_array_equal(flat(problem.update(scale=tf.constant(2.0**12))), flat(problem.update()))


def test_loss_scaling_rescues_float16_gradients_in_both_tapes():
    def gradients(precision, scale):
        # A loss this faint underflows float16, and the inner rate makes up for it.
        problem = Problem(ComputeOptions(precision), inner_lr=0.05 * 2**20)
        pixel_loss = problem.objective.pixel_loss
        problem.objective.pixel_loss = lambda *both: pixel_loss(*both) / 2**20
        inner = adapt(problem.objective, problem.weights, problem.episode.support, problem.rule.inner, scale=scale)
        both = inner[0].gradients, problem.update(scale=scale).gradients
        # The head's bias is added in float32, so its gradient never underflows.
        return [{name: value for name, value in each["generator"].items() if name != "head/bias"} for each in both]

    exact = gradients("float32", 1.0)
    for scaled, unscaled, wanted in zip(
        gradients("mixed_float16", tf.constant(2.0**26)), gradients("mixed_float16", 1.0), exact, strict=True
    ):
        assert relative_error(scaled, wanted) < 0.5 < 0.9 < relative_error(unscaled, wanted)


@pytest.mark.parametrize(
    ("settings", "moved"),
    [
        ({"adapt_layers": "head", "adapt_discriminator": False}, {"head"}),
        ({"adapt_layers": "head"}, {"head", *(f"conv{depth}" for depth in range(5))}),
        (
            {"adapt_layers": "decoder", "adapt_discriminator": False},
            {"head", *(f"up{level}{half}" for level in range(1, 6) for half in "ab")},
        ),
    ],
)
def test_only_the_chosen_layers_adapt(settings, moved):
    problem = Problem(FLOAT64, loss_fn="gan+mae", **settings)
    (step,) = adapt(problem.objective, problem.weights, problem.episode.support, problem.rule.inner)
    changed = {
        name.split("/")[0]
        for network, weights in step.after.items()
        for name, value in weights.items()
        if not np.array_equal(value, problem.weights[network][name])
    }
    assert changed == moved


def test_every_adapting_layer_learns_a_rate_of_its_own():
    gradients = Problem(FLOAT64, learn_inner_lr=True).update().gradients["generator"]
    rates = [float(gradient) for name, gradient in gradients.items() if name.endswith("/rate")]
    assert len(set(rates) - {0}) == 21


def test_the_smooth_csi_becomes_the_csi_as_it_sharpens():
    frames = Frames(None, tf.constant([1.0, 1, 1, 0, 0, 1]), tf.constant([1.0, 1, 1, 1, 1, 0]))
    loss = WithSmoothCsi(lambda *_: 10.0, weight=2, thresholds=[0.5, 5], softness=1e-3)
    # At 0.5, two hits, a miss and a false alarm; at 5, nothing. A count of 1 is added above and below.
    assert float(loss(tf.constant([1.0, 1, 0, 1, 0, 0]), frames)) == pytest.approx(10 + 2 * (1 - (3 / 5 + 1) / 2))


def test_reptile_points_from_the_adapted_weights_to_the_initial_ones():
    problem = Problem(FLOAT64, optimization="reptile", inner_steps=3)
    weights = problem.weights
    for _ in range(3):
        gradients = rules.joint(problem.objective, weights, problem.frames(slice(5))).gradients
        weights = tf.nest.map_structure(lambda value, gradient: value - 0.05 * gradient, weights, gradients)
    assert isinstance(regime.build_rule(problem.settings, Preprocessing()), rules.Reptile)
    np.testing.assert_allclose(
        flat(problem.update().gradients) * 0.15, flat(problem.weights) - flat(weights), atol=1e-9
    )


@pytest.mark.parametrize("settings", [{"csi_weight": 1}, {"loss_fn": "mse"}, {"loss_fn": "gan+mae"}])
@pytest.mark.slow
def test_missing_radar_is_in_no_loss(settings):
    problem = Problem(FLOAT64, optimization="joint", **settings)
    valid = np.ones(problem.batch.valid.shape)
    valid[0], valid[1, :20] = 0, 0

    def update(valid, filler):
        targets = np.where(valid, problem.batch.targets, filler)
        problem.batch = problem.batch._replace(targets=tf.constant(targets), valid=tf.constant(valid))
        return problem.update()

    np.testing.assert_array_equal(flat(update(valid, 0.0)), flat(update(valid, 9.0)))
    assert not flat(update(0 * valid, 0.0).gradients).any()
