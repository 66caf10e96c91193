"""Reading models, events and episodes from Python."""

import math
from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from sevir_tf.data.episodes import EpisodeShape
from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.archive import find_event
from sevir_tf.data.sevir.inventory import log_left_out
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.sevir.source import SevirSource, check_whole_event, read_whole_event
from sevir_tf.data.splits import split_events
from sevir_tf.errors import UserError
from sevir_tf.runs.model import StoredModel, open_model
from sevir_tf.settings.base import OFFICIAL_TEST_DATE, Precision, SplitMethod, SplitSettings, Xla
from sevir_tf.settings.prediction import EventSettings, LoadSettings, PredictSettings
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.translator.filling import Filler

if TYPE_CHECKING:
    import tensorflow as tf

    from sevir_tf.translator.translator import Translator


def load(model: PathLike, *, precision: Precision = "float32", xla: Xla = "auto") -> "Translator":
    """Load a trained model.

    Args:
        model: A run's folder, whose best checkpoint is read, or a Keras 2 `.h5` file of the official baselines.
        precision: "float32", or "mixed_bfloat16", "mixed_float16" or "auto" to trade a little accuracy for speed.
        xla: Whether XLA compiles the whole network ("true"), nothing ("false"), or what is fastest here ("auto").

    Returns:
        A model with the methods `adapt` and `predict`.
    """
    settings = LoadSettings.of(model=model, precision=precision, xla=xla)
    stored = open_model(settings.model)
    start_tensorflow()
    from sevir_tf.networks.hardware import choose_compute
    from sevir_tf.translator.translator import Translator

    return Translator.of(stored, choose_compute(settings.precision, settings.xla))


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
) -> "tf.data.Dataset":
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
    source, shape = (
        SevirSource(settings.sevir_data, settings.sevir_catalog, settings.max_missing),
        EpisodeShape(n_support, n_query),
    )
    source.archive.require_events()
    shape.check(source)
    splits = split_events(source.events, settings.split, settings.split_seed, settings.test_date)
    log_left_out(source.archive, splits)
    events = getattr(splits, split)
    source.check(events)
    start_tensorflow()
    from sevir_tf.data.pipeline import episodes_in_order

    return episodes_in_order(source, events, shape)


def load_filler(settings: PredictSettings, stored: StoredModel, at_once: int, support: int, pixels: int) -> Filler:
    """Build the model for `predict`, unless frames of that many infrared `pixels` cannot fit in memory.

    `at_once` is the most frames that it will predict together, and `support` the most that it will adapt on.
    """
    start_tensorflow()
    from sevir_tf.networks.hardware import choose_compute
    from sevir_tf.translator.translator import Translator
    from sevir_tf.workflows.footprint import check_prediction

    check_prediction(stored.config, at_once, support, math.isqrt(pixels))
    translator = Translator.of(stored, choose_compute("float32", settings.xla))
    return Filler(translator, settings.n_support or stored.config.n_support)


def with_paths(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return a workflow's keywords with a loaded `model` replaced by the path that it was read from."""
    model: Any = flags.get("model")
    if not hasattr(model, "stored"):
        return dict(flags)
    if model.stored is None:
        raise UserError("This model has adapted to one storm. Give the model that `load` or `train` returned.")
    if open_model(model.stored.path).fingerprint != model.stored.fingerprint:
        raise UserError(f"{model.stored.path} has had other weights since this model was loaded. Load it again.")
    return {**flags, "model": model.stored.path}
