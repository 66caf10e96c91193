"""A scene: frames of one place, with their times, their grid and where they came from."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.channels import Arrays

if TYPE_CHECKING:
    from sevir_tf.data.grid import Grid


@dataclass(frozen=True, eq=False, repr=False)
class Scene(Mapping[str, NDArray[Any]]):
    """Frames of one place. It works wherever a dictionary of frames does, and gives a model their times as well.

    `scene["vil"]` is one image type, as (frames, height, width, 1) in stored units. `scene[:10]` and `scene[[0, 5]]`
    are scenes of some of the frames. As for any mapping, `len(scene)` counts the image types; see `frame_count`.
    """

    id: str
    images: Arrays
    times: NDArray[np.datetime64] | None = None
    """The UTC time of each frame, or None if the source does not record it."""
    grid: Grid | None = None
    """Where the radar pixels lie, or None if that was not looked up."""
    event_type: str = ""
    """The type of the storm report, such as "Hail", or empty if there was none."""
    simulated: bool = False

    @property
    def frame_count(self) -> int:
        return len(next(iter(self.images.values())))

    def without(self, image_type: str) -> Self:
        """Return the same frames without one image type, such as the radar that a model is to predict."""
        return dataclasses.replace(self, images={name: self.images[name] for name in self if name != image_type})

    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int]) -> Self: ...
    def __getitem__(self, key: str | slice | Sequence[int]) -> NDArray[Any] | Self:
        if isinstance(key, str):
            return self.images[key]
        frames = key if isinstance(key, slice) else np.array(key, ndmin=1)
        images = {name: array[frames] for name, array in self.images.items()}
        return dataclasses.replace(self, images=images, times=None if self.times is None else self.times[frames])

    def __contains__(self, key: object) -> bool:
        return key in self.images

    def __iter__(self) -> Iterator[str]:
        return iter(self.images)

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        frames = f"{self.frame_count} simulated frames" if self.simulated else f"{self.frame_count} frames"
        start = f", from {self.times[0]} UTC" if self.times is not None and self.frame_count else ""
        return f"<Scene {self.id}: {frames} of {', '.join(self)}{start}>"


def join(scenes: Sequence[Scene]) -> Scene:
    """Return one scene with the frames of several of the same place. It takes its id from the first."""
    images = {name: np.concatenate([scene[name] for scene in scenes]) for name in scenes[0]}
    times = [scene.times for scene in scenes if scene.times is not None]
    return dataclasses.replace(
        scenes[0],
        images=images,
        times=np.concatenate(times) if len(times) == len(scenes) else None,
        simulated=any(scene.simulated for scene in scenes),
    )
