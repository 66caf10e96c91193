import shutil
from pathlib import Path

import pandas as pd
import pytest

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.verification.stored import find_scores
from sevir_tf.workflows.evaluate import evaluate
from tests.released.inputs import write_archive

RELEASED = Path(__file__).parents[1] / "released/format_1"


@pytest.fixture
def released(tmp_path):
    """A copy of a released run with its scores. Its archive would be tmp_path/archive."""
    run = shutil.copytree(RELEASED / "recommended", tmp_path / "run", copy_function=shutil.copy)
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("/data/archive", str(tmp_path / "archive")))
    return run


def replace_best(run, step):
    checkpoints = Checkpoints(run)
    state = checkpoints.best()
    checkpoints.save_best(step, state | {name: 0.99 * state[name] for name in state if name.endswith("/kernel")}, 0)


def test_without_the_archive_the_validation_record_vouches_for_the_weights(released):
    (stored,) = find_scores(released, "test", "few_shot")
    assert stored.table.mae.adapted == pytest.approx(22.7842)
    assert stored.cases == {("S4", 2, 2, 294912, 131044)}
    replace_best(released, 62)
    with pytest.raises(UserError, match="present model, from step 62"):
        find_scores(released, "test", "few_shot")


def test_tables_that_the_release_left_mixed_are_refused(released):
    path = released / "test_few_shot_events.csv"
    events = pd.read_csv(path)
    events.assign(absolute_error=events.absolute_error / 2).to_csv(path, index=False)
    with pytest.raises(UserError, match="not a whole set"):
        find_scores(released, "test", "few_shot")


@pytest.mark.slow
def test_with_the_archive_the_scores_are_repeated_and_kept(released, tmp_path):
    archive = write_archive(tmp_path / "archive")
    before = (released / "test_few_shot.csv").read_bytes()
    (old,) = find_scores(released, "test", "few_shot")
    result = evaluate(released, sevir_data=archive, report=False, xla=False)
    (new,) = find_scores(released, "test", "few_shot")
    assert (new.path, new.cases) == (result.path, old.cases)
    assert before in [path.read_bytes() for path in released.glob("test_few_shot_*.csv")]
    columns = ["mae", "csi74", "hss133", "mean_csi"]
    pd.testing.assert_frame_equal(new.table[columns][:3], old.table[columns], rtol=1e-4)

    replace_best(released, 60)  # The record cannot tell these weights from the scored ones.
    with pytest.raises(UserError, match="present model"):
        find_scores(released, "test", "few_shot")
