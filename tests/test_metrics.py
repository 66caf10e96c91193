import keras
import numpy as np
import pytest

from sevir_tf.metrics import BIAS, CSI, POD, SUCR
from tests.verification.samples import radar_pair, reference_scores

METRICS = (CSI, POD, SUCR, BIAS)


@pytest.fixture(scope="module")
def pair():
    truth, prediction = radar_pair(0, frames=5, size=32)
    truth[1, :9] = 255
    return truth, prediction


@pytest.mark.parametrize("batch_size", [1, 2, 5])
@pytest.mark.parametrize("threshold", [16, 133])
def test_metrics_equal_the_scores_package_at_any_batch_size(pair, threshold, batch_size):
    expected = reference_scores(*pair, threshold)
    for metric in (kind(threshold=threshold) for kind in METRICS):
        for start in range(0, 5, batch_size):
            metric.update_state(*(images[start : start + batch_size] for images in pair))
        assert float(metric.result()) == pytest.approx(expected[metric.name], rel=1e-12)


def test_metrics_work_in_anyones_model(pair, tmp_path):
    truth, prediction = pair
    model = keras.Sequential([keras.Input((32, 32, 1)), keras.layers.Dense(1, kernel_initializer="ones")])
    model.compile(keras.optimizers.SGD(0.0), "mae", metrics=[kind(133) for kind in METRICS])
    history = model.fit(prediction, truth, batch_size=2, epochs=2, verbose=0).history
    model.save(tmp_path / "model.keras")
    again = keras.saving.load_model(tmp_path / "model.keras").evaluate(prediction, truth, verbose=0, return_dict=True)
    expected = reference_scores(truth, prediction, 133)
    for name in ("csi133", "pod133", "sucr133", "bias133"):
        assert [*history[name], again[name]] == pytest.approx([expected[name]] * 3, rel=1e-6)


def test_single_pixels_still_count_after_2_to_the_24():
    metric, many = CSI(), np.full(2**24 + 1, 100, np.uint8)
    metric.update_state(many, many)
    metric.update_state([100, 100, 100], [100, 100, 0])
    assert float(metric.result()) == (2**24 + 3) / (2**24 + 4)


def test_the_worked_example_and_a_reset():
    for kind, expected in zip(METRICS, (1 / 3, 1 / 2, 1 / 2, 1), strict=True):
        metric = kind(74)
        metric.update_state([73, 74, 75, 255], [74, 74, 73, 200])
        assert float(metric.result()) == expected
        metric.reset_state()
        assert np.isnan(metric.result())


@pytest.mark.parametrize("kind", [CSI, POD, SUCR])
def test_early_stopping_knows_that_higher_is_better(kind):
    model, metric = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)]), kind(74)
    model.compile("sgd", "mae", metrics=[metric])
    model.compute_metrics(None, np.ones((1, 1)), np.ones((1, 1)))
    stopping = keras.callbacks.EarlyStopping(f"val_{metric.name}", patience=9)
    stopping.set_model(model)
    for epoch, value in enumerate([0.2, 0.5, 0.3]):
        stopping.on_epoch_end(epoch, {stopping.monitor: value})
    assert stopping.best == 0.5


def test_a_nan_prediction_is_no_miss():
    metric = CSI()
    metric.update_state([80, 255], [80, np.nan])
    assert float(metric.result()) == 1
    metric.update_state([80], [np.nan])
    assert np.isnan(metric.result())


def test_weights_are_refused():
    with pytest.raises(ValueError, match="takes no weights"):
        CSI().update_state([80], [80], sample_weight=[2])
