import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import filelock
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
from tests.archives import add_event, linked_copy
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
def test_a_sweep_that_is_stopped_and_moved_resumes_and_its_last_task_compares(grid, tmp_path, in_process):
    pretrain = {"batch_size": 2, "crop": 32, "max_steps": 2}
    flags = grid(train=TRAIN | {"max_steps": 30}, pretrain=pretrain, variants={"calm": {}, "wild": {"lr": 1e38}})
    process = start("sweep", **flags)
    wait_until(process, (tmp_path / "sweep/runs/calm/seed_0/metrics.csv").exists)
    process.send_signal(signal.SIGTERM)
    printed = process.communicate()[0]
    assert process.returncode == 128 + signal.SIGTERM, printed
    assert "Stopped and saved" in printed

    logdir = flags["logdir"] = (tmp_path / "sweep").rename(tmp_path / "moved")
    encoders = contents(logdir / "pretraining")
    first = sevir_tf.sweep(**flags, index=0)
    assert (list(first.cells.status), first.comparison) == (["finished", "waiting"], None)
    run = first.cells.run[0]
    assert list(pd.read_csv(run / "metrics.csv").step) == list(range(1, 31))
    table = sevir_tf.sweep(**flags, index=1).comparison.table.set_index("label")
    assert contents(logdir / "pretraining") == encoders
    assert table.mae["calm"] == pytest.approx(pd.read_csv(run / "test_few_shot.csv", index_col=0).mae["zero_shot"])
    assert (table.runs["wild"], table.diverged["wild"]) == (0, 1)
    assert list(table.system["baseline"]) == ["persistence", "extrapolation"]

    for change in ("max_steps=31", "evaluate.n_query=1"):
        assert statuses(flags, change) == ["started", "diverged"]
    for change, message in {"batch_size=4": "was 2 and is now 4", "pretrain.blur=false": "other pretraining"}.items():
        with pytest.raises(UserError, match=message):
            sevir_tf.sweep(**flags, set=change)


def test_a_task_waits_for_the_one_that_is_pretraining_and_takes_its_outcome(grid):
    flags = grid(pretrain={"max_steps": 2})
    (cell,) = expand(Plan.read(flags["grid"]), flags["logdir"], ArchiveSettings())
    encoder = cell.pretrain.logdir
    encoder.mkdir(parents=True)
    with ThreadPoolExecutor() as tasks, filelock.FileLock(encoder.with_name(f".{encoder.name}.lock")):
        task = tasks.submit(running.run_stages, cell)
        with pytest.raises(TimeoutError):  # Going ahead would fail at once, since the cell has no archive.
            task.result(timeout=0.3)
        (encoder / DIVERGED).touch()
    task.result()
    assert cell.status() == "diverged"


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

    released["sevir_data"] = linked_copy(released["sevir_data"], tmp_path / "grown")
    add_event(released["sevir_data"], "S5", datetime(2019, 7, 1))
    name, row = sweep()
    assert (name, row.events) == ("test_few_shot.csv", 2)


@pytest.mark.slow
def test_a_table_of_the_thesis_scores_a_joint_model_on_all_its_frames_and_says_what_it_is(
    released, tmp_path, in_process
):
    grid = tmp_path / "table.yaml"
    grid.write_text(released["grid"].read_text() + "thesis_table: 4.3\nevaluate: {config: thesis}")
    sweep = sevir_tf.sweep(**released | {"grid": grid})
    ours = pd.read_csv(released["logdir"] / "test_thesis_published.csv").set_index("source").loc["ours"]
    run = sweep.cells.run[0]
    (event,) = pd.read_csv(run / "test_thesis_joint_events.csv").itertuples()
    assert (event.system, event.first_frame, event.frames, ours.frames_per_event) == ("zero_shot", 0, 4, 4)
    assert ours.pod74 == pytest.approx(event.hits74 / (event.hits74 + event.misses74))
    assert sweep.comparison.table.frames.tolist() == [2] * 3
    for words in ("0.21   | 0.23   | 0.81", "no reproduction", "are simulated", "1 scored", "version 0.1"):
        assert words in str(sweep)
    listed = sevir_tf.sweep(**released | {"grid": grid}, leak_free=True, list=True).cells
    assert listed[["status", "label"]].to_numpy().tolist() == [
        ["finished", "lr=0.001"],
        ["waiting", "lr=0.001, leak-free"],
    ]


def test_a_finished_sweep_refuses_an_archive_without_its_events(released, tmp_path):
    catalog = pd.read_csv(released["sevir_data"] / "CATALOG.csv")
    catalog[catalog.id != "R1"].to_csv(tmp_path / "other.csv", index=False)
    with pytest.raises(UserError, match="R1"):
        sevir_tf.sweep(**released, sevir_catalog=tmp_path / "other.csv")


def test_a_run_from_another_encoder_is_not_taken_for_finished(released):
    def has_run(*words):
        (cell,) = expand(Plan.read(released["grid"]).overridden(words, []), released["logdir"], ArchiveSettings())
        return cell.has_run("train")

    assert has_run("log_every=5")
    assert not has_run("encoder=another")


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
