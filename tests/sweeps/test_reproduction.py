from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from sevir_tf.errors import UserError
from sevir_tf.runs.record import Record
from sevir_tf.settings.base import ArchiveSettings
from sevir_tf.settings.recipe_files import SHIPPED
from sevir_tf.sweeps import reproduction
from sevir_tf.sweeps.expansion import MARKER, expand
from sevir_tf.sweeps.plan import Plan
from sevir_tf.sweeps.thesis_tables import TABLES
from sevir_tf.verification.stored import StoredScores
from tests.released.inputs import STORED


def plan_of(number, *assignments):
    return Plan.read(SHIPPED[TABLES[number].grid]).overridden(assignments, ())


def cells_of(plan, logdir=Path("/sweep")):
    return expand(plan, logdir, ArchiveSettings())


@pytest.fixture
def published(monkeypatch):
    """Stands in for days of training: every cell has an MAE of 18.35 VIL codes, and 0.5 in every other score."""

    def table(number, *assignments, data="SEVIR", trained=9169, scored=1148):
        facts = {"events": scored, "protocol": "thesis", "split": "test set of the random split", "data": data}
        scores = pd.DataFrame(dict.fromkeys(TABLES["4.3"].scores, 0.5) | facts, ["adapted", "zero_shot"])
        stored = StoredScores(Path(), scores.assign(mae=18.35), pd.DataFrame({"frames": [10]}))
        record = Record(pd.DataFrame({"id": range(trained), "split": "train"}))
        monkeypatch.setattr(reproduction, "scores_for", lambda _: stored)
        monkeypatch.setattr(reproduction, "RunFolder", lambda _: SimpleNamespace(record=lambda: record))
        return reproduction.beside_the_thesis(TABLES[number], cells_of(plan_of(number, *assignments)), [], Path("/s"))

    return table


@pytest.mark.parametrize("number", TABLES)
def test_every_published_row_has_ours_under_it_in_the_same_unit(published, number):
    result = published(number)
    assert list(result.table.source) == ["published", "ours"] * len(TABLES[number].rows)
    ours = result.table[result.table.source == "ours"]
    assert ours[list(result.scores)].to_numpy() == pytest.approx(0.5, abs=1e-3)
    assert ours.reproduction.all()
    assert "Rugina" in str(result)
    assert "no reproduction" not in str(result)
    assert ("detached" in str(result)) == (number in ("4.1", "4.2", "4.4", "4.5"))
    assert TABLES[number].settings.keys() == plan_of(number).variants.keys()


@pytest.mark.parametrize(
    ("assignments", "facts", "reason"),
    [
        ([], {"data": "simulated"}, "Its storms are simulated"),
        ([], {"trained": 500}, "reduced to 500 training events"),
        ([], {"scored": 8}, "and 8 scored, where the thesis had 9,169 and 1,162"),
        (["width=2", "split_seed=3", "log_every=1"], {}, "Its settings differ: width 2 (thesis: 32)."),
        (["evaluate.n_query=3"], {}, "evaluate.n_query 3 (thesis: not set)"),
        (["lambda_l1=100,7"], {}, "Its rows are not the thesis's"),
    ],
)
def test_any_departure_makes_it_no_reproduction(published, assignments, facts, reason):
    result = published("4.2", *assignments, **facts)
    (departure,) = result.departures
    assert reason in departure
    assert "no reproduction" in str(result)
    assert not result.table.reproduction.any()


def protocols(cells):
    return [(c.train.split, c.train.normalization, c.train.query_norm, c.for_table.protocol) for c in cells]


def test_only_a_table_leaks_and_nothing_makes_its_leak_free_cells_leak():
    assert protocols(cells_of(plan_of("4.3"))) == [
        ("random", "thesis", "support", "thesis_joint"),
        ("random", "thesis", "query", "thesis"),
    ]
    leaky = plan_of("4.3", "split=random", "evaluate.split=random", "normalization=thesis")
    cells = cells_of(leaky.leak_free())
    assert protocols(cells) == [("date", "official", "support", "few_shot")] * 2
    assert {cell.evaluate.split for cell in cells} == {None}
    encoder = cells_of(plan_of("5.1"))[0].pretrain
    assert (encoder.split, encoder.normalization) == ("random", "thesis")
    with pytest.raises(UserError, match="is for the thesis's tables"):
        Plan.read(STORED / "grid.yaml").leak_free()


def test_a_table_that_the_release_began_keeps_its_settings(tmp_path):
    (tmp_path / MARKER).write_bytes((STORED / "sweep" / MARKER).read_bytes())
    for cell in cells_of(plan_of("4.3"), tmp_path):
        train = cell.train
        assert (train.split, train.normalization, train.nepochs, train.validate_every) == (
            "date",
            "official",
            None,
            1000,
        )
