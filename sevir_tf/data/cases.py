"""A case: frames to be scored, with what a system may know beforehand."""

from typing import NamedTuple

from sevir_tf.data import sevir
from sevir_tf.data.channels import Arrays
from sevir_tf.data.events import Event
from sevir_tf.data.sampling import EpisodeShape
from sevir_tf.data.sevir.reader import EventReader


class Case(NamedTuple):
    id: str
    first_frame: int
    """The number of the first query frame."""
    support: Arrays | None
    query: Arrays


def read_case(reader: EventReader, event: Event, shape: EpisodeShape | None) -> Case:
    """Without a `shape`, every frame is a query frame."""
    if shape is None:
        return Case(event.id, 0, None, reader.read(event, range(sevir.EVENT_FRAMES)))
    return Case(event.id, shape.n_support, **shape.divide(reader.read(event, shape.frames)))
