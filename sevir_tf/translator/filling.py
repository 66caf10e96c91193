"""An event's radar with its gaps filled in, and where each frame came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.grid import Grid
from sevir_tf.data.scene import Scene
from sevir_tf.data.vil import has_radar
from sevir_tf.translator.gaps import Gap

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator


class Role(IntEnum):
    OBSERVED = 0
    SUPPORT = 1
    """Observed, and adapted on."""
    PREDICTED = 2
    MISSING = 3
    """It was to be predicted, and had no infrared to predict from."""


@dataclass(frozen=True, eq=False, repr=False)
class FilledEvent:
    scene: Scene
    """The event as it is stored, with its times and its grid."""
    gaps: Sequence[Gap]
    vil: NDArray[np.float32]
    """VIL codes of (frames, height, width, 1): predicted in the gaps, observed elsewhere, and NaN where missing."""
    model_name: str
    model_simulated: bool

    @property
    def times(self) -> NDArray[np.datetime64]:
        assert self.scene.times is not None
        return self.scene.times

    @property
    def grid(self) -> Grid:
        assert self.scene.grid is not None
        return self.scene.grid

    @property
    def title(self) -> str:
        event = f"Simulated event {self.scene.id}" if self.scene.simulated else f"Event {self.scene.id}"
        kind = f" ({self.scene.event_type})" if self.scene.event_type else ""
        caveat = " (trained on simulated storms)" if self.model_simulated else ""
        return f"{event}{kind}, model {self.model_name}{caveat}"

    @property
    def has_observations(self) -> bool:
        return bool(has_radar(self.scene["vil"]).any())

    @property
    def roles(self) -> list[Role]:
        """What each frame of `vil` is."""
        roles = {frame: Role.SUPPORT for gap in self.gaps for frame in gap.support}
        for frame in self.predicted_frames:
            roles[frame] = Role.MISSING if np.isnan(self.vil[frame]).all() else Role.PREDICTED
        return [roles.get(frame, Role.OBSERVED) for frame in range(len(self.vil))]

    @property
    def predicted_frames(self) -> list[int]:
        return [frame for gap in self.gaps for frame in gap.frames]

    @property
    def minutes_since_radar(self) -> NDArray[np.float32]:
        """The age of the radar behind each frame: 0 if it was observed, and NaN if it was predicted zero-shot."""
        minutes = np.zeros(len(self.vil), np.float32)
        for gap in self.gaps:
            last_radar = self.times[gap.support[-1]] if gap.support else np.datetime64("NaT", "s")
            minutes[gap.frames] = (self.times[gap.frames] - last_radar) / np.timedelta64(1, "m")
        return minutes

    def describe(self) -> list[str]:
        """Return a sentence for each gap, and one for any frames that lacked infrared."""
        lines = [str(gap) for gap in self.gaps]
        if lacking := [str(frame) for frame in self.predicted_frames if np.isnan(self.vil[frame]).any()]:
            lines.append(f"Infrared is missing in all or part of frames {', '.join(lacking)}, and so is the result.")
        return lines


def fill(translator: "Translator", scene: Scene, gaps: Sequence[Gap], batch_size: int) -> NDArray[np.float32]:
    """Return the scene's radar with its gaps predicted. Each gap starts again from the trained model."""
    vil = np.where(has_radar(scene["vil"]), scene["vil"], np.float32("nan"))
    for gap in gaps:
        adapted = translator.adapt(scene[gap.support]) if gap.support else translator
        vil[gap.frames] = adapted.predict(scene.without("vil")[gap.frames], batch_size)
    return vil
