import json
import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import sevir_tf
from sevir_tf.methods.objectives import mean_absolute_error
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.network import restore
from sevir_tf.runs.model import open_model
from sevir_tf.translator import regime
from sevir_tf.translator.preprocessing import Preprocessing
from sevir_tf.translator.translator import Translator
from tests import commands
from tests.frames import rows
from tests.smooth import smooth_networks

pytestmark = pytest.mark.slow

# Runs where sevir_tf cannot be imported, and perhaps under an old TensorFlow.
USE_EXPORT = """
import json, sys
sys.modules["sevir_tf"] = None
import numpy as np, tensorflow as tf
folder = sys.argv[1]
model = tf.saved_model.load(folder + "/export")
given = {name: tf.constant(array) for name, array in np.load(folder + "/inputs.npz").items()}
query = {name: array for name, array in given.items() if not name.startswith("support_")}
predict, adapt = model.signatures["serving_default"], model.signatures["adapt_and_predict"]
np.savez(
    folder + "/outputs.npz",
    zero_shot=predict(**query)["vil"],
    adapted=adapt(**given)["vil"],
    no_radar=adapt(**{**given, "support_vil": given["support_vil"] * 0 + 255})["vil"],
    no_frames=predict(**{name: array[:0] for name, array in query.items()})["vil"],
)
mistakes = {
    "empty": {name: array[:0] for name, array in given.items() if name not in query},
    "unequal": {"lght": given["lght"][:1]},
    "shape": {"lght": given["ir107"]},
}
errors = {}
for mistake, changes in mistakes.items():
    try:
        adapt(**{**given, **changes})
    except (tf.errors.InvalidArgumentError, TypeError) as error:
        errors[mistake] = str(error)
print(json.dumps(errors))
"""


@pytest.fixture(scope="module")
def episode(storms):
    return next(sevir_tf.episodes(storms, "test", n_support=2, n_query=11).as_numpy_iterator())


@pytest.fixture(scope="module")
def adversarial_run(storms, tmp_path_factory):
    """With all that makes adapting harder to export. At width 2, whole regions hang on the rounding of one ReLU."""
    folder = tmp_path_factory.mktemp("adversarial")
    settings = {"loss_fn": "gan+mae", "spectral_norm": True, "last_radar": True, "learn_inner_lr": True}
    settings |= commands.TINY | {"width": 6, "lr": 1e-3, "inner_lr": 3e-4, "max_steps": 10}
    assert commands.sevir_tf("train", sevir_data=storms, logdir=folder, **settings) == 0
    return folder


