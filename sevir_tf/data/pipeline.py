"""The readers' streams as `tf.data` datasets."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, IMAGE_TYPES
from sevir_tf.data.events import Event
from sevir_tf.data.sampling import EpisodeShape
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.errors import UserError
from sevir_tf.system.parallel import read_ahead


def frame_specs(count: int | None, types: Sequence[str] = IMAGE_TYPES) -> dict[str, tf.TensorSpec]:
    """Whole frames in float32."""
    return {name: tf.TensorSpec([count, sevir.SIZES[name], sevir.SIZES[name], 1], tf.float32) for name in types}


def episodes_in_order(reader: EventReader, events: Sequence[Event], shape: EpisodeShape) -> tf.data.Dataset:
    def read(event: Event) -> dict[str, Any]:
        return {"id": event.id, **shape.divide(reader.read(event, shape.frames))}

    specs = {"support": frame_specs(shape.n_support), "query": frame_specs(shape.n_query)}
    stored = {
        part: {name: tf.TensorSpec(spec.shape, DTYPES[name]) for name, spec in frames.items()}
        for part, frames in specs.items()
    }
    dataset = _dataset(lambda: read_ahead(read, events), stored | {"id": tf.TensorSpec([], tf.string)})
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
