"""The signatures of an export. That it adapts as Python does, without our package, is in test_translator.py."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import sevir_tf
from sevir_tf.data.channels import SATELLITE_TYPES
from tests.frames import rows
from tests.released import inputs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(sighted, tmp_path_factory):
    return sevir_tf.export(sighted, output=tmp_path_factory.mktemp("export"))


@pytest.fixture(scope="module")
def served(folder):
    return tf.saved_model.load(folder)


@pytest.fixture(scope="module")
def episodes():
    events = [{name: images.astype("float32") for name, images in inputs.event(n).items()} for n in range(2)]
    return [(rows(event, [0, 1]), rows(event, [2])) for event in events]


def request(support, query):
    return {f"support_{name}": a.copy() for name, a in support.items()} | {n: query[n].copy() for n in SATELLITE_TYPES}


def joined(requests):
    return {name: np.stack([each[name] for each in requests]) for name in requests[0]}


def call(served, signature, arrays):
    return served.signatures[signature](**{name: tf.constant(a, tf.float32) for name, a in arrays.items()})["vil"]


def test_requests_that_a_server_has_joined_keep_their_own_radar(served, sighted, episodes):
    expected = [sighted.adapt(support).predict(query) for support, query in episodes]
    batch = joined([request(*episode) for episode in episodes])
    np.testing.assert_allclose(call(served, "adapt_and_predict_episodes", batch), expected, atol=0.01)
    with pytest.raises(tf.errors.InvalidArgumentError, match="equally many episodes"):
        call(served, "adapt_and_predict_episodes", batch | {"lght": batch["lght"][:1]})

    newest_first = joined([request(rows(support, [1, 0]), query) for support, query in episodes])
    minutes = {"support_minutes": [[0, -5], [105, 100]], "minutes": [[5], [110]]}
    np.testing.assert_allclose(call(served, "adapt_and_predict_timed", newest_first | minutes), expected, atol=0.01)
    since_1970 = {name: np.add(values, 30_000_000) for name, values in minutes.items()}
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 1,000,000 minutes"):
        call(served, "adapt_and_predict_timed", newest_first | since_1970)


def test_the_gate_is_in_the_export(served, episodes):
    given = request(*episodes[0])
    for name, wrong, message in [
        ("ir107", given["ir107"] / 100 + 273.15, "ir107 .*kelvin"),
        ("support_vil", sevir_tf.vil_to_kg_per_m2(given["support_vil"]), "kg_per_m2_to_vil"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            call(served, "adapt_and_predict", given | {name: wrong})
    assert np.isnan(call(served, "adapt_and_predict", given | {"ir107": given["ir107"] * np.nan})).all()


def test_a_diverged_export_is_an_error(served, episodes):
    before = [variable.numpy() for variable in served.parameters]
    try:
        for variable in served.parameters:
            variable.assign(variable * 100)
        with pytest.raises(tf.errors.InvalidArgumentError, match="has diverged"):
            call(served, "adapt_and_predict", request(*episodes[0]))
    finally:
        for variable, value in zip(served.parameters, before, strict=True):
            variable.assign(value)


def test_keras_loads_the_export_as_a_layer(folder, served, episodes):
    _, query = episodes[0]
    satellite = {name: query[name] for name in SATELLITE_TYPES}
    layer = keras.layers.TFSMLayer(str(folder))
    for frames in (satellite, query):
        np.testing.assert_array_equal(layer(frames)["vil"], call(served, "serving_default", satellite))
