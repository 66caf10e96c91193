"""All that an evaluation found, for its tables and its report."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sevir_tf.data.channels import FRAME_SECONDS
from sevir_tf.data.events import Event
from sevir_tf.settings.evaluation import Protocol
from sevir_tf.verification import bootstrap, scores
from sevir_tf.verification.examples import Example

PROTOCOLS = {
    "few_shot": "Every system on the same query frames, with counts pooled over all events and divided once.",
    "all_frames": "Zero-shot on every frame, with counts pooled and divided once, as in the official baselines.",
    "thesis": "The thesis's protocol: scores are averaged over events, and an event with nothing to count scores 1. "
    "They are not comparable with pooled scores.",
}


def lead_minutes(frame: int | pd.Series, first_query_frame: int | pd.Series) -> int | pd.Series:
    """The time since the last support frame."""
    return (frame - first_query_frame + 1) * FRAME_SECONDS // 60


@dataclass(frozen=True)
class Evaluation:
    model: Path
    protocol: Protocol
    split: str
    """Which events, such as "test set of the date split"."""
    simulated_data: bool
    simulated_model: bool
    """Whether the model was trained on simulated storms."""
    tallies: pd.DataFrame
    events: Sequence[Event]
    """Empty for a flat file, whose ids stand for blocks of frames."""
    examples: Sequence[Example] = ()
    inner_lr: float | None = None
    inner_steps: int | None = None
    """Both as the adapted system used them, and None without one."""

    @property
    def caveat(self) -> str:
        """Goes with every score that owes anything to simulated storms, and is else empty."""
        if self.simulated_data:
            return "Simulated storms"
        return "Model trained on simulated storms" if self.simulated_model else ""

    @property
    def has_leads(self) -> bool:
        return self.protocol != "all_frames"

    @property
    def days(self) -> int:
        return self._about_events.day.nunique()

    def extent(self) -> str:
        """How much was scored, such as "12 simulated events"."""
        count, unit = (len(self.events), "event") if self.events else (self.summary().frames[0], "frame")
        return f"{count:,} {'simulated ' if self.simulated_data else ''}{unit}{'' if count == 1 else 's'}"

    def summary(self) -> pd.DataFrame:
        """One row per system, with the labels that must travel with its scores."""
        table = self._scores(self.tallies)
        return table.assign(mean_csi=scores.mean_csi(table), inner_lr=self.inner_lr, inner_steps=self.inner_steps)

    def by_lead(self) -> pd.DataFrame:
        """One row per system and `minutes` since the last radar frame."""
        minutes = lead_minutes(self.tallies.frame, self.tallies.groupby("id").frame.transform("min"))
        return self._scores(self.tallies.assign(minutes=minutes), "minutes")

    def by_type(self) -> pd.DataFrame:
        """One row per system and `event_type`."""
        return self._scores(self.tallies.join(self._about_events.event_type, on="id"), "event_type")

    def by_event(self) -> pd.DataFrame:
        """The sums of each event and system, from which any pooling can be redone."""
        frames = self.tallies.groupby(["id", "system"], sort=False).frame.agg(first_frame="min", frames="size")
        table = frames.join(scores.sum_by(self.tallies, "id", "system")).assign(**self._labels()).reset_index()
        return table.join(self._about_events[["time_utc", "event_type"]], on="id")

    @functools.cached_property
    def intervals(self) -> pd.DataFrame:
        """As `bootstrap.intervals` gives them."""
        tallies = self.tallies.join(self._about_events.day, on="id")
        return bootstrap.intervals(tallies, over_events=self.protocol == "thesis").assign(
            days=self.days or None, **self._labels()
        )

    @functools.cached_property
    def _about_events(self) -> pd.DataFrame:
        rows = [(event.id, event.time, event.event_type) for event in self.events]
        table = pd.DataFrame(rows, columns=["id", "time_utc", "event_type"]).set_index("id")
        return table.assign(day=bootstrap.convective_day(pd.to_datetime(table.time_utc)))

    def _scores(self, tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
        table = (scores.averaged_over_events if self.protocol == "thesis" else scores.pooled)(tallies, *keys)
        groups = tallies.groupby(["system", *keys])
        events = groups.id.nunique() if self.events else None
        return table.assign(events=events, frames=groups.size(), **self._labels()).reset_index()

    def _labels(self) -> dict[str, str]:
        return {"protocol": self.protocol, "split": self.split, "data": "simulated" if self.caveat else "SEVIR"}
