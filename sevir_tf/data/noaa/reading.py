"""Turning the files of a step into a frame on our grid, wherever the files come from."""

import functools
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from sevir_tf.data.channels import FRAME_SECONDS, MISSING_INFRARED, is_infrared
from sevir_tf.data.grid import Grid
from sevir_tf.data.noaa import abi, glm, mrms, steps
from sevir_tf.data.noaa.files import BANDS, DamagedFileError, File, OutsideError
from sevir_tf.data.noaa.regridding import Regridder
from sevir_tf.data.noaa.steps import Step
from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.lightning import FLASH_COLUMNS, Coverage, allow_for_coverage
from sevir_tf.data.vil import MISSING_VIL, kg_per_m2_to_vil
from sevir_tf.errors import UserError
from sevir_tf.settings.feeds import STEP

logger = logging.getLogger(__name__)

FREEZING_KELVIN = 273.15


@dataclass(frozen=True, eq=False)
class Reading:
    """What the files of one step hold."""

    scene: Scene
    """One frame of all four image types in stored units, with their fill values where something is missing."""
    files: tuple[File, ...]
    """The files that were used."""
    lacking: tuple[str, ...]
    """The image types without a usable file, and `lght` if its coverage is below 1."""
    lightning_coverage: float
    """The share of the five minutes that the lightning files cover."""
    lightning_view: NDArray[np.bool_]
    """The (y, x) lightning pixels that lie in the GLM's field of view."""
    vil_kg_per_m2: NDArray[np.float32]
    """The (y, x) radar before it was rounded to codes, with NaN where it is missing."""
    flashes: NDArray[np.float32]
    """The flashes on the grid, in SEVIR's five columns, with the seconds counted from the step."""


class BaseFeed(ABC):
    """Finds and reads the steps of one grid. A subclass lists the files and opens them."""

    def __init__(self, grid: Grid, goes_label: str, radar_label: str | None, radar_product: str = "VIL") -> None:
        self.grid = grid
        self._goes_label, self._radar_label, self._radar_product = goes_label, radar_label, radar_product
        self._regridder = Regridder(grid)
        self._covered: set[str] = set()

    def find(self, time: datetime) -> Step:
        """Say which files serve the step at `time`, and which image types still lack theirs."""
        first, last = time - steps.LONGEST_PERIOD, time + STEP
        radar = self._radar_files(time - STEP, time) if self._radar_label else None
        step = steps.match(time, self._goes_files(first, last), radar)
        serving = [file for parts in step.choices.values() for choices in parts for file in choices if file.satellite]
        if len(examples := {file.satellite: file.name for file in serving}) > 1:
            raise UserError(
                f"{self._goes_label} has files of several satellites for {time:%Y-%m-%d %H:%M}, such as "
                f"{' and '.join(examples.values())}. Choose one with --satellite."
            )
        return step

    def read(self, step: Step, skip_damaged: bool = False) -> Reading:
        """Read and regrid a step.

        A damaged file for which no other can stand in raises a DamagedFileError. With `skip_damaged` it is logged
        instead, and counts as lacking. A file that misses the region gives way to another too. If all do, they count as
        lacking, since a mesoscale sector moves. That is an error unless an earlier file has covered the region.
        """
        used: dict[str, list[File]] = {name: [] for name in step.choices}

        def contents[Content](name: str, read: Callable[[File], Content]) -> Iterator[Content]:
            for choices in step.choices.get(name, ()):
                if found := _first_sound(choices, read, skip_damaged, skip_outside=name in self._covered):
                    self._covered.add(name)
                    used[name].append(found[0])
                    yield found[1]

        images, simulated = {}, False
        for name, band in BANDS.items():
            images[name] = np.full(self._regridder.shape(name), MISSING_INFRARED, np.int16)
            for infrared, is_simulated in contents(name, functools.partial(self._infrared, band=band)):
                images[name], simulated = infrared, simulated or is_simulated

        lists = list(contents("lght", self._read_flashes))
        tables = (self._on_grid(each, file, step.time) for each, file in zip(lists, used["lght"], strict=True))
        flashes = np.concatenate([np.empty((0, len(FLASH_COLUMNS)), np.float32), *tables])
        view = np.ones(self._regridder.shape("lght"), bool)
        for nadir in {each.nadir for each in lists if each.nadir is not None}:
            view &= self._regridder.within(functools.partial(glm.in_view, nadir=nadir))
        coverage = glm.coverage(used["lght"], step.time)
        counts = np.zeros((1, *self._regridder.shape("lght")), np.int32)
        np.add.at(counts[0], (flashes[:, 4].astype(int), flashes[:, 3].astype(int)), 1)
        images["lght"] = allow_for_coverage(counts, Coverage(np.array([coverage]), view))[0]

        mass = next(contents("vil", self._radar), None)
        if mass is None:
            mass = np.full(self._regridder.shape("vil"), np.nan, np.float32)
        frames = {name: image[None, ..., None] for name, image in (images | {"vil": _as_codes(mass)}).items()}
        times = np.array([step.time], "datetime64[s]")
        scene = Scene(f"{step.time:%Y%m%dT%H%M}", frames, times, self.grid, simulated=simulated)
        return Reading(scene, steps.distinct(used), steps.lacking(used, step.time), coverage, view, mass, flashes)

    def require_infrared(self, times: Sequence[datetime]) -> None:
        """Raise a UserError that says why, unless at least one of `times` has both infrared bands."""
        if not any(self.find(time).has_infrared for time in times):
            raise UserError(
                f"{self._goes_label} has no scan with both bands 9 and 13 {_period(times)}. "
                f"{self._describe_goes(times[0])}"
            )

    def require_radar(self, times: Sequence[datetime]) -> None:
        """Raise a UserError that says why, if the feed should have radar and none of `times` has any."""
        if self._radar_label and not any(self.find(time).choices["vil"] for time in times):
            raise UserError(
                f"{self._radar_label} has no {self._radar_product} {_period(times)}. {self._describe_radar(times[0])}"
            )

    def newest(self) -> datetime | None:
        """Return the latest step that has both infrared bands, or None if there is none."""
        scans = sorted({file.start for file in self._recent_goes() if file.instrument == "ABI"}, reverse=True)
        times = dict.fromkeys(start + STEP / 2 - (start + STEP / 2 - datetime.min) % STEP for start in scans)
        return next((time for time in times if self.find(time).has_infrared), None)

    def refresh(self) -> None:  # noqa: B027
        """Look for new files from now on."""

    @abstractmethod
    def _goes_files(self, first: datetime, last: datetime) -> Sequence[File]:
        """List the ABI and GLM files that start from `first` to `last`. It may list others too."""

    @abstractmethod
    def _radar_files(self, first: datetime, last: datetime) -> Sequence[File]:
        """List the files of the radar product likewise."""

    @abstractmethod
    def _recent_goes(self) -> Sequence[File]:
        """List the files among which the newest scan is."""

    @abstractmethod
    def _describe_goes(self, time: datetime) -> str:
        """Say what there is in place of the scan for `time`, and what to do."""

    @abstractmethod
    def _describe_radar(self, time: datetime) -> str:
        """Say what there is in place of the radar for `time`, and what to do."""

    @abstractmethod
    def _open_scan(self, file: File) -> AbstractContextManager[xr.Dataset]: ...

    @abstractmethod
    def _read_flashes(self, file: File) -> glm.Flashes: ...

    @abstractmethod
    def _read_mosaic(self, file: File) -> mrms.Mosaic: ...

    def _infrared(self, file: File, band: int) -> tuple[NDArray[np.int16], bool]:
        """Return a band in 0.01 °C, and whether the simulator wrote it."""
        with self._open_scan(file) as dataset:
            scan = abi.scan_of(dataset, band, file.path)
            kelvin = self._regridder.image(scan.layout, scan.kelvin, file.path)
            is_simulated = "simulated" in dataset.attrs
        stored = np.rint(100 * (kelvin - FREEZING_KELVIN))
        return np.where(is_infrared(stored), stored, MISSING_INFRARED).astype(np.int16), is_simulated

    def _on_grid(self, flashes: glm.Flashes, file: File, time: datetime) -> NDArray[np.float32]:
        seconds, latitude, longitude, _ = flashes
        x, y = self._regridder.locate(latitude, longitude, "lght")
        # A flash counts with its file, though it may start a second earlier. Otherwise a step would wait for one more.
        seconds = np.clip(seconds + (file.start - time).total_seconds(), 0, FRAME_SECONDS - 0.01)
        table = np.column_stack([seconds, latitude, longitude, np.floor(x), np.floor(y)])
        return table[self._regridder.holds(x, y, "lght")].astype(np.float32)

    def _radar(self, file: File) -> NDArray[np.float32]:
        values, layout = self._read_mosaic(file)
        return mrms.as_mass(self._regridder.mosaic(layout, values, file.path))


