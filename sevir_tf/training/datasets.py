"""What a run trains and validates on."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from sevir_tf.data import last_radar, sampling
from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case, EpisodeShape, read_case
from sevir_tf.data.outages import draw_outage
from sevir_tf.data.sevir.flat import BLOCK_FRAMES, FlatFile
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.data.splits import subsample
from sevir_tf.errors import UserError
from sevir_tf.runs.event_choice import ChosenData, choose_events, choose_frames
from sevir_tf.runs.record import Record
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.parallel import Share, read_ahead

_FLAT_TRAINING_SHARE = 0.8


class Batches(Protocol):
    """What the training loop needs of its data."""

    description: str
    """What is trained on, such as "36 simulated events, validating on 4"."""

    def batches(self, first_step: int, share: Share, devices: int) -> Iterator[Any]:
        """Yield a worker's episodes or batches without end, for each of its `devices` in turn, from `first_step` on."""


class Dataset(Batches, Protocol):
    chosen: ChosenData
    simulated: bool
    size: int
    """The side of a whole infrared frame, in pixels."""
    steps_per_epoch: float
    validation: Sequence[Callable[[], Case]]


def open_dataset(settings: TrainSettings, recorded: Record | None = None) -> Dataset:
    """Open the archive or the flat file that `settings` name, and check every file that training will read.

    A run that has begun gives what it has `recorded`, and gets that same data again.
    """
    if settings.train_data:
        return FlatDataset(settings, settings.train_data, recorded)
    return ArchiveDataset(settings, recorded)


class ArchiveDataset:
    """The events of an archive, as shuffled frames for joint training and as episodes for meta-training."""

    def __init__(self, settings: TrainSettings, recorded: Record | None = None) -> None:
        self._settings = settings
        self._source = source = SevirSource(settings.sevir_data, settings.sevir_catalog, settings.max_missing)
        self._shape = EpisodeShape(settings.n_support, settings.n_query)
        self._shape.check(source)
        self.chosen = choose_events(settings, source, recorded)
        train, validation = self.chosen.train, self.chosen.validation
        self._frames = range(source.frame_count) if settings.training_frames == "all" else self._shape.frames
        chances = sampling.chances_by_peak(train, settings.storm_sampling) if settings.storm_sampling else None
        self._sampler = sampling.Sampler(
            train, settings.seed, settings.crop, source.size, chances, settings.shuffle_buffer
        )

        self.simulated, self.size = source.simulated, source.size
        self.description = f"{sampling.count_events(train, source)}, validating on {len(validation):,}"
        is_joint = settings.optimization == "joint"
        events_per_step = settings.batch_size / len(self._frames) if is_joint else settings.meta_batch_size
        self.steps_per_epoch = len(train) / events_per_step
        self.validation: Sequence[Callable[[], Case]] = [
            functools.partial(read_case, source, event, self._shape) for event in validation
        ]

    def batches(self, first_step: int, share: Share, devices: int) -> Iterator[Any]:
        settings = self._settings
        if settings.optimization == "joint":
            return sampling.shuffled_frames(
                self._read_frames, self._sampler, self._frames, settings.batch_size, first_step, share, devices
            )
        read = self._read_outage if settings.optimization == "ridge" else self._read_episode
        return read_ahead(read, sampling.positions(first_step, settings.meta_batch_size, share))

    def _read_outage(self, position: int) -> dict[str, Arrays]:
        rng, event = self._sampler.random(sampling.Stream.OUTAGE, position), self._sampler.event(position)
        return draw_outage(rng, self._source, event, self._shape, len(self._frames))

    def _read_frames(self, position: int) -> Arrays:
        pairing = functools.partial(last_radar.any_earlier_frames, oldest=self._shape.n_query)
        return self._read(position, self._frames, pairing)

    def _read_episode(self, position: int) -> dict[str, Arrays]:
        first_frame = self._sampler.first_frame(position, latest=len(self._frames) - len(self._shape.frames))
        shape = dataclasses.replace(self._shape, first_frame=first_frame)
        pairing = functools.partial(last_radar.last_support_frames, n_support=shape.n_support)
        return shape.divide(self._read(position, shape.frames, pairing))

    def _read(self, position: int, frames: range, pairing: last_radar.Pairing) -> Arrays:
        event, crop = self._sampler.event(position), self._sampler.crop(position)
        if not self._settings.last_radar:
            return self._source.read(event, frames, crop).images
        earlier = pairing(self._sampler.random(sampling.Stream.PAIRING, position), len(frames))
        return last_radar.with_earlier_frames(self._source.read(event, frames).images, earlier, crop)


class FlatDataset:
    """The frames of a flat file. As in the official script, the last fifth of them is for validation."""

    def __init__(self, settings: TrainSettings, path: Path, recorded: Record | None = None) -> None:
        self._settings, self._file = settings, FlatFile(path)
        self.chosen = choose_frames(settings, self._file, recorded)
        used = self.chosen.record.flat_length
        count = int(used * _FLAT_TRAINING_SHARE)
        if not count:
            raise UserError(f"Only one frame of {path} is in use. Training and validation need two.")
        # The last block overlaps the one before, so that all are equally long.
        self._block = range(min(BLOCK_FRAMES, count))
        starts = [min(start, count - len(self._block)) for start in range(0, count, len(self._block))]
        self._sampler = sampling.Sampler(
            starts, settings.seed, settings.crop, self._file.size, buffer=settings.shuffle_buffer
        )

        self.simulated, self.size = self._file.simulated, self._file.size
        self.description = f"{count:,} frames of {path.name}"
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
