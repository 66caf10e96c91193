import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import h5py
import pandas as pd
import pytest
import yaml

import sevir_tf
from sevir_tf.errors import UserError
from sevir_tf.runs.folder import RunFolder
from sevir_tf.settings.base import ArchiveSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.sweeps import running, workflows
from sevir_tf.sweeps.entries import DIVERGED
from sevir_tf.sweeps.expansion import expand
from sevir_tf.sweeps.plan import Plan
from tests.commands import TINY, start, wait_until
from tests.released import inputs
from tests.released.inputs import STORED

TRAIN = TINY | {"optimization": "joint", "batch_size": 2, "max_steps": 2, "log_every": 1}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return inputs.write_archive(tmp_path_factory.mktemp("archive"))


@pytest.fixture
def grid(tmp_path, archive):
    """Writes a grid, and gives the keywords of its sweep."""

    def write(**sections):
        (tmp_path / "grid.yaml").write_text(yaml.safe_dump({"train": TRAIN} | sections))
        return {"grid": tmp_path / "grid.yaml", "sevir_data": archive, "logdir": tmp_path / "sweep"}

    return write


@pytest.fixture
def released(tmp_path, archive):
    """The keywords of a sweep of the first release. Neither it nor its archive is where it was then."""
    logdir = shutil.copytree(STORED / "sweep", tmp_path / "sweep")
    return {"grid": STORED / "grid.yaml", "sevir_data": archive, "logdir": logdir}


@pytest.fixture
def in_process(monkeypatch):
    """Spares each cell the start of TensorFlow."""
    monkeypatch.setattr(workflows, "run_cell", running.run_stages)


def statuses(flags, *assignments):
    return list(sevir_tf.sweep(**flags, set=assignments, list=True).cells.status)


