"""NOAA's files in folders or buckets, as a feed of five-minute steps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import xarray as xr

from sevir_tf.data.grid import Grid
from sevir_tf.data.noaa import abi, glm, mrms
from sevir_tf.data.noaa.files import ABI_PRODUCTS, GLM_PRODUCT, SECTORS, File, decoding
from sevir_tf.data.noaa.reading import BaseFeed, describe_files
from sevir_tf.data.noaa.stores import Store, open_store
from sevir_tf.settings.feeds import FeedSettings

_HOUR_FOLDER = "%Y/%j/%H"
_RECENT = timedelta(hours=2)
"""A bucket's newest scan is looked for this far back."""


class Feed(BaseFeed):
    """The files that `settings` name, on `grid`. Nothing is listed or read until it is needed."""

    def __init__(self, settings: FeedSettings, grid: Grid) -> None:
        assert settings.goes is not None
        self._settings = settings
        self._goes = open_store("--goes", settings.goes, settings.endpoint_url)
        self._mrms: Store | None = None
        if settings.mrms:
            mrms.import_rasterio()
            is_shared = settings.mrms == settings.goes
            self._mrms = self._goes if is_shared else open_store("--mrms", settings.mrms, settings.endpoint_url)
        super().__init__(grid, self._goes.label, settings.mrms and f"--mrms {settings.mrms}", settings.radar_product)

        sector = SECTORS[settings.sector or "conus"][0]  # The two mesoscale sectors share a folder.
        self._abi_prefixes = [f"{product}{sector}/{_HOUR_FOLDER}" for product in ABI_PRODUCTS]
        names_domain = (settings.mrms or "").rstrip("/").endswith(mrms.DOMAINS)
        self._radar_prefix = ("" if names_domain else "CONUS/") + f"{settings.radar_product}_00.50/%Y%m%d"

    def refresh(self) -> None:
        self._goes.refresh()
        if self._mrms:
            self._mrms.refresh()

    def _goes_files(self, first: datetime, last: datetime) -> list[File]:
        scans = self._goes.files(first, last, self._abi_prefixes)
        lists = self._goes.files(first, last, [f"{GLM_PRODUCT}/{_HOUR_FOLDER}"])
        return [file for file in dict.fromkeys([*scans, *lists]) if self._is_wanted(file)]

    def _is_wanted(self, file: File) -> bool:
        satellite, sector = self._settings.satellite, self._settings.sector
        is_other_sector = file.instrument == "ABI" and sector is not None and file.sector != SECTORS[sector]
        return file.instrument != "MRMS" and satellite in (None, file.satellite) and not is_other_sector

    def _radar_files(self, first: datetime, last: datetime) -> list[File]:
        assert self._mrms is not None
        files = self._mrms.files(first, last, [self._radar_prefix])
        return [file for file in files if file.product == self._radar_product]

    def _recent_goes(self) -> Sequence[File]:
        if (files := self._goes.everything()) is not None:
            return files
        now = datetime.now(UTC).replace(tzinfo=None)
        return self._goes.files(now - _RECENT, now, self._abi_prefixes)

    def _describe_goes(self, time: datetime) -> str:
        remedy = "Check the bands, --start, --end, --satellite and --sector."
        files = self._goes.everything()
        if scans := [
            file for file in files or self._goes.files(time - _RECENT, time, self._abi_prefixes) if file.bands
        ]:
            return f"{describe_files(scans, time)} {remedy}"
        if files is None:
            return f"It has nothing in {time.strftime(self._abi_prefixes[0])}/. Check the bucket's name and the time."
        return f"It has no file with a name like OR_{ABI_PRODUCTS[0]}C-M6C13_G19_s..._e..._c....nc. Keep NOAA's names."

    def _describe_radar(self, time: datetime) -> str:
        assert self._mrms is not None
        remedy = "or leave out --mrms to work from the satellite alone."
        if (files := self._mrms.everything()) is None:
            return f"It has none in {time.strftime(self._radar_prefix)}/. Check the bucket and the time, {remedy}"
        mosaics = [file for file in files if file.instrument == "MRMS"]
        if own := [file for file in mosaics if file.product == self._radar_product]:
            return f"{describe_files(own, time)} Check --start and --end, {remedy}"
        if mosaics:
            products = " or ".join(mrms.PRODUCTS)
            return f"{mosaics[0].name} is another product. Give {products} as --radar_product, with its files, {remedy}"
        return f"It has no file with a name like MRMS_VIL_00.50_20240509-082840.grib2.gz. Keep NOAA's names, {remedy}"

    @contextmanager
    def _open_scan(self, file: File) -> Iterator[xr.Dataset]:
        with (
            self._goes.open(file) as content,
            decoding(file.path),
            xr.open_dataset(content, engine="h5netcdf", decode_times=False, cache=False) as dataset,
        ):
            abi.band_variables(dataset, file.path)  # Another layout has other attributes too, and is named first.
            abi.check_origin(file, dataset.attrs["platform_ID"], dataset.attrs["time_coverage_start"])
            yield dataset

    def _read_flashes(self, file: File) -> glm.Flashes:
        with self._goes.open(file) as content, decoding(file.path):
            return glm.read_flashes(content, file)

    def _read_mosaic(self, file: File) -> mrms.Mosaic:
        assert self._mrms is not None
        with self._mrms.open(file) as content, decoding(file.path):
            return mrms.read_mosaic(content, file)
