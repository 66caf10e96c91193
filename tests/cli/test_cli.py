import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from sevir_tf import __version__
from sevir_tf.cli import main as cli
from sevir_tf.cli.commands import COMMANDS
from sevir_tf.cli.flags import parse_flags
from sevir_tf.errors import UserError
from sevir_tf.settings.files import MAX_BYTES, read_yaml
from sevir_tf.settings.recipe_files import SHIPPED
from tests.commands import sevir_tf

ROOT = Path(__file__).parents[2]


def parse(*arguments):
    return parse_flags(COMMANDS["train"], list(map(str, arguments)))


@pytest.mark.slow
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
    assert shown.count("usage: sevir-tf") == len(COMMANDS)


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


@pytest.mark.slow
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
        ("--optimization maml --width 7", "--width 7 is odd"),
        ("--crop 40", "multiple of 16"),
        ("--crop 208", "larger than a frame of 192"),
        ("--config recomended", "Choose from"),
        ("--max_steps 1.5e0", "--max_steps is 1.5"),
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


def test_settings_are_read_as_people_type_them(tmp_path):
    (tmp_path / "a.yaml").write_text("max_steps: 1e4\t\n\t\nxla: no\t# Slow to start.\nloss_weights:\t1.0\n")
    settings = parse("--config", tmp_path / "a.yaml")
    assert (settings.max_steps, settings.xla, settings.loss_weights) == (10_000, "false", (1.0,))
    (tmp_path / "b.yaml").write_text("event_type: Flash Flood")
    assert COMMANDS["fetch"].options.of(tmp_path / "b.yaml", output="out").event_type == ("Flash Flood",)


@pytest.mark.parametrize("words", ["--list grid.yaml", "grid.yaml --list", "--list true grid.yaml"])
def test_a_switch_does_not_take_the_file_that_follows_it(words):
    settings = parse_flags(COMMANDS["sweep"], words.split())
    assert (settings.list, Path(settings.grid).name) == (True, "grid.yaml")


def test_a_recipe_is_found_by_name_unless_a_file_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("recommended").mkdir()  # A run may well be called that.
    assert parse("--config", "recommended") == parse("--config", ROOT / "train/recommended.yaml")
    Path("small_unet.yaml").write_text("width: 6")
    assert [parse("--config", name).width for name in ("small_unet", "small_unet.yaml")] == [8, 6]


def test_every_shipped_file_is_linked_from_its_folder_in_the_clone():
    assert {path.resolve() for path in ROOT.glob("[tme]*/*.yaml")} == set(SHIPPED.values())


def test_help_starts_with_an_example_and_groups_the_settings(capsys):
    for words in (["--version"], ["train", "--help"]):
        with pytest.raises(SystemExit):
            cli.main(words)
    shown = capsys.readouterr().out
    assert shown.startswith(f"sevir-tf {__version__}\n")
    assert shown.index("example:\n  sevir-tf train ") < shown.index("\ndata:\n") < shown.index("\nnetwork:\n  --arch")
