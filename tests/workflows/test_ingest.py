import shutil
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import sevir_tf
from sevir_tf.data import sevir
from sevir_tf.data.noaa.regions import region_grid
from sevir_tf.data.sevir import ingesting
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.lightning import Coverage, count_flashes
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.data.simulator.noaa import REGION, write_frames
from sevir_tf.data.simulator.sensors import Observations
from sevir_tf.data.splits import split_events
from sevir_tf.data.vil import THRESHOLDS
from sevir_tf.errors import UserError
from tests import commands

pytestmark = pytest.mark.slow

SPAN = {"region": REGION, "start": "2019-05-31T19:55", "end": "2019-05-31T23:55"}
EVENT = "N1905312155_3800N09800W"


@pytest.fixture(scope="module")
def ingested(noaa_files, tmp_path_factory):
    return sevir_tf.ingest(tmp_path_factory.mktemp("ingested"), goes=noaa_files, mrms=noaa_files, **SPAN)


@pytest.fixture
def few_files(noaa_files, tmp_path):
    """The first frame alone, which is quick to read."""
    (folder := tmp_path / "files").mkdir()
    for pattern in ("*_s2019151195[5-9]*", "*-195440.grib2.gz"):
        for path in noaa_files.rglob(pattern):
            shutil.copy(path, folder)
    return folder


def test_simulated_storms_come_back_from_noaas_formats(ingested, storms):
    source = SevirSource(storms)
    original = source.read(min(source.events, key=lambda event: event.time), range(49))
    scene = sevir_tf.read_event(ingested, EVENT)
    assert scene.simulated
    assert scene.times[0] == np.datetime64(SPAN["start"])
    np.testing.assert_allclose(scene.grid.x, region_grid(*REGION).x, atol=0.01)
    for name in ("ir069", "ir107"):  # They were interpolated twice, through pixels of 2.5 x 3 km.
        assert np.abs(scene[name] - original[name].astype(float)).mean() < 60
    for threshold in THRESHOLDS[:4]:
        ours, theirs = scene["vil"] >= threshold, original["vil"] >= threshold
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.9
    assert "holds 1 that lack nothing" in str(ingested)


def test_every_flash_comes_back_in_its_pixel_and_frame(tmp_path):
    seconds, x, y = np.random.default_rng(0).integers([-7200, 0, 0], [-6600, 48, 48], (500, 3)).T
    images = {name: np.full((sevir.SIZES[name],) * 2 + (2,), -3000) for name in ("ir069", "ir107", "vil")}
    observed = Observations(images, np.column_stack([seconds, x, y]))
    write_frames(tmp_path, observed, datetime.fromisoformat(SPAN["start"]), 2)
    archive = sevir_tf.ingest(tmp_path / "archive", goes=tmp_path / "goes", **SPAN)
    expected = count_flashes(np.column_stack([seconds, x, y, x, y]), [0, 1])
    np.testing.assert_array_equal(sevir_tf.read_event(archive, EVENT)["lght"][:2, ..., 0], expected)


def test_the_other_commands_take_the_archive(ingested, run):
    assert commands.sevir_tf("inspect", sevir_data=ingested.path) == 0
    prediction = sevir_tf.predict(run, sevir_data=ingested, event=EVENT)
    np.testing.assert_array_equal(prediction.vil, sevir_tf.read_event(ingested, EVENT)["vil"])


def test_a_repeat_reads_nothing_and_another_product_is_refused(ingested, noaa_files, monkeypatch):
    monkeypatch.delattr("sevir_tf.workflows.ingest.read_period")
    assert sevir_tf.ingest(ingested.path, goes=noaa_files, mrms=noaa_files, **SPAN).written == 0
    with pytest.raises(UserError, match="holds the radar product VIL"):
        ingesting.IngestedArchive(ingested.path, "LVL3_HighResVIL")


def test_another_satellite_does_not_replace_an_event(few_files, tmp_path):
    archive = sevir_tf.ingest(tmp_path / "archive", goes=few_files, **SPAN)
    before = (archive.path / "CATALOG.csv").read_bytes()
    for path in list(few_files.glob("*_G16_*")):
        path.rename(path.with_name(path.name.replace("_G16_", "_G18_")))
    with pytest.raises(UserError, match=f"holds {EVENT} as GOES-16 saw it, and these files are from GOES-18"):
        sevir_tf.ingest(archive.path, goes=few_files, mrms=few_files, **SPAN)
    assert (archive.path / "CATALOG.csv").read_bytes() == before


def test_what_is_missing_is_marked_and_kept_out_of_training(few_files, tmp_path):
    archive = sevir_tf.ingest(tmp_path / "archive", goes=few_files, mrms=few_files, **SPAN)
    scene = sevir_tf.read_event(archive, EVENT)
    for name, missing in {"ir069": -32768, "ir107": -32768, "lght": -1, "vil": 255}.items():
        assert (scene[name][0] != missing).all()
        assert (scene[name][1:] == missing).all()
    np.testing.assert_allclose(pd.read_csv(archive.path / "CATALOG.csv").pct_missing, 48 / 49)
    assert not open_archive(archive.path, max_missing=1).events


