from datetime import datetime

import numpy as np
import pytest
import xarray as xr
from pyproj import Geod, Proj

from sevir_tf.data import sevir
from sevir_tf.data.noaa.opened import OpenedFeed
from sevir_tf.data.noaa.regions import region_grid
from sevir_tf.errors import UserError
from sevir_tf.settings.feeds import FeedSettings
from tests.data.noaa import samples
from tests.data.noaa.samples import PLACE, REGION, TIME, after, feed, goes_name, radar_name, read


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def starts(step, image_type):
    return [(file.start - TIME).total_seconds() for file in step.chosen[image_type]]


def test_a_step_takes_the_nearest_scan_no_later_radar_and_the_lightning_after_it(tmp_path):
    touch(tmp_path, *(f"a/b/{goes_name('ABI-L2-CMIPC-M6C13', seconds)}" for seconds in (-223, 77, 377)))
    touch(tmp_path, *(radar_name(seconds) for seconds in (-320, -200, -80, 1)))
    touch(tmp_path, *(goes_name("GLM-L2-LCFA", seconds, 20) for seconds in range(-40, 340, 20)))
    step = feed(tmp_path, mrms=tmp_path).find(TIME)
    assert (starts(step, "ir107"), starts(step, "vil"), starts(step, "lght")) == ([77], [-80], [*range(0, 300, 20)])
    assert step.lacking == ("ir069",)


def test_a_listed_file_that_cannot_be_opened_counts_as_damaged(tmp_path):
    name = goes_name("ABI-L2-CMIPC-M6C13", 77)
    touch(tmp_path, name)
    files = feed(tmp_path)
    step = files.find(TIME)
    (tmp_path / name).unlink()
    with pytest.raises(UserError, match=name):
        files.read(step)
    assert "ir107" in files.read(step, skip_damaged=True).lacking


def test_an_old_file_does_not_stand_in_for_a_missing_one(tmp_path):
    touch(tmp_path, goes_name("ABI-L2-CMIPC-M6C13", -223), radar_name(-300))
    assert feed(tmp_path, mrms=tmp_path).find(TIME).lacking == ("ir069", "ir107", "lght", "vil")
    assert "vil" not in feed(tmp_path).find(TIME).lacking


def test_a_full_disk_serves_until_the_next_is_due_unless_there_is_a_conus_scan(tmp_path):
    touch(tmp_path, goes_name("ABI-L1b-RadF-M6C13", 20), goes_name("ABI-L2-CMIPC-M6C13", 77))
    steps = [after(seconds) for seconds in (-300, 0, 300, 600)]
    assert [starts(feed(tmp_path).find(time), "ir107") for time in steps] == [[], [77], [20], []]
    assert starts(feed(tmp_path, sector="full_disk").find(TIME), "ir107") == [20]


def test_a_mesoscale_scan_does_not_stand_in_for_a_larger_one_that_is_late(tmp_path):
    touch(tmp_path, goes_name("ABI-L2-CMIPM1-M6C13", 25))
    assert starts(feed(tmp_path).find(TIME), "ir107") == [25]
    touch(tmp_path, goes_name("ABI-L2-CMIPC-M6C13", -223))
    assert starts(feed(tmp_path).find(TIME), "ir107") == []
    assert starts(feed(tmp_path, sector="meso1").find(TIME), "ir107") == [25]


def test_the_mesoscale_sector_over_the_region_serves_until_it_moves_away(tmp_path):
    for sector, seconds, longitude in [("M1", 25, -137.0), ("M2", 55, -75.0), ("M2", 355, -137.0)]:
        stored = samples.scan(seconds=seconds, longitude=longitude)
        samples.save(tmp_path, goes_name(f"ABI-L2-CMIP{sector}-M6C13", seconds), stored)
    source = feed(tmp_path)
    before, later = (source.read(source.find(time)) for time in (TIME, after(300)))
    assert (np.unique(before.scene["ir107"]), np.unique(later.scene["ir107"])) == (-2315, -32768)
    assert "ir107" in later.lacking


