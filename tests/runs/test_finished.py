import shutil
from pathlib import Path

import pytest
import yaml

from sevir_tf.runs.folder import RunFolder

RELEASED = Path(__file__).parents[1] / "released/format_1"


def edited(run, tmp_path, **changes):
    copy = shutil.copytree(run, tmp_path / "run")
    config = yaml.safe_load((copy / "config.yaml").read_text())
    (copy / "config.yaml").write_text(yaml.safe_dump(config | changes))
    return RunFolder(copy)


@pytest.mark.parametrize(
    ("name", "changes", "finished"),
    [
        ("maml", {}, True),
        ("maml", {"max_steps": 41}, False),
        ("maml", {"max_steps": 41, "last_step": 40}, True),
        ("sweep/runs/lr=0.001/seed_0", {"max_steps": None, "nepochs": 1, "batch_size": 4}, True),
        ("sweep/runs/lr=0.001/seed_0", {"max_steps": None, "nepochs": 1, "batch_size": 3}, False),
        ("pretraining", {}, True),
        ("pretraining", {"max_steps": None}, False),
    ],
)
def test_a_run_is_finished_at_the_length_in_its_config(tmp_path, name, changes, finished):
    assert edited(RELEASED / name, tmp_path, **changes).is_finished == finished


def test_a_run_is_not_finished_until_its_last_step_is_validated(tmp_path):
    folder = edited(RELEASED / "maml", tmp_path)
    (folder.path / "validation.csv").unlink()
    assert not folder.is_finished


@pytest.mark.slow
def test_training_records_its_last_step(run):
    assert RunFolder(run).config()["last_step"] == "20"
    assert RunFolder(run).is_finished
