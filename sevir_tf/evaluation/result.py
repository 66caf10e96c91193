"""All that an evaluation found, for its tables and its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from numpy.typing import NDArray

from sevir_tf.data.cases import Case
from sevir_tf.evaluation import scores
from sevir_tf.settings.evaluation import Protocol

PROTOCOLS = {
    "few_shot": "Every system on the same query frames, with counts pooled over all events and divided once.",
    "all_frames": "Zero-shot on every frame, with counts pooled and divided once, as in the official baselines.",
    "thesis": "The thesis's protocol: scores are averaged over events, and an event with nothing to count scores 1. "
    "They are not comparable with pooled scores.",
}


class Example(NamedTuple):
    title: str
    case: Case
    predictions: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Evaluation:
    model: Path
    protocol: Protocol
    split: str
    """Which events, such as "test set of the date split"."""
    simulated: bool
    """Whether the model or the scored events come from simulated storms."""
    tallies: pd.DataFrame
    examples: list[Example]

    def summary(self) -> pd.DataFrame:
        """One row per system, with the labels that must travel with its scores."""
        table = (scores.averaged_over_events if self.protocol == "thesis" else scores.pooled)(self.tallies)
        frames = self.tallies.groupby("system").size()
        return table.assign(events=self.tallies.id.nunique(), frames=frames, **self._labels()).reset_index()

    def by_event(self) -> pd.DataFrame:
        """The sums of each event and system, from which any pooling can be redone."""
        frames = self.tallies.groupby(["id", "system"], sort=False).frame.agg(first_frame="min", frames="size")
        return frames.join(scores.sum_by(self.tallies, "id", "system")).assign(**self._labels()).reset_index()

    def _labels(self) -> dict[str, str]:
        return {"protocol": self.protocol, "split": self.split, "data": "simulated" if self.simulated else "SEVIR"}
