"""An event's radar with its gaps filled in, and where each frame came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, FRAME_SECONDS, SATELLITE_TYPES
from sevir_tf.data.events import Event
from sevir_tf.data.grid import Grid
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.vil import MISSING_VIL, has_radar
from sevir_tf.translator.gaps import Gap

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator

Frames = Mapping[str, NDArray[Any]]


class Role(IntEnum):
    OBSERVED = 0
    SUPPORT = 1
    """Observed, and adapted on."""
    PREDICTED = 2


@dataclass(frozen=True)
class FilledEvent:
    event: Event
    grid: Grid
    frames: Frames
    """As stored, each (49, height, width, 1)."""
    gaps: Sequence[Gap]
    vil: NDArray[np.float32]
    """(49, 384, 384, 1) codes: predicted in the gaps, and as stored elsewhere."""
    model_name: str
    simulated: bool
    model_simulated: bool

    @property
    def title(self) -> str:
        event = f"Simulated event {self.event.id}" if self.simulated else f"Event {self.event.id}"
        kind = f" ({self.event.event_type})" if self.event.event_type else ""
        return f"{event}{kind}, model {self.model_name}" + " (trained on simulated storms)" * self.model_simulated

    @property
    def has_observations(self) -> bool:
        return bool(has_radar(self.frames["vil"]).any())

    @property
    def times(self) -> list[datetime]:
        seconds = (sevir.FIRST_FRAME_SECONDS + frame * FRAME_SECONDS for frame in range(len(self.vil)))
        return [self.event.time + timedelta(seconds=offset) for offset in seconds]

    @property
    def roles(self) -> list[Role]:
        roles = {frame: Role.SUPPORT for gap in self.gaps for frame in gap.support}
        roles |= {frame: Role.PREDICTED for gap in self.gaps for frame in gap.frames}
        return [roles.get(frame, Role.OBSERVED) for frame in range(len(self.vil))]

    @property
    def minutes_since_radar(self) -> NDArray[np.float32]:
        """For each frame: 0 if it was observed, and NaN if it was predicted zero-shot."""
        frames_since = np.zeros(len(self.vil), np.float32)
        for gap in self.gaps:
            frames_since[gap.frames] = np.array(gap.frames) - gap.support[-1] if gap.support else np.nan
        return frames_since * (FRAME_SECONDS // 60)


def read_frames(reader: EventReader, event: Event) -> Frames:
    """All of an event. Radar that it does not have reads as missing."""
    size = sevir.SIZES["vil"]
    no_radar = np.full((sevir.EVENT_FRAMES, size, size, 1), MISSING_VIL, DTYPES["vil"])
    return {"vil": no_radar} | reader.read(event, range(sevir.EVENT_FRAMES), types=tuple(event.entries))


def fill(translator: "Translator", frames: Frames, gaps: Sequence[Gap], batch_size: int) -> NDArray[np.float32]:
    """Each gap starts again from the trained model, and is predicted in one call, without its radar."""
    vil = frames["vil"].astype(np.float32)
    for gap in gaps:
        support = {name: images[gap.support] for name, images in frames.items()}
        adapted = translator.adapt(support) if gap.support else translator
        vil[gap.frames] = adapted.predict({name: frames[name][gap.frames] for name in SATELLITE_TYPES}, batch_size)
    return vil
