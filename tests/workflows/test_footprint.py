import pytest

from sevir_tf.errors import UserError
from sevir_tf.networks import NETWORKS
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.memory import GIB
from sevir_tf.workflows import footprint
from tests.commands import sevir_tf


@pytest.fixture
def limit(monkeypatch):
    return lambda gibibytes: monkeypatch.setattr("sevir_tf.system.memory.memory_limit", lambda: gibibytes * GIB)


@pytest.mark.parametrize(
    ("flags", "measured"),
    [
        ({"optimization": "joint", "batch_size": 20}, 3.1),
        ({"optimization": "joint", "batch_size": 80}, 7.9),
        ({"optimization": "joint", "batch_size": 20, "loss_fn": "gan+mae"}, 5.2),
        ({"optimization": "joint", "batch_size": 80, "loss_fn": "gan+mae"}, 13.0),
        ({"adapt_layers": "all"}, 3.7),
        ({"adapt_layers": "all", "loss_fn": "gan+mae"}, 6.2),
        ({"method": "simclr", "batch_size": 128}, 6.9),
    ],
)
def test_work_is_allowed_in_the_memory_that_it_was_measured_to_take_and_refused_in_a_third(limit, flags, measured):
    def check():
        if "method" in flags:
            footprint.check_pretraining(PretrainSettings.parse(flags), 192, workers=1)
        else:
            footprint.check_training(TrainSettings.parse(flags), 192, workers=1)

    limit(measured)
    check()
    limit(measured / 3)
    with pytest.raises(UserError, match="needs at least"):
        check()


@pytest.mark.parametrize("architecture", footprint.COSTS)
def test_the_number_of_weights_is_a_close_lower_bound(architecture):
    counted = NETWORKS[architecture](width=4).count_params()
    assert 0.8 * counted < footprint.COSTS[architecture].weights * 4**2 < counted


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("train --optimization joint --batch_size 4096", "--batch_size"),
        ("train --adapt_layers all --inner_steps 20 --n_support 30", "--inner_steps"),
        ("train --optimization joint --architecture official --width 256 --crop 16", "--width"),
        ("pretrain --batch_size 4096", "--batch_size"),
    ],
)
def test_a_run_that_cannot_fit_is_refused_before_it_writes(limit, storms, tmp_path, capsys, words, remedy):
    limit(16)
    assert sevir_tf(*words.split(), sevir_data=storms, logdir=tmp_path / "run") == 2
    said = capsys.readouterr().err
    assert "can have 16.0 GiB" in said
    assert remedy in said.splitlines()[-1]
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_only_as_many_frames_as_there_are_count_in_a_prediction(limit, run, storms, tmp_path, capsys):
    limit(0.55)
    flags = {"model": run, "sevir_data": storms, "batch_size": 4096}
    assert sevir_tf("evaluate", protocol="all_frames", output=tmp_path / "scores.csv", **flags) == 2
    assert "Predicting 49 frames at once" in capsys.readouterr().err
    event = (run / "splits.csv").read_text().splitlines()[1].partition(",")[0]
    assert sevir_tf("predict", event=event, mode="after_support", output=tmp_path / "storm.nc", **flags) == 2
    said = capsys.readouterr().err
    assert "Predicting 47 frames at once" in said
    assert "the model has seen it" in said
