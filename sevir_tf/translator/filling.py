"""Filling in the radar of one frame after another, each from the radar that came before."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sevir_tf.data.scene import Scene, join
from sevir_tf.data.vil import MISSING_VIL, has_radar
from sevir_tf.translator.filled import FilledFrame
from sevir_tf.translator.gaps import choose_support

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator

_MINUTE = np.timedelta64(1, "m")


class SupportFrame(NamedTuple):
    scene: Scene
    """One frame, with only the radar that the model may see."""
    time: np.datetime64
    coverage: float
    """The share of its pixels that have radar."""

    @classmethod
    def of(cls, scene: Scene) -> SupportFrame:
        assert scene.times is not None
        return cls(scene, scene.times[0], np.count_nonzero(has_radar(scene["vil"])) / scene["vil"].size)


@dataclass(frozen=True, eq=False)
class Past:
    """All that later results owe to the frames up to and including the one at `time`."""

    time: np.datetime64
    radar_age: NDArray[np.float32]
    """The (height, width) minutes since each pixel was last observed, or NaN."""
    support: Sequence[SupportFrame]

    @property
    def support_times(self) -> tuple[np.datetime64, ...]:
        return tuple(frame.time for frame in self.support)


def support_among(frames: Sequence[SupportFrame], n_support: int) -> list[SupportFrame]:
    """Return those of the ascending `frames` on which to adapt in order to predict the last."""
    minutes = [(frame.time - frames[0].time) / _MINUTE for frame in frames]
    return [frames[each] for each in choose_support(minutes, [frame.coverage for frame in frames], n_support)]


class Filler:
    """Takes frames in order of time, and holds only those on which it may still adapt.

    Attributes:
        past: What it has kept of the frames so far. Another filler that is given this goes on in the same way.
    """

    def __init__(self, translator: Translator, n_support: int) -> None:
        self.n_support = n_support
        self.past: Past | None = None
        self._translator = self._adapted = translator
        self._adapted_on: tuple[np.datetime64, ...] = ()

    def remember(self, frame: SupportFrame) -> Past:
        """Take note of the next frame without filling it in."""
        observed, past = has_radar(frame.scene["vil"][0, ..., 0]), self.past
        age = past.radar_age + np.float32((frame.time - past.time) / _MINUTE) if past else np.float32(np.nan)
        support = support_among([*(past.support if past else []), frame], self.n_support)
        self.past = Past(frame.time, np.where(observed, np.float32(0), age), support)
        return self.past

    def fill(self, scene: Scene, observed: NDArray[np.bool_], batch_size: int = 1) -> list[FilledFrame]:
        """Fill in the next frames.

        Args:
            scene: One or more frames with their times, which are later than all before.
            observed: The pixels of `scene["vil"]` to keep. The model sees no others.
            batch_size: The most frames to predict at once.
        """
        seen = dataclasses.replace(scene, images=scene.images | {"vil": np.where(observed, scene["vil"], MISSING_VIL)})
        pasts = [self.remember(SupportFrame.of(seen[frame : frame + 1])) for frame in range(scene.frame_count)]
        vil = list(seen["vil"])
        incomplete = np.flatnonzero(~observed.all(axis=(1, 2, 3))).tolist()
        gaps = [list(gap) for _, gap in groupby(incomplete, lambda frame: pasts[frame].support_times)]
        for gap in tqdm(gaps, "Filling", unit="gap", disable=True if len(gaps) == 1 else None, leave=False, delay=2):
            predicted = self._adapt(pasts[gap[0]]).predict(scene.without("vil")[gap], batch_size)
            for frame, codes in zip(gap, predicted, strict=True):
                vil[frame] = np.where(observed[frame], vil[frame], codes)
        return [
            FilledFrame(
                scene[frame : frame + 1],
                observed[frame, ..., 0],
                vil[frame][..., 0].astype(np.float32, copy=False),
                past.radar_age,
                past.support_times,
            )
            for frame, past in enumerate(pasts)
        ]

    def _adapt(self, past: Past) -> Translator:
        """Adapt only once for all the frames of an outage."""
        if past.support_times != self._adapted_on:
            # The earlier adaptation goes first, since it holds several whole maps.
            self._adapted, self._adapted_on = self._translator, ()
            if past.support:
                self._adapted = self._translator.adapt(join([frame.scene for frame in past.support]))
                self._adapted_on = past.support_times
        return self._adapted
