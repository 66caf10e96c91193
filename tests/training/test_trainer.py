import itertools
import math

import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.data.channels import Z_SCORES
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.settings.model import ModelConfig
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.cluster import Cluster
from sevir_tf.system.parallel import Share
from sevir_tf.training.datasets import open_dataset
from sevir_tf.training.loss_scale import LossScale
from sevir_tf.training.supervised import build_trainer
from sevir_tf.translator.preprocessing import Preprocessing
from sevir_tf.translator.regime import build_objective, build_rule
from tests.commands import TINY
from tests.methods.golden import relative_error
from tests.smooth import smooth_networks


@pytest.fixture
def eagerly():
    """These tests take a step or two, which costs less than tracing one."""
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


pytestmark = pytest.mark.usefixtures("eagerly")


def prepare(storms, **changes):
    settings = TrainSettings.parse(TINY | {"sevir_data": storms, "optimization": "maml", "batch_size": 2} | changes)
    batches = list(itertools.islice(open_dataset(settings).batches(0, Share(), 1), 4))
    return settings, build_trainer(settings, ModelConfig.for_training(settings, Z_SCORES), Cluster()), batches


def changed(before, after, prefix):
    return any(not np.array_equal(before[name], after[name]) for name in before if name.startswith(prefix))


def test_a_step_averages_over_its_events_and_moves_the_statistics_once(storms):
    settings, trainer, batches = prepare(storms, meta_batch_size=2, batch_norm=True)
    objective = trainer.objective
    updates = [
        build_rule(settings, Preprocessing())(objective, objective.weights(), Preprocessing().episode(each))
        for each in batches[:2]
    ]
    mean = tf.nest.map_structure(lambda first, second: (first + second).numpy() / 2, *updates)

    assert trainer.step(1, iter(batches)) == {"loss": pytest.approx(mean.outcome.losses["generator"])}
    state = trainer.state()
    (momentum,) = (array for name, array in state.items() if name.endswith("stema_kernel_momentum"))
    np.testing.assert_allclose(momentum, 0.5 * mean.gradients["generator"]["stema/kernel"], rtol=1e-4, atol=1e-7)
    expected = 0.9 + 0.1 * mean.outcome.statistics["generator"]["up5b/variance"]
    np.testing.assert_allclose(state["generator/up5b/variance"], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("layers", "first_order"), [("all", False), ("all", True), ("adapter", True)], ids=["second", "first", "adapter"]
)
@smooth_networks()
def test_the_faster_batch_norm_is_chosen_only_where_it_gives_the_same_gradient(storms, layers, first_order):
    changes = {"adapt_layers": layers, "first_order": first_order, "batch_norm": True, "precision": "float32"}
    settings, trainer, (batch, *_) = prepare(storms, loss_fn="mse", **changes)
    rule, episode = build_rule(settings, Preprocessing()), Preprocessing().episode(batch)
    actual, expected = (
        rule(objective, trainer.objective.weights(), episode).gradients
        for objective in (trainer.objective, build_objective(settings, ComputeOptions(), Preprocessing()))
    )
    assert relative_error(actual, expected) < 1e-3


def test_the_discriminator_is_updated_once_in_several_steps(storms):
    _, trainer, batches = prepare(storms, optimization="joint", loss_fn="gan+mae", generator_updates=2)
    moves = []
    for step in (1, 2):
        before = trainer.state()
        trainer.step(step, iter(batches))
        moves.append([changed(before, trainer.state(), network) for network in ("generator/", "discriminator/")])
    assert moves == [[True, False], [True, True]]


def test_the_model_to_use_is_an_average_that_favours_recent_steps(storms):
    _, trainer, batches = prepare(storms, optimization="joint", average_weights=True, lr=0.1)
    compute = []
    for step in (1, 2):
        trainer.step(step, iter(batches))
        compute.append(trainer.state()["generator/head/kernel"])
    assert not np.allclose(*compute)
    np.testing.assert_allclose(
        trainer.model_state()["generator/head/kernel"], 0.1 * compute[0] + 0.9 * compute[1], 1e-5
    )


def test_an_overflowing_step_is_skipped_and_counted(storms):
    _, trainer, batches = prepare(storms, optimization="joint", precision="mixed_float16")
    trainer.restore(trainer.state() | {"loss_scale": np.array([2.0**40, 0, 0])})
    before = trainer.state()
    assert math.isnan(trainer.step(1, iter(batches))["loss"])
    assert trainer.counters() == {"loss_scale": 2.0**39, "skipped_steps": 1}
    assert not changed(before, trainer.state(), ("generator/", "optimizer/"))

    trainer.restore(trainer.state() | {"loss_scale": np.array([2.0**8, 0, 1])})
    assert trainer.step(2, iter(batches))["loss"] > 0
    assert changed(before, trainer.state(), "generator/")
    assert {array.dtype for array in trainer.model_state().values()} == {np.dtype("float32")}


def test_the_loss_scale_grows_again_and_has_a_floor():
    scale = LossScale(1.0)
    for _ in range(500):
        scale.record_success()
    assert [scale.value, scale.record_overflow(), scale.record_overflow()] == [2, True, False]


def test_missing_values_never_reach_the_weights(storms):
    _, trainer, batches = prepare(storms, loss_fn="gan+mae")
    for frames in (batches[0]["support"], batches[1]["query"]):
        frames["vil"][:], frames["ir069"][:], frames["ir107"][:] = 255, -32768, 32767
    assert all(map(math.isfinite, trainer.step(1, iter(batches)).values()))
    assert all(np.isfinite(array).all() for array in trainer.state().values())
