"""Scoring a user's own function: what it is given, and what it must return."""

import copy
import dataclasses
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sevir_tf.data.channels import IMAGE_TYPES, SATELLITE_TYPES, Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.data.scene import Scene
from sevir_tf.data.vil import MAX_VIL, MISSING_VIL, has_radar, kg_per_m2_to_vil
from sevir_tf.errors import UserError

Forecast = Callable[[Any, Scene], ArrayLike]
"""Takes the support frames and the query's satellite frames, and returns the query's VIL codes."""

_ROUNDING = 0.5
"""How far interpolation may overshoot the range of the codes."""
_MOST_KG_PER_M2 = 82
_UNITS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "VIL codes": np.asarray,
    "kg/m²": kg_per_m2_to_vil,
    "fractions of the highest code": lambda values: np.minimum(values * MAX_VIL, MAX_VIL),
}
_UNIT_REMEDY = f"Return VIL codes from 0 to {MAX_VIL}; sevir_tf.kg_per_m2_to_vil converts from kg/m²."


class Function:
    """Calls a function on copies of the frames, without the truth, and checks each answer."""

    def __init__(self, forecast: Forecast) -> None:
        self.name = getattr(forecast, "__name__", type(forecast).__name__)
        self._forecast = forecast
        self._peak = 0.0
        self._surplus: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.zeros(MAX_VIL + 1, np.int64))
        """For each unit that the answers might be in, their histogram of codes minus that of the truth."""

    def __call__(self, case: Case) -> Arrays:
        """Return the answer as `adapted`, or as `zero_shot` if the case has no support frames to give."""
        support = _copy(case.support, IMAGE_TYPES) if case.support else None
        vil = self._checked(self._forecast(support, _copy(case.query, SATELLITE_TYPES)), case)
        self._count(vil, case.query["vil"])
        return {"adapted" if case.support else "zero_shot": vil}

    def check_unit(self) -> None:
        """Refuse the answers so far if, read in another unit, they are distributed far more like the truth.

        One event cannot show this, since a small value may as well be a weak storm. So call it after the last.
        """
        if not 0 < self._peak <= _MOST_KG_PER_M2:
            return
        distances = {unit: np.abs(surplus.cumsum()).sum() for unit, surplus in self._surplus.items()}
        likeliest = min(distances, key=distances.__getitem__)
        if distances[likeliest] < distances["VIL codes"] / 2:
            raise UserError(
                f"The function {self.name} seems to return {likeliest}: its highest value is {self._peak:.3g}. "
                f"{_UNIT_REMEDY}"
            )

    def _checked(self, answer: Any, case: Case) -> NDArray[np.float32]:
        subject, shape = f"For {case.id}, the function {self.name}", case.query["vil"].shape
        try:
            vil = np.ma.array(answer, np.float32, copy=True).filled(np.nan)
        except TypeError, ValueError:
            raise UserError(
                f"{subject} returned a {type(answer).__name__}. Return an array of shape {shape}."
            ) from None
        if vil.shape not in (shape, shape[:-1]):
            found = "None" if answer is None else f"the shape {vil.shape}"
            raise UserError(f"{subject} returned {found}. Return one image for each query frame, {shape}.")
        vil = np.where(vil == MISSING_VIL, np.nan, vil).reshape(shape)
        if (outside := vil[(vil < -_ROUNDING) | (vil > MAX_VIL + _ROUNDING)]).size:
            raise UserError(f"{subject} returned {outside[np.abs(outside).argmax()]:.4g}. {_UNIT_REMEDY}")
        return vil.clip(0, MAX_VIL)

    def _count(self, vil: NDArray[np.float32], truth: NDArray[Any]) -> None:
        self._peak = max(self._peak, float(np.nanmax(vil, initial=0)))
        if self._peak > _MOST_KG_PER_M2:  # Only codes go this high.
            return
        both = has_radar(vil) & has_radar(truth)
        values, observed = vil[both], _histogram(truth[both])
        for unit, to_codes in _UNITS.items():
            self._surplus[unit] += _histogram(to_codes(values)) - observed


def _copy(scene: Scene, types: tuple[str, ...]) -> Scene:
    """The copies share no memory with the event, so the function can neither reach the truth nor change any input."""
    images = {name: np.array(scene[name], np.float32) for name in types}
    return dataclasses.replace(scene, images=images, times=copy.copy(scene.times))


def _histogram(codes: NDArray[Any]) -> NDArray[np.int64]:
    return np.bincount(codes.astype(np.uint8), minlength=MAX_VIL + 1)