@pytest.fixture(scope="module")
def adapter_run(storms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter")
    settings = commands.TINY | {"optimization": "maml", "width": 4, "max_steps": 2}
    assert commands.sevir_tf("train", sevir_data=storms, logdir=folder, **settings) == 0
    return folder


@pytest.fixture(scope="module")
def model(run):
    return sevir_tf.load(run, xla="false")


def test_adapting_gives_another_model_and_leaves_this_one_alone(model, episode):
    before = model.predict(episode["query"])
    assert (before.shape, before.dtype) == ((11, 384, 384, 1), np.float32)
    assert 0 <= before.min() < before.max() <= 254
    assert np.abs(model.adapt(episode["support"]).predict(episode["query"]) - before).max() > 1
    np.testing.assert_array_equal(model.predict(episode["query"]), before)


@pytest.mark.parametrize("settings", [{}, {"query_norm": "query"}, {"optimization": "joint"}, {"last_radar": True}])
def test_a_prediction_depends_on_no_other_frame_and_not_on_the_answer(request, episode, settings):
    stored = open_model(request.getfixturevalue("adversarial_run" if "last_radar" in settings else "run"))
    settings = stored.config.model_copy(update=settings)
    adapted = Translator(settings, stored.state, ComputeOptions()).adapt(episode["support"])
    together = adapted.predict(episode["query"])[7]
    assert np.ptp(together) > 1  # A flat field would pass whatever it depended on.
    among_copies = adapted.predict(rows(episode["query"], [7] * 11) | {"vil": None})[7]
    np.testing.assert_array_equal(among_copies, together)

    # Alone in float64, since some processors round a float32 convolution by the size of its batch.
    parameters = tf.nest.map_structure(lambda value: tf.cast(value, tf.float64), adapted._parameters)
    exact = Translator(settings, stored.state, ComputeOptions("float64"))._with(parameters)
    alone = exact.predict(rows(episode["query"], [7]))[0]
    np.testing.assert_allclose(alone, exact.predict(rows(episode["query"], [6, 7, 8]))[1], atol=1e-4)


@pytest.fixture
def smooth():
    with smooth_networks():
        yield


@pytest.mark.parametrize("which", ["run", "adapter_run"])
def test_a_meta_trained_model_adapts_exactly_as_it_did_in_training(request, episode, which):
    run = request.getfixturevalue(which)
    request.getfixturevalue("smooth")  # Only now, since other tests share the run.
    model = sevir_tf.load(run, xla="false")
    stored, preprocessing, query = open_model(run), Preprocessing(), rows(episode["query"], [0])
    # The same compute options on both sides, since a network this narrow magnifies their rounding.
    objective = regime.build_objective(stored.config, ComputeOptions(second_order=False), preprocessing)
    restore(objective.variables(), stored.state)
    seen = []
    objective.pixel_loss = lambda prediction, frames: seen.append(prediction) or mean_absolute_error(prediction, frames)
    regime.build_rule(stored.config, preprocessing)(
        objective, objective.weights(), preprocessing.episode(episode | {"query": query})
    )
    (on_query,) = (prediction for prediction in seen if len(prediction) == 1)
    np.testing.assert_allclose(
        model.adapt(episode["support"]).predict(query), np.clip(preprocessing.codes(on_query), 0, 254), atol=0.01
    )


def test_support_frames_without_radar_are_left_out(model, episode):
    support, query = episode["support"], rows(episode["query"], [0])
    padded = rows(support, [0, 1, 1])
    padded["vil"][2] = 255
    np.testing.assert_array_equal(model.adapt(padded).predict(query), model.adapt(support).predict(query))
    np.testing.assert_array_equal(model.adapt(rows(padded, [2])).predict(query), model.predict(query))


def test_where_infrared_is_missing_so_is_the_result_and_the_rest_sees_the_channel_mean(model, episode):
    def predict(ir107, lght):
        frames = rows(episode["query"], [0])
        frames["ir107"][:, :50], frames["lght"][:, :9] = ir107, lght
        frames["ir107"][:, 120] = ir107  # One lost scan line is bridged.
        return model.predict(frames)

    expected = predict(-1552.80, 0.02990)
    expected[:, :100] = np.nan
    for missing in (-32768, 9000, np.nan):
        np.testing.assert_allclose(predict(missing, np.nan), expected, atol=1e-3)


@pytest.mark.parametrize("which", ["adapter_run", "adversarial_run"])
def test_the_saved_model_adapts_as_the_library_does(request, episode, tmp_path, which):
    run = request.getfixturevalue(which)
    assert commands.sevir_tf("export", model=run, output=tmp_path / "export") == 0
    assert "simulated" in (tmp_path / "export/sevir-tf.txt").read_text()
    query = {name: images for name, images in episode["query"].items() if name != "vil"}
    np.savez(tmp_path / "inputs.npz", **query, **{f"support_{name}": a for name, a in episode["support"].items()})
    model = sevir_tf.load(run, xla="false")
    zero_shot, adapted = model.predict(query), model.adapt(episode["support"]).predict(query)
    assert np.abs(adapted - zero_shot).max() > 1

    for python in filter(None, [sys.executable, os.environ.get("OLD_TENSORFLOW_PYTHON")]):
        done = subprocess.run([python, "-c", USE_EXPORT, tmp_path], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        with np.load(tmp_path / "outputs.npz") as outputs:
            for name, expected in {"zero_shot": zero_shot, "no_radar": zero_shot, "adapted": adapted}.items():
                np.testing.assert_allclose(outputs[name], expected, atol=0.02)
            assert outputs["no_frames"].shape == (0, 384, 384, 1)
        errors = json.loads(done.stdout)
        assert "support set is empty" in errors["empty"]
        assert "equally many frames" in errors["unequal"]
        assert "48" in errors["shape"]


def test_an_export_never_replaces_a_folder_that_is_not_ours(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert commands.sevir_tf("export", model=run, output=tmp_path) == 2
    (tmp_path / "sevir-tf.txt").touch()
    assert commands.sevir_tf("export", model=run, output=tmp_path) == 2
    assert (tmp_path / "notes.txt").read_text() == "mine"