def test_a_copy_of_the_radar_bucket_gives_the_domain_of_the_region(tmp_path):
    samples.write_radar(tmp_path / "CONUS", 1.0, seconds=-80)
    samples.write_radar(tmp_path / "CARIB", 2.0, seconds=-60, corner=(33.9, -85.5))
    samples.write_radar(tmp_path / "HAWAII", 3.0, seconds=-40, corner=(22, -158.5))
    assert read(tmp_path, mrms=tmp_path).vil_kg_per_m2 == pytest.approx(1)
    assert read(tmp_path, (21, -158, 21.5, -157.5), mrms=tmp_path).vil_kg_per_m2 == pytest.approx(3)


def test_satellites_are_never_mixed(tmp_path):
    touch(tmp_path, goes_name("ABI-L2-CMIPC-M6C13", 77), goes_name("ABI-L2-CMIPC-M6C09", 77, satellite=18))
    with pytest.raises(UserError, match="several satellites"):
        feed(tmp_path).find(TIME)
    assert [file.satellite for file in feed(tmp_path, satellite=18).find(TIME).files] == [18]


def test_new_files_are_seen_after_a_refresh_and_drafts_never(tmp_path):
    names = [goes_name(f"ABI-L2-CMIPC-M6C{band}", 77) for band in ("09", "13")]
    touch(tmp_path, names[0], f"{names[1]}.part", f".draft/{names[1]}", f"._{names[1]}")
    (tmp_path / "loop").symlink_to(tmp_path)
    source = feed(tmp_path)
    assert source.newest() is None
    touch(tmp_path, names[1])
    source.refresh()
    assert source.newest() == TIME


def test_of_repeated_files_the_newest_sound_one_counts_once(tmp_path):
    for delay in (5, 9):
        newest = samples.write_scan(tmp_path, kelvin=273.15 + delay, delay=delay)
        samples.write_flashes(tmp_path, delay=delay)
    reading = read(tmp_path)
    assert (np.unique(reading.scene["ir107"]), len(reading.flashes)) == (900, 1)
    newest.write_bytes(newest.read_bytes()[:2000])
    reading = read(tmp_path)
    assert np.unique(reading.scene["ir107"]) == 500
    assert newest.name not in [file.name for file in reading.files]


def test_missing_lightning_is_not_none_and_a_small_gap_is_allowed_for(tmp_path):
    paths = [samples.write_flashes(tmp_path, 20 * number, [PLACE] * (number < 12)) for number in range(15)]
    for kept, flashes, lacking in [(15, 12, False), (10, 15, True), (7, -1, True)]:
        for path in paths[kept:]:
            path.unlink(missing_ok=True)
        reading = read(tmp_path)
        counts = reading.scene["lght"]
        assert (counts.max(), counts.min(), "lght" in reading.lacking) == (flashes, min(flashes, 0), lacking)
        assert reading.lightning_coverage == pytest.approx(kept / 15)


def test_missing_infrared_is_marked_outside_the_scan_and_without_one(tmp_path):
    samples.write_scan(tmp_path)
    scene = read(tmp_path, (33.6, -85.0, 36, -84.4)).scene
    assert np.unique(scene["ir107"][0, -1]) == -32768
    assert set(np.unique(scene["ir107"])) == {-32768, -2315}
    assert (np.unique(scene["ir069"]), np.unique(scene["vil"])) == (-32768, 255)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([goes_name(f"ABI-L2-CMIPC-M6C{band}", 77) for band in ("09", "12")], "That scan has band 9 and 12"),
        ([goes_name("ABI-L2-MCMIPC-M6", 86_400)], "Its files are for 2024-05-10 08:30"),
        (["band13.nc"], "Keep NOAA's names"),
    ],
)
def test_the_lack_of_infrared_is_explained(tmp_path, names, cause):
    touch(tmp_path, *names)
    with pytest.raises(UserError, match=cause):
        feed(tmp_path).require_infrared([TIME])


def test_a_folder_of_another_radar_product_is_explained(tmp_path):
    touch(tmp_path, radar_name(-80, "PrecipRate"))
    with pytest.raises(UserError, match=r"PrecipRate\S+ is another product"):
        feed(tmp_path, mrms=tmp_path).require_radar([TIME])