def test_an_event_is_written_again_only_from_more_files_and_edits_stay(few_files, tmp_path):
    def ingest(**flags):
        return sevir_tf.ingest(tmp_path / "archive", goes=few_files, **SPAN | flags).written

    catalog = tmp_path / "archive/CATALOG.csv"
    assert ingest() == 1
    edited = pd.read_csv(catalog).assign(event_type="Hail", proj="#NAME?", time_utc="5/31/2019 21:55", remark="mine")
    edited.to_csv(catalog, sep=";", index=False)
    assert ingest(mrms=few_files) == 1
    table = pd.read_csv(catalog, index_col="img_type")
    assert (len(table), table.event_type["lght"], table.remark["lght"]) == (4, "Hail", "mine")
    next(few_files.glob("*GLM*")).unlink()
    assert (ingest(), ingest(mrms=few_files)) == (0, 0)


def test_an_interrupted_ingest_lists_nothing_unfinished_and_resumes(few_files, tmp_path, monkeypatch):
    write = ingesting.write_event_file

    def stop_at_lightning(path, event_id, image_type, *values):
        if image_type == "lght":
            raise KeyboardInterrupt
        write(path, event_id, image_type, *values)

    with monkeypatch.context() as patch:
        patch.setattr(ingesting, "write_event_file", stop_at_lightning)
        with pytest.raises(KeyboardInterrupt):
            sevir_tf.ingest(tmp_path / "archive", goes=few_files, **SPAN)
    assert not (tmp_path / "archive/CATALOG.csv").exists()
    assert sevir_tf.ingest(tmp_path / "archive", goes=few_files, **SPAN).written == 1
    assert sevir_tf.read_event(tmp_path / "archive", EVENT).frame_count == 49


def test_squares_far_from_sevir_keep_their_places_and_the_split_keeps_them_together(tmp_path):
    grid = region_grid(18, 177, 21, -177, multiple_km=ingesting.SQUARE_KM)
    images = {name: np.full((49, size, 2 * size), 1, np.int16) for name, size in [("ir069", 192), ("ir107", 192)]}
    images["vil"] = np.tile(np.arange(768) // 384, (49, 384, 1)).astype(np.uint8)
    flashes = np.array([[0, 19, -179, 50, 3]], np.float32)
    coverage = Coverage(np.ones(49), np.ones((48, 96), bool))
    period = ingesting.Period(images, flashes, coverage, dict.fromkeys(sevir.SIZES, 1), {"GOES-16"}, simulated=False)
    archive, start = ingesting.IngestedArchive(tmp_path, "VIL"), datetime(2024, 5, 8, 17)
    for time in (start + number * sevir.EVENT_SPAN for number in range(3)):
        archive.add(period, squares := ingesting.squares_of(grid, time), grid, time)

    eastern = sevir_tf.read_event(tmp_path, squares[1].id)
    assert eastern.grid.projection == grid.projection != sevir.PROJECTION
    np.testing.assert_allclose(eastern.grid.x, grid.x[384:], atol=0.01)
    assert (eastern["vil"].min(), eastern["lght"][24, 3, 2, 0], eastern["lght"].sum()) == (1, 1, 1)
    splits = split_events(open_archive(tmp_path).events, test_date=(start + timedelta(days=1)).date())
    times = [{event.time for event in events} for events in (splits.train, splits.validation, splits.test)]
    assert times == [{start + number * sevir.EVENT_SPAN} for number in range(3)]


def test_a_small_gap_in_lightning_is_allowed_for_and_ground_beyond_the_view_is_missing(tmp_path):
    grid, time = region_grid(18, 177, 21, -177, multiple_km=ingesting.SQUARE_KM), datetime(2024, 5, 8, 17)
    images = {name: np.ones((49, 192, 384), np.int16) for name in ("ir069", "ir107")}
    coverage = Coverage(np.r_[14 / 15, np.ones(48)], np.tile(np.arange(96) >= 12, (48, 1)))
    period = ingesting.Period(
        images, np.empty((0, 5), np.float32), coverage, dict.fromkeys(sevir.SIZES, 1), {"GOES-16"}, False
    )
    western, eastern = ingesting.squares_of(grid, time)
    ingesting.IngestedArchive(tmp_path, None).add(period, [western, eastern], grid, time)

    counts = sevir_tf.read_event(tmp_path, western.id)["lght"]
    assert (np.unique(counts[:, :, :12]), np.unique(counts[:, :, 12:])) == (-1, 0)
    assert [event.id for event in open_archive(tmp_path).satellite_only] == [eastern.id]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"end": "2019-05-31T21:00"}, "Give --end 2019-05-31T23:55 or later"),
        ({"start": "2020-05-31T19:55", "end": "2020-05-31T23:55"}, "has no scan with both bands"),
        ({"region": ()}, "--region is required"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(few_files, tmp_path, flags, cause):
    with pytest.raises(UserError, match=cause):
        sevir_tf.ingest(tmp_path / "archive", goes=few_files, **SPAN | flags)
    assert not (tmp_path / "archive").exists()
