"""The holes protocol: which frames of an event are scored, what is hidden in them, and how far that is from radar."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sevir_tf.data.channels import FRAME_SECONDS, PIXEL_KM
from sevir_tf.data.episodes import Case, Hole
from sevir_tf.data.events import Event
from sevir_tf.data.holes import draw_hole
from sevir_tf.data.source import Source
from sevir_tf.data.vil import MISSING_VIL, has_radar
from sevir_tf.errors import UserError
from sevir_tf.settings.evaluation import HoleShape
from sevir_tf.translator.gaps import choose_support

BANDS_KM = dict(pairwise((0, 20, 40, 60, 80, np.inf)))
"""The bands of distance from the nearest radar that are scored apart, from each key up to and including its value."""

_HOLES_PER_EVENT = 4
_FRAMES_BEFORE = 4
"""The baselines get this many frames from before the hole. Motion takes several, and an echo may be missing in one."""


@dataclass(frozen=True)
class Holes:
    """The holes that an evaluation cuts into every event."""

    shape: HoleShape
    km: int
    minutes: int
    """The time from the last whole frame to the scored one."""
    n_support: int

    def cases(self, source: Source, events: Iterable[Event]) -> dict[str, Callable[[], Case]]:
        """Return a reader for each scored frame of each event, by its `case_name`."""
        frames = self._scored_frames(source.frame_count)
        return {
            case_name(event.id, frame): functools.partial(self._read, source, event, frame, number)
            for event in events
            for number, frame in enumerate(frames)
        }

    @property
    def _hidden_frames(self) -> int:
        return self.minutes * 60 // FRAME_SECONDS

    def _scored_frames(self, frame_count: int) -> list[int]:
        """They do not depend on `n_support`, so that all models meet the same holes."""
        last = frame_count - 1
        if self._hidden_frames > last:
            raise UserError(
                f"--hole_minutes {self.minutes} leaves no radar before the hole in an event's {frame_count} frames. "
                f"Give at most {last * FRAME_SECONDS // 60}."
            )
        first = min(self._hidden_frames + _FRAMES_BEFORE - 1, last)
        return np.unique(np.linspace(first, last, _HOLES_PER_EVENT, dtype=int)).tolist()

    def _read(self, source: Source, event: Event, frame: int, number: int) -> Case:
        scene = source.read(event, range(frame + 1))
        hidden = self._draw(event.id, number, *scene["vil"].shape[1:3])
        start = frame + 1 - self._hidden_frames
        vil, truth = scene["vil"].copy(), scene["vil"][-1:].copy()
        vil[start:, hidden], truth[:, ~hidden] = MISSING_VIL, MISSING_VIL
        seen = dataclasses.replace(scene, images=scene.images | {"vil": vil})
        query = dataclasses.replace(scene[[frame]], images=scene[[frame]].images | {"vil": truth})

        # These are the frames that `predict` would adapt on. An event without radar still gives every system a row.
        minutes = np.arange(len(vil)) * FRAME_SECONDS / 60
        support = choose_support(minutes, has_radar(vil).mean(axis=(1, 2, 3)), self.n_support) or [frame]
        first = max(min(support[0], start - _FRAMES_BEFORE), 0)
        return Case(event.id, frame, seen[support], query, Hole(hidden, seen[first:]))

    def _draw(self, event_id: str, number: int, rows: int, columns: int) -> NDArray[np.bool_]:
        rng = np.random.default_rng([*hashlib.sha256(event_id.encode()).digest(), number])
        hidden = draw_hole(rng, self.shape, rows, columns, self.km)
        if hidden.all():
            raise UserError(
                f"--hole_km {self.km} hides the whole frame of {event_id}. Give a smaller hole, or --protocol few_shot."
            )
        return hidden


def case_name(event_id: str, frame: int) -> str:
    """Return the name that tells one hole of an event from the others."""
    return f"{event_id}, frame {frame}"


def bands(hole: Hole) -> dict[int, NDArray[np.bool_]]:
    """Return the hidden pixels of each band of distance, by the km at which the band begins."""
    missing = ~has_radar(hole.seen["vil"][-1, ..., 0])
    km = np.inf if missing.all() else ndimage.distance_transform_edt(missing, PIXEL_KM["vil"])
    return {int(near): hole.hidden & (km > near) & (km <= far) for near, far in BANDS_KM.items()}
