import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from pyproj import Proj

from sevir_tf.data.noaa import abi, glm
from sevir_tf.data.noaa.files import DamagedFileError, parse_name
from sevir_tf.data.noaa.opened import OpenedFeed
from sevir_tf.errors import UserError
from tests.data.noaa import samples
from tests.data.noaa.samples import PLACE, SIDE, TIME, goes_name, packed, read, save, scan


def distance_km(grid, row, column, place, pixel_km=1):
    """Return how far a pixel's centre is from a place."""
    x, y = Proj(grid.projection)(place[1], place[0])
    west, south = grid.x[0] - 500, grid.y[0] - 500
    return np.hypot((x - west) / 1000 - (column + 0.5) * pixel_km, (y - south) / 1000 - (row + 0.5) * pixel_km)


def test_a_cold_cloud_lands_at_its_place_in_hundredths_of_a_degree(tmp_path):
    rows, columns = np.indices((SIDE, SIDE)) - SIDE // 2
    samples.write_scan(tmp_path, kelvin=280 - 60 * np.exp(-(rows**2 + columns**2) / 8) * (abs(rows) < 9))
    scene = read(tmp_path).scene
    cooling = 685 - scene["ir107"][0, ..., 0].astype(float)
    assert cooling[0, 0] == 0
    centre = [np.average(each, weights=cooling) for each in np.indices(cooling.shape)]
    assert distance_km(scene.grid, *centre, PLACE, pixel_km=2) < 0.1


def test_radiances_become_temperatures_and_their_fill_is_missing():
    fk1, fk2, bc1, bc2 = samples.PLANCK.values()
    radiance = np.full((SIDE, SIDE), fk1 / np.expm1(fk2 / (bc1 + bc2 * 260)))
    radiance[0, :2] = np.nan, -1
    stored = scan().drop_vars("CMI").assign(Rad=packed(radiance, 0.04572892, -1.6443, 4095), **samples.PLANCK)
    kelvin = abi.scan_of(xr.decode_cf(stored), 13, "file").kelvin().ravel()
    assert np.isnan(kelvin[:2]).all()
    np.testing.assert_allclose(kelvin[2:], 260, atol=0.05)


def test_only_good_and_usable_pixels_count():
    stored = scan()
    stored["DQF"][0, :6] = [0, 1, 2, 3, 4, -1]
    kelvin = abi.scan_of(xr.decode_cf(stored), 13, "file").kelvin()
    assert np.isnan(kelvin[0, :6]).tolist() == [False, False, True, True, True, True]


