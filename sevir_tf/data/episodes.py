"""Dividing an event into support frames, which a model may adapt on, and query frames, which it must predict."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.channels import Arrays
from sevir_tf.data.events import Event
from sevir_tf.data.scene import Scene
from sevir_tf.data.source import Source
from sevir_tf.errors import UserError


@dataclass(frozen=True)
class EpisodeShape:
    """`n_support` consecutive frames from `first_frame` on, and the `n_query` frames that follow them."""

    n_support: int
    n_query: int
    first_frame: int = 0

    @property
    def frames(self) -> range:
        return range(self.first_frame, self.first_frame + self.n_support + self.n_query)

    def check(self, source: Source) -> None:
        """Refuse an episode that does not fit within the events of `source`."""
        if min(self.n_support, self.n_query) < 1 or self.first_frame < 0 or self.frames.stop > source.frame_count:
            start = f", from frame {self.first_frame} on," if self.first_frame else ""
            raise UserError(
                f"--n_support {self.n_support} and --n_query {self.n_query}{start} do not fit in an event's "
                f"{source.frame_count} frames. Give at least 1 of each, and no more than fit."
            )

    def divide(self, frames: Arrays) -> dict[str, Arrays]:
        """Cut arrays that hold this episode's frames into "support" and "query"."""
        return {
            "support": {name: images[: self.n_support] for name, images in frames.items()},
            "query": {name: images[self.n_support :] for name, images in frames.items()},
        }


class Hole(NamedTuple):
    """A part of the radar that is hidden from every system, in a query frame and for some time before it."""

    hidden: NDArray[np.bool_]
    """(height, width) booleans on the radar's grid."""
    seen: Scene
    """The frames from shortly before the hole up to the query frame, without the hidden radar."""


class Case(NamedTuple):
    """Frames to be scored, with what a system may know beforehand."""

    id: str
    first_frame: int
    """The number, within its event, of the first query frame."""
    support: Scene | None
    query: Scene
    hole: Hole | None = None
    """If there is one, the query is the last support frame's time, and has radar only in the hole."""


def read_case(source: Source, event: Event, shape: EpisodeShape | None) -> Case:
    """Read one episode of an event. Without a `shape`, every frame is a query frame."""
    if shape is None:
        return Case(event.id, 0, None, source.read(event, range(source.frame_count)))
    scene = source.read(event, shape.frames)
    support = scene[: shape.n_support] if shape.n_support else None
    return Case(event.id, shape.frames[shape.n_support], support, scene[shape.n_support :])
