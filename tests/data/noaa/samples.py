"""Small files in NOAA's forms. The GOES files are written with xarray, and share no code with the simulator's."""

import gzip
from datetime import datetime, timedelta

import numpy as np
import xarray as xr

from sevir_tf.data.noaa.feed import Feed
from sevir_tf.data.noaa.regions import region_grid
from sevir_tf.data.simulator.noaa import grib_message
from sevir_tf.settings.feeds import FeedSettings

TIME = datetime(2024, 5, 9, 8, 30)
PLACE = (33.846162, -84.690932)
"""The worked example of the GOES-R user's guide: GOES-East sees it at y = 0.095340 and x = -0.024052 radians."""
REGION = (33.6, -85.0, 34.1, -84.4)
SIDE = 61
PLANCK = {"planck_fk1": 10803.3, "planck_fk2": 1392.74, "planck_bc1": 0.0755, "planck_bc2": 0.99975}


def after(seconds):
    return TIME + timedelta(seconds=seconds)


def feed(folder, region=REGION, **flags):
    return Feed(FeedSettings.of(**{"goes": folder} | flags), region_grid(*region))


def read(folder, region=REGION, skip_damaged=False, **flags):
    source = feed(folder, region, **flags)
    return source.read(source.find(TIME), skip_damaged)


def goes_name(product, seconds, length=158, satellite=16, delay=5):
    start, end, created = (f"{after(seconds + each):%Y%j%H%M%S}0" for each in (0, length, length + delay))
    return f"OR_{product}_G{satellite}_s{start}_e{end}_c{created}.nc"


def radar_name(seconds, product="VIL"):
    return f"MRMS_{product}_00.50_{after(seconds):%Y%m%d-%H%M%S}.grib2.gz"


def _origin(seconds, length, satellite):
    start, end = (f"{after(seconds + each).isoformat()}.0Z" for each in (0, length))
    return {"platform_ID": f"G{satellite}", "time_coverage_start": start, "time_coverage_end": end}


def packed(values, scale, offset, fill):
    stored = np.nan_to_num(np.rint((np.broadcast_to(values, (SIDE, SIDE)) - offset) / scale), nan=fill)
    attributes = {"scale_factor": np.float32(scale), "add_offset": np.float32(offset), "_FillValue": np.int16(fill)}
    return ("y", "x"), stored.astype(np.int16), attributes | {"_Unsigned": "true"}


def scan(band=13, kelvin=250.0, seconds=77, satellite=16, longitude=-75.0):
    """Return a level 2 image as it is stored. Its middle pixel is at `PLACE`."""
    angles = 5.6e-5 * (np.arange(SIDE) - SIDE // 2)
    mapping = {"perspective_point_height": 35786023.0, "longitude_of_projection_origin": longitude}
    mapping |= {"semi_major_axis": 6378137.0, "semi_minor_axis": 6356752.31414}
    variables = {
        "CMI": packed(kelvin, 0.05, 100.0, -1),
        "DQF": (("y", "x"), np.zeros((SIDE, SIDE), np.int8), {"_FillValue": np.int8(-1), "_Unsigned": "true"}),
        "band_id": ("band", [band]),
        "goes_imager_projection": ((), 0, mapping),
    }
    axes = {"y": ("y", 0.095340 - angles, {"units": "rad"}), "x": ("x", -0.024052 + angles, {"units": "rad"})}
    return xr.Dataset(variables, axes, _origin(seconds, 158, satellite))


def save(folder, name, dataset):
    folder.mkdir(parents=True, exist_ok=True)
    dataset.to_netcdf(folder / name, engine="h5netcdf")
    return folder / name


def write_scan(folder, band=13, kelvin=250.0, delay=5, **changes):
    return save(folder, goes_name(f"ABI-L2-CMIPC-M6C{band:02}", 77, delay=delay), scan(band, kelvin, **changes))


def write_flashes(folder, seconds=0, places=(PLACE,), offsets=None, delay=5, nadir=-75.0, **time_attributes):
    latitude, longitude = np.array(places, np.float32).reshape(-1, 2).T
    time = {"scale_factor": np.float32(0.00038148), "add_offset": np.float32(-5)}
    time |= {"units": f"seconds since {after(seconds)}.000"} | time_attributes
    stored = np.array(offsets or [20_000] * len(latitude)).astype(np.int16)
    columns = {"flash_lat": (latitude,), "flash_lon": (longitude,), "flash_time_offset_of_first_event": (stored, time)}
    variables = {name: ("number_of_flashes", *column) for name, column in columns.items()}
    variables["lon_field_of_view"] = ((), np.float32(nadir))
    name = goes_name("GLM-L2-LCFA", seconds, 20, delay=delay)
    return save(folder, name, xr.Dataset(variables, attrs=_origin(seconds, 20, 16)))


def write_radar(folder, cells=1.0, seconds=-80, numbers=(209, 3, 41), name=None, corner=(34.5, -85.5)):
    """Write 150 x 150 cells, whose north-west corner is at `corner`."""
    message = grib_message(np.broadcast_to(cells, (150, 150)), *corner, after(seconds), numbers)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / (name or radar_name(seconds))
    path.write_bytes(gzip.compress(message) if path.suffix == ".gz" else message)
    return path
