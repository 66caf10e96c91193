import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from sevir_tf.cli import main as cli
from sevir_tf.errors import UserError
from sevir_tf.settings.files import MAX_BYTES, read_yaml
from sevir_tf.settings.training import TrainSettings
from tests.commands import sevir_tf

ROOT = Path(__file__).parents[2]


def parse(*arguments):
    return cli.parse("train", TrainSettings, list(map(str, arguments)))


def test_help_and_inspect_do_without_tensorflow(storms):
    script = f"""
import contextlib, sys
from sevir_tf.cli import main as cli
for command in cli.COMMANDS:
    with contextlib.suppress(SystemExit):
        cli.main([command, "--help"])
assert cli.main(["inspect", "--sevir_data", {str(storms)!r}]) == 0
assert "tensorflow" not in sys.modules
"""
    shown = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert shown.count("usage: sevir-tf") == len(cli.COMMANDS)


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_the_top_level_modules_are_the_commands(command):
    shown = subprocess.run([sys.executable, "-m", command, "--help"], cwd=ROOT, capture_output=True, text=True).stdout
    assert f"usage: sevir-tf {command}" in shown


def test_a_flag_wins_over_any_file_and_a_later_file_over_an_earlier(tmp_path):
    (tmp_path / "a.yaml").write_text("lr: 1e-3\nwidth: 4\nseed: 010\ncrop: 32\nxla: False\n")
    (tmp_path / "b.yaml").write_bytes("width: 8\r\ncrop:\r\nfirst_order: yes\r\n".encode("utf-8-sig"))
    settings = parse("--lr", 0.5, "--config", tmp_path / "a.yaml", "--config", tmp_path / "b.yaml")
    assert (settings.lr, settings.width, settings.seed, settings.crop) == (0.5, 8, 10, None)
    assert (settings.first_order, settings.xla) == (True, "false")


def test_a_run_s_own_config_repeats_its_settings(run):
    assert parse("--config", run / "config.yaml").model_dump(mode="json")["logdir"] == str(run)


@pytest.mark.parametrize(
    "path",
    [
        path
        for pattern in ("train/thesis_*", "train/official_*", "train/recommended.yaml", "models/*.yaml")
        for path in sorted(ROOT.glob(pattern))
    ],
    ids=lambda path: path.name,
)
def test_every_recipe_and_preset_is_valid(path):
    assert parse("--config", path).model_fields_set >= read_yaml(path).keys()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--inner_rl 1", "Did you mean --inner_lr?"),
        ("--meta-batch-size 4", "Did you mean --meta_batch_size?"),
        ("--lr 0.1 0.2", "'0.2' belongs to no flag"),
        ("--lr nan", "--lr is 'nan'"),
        ("--lr -1", "--lr is '-1'"),
        ("--width 7", "--width 7 is odd"),
        ("--crop 40", "multiple of 16"),
        ("--optimization sgd", "'joint', 'maml' or 'reptile'"),
        ("--n_support 30 --n_query 30", "49 frames"),
        ("--first_order maybe", "--first_order is 'maybe'"),
        ("--learn_inner_lr true --first_order true", "needs second-order MAML"),
        ("--optimization reptile --adapt_layers head", "never learns"),
        ("--spectral_norm true", "needs a discriminator"),
        ("--generator_updates 2", "needs a discriminator"),
        ("--config absent.yaml", "absent.yaml: No such file"),
        ("--sevir_data absent", "is not a folder"),
        ("--encoder absent", "is not a run"),
        ("--model absent", "does not exist"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(storms, tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    assert sevir_tf("train", "--sevir_data", storms, *flags.split()) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lr: 1\nlr: 2\n", "lr is given twice, again on line 2"),
        ("lr = 1\n", "does not hold settings"),
        ("lr: [1\n", "Correct the file"),
        ("lr: 0,001\n", "--lr is '0,001'"),
        ("train:\n  lr: 1\n", "no setting train"),
        ("lr: " + "[" * 5000, "nested more than"),
        ("a: &a [1, 1]\nb: [*a, *a]\n", "alias"),
        ("#" * (MAX_BYTES + 1), "limit for settings"),
        ("lr: !!python/object/apply:os.getpid []\n", r"--lr is \[\]"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_config_is_refused(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        parse("--config", tmp_path / "config.yaml")


def test_inspect_lists_every_id_and_says_simulated(storms, tmp_path, capsys):
    assert sevir_tf("inspect", sevir_data=storms / "data", output=tmp_path / "ids.csv") == 0
    assert "simulated" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "ids.csv")
    assert list(table) == ["id", "time_utc", "split", "reason"]
    assert table.split.value_counts().to_dict() == {"train": 5, "test": 2, "validation": 1}
    assert sevir_tf("inspect", sevir_data=storms, output=storms / "CATALOG.csv") == 2
