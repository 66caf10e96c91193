"""What every network in the registry promises."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.networks import NETWORKS
from sevir_tf.networks.network import read
from tests.methods.golden import flat, relative_error

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("name", NETWORKS)]


def build(name, **options):
    keras.utils.set_random_seed(0)
    return NETWORKS[name](width=2, **options)


def sample(network, count=3, height=16, width=32, dtype="float32"):
    rng = np.random.default_rng(0)
    return tf.nest.map_structure(
        lambda symbol: rng.normal(size=(count, *symbol.shape[1:])).astype(dtype), network.symbolic_inputs(height, width)
    )


def test_first_and_second_derivatives_match_finite_differences(name):
    network, rng = build(name, dtype="float64"), np.random.default_rng(1)
    inputs = tf.nest.map_structure(tf.constant, sample(network, dtype="float64"))
    # With biases of 0, a pixel whose channels are all off would sit on the next ReLU's kink.
    weights = {
        part: value + 0.01 if "/bias" in part else value for part, value in read(network.named_weights()).items()
    }
    direction = {part: tf.constant(rng.normal(size=value.shape)) for part, value in weights.items()}

    def loss_and_gradient(weights):
        with tf.GradientTape() as tape:
            tape.watch(weights)
            outputs = tf.nest.flatten(network.apply(weights, inputs)[0])
            loss = tf.add_n([tf.reduce_mean(tf.sin(output + 1)) for output in outputs])
        return loss, tape.gradient(loss, weights)

    with tf.GradientTape() as outer:
        outer.watch(weights)
        _, gradient = loss_and_gradient(weights)
    curvature = outer.gradient(gradient, weights, direction)

    step = 1e-8
    ahead, behind = (
        flat(loss_and_gradient({part: value + distance * direction[part] for part, value in weights.items()}))
        for distance in (step, -step)
    )
    slopes = (ahead - behind) / (2 * step)
    assert flat(gradient) @ flat(direction) == pytest.approx(slopes[0], rel=1e-4)
    assert relative_error(curvature, slopes[1:]) < 1e-4


def test_fit_lowers_the_loss_and_keeps_moving_averages(name):
    network = build(name)
    inputs = sample(network)
    outputs, batch_statistics = network.apply(read(network.named_weights()), tf.nest.map_structure(tf.constant, inputs))
    targets = tf.nest.map_structure(np.ones_like, outputs)
    initial = read(network.named_statistics())
    network.compile(keras.optimizers.SGD(1e-4), tf.nest.map_structure(lambda _: "mse", outputs))

    first = network.fit(inputs, targets, verbose=0).history["loss"][0]
    for part, average in read(network.named_statistics()).items():
        np.testing.assert_allclose(average, 0.9 * initial[part] + 0.1 * batch_statistics[part], rtol=1e-3, atol=1e-5)
    assert network.fit(inputs, targets, epochs=3, verbose=0).history["loss"][-1] < first


def test_it_loads_again_from_a_keras_file_alone_and_inside_a_functional_model(name, tmp_path):
    network = build(name, input_channels=4)
    inputs, symbols = sample(network), network.symbolic_inputs()
    network(inputs, training=True)  # So that the moving averages are no longer the initial ones.
    for model in (network, keras.Model(symbols, network(symbols))):
        model.save(tmp_path / "model.keras")
        loaded = keras.saving.load_model(tmp_path / "model.keras")
        np.testing.assert_array_equal(flat(loaded(inputs)), flat(network(inputs)))


def test_its_export_takes_any_number_and_size_of_images(name, tmp_path):
    network = build(name)
    network(sample(network), training=True)
    network.export(tmp_path, verbose=False)
    served = tf.saved_model.load(tmp_path)
    for inputs in (sample(network, 1, 16, 16), sample(network, 2, 48, 32)):
        assert relative_error(served.serve(inputs), network(inputs)) < 1e-5


def test_its_summary_gives_every_shape_and_counts_every_weight(name):
    network, lines = build(name), []
    network.summary(print_fn=lines.append)
    assert f"Total params: {network.count_params():,} " in "".join(lines)
    assert "?" not in "".join(lines)
