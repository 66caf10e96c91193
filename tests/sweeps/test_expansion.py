from pathlib import Path

import pytest

from sevir_tf.errors import UserError
from sevir_tf.settings.base import ArchiveSettings
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.settings.files import read_yaml
from sevir_tf.settings.recipe_files import find_recipe
from sevir_tf.sweeps.expansion import expand
from sevir_tf.sweeps.plan import Plan
from tests.commands import sevir_tf

ROOT = Path(__file__).parents[2]
SHIPPED = {"4_1": 5, "4_2": 6, "4_3": 2, "4_4": 3, "4_5": 6, "5_1": 9}


def cells_of(path, *assignments, seeds=()):
    return expand(Plan.read(find_recipe(path)).overridden(assignments, seeds), Path("/sweep"), ArchiveSettings())


@pytest.fixture
def grid(tmp_path):
    def write(text):
        (tmp_path / "grid.yaml").write_text(text)
        return tmp_path / "grid.yaml"

    return write


@pytest.mark.parametrize(("table", "rows"), SHIPPED.items())
def test_a_shipped_grid_has_the_rows_of_its_table_at_any_size(table, rows):
    path = f"table_{table}"
    cells = cells_of(path)
    assert len(cells) == rows
    subset = "validation" if table in ("4_1", "4_2") else "test"
    assert {(cell.evaluate.protocol, cell.evaluate.subset) for cell in cells} == {("thesis", subset)}
    assert [cell.train.width for cell in cells_of(path, "width=2", "max_steps=2", seeds=[0, 1])] == [2] * 2 * rows


@pytest.mark.parametrize(("validated", "tested"), [("4_1", "4_4"), ("4_2", "4_5")])
def test_tables_of_the_same_models_share_their_runs(validated, tested):
    first, second = ({cell.train for cell in cells_of(ROOT / f"train/table_{n}.yaml")} for n in (validated, tested))
    assert second <= first


def test_table_5_1_has_the_augmentations_of_the_thesis():
    *pretrained, plain = (cell.pretrain for cell in cells_of(ROOT / "train/table_5_1.yaml"))
    rows = ["".join("NY"[bool(on)] for on in (p.noise, p.blur, p.resized_crop, p.max_offset)) for p in pretrained]
    assert rows == ["YNNN", "NYNN", "NNYN", "NNNY", "NYYN", "YNYN", "YNNY", "NNYY"]
    assert plain is None


@pytest.mark.parametrize(("name", "protocol"), [("thesis", "thesis"), ("official", "all_frames")])
def test_the_evaluation_recipes_are_valid(name, protocol):
    assert EvaluateSettings.parse(read_yaml(ROOT / f"evaluate/{name}.yaml") | {"model": "run"}).protocol == protocol


def test_variants_axes_and_seeds_are_crossed(grid, capsys):
    path = grid("variants: {a: , b: {width: 4}}\naxes: {lr: [1e-3, 0.01]}\nseeds: [3, 4]")
    assert sevir_tf("sweep", "--list", path, logdir=path.parent / "sweep") == 0
    expected = [f"{name}, lr={lr}, seed {seed}" for seed in (3, 4) for name in "ab" for lr in (0.001, 0.01)]
    assert capsys.readouterr().out.splitlines() == [f"{i:3}  waiting   {cell}" for i, cell in enumerate(expected)]
    assert list(path.parent.iterdir()) == [path]


def test_a_flag_wins_over_a_variant_over_the_base_over_a_recipe(grid):
    path = grid(
        "train: {config: recipe.yaml, width: 4, crop: 32, lr: 4}\nvariants: {a: {crop: 48, lr: 5}}\n"
        "axes: {inner_lr: [1, 2, 3]}"
    )
    path.with_name("recipe.yaml").write_text("{n_query: 3, width: 2, crop: 16, lr: 3, seed: 9, logdir: elsewhere}")
    cells = cells_of(path, "train.lr=6", "inner_lr=7,8", "evaluate.num_test=2")
    train = cells[0].train
    assert (train.n_query, train.width, train.crop, train.lr, train.seed) == (3, 4, 48, 6, 0)
    assert train.logdir == Path("/sweep/runs/a_inner_lr=7/seed_0")
    assert [(cell.train.inner_lr, cell.evaluate.num_test, cell.evaluate.report) for cell in cells] == [
        (7, 2, False),
        (8, 2, False),
    ]


