"""The official recipes train as the official script does."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.data.channels import Z_SCORES
from sevir_tf.errors import UserError
from sevir_tf.methods.batches import Frames
from sevir_tf.methods.objectives import Perceptual, Reconstruction, mean_squared_error
from sevir_tf.networks import OfficialPatchGAN, OfficialUNet
from sevir_tf.networks.vgg import VggFeatures
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.vgg_weights import check_vgg_weights
from sevir_tf.settings.model import ModelConfig
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.cluster import Cluster
from sevir_tf.training import official
from sevir_tf.training.supervised import build_trainer
from tests import commands
from tests.training import official_oracle as oracle


@pytest.fixture
def eagerly():
    """Three steps take less time than tracing one."""
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


def random_batch(seed, frames=4, side=16):
    rng = np.random.default_rng(seed)
    batch = {
        name: rng.normal(*Z_SCORES[name], (frames, side, side, 1)).clip(-9000, 4000) for name in ("ir069", "ir107")
    }
    batch["lght"] = rng.poisson(0.3, (frames, side // 4, side // 4, 1)) * 20
    batch["vil"] = rng.integers(0, 100 + 50 * seed, (frames, 2 * side, 2 * side, 1))
    return {name: tf.constant(images, tf.float32) for name, images in batch.items()}


def assert_trains_alike(recipe, losses, rate, beta_1, steps, **flags):
    """Adam's first step is the same for any beta_1, so it takes a second one to check that."""
    settings = TrainSettings.of(recipe, width=1, xla=False, **flags)
    trainer = build_trainer(settings, ModelConfig.for_training(settings, Z_SCORES), Cluster())
    start = tf.nest.map_structure(np.array, trainer.objective.weights())
    start["generator"] = oracle.in_codes(start["generator"])
    batches = [random_batch(seed) for seed in range(steps)]
    expected, weights = oracle.train(losses, start, batches, rate, beta_1)

    for number, (batch, values) in enumerate(zip(batches, expected, strict=True), start=1):
        logs = trainer.step(number, iter([batch]))
        assert logs["loss"] == pytest.approx(values["generator"], rel=1e-4)
        assert logs.get("discriminator_loss", 0) == pytest.approx(values.get("discriminator", 0), rel=1e-4)
    actual = tf.nest.map_structure(np.array, trainer.objective.weights())
    actual["generator"] = oracle.in_codes(actual["generator"])
    for network, own in weights.items():
        errors = {name: np.abs(actual[network][name] - value).ravel() / rate for name, value in own.items()}
        # A gradient that is zero but for rounding moves its weight either way, so a few may differ.
        assert np.quantile(np.concatenate(list(errors.values())), 0.9) < 0.01
        assert all(error.max() < 0.01 for name, error in errors.items() if name.startswith("head/"))
    return trainer, start, batches


@pytest.mark.slow
def test_the_mse_recipe_takes_the_official_steps(eagerly):
    trainer, start, batches = assert_trains_alike("official_mse", oracle.mse, 1e-3, 0.9, steps=2)
    average = 1.0
    for batch in batches:  # The kernel has hardly moved in one step.
        images = tf.nn.conv2d(oracle.satellite(batch), start["generator"]["stema/kernel"], 1, "SAME")
        average = 0.99 * average + 0.01 * np.var(images)
    assert trainer.model_state()["generator/stema/variance"] == pytest.approx(average, rel=0.01)


@pytest.mark.slow
def test_the_gan_recipe_takes_the_official_steps(eagerly):
    assert_trains_alike("official_gan", oracle.gan, 2e-4, 0.5, steps=2)


@pytest.mark.slow
def test_the_vgg_recipe_takes_the_official_steps_with_a_file_of_random_weights(eagerly, tmp_path):
    keras.utils.set_random_seed(0)
    vgg = keras.applications.VGG19(include_top=False, weights=None)
    vgg.set_weights([1.4 * array if array.ndim > 1 else array + 0.1 for array in vgg.get_weights()])
    vgg.save_weights(tmp_path / "random.weights.h5")
    losses = functools.partial(oracle.mse_and_vgg, vgg.get_weights(), (2.0, 0.5))
    flags = {"vgg_weights": tmp_path / "random.weights.h5", "loss_weights": (2.0, 0.5)}
    trainer, _, _ = assert_trains_alike("official_vgg", losses, 1e-3, 0.9, steps=1, **flags)
    assert all(name.startswith("generator/") for name in trainer.model_state())


