"""The table of the systems that are compared, and their predictions for a case."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.data.vil import has_radar
from sevir_tf.errors import UserError

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator

Baseline = Callable[[NDArray[Any], NDArray[Any], NDArray[Any]], NDArray[Any]]
"""Takes the VIL codes of the frames so far, their minutes and the query frames' minutes, and returns the query's codes.
Minutes count from the last frame that is given."""


@dataclass(frozen=True)
class System:
    name: str
    """Its row in the tables."""
    title: str
    """Its name in charts and reports."""
    description: str
    colour: str
    marker: str
    baseline: Baseline | None = None
    """How it predicts from the radar alone. It is None for a use of the model."""
    needs_hole: bool = False
    """Whether it needs radar of the scored frame itself, which only the holes protocol leaves."""

    @property
    def is_baseline(self) -> bool:
        return self.baseline is not None


def _persist(vil: NDArray[Any], minutes: NDArray[Any], leads: NDArray[Any]) -> NDArray[Any]:
    latest = np.zeros(vil.shape[1:], np.float32)
    for frame in vil:
        np.copyto(latest, frame, where=has_radar(frame))
    return np.broadcast_to(latest, (len(leads), *latest.shape))


def _extrapolate(vil: NDArray[Any], minutes: NDArray[Any], leads: NDArray[Any]) -> NDArray[Any]:
    from sevir_tf.translator.extrapolation import extrapolate  # Reading stored scores must not start TensorFlow.

    return extrapolate(vil, minutes, leads)


def _interpolate(vil: NDArray[Any], minutes: NDArray[Any], leads: NDArray[Any]) -> NDArray[Any]:
    """The nearest value scores a higher CSI than weighted means of the hole's edge do, since those flatten cores."""
    present = has_radar(vil[-1])
    nearest = ndimage.distance_transform_edt(~present, return_distances=False, return_indices=True)
    return np.where(present, vil[-1], 0)[tuple(nearest)][None].astype(np.float32)


SYSTEMS = {
    system.name: system
    for system in (
        System("adapted", "Adapted", "The model, given the latest frames that have radar.", "#0b62b0", "o"),
        System("zero_shot", "Zero-shot", "The model as trained, from the satellite alone.", "#d9730d", "s"),
        System("persistence", "Persistence", "Each pixel's latest radar, unchanged.", "#5b6470", "^", _persist),
        System(
            "extrapolation",
            "Extrapolation",
            "The radar, moved along a field of motion that is estimated from its latest frames. Each pixel comes from "
            "the latest frame in which its echo was seen. What flows in from outside the frame is clear.",
            "#8e44ad",
            "D",
            _extrapolate,
        ),
        System(
            "interpolation",
            "Interpolation",
            "The value of the nearest pixel that has radar in the same frame.",
            "#1a8a72",
            "v",
            _interpolate,
            needs_hole=True,
        ),
    )
}
"""Every system by its name. Tables, intervals, charts and maps follow this order."""


def compared_pairs(names: Sequence[str]) -> list[tuple[str, str]]:
    """Pair each use of the model with every system that follows it in `names`."""
    return [
        (name, other)
        for position, name in enumerate(names)
        for other in names[position + 1 :]
        if not SYSTEMS[name].is_baseline
    ]


def predict(translator: Translator, case: Case, batch_size: int = 10, systems: Collection[str] = SYSTEMS) -> Arrays:
    """Return the model's VIL codes for the query frames, by system. Without support frames, only `zero_shot` is run."""
    predictions = {}
    query = case.query.without("vil")
    try:
        if case.support and "adapted" in systems:
            predictions["adapted"] = translator.adapt(case.support).predict(query, batch_size)
        if "zero_shot" in systems:
            predictions["zero_shot"] = translator.predict(query, batch_size)
    except UserError as error:
        raise type(error)(f"In {case.id}: {error}") from error
    return predictions


def predict_baselines(case: Case) -> Arrays:
    """Return each baseline's VIL codes for the query frames. A case without support frames has no baselines.

    In a hole, they are given more than the support frames: the radar back to before the hole.
    """
    seen = case.hole.seen if case.hole else case.support
    if not seen:
        return {}
    before, after = seen.times, case.query.times
    assert before is not None
    assert after is not None
    minutes, leads = ((times - before[-1]) / np.timedelta64(1, "m") for times in (before, after))
    return {
        name: system.baseline(seen["vil"], minutes, leads)
        for name, system in SYSTEMS.items()
        if system.baseline and (case.hole or not system.needs_hole)
    }