def describe_files(files: Sequence[File], time: datetime) -> str:
    """Say which period some files cover, and name the one that is nearest to `time`."""
    nearest = min(files, key=lambda file: abs(file.start - time))
    starts = [file.start for file in files]
    bands = sorted({band for file in files if file.start == nearest.start for band in file.bands})
    held = f" That scan has band {' and '.join(map(str, bands))}." if bands else ""
    return f"Its files are {_period([min(starts), max(starts)])}, and the nearest is {nearest.name}.{held}"


def _period(times: Sequence[datetime]) -> str:
    first, last = (f"{time:%Y-%m-%d %H:%M}" for time in (times[0], times[-1]))
    return f"for {first} UTC" if first == last else f"from {first} to {last} UTC"


def _first_sound[Content](
    choices: Iterable[File], read: Callable[[File], Content], skip_damaged: bool, skip_outside: bool
) -> tuple[File, Content] | None:
    errors, outside, found = [], [], None
    for file in choices:
        try:
            found = file, read(file)
            break
        except DamagedFileError as error:
            errors.append(str(error))  # The error itself would keep the file's content alive.
        except OutsideError as error:
            outside.append(str(error))
    if found is None and errors and not skip_damaged:
        raise DamagedFileError(errors[0])
    if found is None and not errors:
        if not skip_outside:
            raise OutsideError(outside[0])
        errors = outside[:1]
    for message in errors:
        logger.warning("%s %s", message, f"Using {found[0].name} instead." if found else "It counts as missing.")
    return found


def _as_codes(mass: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Convert only the wet pixels, which are few in a large map."""
    codes, wet = np.zeros(mass.shape, np.uint8), mass > 0
    codes[np.isnan(mass)], codes[wet] = MISSING_VIL, kg_per_m2_to_vil(mass[wet])
    return codes