def test_a_recipe_is_found_beside_the_grid_by_its_shipped_name_or_where_it_was_typed(grid, tmp_path, monkeypatch):
    path = grid("train: {config: [thesis_joint_gan, mine.yaml]}")
    path.with_name("mine.yaml").write_text("width: 4")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    Path("typed.yaml").write_text("crop: 48")
    (cell,) = cells_of(path, "config=typed.yaml")
    assert (cell.train.loss_fn, cell.train.width, cell.train.crop) == ("gan+mae", 4, 48)


def test_an_axis_names_its_cells_by_checked_values(grid):
    path = grid("axes: {max_steps: [1e3], xla: [no], first_order: [yes], crop: [null], pretrain.lr: [1e-2]}")
    assert cells_of(path)[0].label == "max_steps=1000, xla=false, first_order=true, crop=null, pretrain.lr=0.01"


def test_cells_that_pretrain_alike_share_an_encoder_that_fits(grid):
    path = grid("train: {width: 4, split: random}\naxes: {pretrain.method: [simclr, moco], lr: [1, 2]}\nseeds: [0, 1]")
    cells = cells_of(path)
    encoders = [cell.train.encoder for cell in cells]
    assert encoders[::2] == encoders[1::2]
    assert len(set(encoders)) == 4
    for cell in cells:
        pretrain = cell.pretrain
        assert (pretrain.logdir, pretrain.seed) == (cell.train.encoder, cell.train.seed)
        assert (pretrain.width, pretrain.split) == (4, "random")
    assert len({cell.train.encoder for cell in cells_of(path, "pretrain.seed=0")}) == 2
    assert not set(encoders) & {cell.train.encoder for cell in cells_of(path, "pretrain.max_steps=9")}


def test_a_variants_name_cannot_leave_the_sweeps_folder(grid):
    (cell,) = cells_of(grid("variants: {../../a/b: }"))
    assert cell.train.logdir == Path("/sweep/runs/a_b/seed_0")


@pytest.mark.parametrize(
    ("text", "assignments", "message"),
    [
        ("", [], "There is no grid"),
        ("axis: {lr: [1]}", [], "Did you mean axes"),
        ("thesis_table: 4.9", [], "Choose from 4.1, 4.2"),
        ("axes: {lr: 1}", [], "The axis lr is '1'. Give a list"),
        ("axes: {lr: [1, -1]}", [], r"cell 1 \(lr=-1\): --lr is '-1'"),
        ("axes: {lr: [1e-3, 0.001]}", [], "same settings"),
        ("axes: {seed: [1, 2]}", [], "under `seeds`"),
        ("axes: {n_support: [1, 2]}", [], "Give one n_support under `evaluate:`"),
        ("axes: {evaluate.protocol: [thesis]}", [], "scored alike"),
        ("variants: {a: {lr: 1}, A: {lr: 2}}", [], "same folder"),
        ("variants: {a: {lr: 1}}\naxes: {lr: [2]}", [], "an axis too"),
        ("variants: {a: {lr: 1}, b: {lr: 2}}", ["lr=3"], "same settings"),
        ("pretrain: {metod: moco}", [], "pretrain: There is no setting metod"),
        ("pretrain: {split: random}", [], "Set train's split"),
        ("pretrain: {sevir_data: x}", [], "Give sweep a --sevir_data"),
        ("pretrain:\ntrain: {encoder: x}", [], "pretrains too"),
        ("evaluate: {inner_lr: 1}", [], "its own inner_lr"),
        ("train: {config: absent.yaml}", [], "Cannot read settings from .*absent.yaml"),
        ("seeds: [0]", ["width"], "not NAME=VALUE"),
        ("seeds: [0]", ["pretrain.max_steps=1"], "does not pretrain"),
        (f"seeds: {list(range(1001))}", [], "1,001 cells, and the limit is 1,000"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_mistakes_are_named(grid, text, assignments, message):
    with pytest.raises(UserError, match=message):
        cells_of(grid(text), *assignments)


@pytest.mark.parametrize(("name", "count"), [("comparison", 21), ("ablation", 12), ("precision", 9)])
def test_the_grids_of_the_manual_s_results_are_valid(name, count):
    assert len(cells_of(ROOT / f"train/{name}.yaml")) == count
