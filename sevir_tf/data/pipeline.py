"""The readers' streams as tensors, and as a `tf.data` dataset."""

from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops.iterator_ops import OwnedIterator

from sevir_tf.data.channels import DTYPES, PIXEL_KM
from sevir_tf.data.episodes import EpisodeShape
from sevir_tf.data.events import Event
from sevir_tf.data.source import Source
from sevir_tf.errors import UserError
from sevir_tf.system.memory import keep_freed_memory
from sevir_tf.system.parallel import read_ahead


def episodes_in_order(source: Source, events: Sequence[Event], shape: EpisodeShape) -> tf.data.Dataset:
    """Return one episode of each of `events`, as `{"id", "support", "query"}` in float32."""
    errors: list[UserError] = []

    def read(event: Event) -> dict[str, Any]:
        return {"id": event.id, **shape.divide(source.read(event, shape.frames).images)}

    def specs(count: int) -> dict[str, tf.TensorSpec]:
        sides = {name: source.size * PIXEL_KM["ir107"] // km for name, km in PIXEL_KM.items()}
        return {name: tf.TensorSpec([count, side, side, 1], DTYPES[name]) for name, side in sides.items()}

    stored = {"id": tf.TensorSpec([], tf.string), "support": specs(shape.n_support), "query": specs(shape.n_query)}

    def generate() -> Iterator[tuple[str, dict[str, Any]]]:
        keep_freed_memory()  # `from_generator` has just told glibc to keep no block above 128 KiB.
        try:
            yield from (("", episode) for episode in read_ahead(read, events))
        except UserError as error:  # If it were raised here, tf.data would bury its message in a traceback.
            errors.append(error)
            yield str(error), tf.nest.map_structure(lambda spec: tf.zeros(spec.shape, spec.dtype), stored)

    options = tf.data.Options()
    # The stream reads ahead by itself. Python code on a prefetching thread could still be running at exit.
    options.experimental_optimization.inject_prefetch = False
    options.experimental_warm_start = False
    dataset = tf.data.Dataset.from_generator(generate, output_signature=(tf.TensorSpec([], tf.string), stored))
    dataset = dataset.with_options(options).map(_checked_float32)
    return _Episodes(dataset.apply(tf.data.experimental.assert_cardinality(len(events))), errors)


class _Episodes(tf.data.Dataset):
    """A dataset whose iterators raise the reader's own error. One that is derived from it fails with the same words."""

    def __init__(self, dataset: tf.data.Dataset, errors: list[UserError]) -> None:
        self._episodes, self._errors = dataset, errors
        super().__init__(dataset._variant_tensor)

    @property
    def element_spec(self) -> Any:
        return self._episodes.element_spec

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self._episodes]

    def __iter__(self) -> tf.data.Iterator:
        iterator = _EpisodeIterator(self)
        iterator.errors = self._errors
        return iterator


class _EpisodeIterator(OwnedIterator):
    errors: list[UserError]

    def _next_internal(self) -> Any:
        try:
            return super()._next_internal()
        except tf.errors.InvalidArgumentError:
            if self.errors:
                raise self.errors.pop() from None
            raise


def as_tensors(stream: Iterator[Any]) -> Iterator[Any]:
    """Turn nested arrays into tensors in the host's memory, from where each device takes its own."""
    for arrays in stream:
        with tf.device("CPU:0"):
            tensors = tf.nest.map_structure(tf.constant, arrays)
        yield tensors


@tf.autograph.experimental.do_not_convert
def _checked_float32(problem: tf.Tensor, episode: dict[str, Any]) -> dict[str, Any]:
    tf.raw_ops.Assert(condition=tf.equal(problem, ""), data=[problem])
    return tf.nest.map_structure(lambda part: part if part.dtype == tf.string else tf.cast(part, tf.float32), episode)