def test_a_file_of_all_bands_serves_both(tmp_path):
    bands = {"CMI_C09": packed(230, 0.05, 100, -1), "CMI_C13": packed(250, 0.05, 100, -1)}
    save(tmp_path, goes_name("ABI-L2-MCMIPC-M6", 77), scan().drop_vars(["CMI", "DQF", "band_id"]).assign(bands))
    reading = read(tmp_path)
    assert (np.unique(reading.scene["ir069"]), np.unique(reading.scene["ir107"])) == (-4315, -2315)
    assert len(reading.files) == 1


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (scan(band=12), "holds band 12, not band 13"),
        (scan(satellite=18), "is from the satellite G18"),
        (scan(seconds=377), "holds data of 2024-05-09 08:36:17"),
        (scan().rename(CMI="Sectorized_CMI").drop_attrs(), "layout of AWIPS"),
        (scan().rename(CMI="ACM"), "is not an ABI image"),
        (scan(longitude=-137.0), "lies outside the scan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_image_is_refused_by_name_for_good(tmp_path, stored, cause):
    path = save(tmp_path, goes_name("ABI-L2-CMIPC-M6C13", 77), stored)
    with pytest.raises(UserError, match=cause) as refusal:
        read(tmp_path, skip_damaged=True)
    assert str(path) in str(refusal.value)


@pytest.mark.parametrize(
    ("attributes", "offsets"),
    [
        ({"_Unsigned": "true"}, [10_485, 62_913]),
        ({}, [10_485, 62_913]),
        ({"units": f"milliseconds since {TIME}.000", "scale_factor": 2.0, "add_offset": 0.0}, [-500, 9_500]),
    ],
    ids=["unsigned", "unsigned without saying so", "signed"],
)
def test_flash_times_are_right_in_each_of_their_forms(tmp_path, attributes, offsets):
    path = samples.write_flashes(tmp_path, places=[PLACE, PLACE], offsets=offsets, **attributes)
    with path.open("rb") as content:
        flashes = glm.read_flashes(content, parse_name(str(path), TIME))
    np.testing.assert_allclose(flashes.seconds, [-1, 19], atol=0.01)


def test_radar_tells_clear_air_from_no_coverage_and_has_north_on_top(tmp_path):
    cells = np.full((150, 150), -1.0)
    cells[:50] = -3
    samples.write_radar(tmp_path, cells)
    scene = read(tmp_path, mrms=tmp_path).scene
    codes, latitude = scene["vil"][0, ..., 0], scene.grid.degrees()[1]
    assert (np.unique(codes[latitude > 34.001]), np.unique(codes[latitude < 33.999])) == (255, 0)


def test_every_core_is_kept_at_its_place_though_cells_are_narrower_than_pixels(tmp_path):
    cells, cores = np.full((150, 150), -1.0), {}
    for number in range(16):
        row, column = 44 + 3 * number, 60 + number
        cells[row, column] = mass = 40 + number + 0.1
        cores[mass] = (34.495 - 0.01 * row, -85.495 + 0.01 * column)
    samples.write_radar(tmp_path, cells)
    reading = read(tmp_path, mrms=tmp_path)
    for mass, place in cores.items():
        rows, columns = np.nonzero(np.isclose(reading.vil_kg_per_m2, mass))
        assert 1 <= len(rows) <= 3
        assert distance_km(reading.scene.grid, rows, columns, place).max() < 1


def test_radar_and_lightning_cross_the_date_line(tmp_path):
    samples.write_radar(tmp_path, np.where(np.arange(150) < 75, 1.0, 2.0), corner=(21, 179.25))
    samples.write_flashes(tmp_path, places=[(20.2, 179.9), (20.2, -179.9), (20.2, 0)], nadir=-137)
    reading = read(tmp_path, (20, 179.7, 20.5, -179.7), mrms=tmp_path)
    longitude = reading.scene.grid.degrees()[0]
    np.testing.assert_allclose(reading.vil_kg_per_m2, np.where(longitude > 0, 1, 2), atol=1e-5)
    assert len(reading.flashes) == 2


@pytest.mark.parametrize(
    ("place", "nadir", "is_seen"),
    [
        ((47.6, -122.3), -75, True),
        ((52.9, -100), -75, True),
        ((21.3, -157.9), -75, False),
        ((60, -75), -75, False),
        ((-60, -75), -75, False),
        ((61.2, -149.9), -137, False),
        ((20, 175), -137, True),
        ((42.4, -71.1), -137, False),
    ],
)
def test_the_glm_sees_only_its_field_of_view(place, nadir, is_seen):
    assert glm.in_view(*np.array(place), nadir) == is_seen


def test_lightning_beyond_the_field_of_view_is_missing_in_files_and_in_xarray(tmp_path):
    paths = [samples.write_flashes(tmp_path, 20 * number, [(58.5, -75)] * (number == 0)) for number in range(15)]
    scene = read(tmp_path, (56, -76, 59, -74)).scene
    counts, latitude = scene["lght"][0, ..., 0], scene.grid.degrees()[1][4::8, 4::8]
    assert (np.unique(counts[latitude < 57.5]).tolist(), np.unique(counts[latitude > 57.7]).tolist()) == ([0], [-1, 1])
    source = OpenedFeed([xr.load_dataset(path, engine="h5netcdf") for path in paths], None, scene.grid)
    np.testing.assert_array_equal(source.read(source.find(TIME)).scene["lght"], scene["lght"])


def test_the_other_radar_product_is_read_when_it_is_asked_for(tmp_path):
    samples.write_radar(tmp_path, 1.0)
    samples.write_radar(tmp_path, 2.0, numbers=(209, 14, 1), name=samples.radar_name(-80, "LVL3_HighResVIL"))
    assert read(tmp_path, mrms=tmp_path, radar_product="LVL3_HighResVIL").vil_kg_per_m2 == pytest.approx(2)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"numbers": (209, 3, 57)}, r"holds the product \(209, 3, 57\)"),
        ({"seconds": 40, "name": samples.radar_name(-80)}, "holds data of 2024-05-09 08:30:40"),
        ({"corner": (45, -100)}, "lies outside the radar mosaic"),
    ],
)
def test_wrong_radar_is_refused_by_name(tmp_path, changes, cause):
    path = samples.write_radar(tmp_path, **changes)
    with pytest.raises(UserError, match=cause) as refusal:
        read(tmp_path, mrms=tmp_path, skip_damaged=True)
    assert str(path) in str(refusal.value)


@pytest.mark.parametrize("write", [samples.write_scan, samples.write_flashes, samples.write_radar])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_half_written_file_can_be_told_from_a_wrong_one(tmp_path, write, share):
    path = write(tmp_path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(DamagedFileError, match=path.name):
        read(tmp_path, mrms=tmp_path)
    assert read(tmp_path, mrms=tmp_path, skip_damaged=True).files == ()


def test_damage_within_unzipped_radar_is_not_taken_for_clear_air(tmp_path):
    cells = np.random.default_rng(0).choice([-1, 5.0], (150, 150))
    path = samples.write_radar(tmp_path, cells, name=samples.radar_name(-80).removesuffix(".gz"))
    assert read(tmp_path, mrms=tmp_path).vil_kg_per_m2.max() == pytest.approx(5)
    content = path.read_bytes()
    path.write_bytes(content[:1000] + bytes(100) + content[1100:])
    with pytest.raises(DamagedFileError):
        read(tmp_path, mrms=tmp_path)


def test_without_rasterio_the_message_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(UserError, match=r"pip install 'sevir-tf\[noaa\]'"):
        samples.feed(tmp_path, mrms=tmp_path)


@pytest.mark.slow
def test_radar_is_read_in_a_process_that_starts_tensorflow_afterwards(tmp_path):
    samples.write_radar(tmp_path, 2.0)
    script = f"""
from tests.data.noaa.samples import read
mass = read({str(tmp_path)!r}, mrms={str(tmp_path)!r}).vil_kg_per_m2
import tensorflow as tf
print(round(float(tf.reduce_mean(mass))))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2\n"
