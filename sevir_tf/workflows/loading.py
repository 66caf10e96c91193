"""The Python API: `sevir_tf.episodes` and `sevir_tf.load`."""

from os import PathLike
from pathlib import Path
from typing import Literal

import tensorflow as tf

from sevir_tf.data import pipeline, sampling
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.splits import split_events
from sevir_tf.errors import UserError
from sevir_tf.networks.hardware import choose_compute
from sevir_tf.runs.model import open_model
from sevir_tf.settings.base import Precision, SplitMethod, Xla
from sevir_tf.translator.translator import Translator


def episodes(
    sevir_data: str | PathLike[str],
    split: Literal["train", "validation", "test"] = "test",
    n_support: int = 10,
    n_query: int = 10,
    *,
    sevir_catalog: str | PathLike[str] | None = None,
    split_method: SplitMethod = "date",
    split_seed: int = 0,
) -> tf.data.Dataset:
    """One pass over a split's events, in the order of their ids.

    Each element is `{"id", "support", "query"}`. The last two hold `ir069`, `ir107`, `lght` and `vil`, each
    (frames, height, width, 1), as float32 in stored units.
    """
    if split not in ("train", "validation", "test"):
        raise UserError(f"There is no split {split!r}. Choose train, validation or test.")
    shape = sampling.EpisodeShape(n_support, n_query)
    archive = open_archive(Path(sevir_data), None if sevir_catalog is None else Path(sevir_catalog))
    archive.require_events()
    events = getattr(split_events(archive.events, split_method, split_seed), split)
    reader = EventReader(archive.files)
    reader.check(events)
    return pipeline.episodes_in_order(reader, events, shape)


def load(model: str | PathLike[str], *, precision: Precision = "float32", xla: Xla = "auto") -> Translator:
    """The model at a run's best checkpoint."""
    return Translator.of(open_model(Path(model)), choose_compute(precision, xla))
