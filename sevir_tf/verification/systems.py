"""The systems that are compared, all on the same frames."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.episodes import Case
from sevir_tf.data.vil import has_radar

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator

SYSTEMS = ("adapted", "zero_shot", "persistence")


def predict(
    translator: "Translator", case: Case, batch_size: int = 10, systems: Collection[str] = SYSTEMS
) -> dict[str, NDArray[Any]]:
    """The query frames' VIL codes by system. A case without support frames has only `zero_shot`."""
    predictions = {}
    if case.support and "adapted" in systems:
        predictions["adapted"] = translator.adapt(case.support).predict(case.query, batch_size)
    if "zero_shot" in systems:
        predictions["zero_shot"] = translator.predict(case.query, batch_size)
    if case.support and "persistence" in systems:
        predictions["persistence"] = np.broadcast_to(last_observed(case.support["vil"]), case.query["vil"].shape)
    return predictions


def last_observed(vil: NDArray[Any]) -> NDArray[np.float32]:
    """Each pixel's latest valid radar value, or 0 if it never had one."""
    latest = np.zeros(vil.shape[1:], np.float32)
    for frame in vil:
        np.copyto(latest, frame, where=has_radar(frame))
    return latest
