"""Which files serve a five-minute step."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sevir_tf.data.channels import IMAGE_TYPES
from sevir_tf.data.noaa import glm, mrms
from sevir_tf.data.noaa.files import ABI_PRODUCTS, BANDS, MESOSCALE, SECTORS, File
from sevir_tf.settings.feeds import STEP

LONGEST_PERIOD = timedelta(minutes=15)
"""No file that serves a step starts this long before it."""

Choices = Sequence[File]
"""Files of which one is needed, with the best first. The others stand in if it is damaged."""


@dataclass(frozen=True)
class Step:
    """The files that serve one time, as far as their names tell."""

    time: datetime
    choices: Mapping[str, Sequence[Choices]]
    """What can be read, for each image type that the feed offers. Only lightning takes several files."""

    @property
    def chosen(self) -> dict[str, list[File]]:
        """The best files, by image type."""
        return {name: [choices[0] for choices in parts] for name, parts in self.choices.items()}

    @property
    def files(self) -> tuple[File, ...]:
        return distinct(self.chosen)

    @property
    def lacking(self) -> tuple[str, ...]:
        return lacking(self.chosen, self.time)

    @property
    def has_infrared(self) -> bool:
        return all(self.choices[name] for name in BANDS)


def match(time: datetime, goes: Sequence[File], radar: Sequence[File] | None) -> Step:
    """Choose the files for the step at `time`, out of those of one satellite and one radar product.

    Infrared is the scan that starts nearest to the step, and less than half a step after it. Radar is the latest of
    the five minutes up to the step, and never later. Lightning covers the five minutes after it, as in SEVIR.
    """
    newest_first = sorted(goes, key=lambda file: (file.created, file.path), reverse=True)
    choices = {name: _scans(time, newest_first, band) for name, band in BANDS.items()}
    copies = defaultdict(list)
    for file in newest_first:
        if file.instrument == "GLM" and time <= file.start < time + STEP:
            copies[file.start].append(file)
    choices["lght"] = [copies[start] for start in sorted(copies)]
    if radar is not None:
        recent = [file for file in radar if time - STEP < file.start <= time]
        recent.sort(key=lambda file: (_is_conus(file), file.start, file.path), reverse=True)
        choices["vil"] = [recent] if recent else []
    return Step(time, choices)


def _is_conus(file: File) -> bool:
    """The mosaics of all domains have the same names, so in a copy of the bucket only their folders tell them apart."""
    return not any(f"/{domain}/" in file.path for domain in mrms.DOMAINS if domain != "CONUS")


def _scans(time: datetime, files: Iterable[File], band: int) -> list[Choices]:
    def rank(file: File) -> tuple[int, timedelta, int]:
        return list(SECTORS.values()).index(file.sector), abs(file.start - time), ABI_PRODUCTS.index(file.product)

    limit = time + STEP / 2
    scans = [file for file in files if band in file.bands]
    # A mesoscale scan comes sooner than a larger one and covers little, so it must not end the wait for that.
    scans = [file for file in scans if file.sector not in MESOSCALE] or scans
    scans = [file for file in scans if limit - file.period <= file.start < limit]
    return [sorted(scans, key=rank)] if scans else []


def distinct(files: Mapping[str, Sequence[File]]) -> tuple[File, ...]:
    """List files that are given by image type, each once, since an MCMIP file holds both bands."""
    return tuple(dict.fromkeys(file for name in IMAGE_TYPES for file in files.get(name, ())))


def lacking(files: Mapping[str, Sequence[File]], time: datetime) -> tuple[str, ...]:
    """Name the image types without a file, and lightning if any of its five minutes is not covered."""
    absent = {name for name in files if not files[name]}
    if glm.coverage(files["lght"], time) < 1:
        absent.add("lght")
    return tuple(name for name in IMAGE_TYPES if name in absent)