def test_the_initial_weights_have_the_official_spread():
    keras.utils.set_random_seed(0)
    generator = OfficialUNet(width=4)
    official.initialise(generator, *Z_SCORES["vil"])
    weights = oracle.in_codes({name: variable.numpy() for name, variable in generator.named_weights().items()})
    # Glorot's variance is 2 / (fan in + fan out), and a fan is the channels times the taps of the kernel.
    assert weights["down4a/kernel"].var() == pytest.approx(2 / (9 * (32 + 128)), rel=0.03)
    assert weights["up1/kernel"].var() == pytest.approx(2 / (4 * (128 + 32)), rel=0.03)
    assert 0.1 < np.abs(weights["head/kernel"]).max() < np.sqrt(6 / 5)
    assert weights["head/bias"] == pytest.approx(0, abs=1e-4)
    assert OfficialPatchGAN(8).named_weights()["conv3/kernel"].numpy().std() == pytest.approx(0.02, rel=0.03)


def test_an_epoch_is_75_steps_except_with_the_gan():
    last_steps = [TrainSettings.of(f"official_{name}", nepochs=2).last_step(250) for name in ("mse", "vgg", "gan")]
    assert last_steps == [150, 150, 500]


def test_the_content_loss_ignores_what_is_predicted_where_radar_is_missing():
    blur = functools.partial(tf.nn.avg_pool2d, ksize=2, strides=1, padding="VALID")
    objective = Perceptual(Reconstruction(None, mean_squared_error), blur, (1.0, 1.0))
    valid = tf.constant([[1.0, 1.0], [1.0, 0.0]], shape=(1, 2, 2, 1))
    _, logs = objective.score({}, tf.fill([1, 2, 2, 1], 3.0), Frames(None, valid, valid))
    assert float(logs["content_loss"]) == pytest.approx((2 * 3 / 4) ** 2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--vgg_weights absent.h5", "Cannot read --vgg_weights"),
        ("--vgg_weights .", "Is a directory"),
        ("--loss_weights 1.0", "Give --loss_weights 1.0 1.0"),
        ("--optimization maml", "Give --optimization joint"),
    ],
)
def test_mse_and_vgg_is_refused_before_the_data_is_opened(tmp_path, capsys, flags, message):
    words = ["train", "--loss_fn", "mse+vgg", *flags.split()]
    assert commands.sevir_tf(*words, sevir_data=tmp_path / "absent", logdir=tmp_path / "run") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_wrong_file_and_a_failed_download_are_explained(tmp_path, monkeypatch):
    keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)]).save_weights(tmp_path / "other.weights.h5")
    with pytest.raises(UserError, match=r"other.weights.h5 does not hold the weights of VGG19"):
        VggFeatures(tmp_path / "other.weights.h5", 0, 1)

    def offline(**_):
        raise Exception("URL fetch failure")

    monkeypatch.setattr(keras.applications, "VGG19", offline)
    with pytest.raises(UserError, match=r"could not download.*URL fetch failure.*as --vgg_weights"):
        VggFeatures(None, 0, 1)


def test_a_run_resumes_with_the_same_vgg_weights_from_any_path_and_with_no_others(tmp_path):
    for name, content in {"first": "a", "copy": "a", "other": "b"}.items():
        (tmp_path / name).write_text(content)
    settings = functools.partial(TrainSettings.of, "official_vgg", logdir=tmp_path / "run")
    recorded = check_vgg_weights(settings(vgg_weights=tmp_path / "first"))
    Checkpoints(tmp_path / "run").save(1, recorded)
    assert check_vgg_weights(settings(vgg_weights=tmp_path / "copy")) == recorded
    for path in (tmp_path / "other", None):
        with pytest.raises(UserError, match="began with other weights"):
            check_vgg_weights(settings(vgg_weights=path))
