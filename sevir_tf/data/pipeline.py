"""The readers' streams as `tf.data` datasets."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from sevir_tf.data.channels import DTYPES, PIXEL_KM
from sevir_tf.data.episodes import EpisodeShape
from sevir_tf.data.events import Event
from sevir_tf.data.source import Source
from sevir_tf.errors import UserError
from sevir_tf.system.parallel import read_ahead


def episodes_in_order(source: Source, events: Sequence[Event], shape: EpisodeShape) -> tf.data.Dataset:
    """Return one episode of each of `events`, as `{"id", "support", "query"}` in float32."""

    def read(event: Event) -> dict[str, Any]:
        return {"id": event.id, **shape.divide(source.read(event, shape.frames).images)}

    def specs(count: int) -> dict[str, tf.TensorSpec]:
        sides = {name: source.size * PIXEL_KM["ir107"] // km for name, km in PIXEL_KM.items()}
        return {name: tf.TensorSpec([count, side, side, 1], DTYPES[name]) for name, side in sides.items()}

    stored = {"id": tf.TensorSpec([], tf.string), "support": specs(shape.n_support), "query": specs(shape.n_query)}
    dataset = _dataset(lambda: read_ahead(read, events), stored)
    return dataset.map(_to_float32).apply(tf.data.experimental.assert_cardinality(len(events)))


def as_tensors(stream: Iterator[Any]) -> Iterator[Any]:
    """Pass nested arrays through `tf.data`, with the shapes of the first. A UserError comes out as itself."""
    first = [next(stream)]
    specs = tf.nest.map_structure(lambda array: tf.TensorSpec(np.shape(array), array.dtype), first[0])
    errors: list[UserError] = []

    def generate() -> Iterator[Any]:
        try:
            yield first.pop()
            yield from stream
        except UserError as error:  # tf.data would bury its message in a traceback.
            errors.append(error)

    yield from _dataset(generate, specs)
    if errors:
        raise errors[0]


def _dataset(generate: Callable[[], Iterator[Any]], specs: Any) -> tf.data.Dataset:
    options = tf.data.Options()
    # The stream reads ahead by itself. Python code on a prefetching thread could still be running at exit.
    options.experimental_optimization.inject_prefetch = False
    options.experimental_warm_start = False
    return tf.data.Dataset.from_generator(generate, output_signature=specs).with_options(options)


@tf.autograph.experimental.do_not_convert
def _to_float32(episode: dict[str, Any]) -> dict[str, Any]:
    return tf.nest.map_structure(lambda part: part if part.dtype == tf.string else tf.cast(part, tf.float32), episode)
