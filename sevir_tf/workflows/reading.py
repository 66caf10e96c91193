"""Reading events and episodes from Python."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING, Literal

from sevir_tf.data.episodes import EpisodeShape
from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.archive import find_event
from sevir_tf.data.sevir.inventory import log_left_out
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.sevir.source import SevirSource, check_whole_event, read_whole_event
from sevir_tf.data.splits import split_events
from sevir_tf.errors import UserError
from sevir_tf.settings.base import OFFICIAL_TEST_DATE, SplitMethod, SplitSettings
from sevir_tf.settings.prediction import EventSettings
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system.startup import start_tensorflow

if TYPE_CHECKING:
    import tensorflow as tf


def read_event(sevir_data: PathLike, event: str, *, sevir_catalog: PathLike | None = None) -> Scene:
    """Read all frames of one event, with their times and places.

    Args:
        sevir_data: The folder with CATALOG.csv and data/.
        event: The event's id, such as "S834603". Its radar may have missing pixels, or be absent.
        sevir_catalog: Another catalog than the folder's CATALOG.csv.

    Returns:
        A scene: `scene["vil"]` is (frames, height, width, 1) in stored units, `scene[:10]` is its first ten frames,
        `scene.times` are in UTC, and `scene.grid.degrees()` gives each radar pixel's longitude and latitude.
    """
    settings = EventSettings.of(sevir_data=sevir_data, sevir_catalog=sevir_catalog, event=event)
    found = find_event(settings.sevir_data, settings.sevir_catalog, settings.event)
    reader = EventReader(found.data_folder)
    check_whole_event(found, reader)
    return read_whole_event(found, reader)


def episodes(
    sevir_data: PathLike,
    split: Literal["train", "validation", "test"] = "test",
    n_support: int = 10,
    n_query: int = 10,
    *,
    sevir_catalog: PathLike | None = None,
    split_method: SplitMethod = "date",
    split_seed: int = 0,
    test_date: date | str = OFFICIAL_TEST_DATE,
    max_missing: float = 0,
) -> tf.data.Dataset:
    """Read the first frames of each event of a split, in the order of the events' ids.

    Args:
        sevir_data: The folder with CATALOG.csv and data/.
        split: Which events to read.
        n_support: The number of frames to adapt on.
        n_query: The number of frames to predict, which follow the support frames.
        sevir_catalog: Another catalog than the folder's CATALOG.csv.
        split_method: "date" for the official split, or "random" for the thesis's.
        split_seed: Draws the random split.
        test_date: Events after the start of this day are the test set of the date split.
        max_missing: The share of its pixels that an event's radar may lack.

    Returns:
        A dataset of `{"id", "support", "query"}`. The last two hold `ir069`, `ir107`, `lght` and `vil`, each as float32
        of (frames, height, width, 1) in stored units.
    """
    if split not in ("train", "validation", "test"):
        raise UserError(f"There is no split {split!r}. Choose train, validation or test.")
    settings = SplitSettings.of(
        sevir_data=sevir_data,
        sevir_catalog=sevir_catalog,
        split=split_method,
        split_seed=split_seed,
        test_date=test_date,
        max_missing=max_missing,
    )
    source = SevirSource(settings.sevir_data, settings.sevir_catalog, settings.max_missing)
    shape = EpisodeShape(n_support, n_query)
    source.archive.require_events()
    shape.check(source)
    splits = split_events(source.events, settings.split, settings.split_seed, settings.test_date)
    log_left_out(source.archive, splits)
    events = getattr(splits, split)
    source.check(events)
    start_tensorflow()
    from sevir_tf.data.pipeline import episodes_in_order

    return episodes_in_order(source, events, shape)
