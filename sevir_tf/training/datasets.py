"""What a run trains and validates on."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from sevir_tf.data import last_radar, sampling
from sevir_tf.data.cases import Case, read_case
from sevir_tf.data.channels import Arrays
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.flat import BLOCK_FRAMES, FlatFile
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.splits import split_events, subsample
from sevir_tf.errors import UserError
from sevir_tf.runs.leaks import official_training_period, splits_table
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.parallel import Share, read_ahead

_FLAT_TRAINING_SHARE = 0.8


class Dataset(Protocol):
    splits: pd.DataFrame
    """`id, time_utc, split` of the events that the run keeps a record of."""
    simulated: bool
    steps_per_epoch: float
    validation: Sequence[Callable[[], Case]]

    def batches(self, first_step: int, share: Share, devices: int) -> Iterator[Any]:
        """A worker's endless episodes, or its batches of frames for each of its `devices` in turn."""


def open_dataset(settings: TrainSettings) -> Dataset:
    return FlatDataset(settings, settings.train_data) if settings.train_data else ArchiveDataset(settings)


class ArchiveDataset:
    """The events of a SEVIR archive. Constructing it checks every file that training will read."""

    def __init__(self, settings: TrainSettings) -> None:
        archive = open_archive(settings.sevir_data, settings.sevir_catalog)
        archive.require_events()
        splits = split_events(archive.events, settings.split, settings.split_seed)
        if not splits.train or not splits.validation:
            raise UserError(
                f"The {settings.split} split of {archive.catalog} has {len(splits.train)} training and "
                f"{len(splits.validation)} validation events, and each needs one. See `sevir-tf inspect`; add events "
                "from before 2019-06-01, or give --split random."
            )
        train, validation = (
            subsample(splits.train, settings.num_train),
            subsample(splits.validation, settings.num_validation),
        )
        self._settings, self._reader = settings, EventReader(archive.files)
        self._reader.check([*train, *validation])
        self._shape = sampling.EpisodeShape(settings.n_support, settings.n_query)
        chances = sampling.chances_by_peak(train, settings.storm_sampling) if settings.storm_sampling else None
        self._sampler = sampling.Sampler(train, settings.seed, settings.crop, chances)

        self.splits = splits_table({"train": train, "validation": splits.validation, "test": splits.test})
        self.simulated = archive.simulated
        events_per_step = settings.batch_size / len(self._shape.frames) if self._joint else settings.meta_batch_size
        self.steps_per_epoch = len(train) / events_per_step
        self.validation: Sequence[Callable[[], Case]] = [
            functools.partial(read_case, self._reader, event, self._shape) for event in validation
        ]

    @property
    def _joint(self) -> bool:
        return self._settings.optimization == "joint"

    def batches(self, first_step: int, share: Share, devices: int) -> Iterator[Any]:
        settings, shape = self._settings, self._shape
        read = sampling.event_reader(self._reader, self._sampler, shape, self._pairing())
        if self._joint:
            return sampling.shuffled_frames(
                read, self._sampler, shape.frames, settings.batch_size, first_step, share, devices
            )
        return map(shape.divide, read_ahead(read, sampling.positions(first_step, settings.meta_batch_size, share)))

    def _pairing(self) -> sampling.Pairing | None:
        if not self._settings.last_radar:
            return None
        if self._joint:
            return functools.partial(last_radar.any_earlier_frames, oldest=self._shape.n_query)
        return functools.partial(last_radar.last_support_frames, n_support=self._shape.n_support)


class FlatDataset:
    """The frames of a flat file. As in the official script, the last fifth of them is for validation."""

    def __init__(self, settings: TrainSettings, path: Path) -> None:
        self._settings, self._file = settings, FlatFile(path)
        used = min(settings.num_train or self._file.frames, self._file.frames)
        count = int(used * _FLAT_TRAINING_SHARE)
        if not count:
            raise UserError(f"Only one frame of {path} is in use. Training and validation need two.")
        # The last block overlaps the one before, so that all are equally long.
        self._block = range(min(BLOCK_FRAMES, count))
        starts = [min(start, count - len(self._block)) for start in range(0, count, len(self._block))]
        self._sampler = sampling.Sampler(starts, settings.seed, settings.crop)

        self.splits, self.simulated = official_training_period(), self._file.simulated
        self.steps_per_epoch = count / settings.batch_size
        cases = list(self._file.cases(range(count, used)).values())
        self.validation: Sequence[Callable[[], Case]] = subsample(cases, settings.num_validation)

    def batches(self, first_step: int, share: Share, devices: int) -> Iterator[Any]:
        def read(position: int) -> Arrays:
            start = self._sampler.event(position)
            return self._file.read(range(start, start + len(self._block)), self._sampler.crop(position))

        return sampling.shuffled_frames(
            read, self._sampler, self._block, self._settings.batch_size, first_step, share, devices
        )