def opened_radar(cells):
    places = {"latitude": 34.495 - 0.01 * np.arange(150), "longitude": 274.505 + 0.01 * np.arange(150)}
    return xr.DataArray(cells, places).assign_coords(time=after(-80))


def test_xarray_data_gives_what_its_files_give(tmp_path):
    rng = np.random.default_rng(0)
    paths = [samples.write_scan(tmp_path, band, rng.uniform(200, 280, (61, 61))) for band in (9, 13)]
    paths += [samples.write_flashes(tmp_path, 20 * number) for number in range(8)]
    cells = rng.choice([-3, -1, 0.5, 20], (150, 150))
    samples.write_radar(tmp_path, cells)
    expected = read(tmp_path, mrms=tmp_path).scene
    radar = opened_radar(cells).expand_dims("time").sortby("latitude").transpose("longitude", ...)
    source = OpenedFeed([xr.load_dataset(path, engine="h5netcdf") for path in paths], radar, expected.grid)
    scene = source.read(source.find(TIME)).scene
    for name in ("ir069", "ir107", "lght"):
        np.testing.assert_array_equal(scene[name], expected[name])
    assert np.mean(scene["vil"] != expected["vil"]) < 0.002  # A pixel may lie halfway between two cells.


@pytest.mark.parametrize(
    ("goes", "radar", "cause"),
    [
        (samples.scan(), None, "packed integers"),
        (samples.scan()["CMI"], None, "Give the whole dataset"),
        ([], opened_radar(np.full((150, 150), -99.0)), "another product"),
        ([], opened_radar(np.ones((150, 150))).assign_attrs(units="dBZ"), "is in dBZ"),
        ([], opened_radar(np.ones((150, 150))).assign_attrs(scale_factor=0.1), "stored numbers"),
        ([], opened_radar(np.ones((150, 150))).assign_attrs(_FillValue=9999), "stored numbers"),
        ([], opened_radar(np.ones((150, 150))).drop_vars("time"), "with a coordinate time"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_xarray_data_is_refused(goes, radar, cause):
    with pytest.raises(UserError, match=cause):
        (source := OpenedFeed(goes, radar, region_grid(*REGION))).read(source.find(TIME))


@pytest.mark.parametrize("region", [(24, -125, 50, -66), (10, 170, 30, -170), (-40, -70, -30, -55), (33, 266, 38, 273)])
def test_a_grid_covers_its_region_with_pixels_of_one_km(region):
    south, west, north, east = region
    grid = region_grid(*region)
    projection = Proj(grid.projection)
    x, y = projection(*np.meshgrid(np.linspace(west, west + (east - west) % 360, 50), [south, north]))
    for places, axis in ((x, grid.x), (y, grid.y)):
        assert len(axis) % 8 == 0
        assert 0 <= places.min() - (axis[0] - 500) < 9000
        assert 0 <= (axis[-1] + 500) - places.max() < 9000
    corner, beside = (projection(grid.x[column], grid.y[0], inverse=True) for column in (0, 1))
    assert Geod(ellps="WGS84").inv(*corner, *beside)[2] == pytest.approx(1000, rel=0.04)
    assert (grid.projection == sevir.PROJECTION) == (south > 20)


@pytest.mark.parametrize(
    ("region", "cause"),
    [((-94, 33, -87, 38), "latitudes"), ((33, -87, 38, -94), "east of the first"), ((-60, -150, 60, 0), "Divide")],
)
def test_an_impossible_region_is_refused(region, cause):
    with pytest.raises(UserError, match=cause):
        region_grid(*region)


def test_times_are_taken_to_utc_and_to_multiples_of_five_minutes():
    settings = FeedSettings.of(start="2024-05-09T03:27-05:00", end=np.datetime64("2024-05-09T08:39"))
    assert settings.steps() == [TIME, datetime(2024, 5, 9, 8, 35)]
    for digits in ("20240509", "2024050908", 2024050908, "202405090830"):
        with pytest.raises(UserError, match="Give a UTC time such as"):
            FeedSettings.of(start=digits)