def contents(folder, pattern="*"):
    return {path: path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


@pytest.mark.slow
def test_array_tasks_share_a_pretraining_and_the_last_compares(grid, tmp_path):
    pretrain = {"batch_size": 2, "crop": 32, "max_steps": 2, "log_every": 1}
    flags = grid(pretrain=pretrain, variants={"calm": {}, "wild": {"lr": 1e38}})
    with ThreadPoolExecutor() as tasks:
        results = list(tasks.map(lambda index: sevir_tf.sweep(**flags, index=index), (0, 1)))
    (encoder,) = (tmp_path / "sweep/pretraining").glob("simclr*")
    assert len(list(encoder.glob("tensorboard/*"))) == 1
    table = next(result.comparison for result in results if result.comparison).table.set_index("label")
    scores = pd.read_csv(tmp_path / "sweep/runs/calm/seed_0/test_few_shot.csv", index_col=0)
    assert table.mae["calm"] == pytest.approx(scores.mae["zero_shot"])
    assert (table.runs["wild"], table.diverged["wild"]) == (0, 1)
    assert list(table.system["baseline"]) == ["persistence", "extrapolation"]

    runs = contents(tmp_path / "sweep/runs")
    assert list(sevir_tf.sweep(**flags).cells.status) == ["finished", "diverged"]
    assert contents(tmp_path / "sweep/runs") == runs
    for change in ("max_steps=3", "evaluate.n_query=1"):
        assert statuses(flags, change) == ["started", "diverged"]
    for change, message in (
        ("batch_size=4", "--batch_size was 2 and is now 4"),
        ("pretrain.blur=false", "pretraining"),
    ):
        with pytest.raises(UserError, match=message):
            sevir_tf.sweep(**flags, set=change)


@pytest.mark.slow
def test_a_signal_stops_the_sweep_and_the_same_command_resumes(grid, tmp_path, in_process):
    flags = grid(train=TRAIN | {"max_steps": 30}, seeds=[0, 1, 2])
    runs = tmp_path / "sweep/runs/base"
    (runs / "seed_0").mkdir(parents=True)
    (runs / "seed_0" / DIVERGED).touch()
    (tmp_path / "sweep/SWEEP.txt").touch()
    process = start("sweep", **flags)
    wait_until(process, (runs / "seed_1/metrics.csv").exists)
    process.send_signal(signal.SIGTERM)
    printed = process.communicate()[0]
    assert process.returncode == 128 + signal.SIGTERM, printed
    assert "Stopped and saved" in printed
    assert statuses(flags) == ["diverged", "started", "waiting"]

    result = sevir_tf.sweep(**flags, index=1)
    assert list(pd.read_csv(runs / "seed_1/metrics.csv").step) == list(range(1, 31))
    assert list(result.cells.status) == ["diverged", "finished", "waiting"]
    assert result.comparison is None


@pytest.mark.slow
def test_a_released_sweep_resumes_untrained_and_no_scores_or_tables_are_lost(released, tmp_path, in_process):
    logdir = released["logdir"]
    weights, kept = contents(logdir, "*.npz"), set(contents(logdir, "test_*").values())

    def sweep(*assignments):
        comparison = sevir_tf.sweep(**released, set=assignments).comparison
        assert contents(logdir, "*.npz") == weights
        assert kept <= set(contents(logdir, "test_*").values())
        kept.update(contents(logdir, "test_*").values())
        return comparison.path.name, comparison.table.iloc[0]

    name, row = sweep()
    assert (name, row.label, round(row.mae, 2)) == ("test_few_shot.csv", "lr=0.001", 44.52)
    name, row = sweep("evaluate.n_query=1")
    assert (name, row.frames) == (f"test_few_shot_{row.cases}.csv", 1)
    assert statuses(released) == statuses(released, "evaluate.n_query=1") == ["finished"]

    grown = released["sevir_data"] = shutil.copytree(released["sevir_data"], tmp_path / "grown")
    catalog = pd.read_csv(grown / "CATALOG.csv")
    added = catalog[catalog.id == "S4"].assign(id="S5", time_utc="2019-07-01 12:00:00")
    added = added.assign(file_name=added.file_name.str.replace("S4", "S5"))
    for file_name in added.file_name:
        with h5py.File(
            shutil.copy(grown / "data" / file_name.replace("S5", "S4"), grown / "data" / file_name), "r+"
        ) as file:
            file["id"][0] = b"S5"
            if "S4" in file:
                file.move("S4", "S5")
    pd.concat([catalog, added]).to_csv(grown / "CATALOG.csv", index=False)
    name, row = sweep()
    assert (name, row.events) == ("test_few_shot.csv", 2)


def test_cells_that_join_a_released_sweep_take_its_defaults_and_its_encoders(released):
    logdir = released["logdir"]
    stored = RunFolder(logdir / "runs/lr=0.001/seed_0").settings("train", TrainSettings)
    encoder = shutil.copytree(STORED / "pretraining", logdir / "pretraining/simclr_0123456789")
    words = ["lr=0.5", "pretrain=true", "pretrain.batch_size=8", "pretrain.crop=32", "pretrain.max_steps=10"]
    (cell,) = expand(Plan.read(released["grid"]).overridden(words, []), logdir, ArchiveSettings())
    assert {name for name, value in cell.train if value != getattr(stored, name)} == {
        "lr",
        "logdir",
        "sevir_data",
        "encoder",
    }
    assert cell.train.encoder == encoder
    assert cell.has_run("pretrain")


@pytest.mark.slow
def test_a_cell_that_fails_does_not_hold_up_the_next(grid, tmp_path, capfd):
    flags = grid(seeds=[0, 1])
    for seed in (0, 1):
        (tmp_path / f"sweep/runs/base/seed_{seed}/mine").mkdir(parents=True)
    (tmp_path / "sweep/SWEEP.txt").touch()
    with pytest.raises(UserError, match="cells failed, for the reasons above: 0, 1"):
        sevir_tf.sweep(**flags)
    assert capfd.readouterr().err.count("holds files that are not a run") == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [({"set": "lr=1,-1"}, "cell 1"), ({"index": 2}, "Give 0 to 1"), ({"sevir_data": "absent"}, "absent")],
)
def test_nothing_starts_unless_everything_is_valid(grid, tmp_path, flags, message):
    with pytest.raises(UserError, match=message):
        sevir_tf.sweep(**grid(axes={"lr": [1, 2]}) | flags)
    assert not (tmp_path / "sweep").exists()
