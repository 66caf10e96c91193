"""Compare our radar extrapolation with pysteps' defaults, by mean CSI.

Run `python -m benchmarks.extrapolation` in an environment that also has pysteps, OpenCV and pygrib.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pygrib

from benchmarks.pysteps_peer import by_pysteps
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.vil import MISSING_VIL, THRESHOLDS, kg_per_m2_to_vil
from sevir_tf.translator.extrapolation import extrapolate

SUPPORT_FRAMES = 4
CROP = 384


def archive_sequences(folder: Path, num_events: int) -> Iterator[np.ndarray]:
    """Four outages of 50 minutes in each of the archive's first events."""
    archive = open_archive(folder)
    for event in archive.events[:num_events]:
        for first in (6, 15, 24, 33):
            frames = range(first, first + SUPPORT_FRAMES + 10)
            yield EventReader(archive.files).read(event, frames, types=["vil"])["vil"][..., 0]


def rain_sequences(folder: Path) -> Iterator[np.ndarray]:
    """The squares that have full coverage and some rain, with the rate put on VIL's scale as 4 mm/h to 1 kg/m²."""
    rates = (np.ma.filled(pygrib.open(str(path))[1].values, -3) for path in sorted(folder.glob("*.grib2")))
    codes = np.stack([kg_per_m2_to_vil(rate / 4) for rate in rates])
    for row in range(0, codes.shape[1] - CROP, CROP):
        for column in range(0, codes.shape[2] - CROP, CROP):
            square = codes[:, row : row + CROP, column : column + CROP]
            if square.max() < MISSING_VIL and np.mean(square >= THRESHOLDS[0]) > 0.05:
                yield square


def compare(name: str, sequences: Iterable[np.ndarray], interval_minutes: int) -> None:
    hits, unions = np.zeros((2, 2, len(THRESHOLDS)))
    for sequence in sequences:
        support, observed = np.split(sequence.astype(np.float32), [SUPPORT_FRAMES])
        minutes = (np.arange(len(sequence)) - SUPPORT_FRAMES + 1) * interval_minutes
        ours = extrapolate(support[..., None], *np.split(minutes, [SUPPORT_FRAMES]))[..., 0]
        for system, forecast in enumerate([ours, by_pysteps(support, len(observed))]):
            hits[system] += [np.sum((forecast >= code) & (observed >= code)) for code in THRESHOLDS]
            unions[system] += [np.sum((forecast >= code) | (observed >= code)) for code in THRESHOLDS]
    our_csi, their_csi = np.mean(hits / unions.clip(1), axis=1)
    print(f"{name}: ours {our_csi:.3f}, pysteps {their_csi:.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.extrapolation", description=__doc__)
    parser.add_argument("archives", nargs="*", type=Path, help="folders in SEVIR's layout")
    parser.add_argument("--num_events", type=int, default=8, help="of each archive")
    parser.add_argument("--rain", type=Path, help="a folder of MRMS PrecipRate files, 10 minutes apart")
    options = parser.parse_args()
    for path in options.archives:
        compare(path.name, archive_sequences(path, options.num_events), interval_minutes=5)
    if options.rain:
        compare(options.rain.name, rain_sequences(options.rain), interval_minutes=10)
