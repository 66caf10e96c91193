"""All that an evaluation found, and the tables that follow from it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from sevir_tf.data.channels import FRAME_SECONDS
from sevir_tf.settings.evaluation import AVERAGED_PROTOCOLS, OUTAGE_PROTOCOLS
from sevir_tf.verification import bootstrap, scores
from sevir_tf.verification.held_out import HeldOut
from sevir_tf.verification.holes import BANDS_KM
from sevir_tf.verification.identity import Identity
from sevir_tf.verification.systems import System

PROTOCOLS = {
    "few_shot": "Every system on the same query frames, with counts pooled over all events and divided once.",
    "all_frames": "Zero-shot on every frame, with counts pooled and divided once, as in the official baselines.",
    "thesis": "The thesis's protocol: scores are averaged over events, and an event with nothing to count scores 1. "
    "They are not comparable with pooled scores.",
    "thesis_joint": "The thesis's protocol for jointly trained models: zero-shot on the support and query frames, with "
    "scores averaged over events, of which one with nothing to count scores 1. They are not comparable with others.",
    "holes": "Every system on the same hidden pixels, with counts pooled over all holes and divided once.",
}


class Subject(NamedTuple):
    """The model or function that was scored."""

    name: str
    adaptation: str = ""
    """What a model does with the support frames, in a phrase that follows "It"."""
    step: int | None = None
    """The training step of the checkpoint, if the weights come from one."""
    simulated: bool = False
    """Whether it is known to have been trained on simulated storms."""
    is_function: bool = False
    normalization: str = "official"

    def describe(self, system: System) -> str:
        """Say in whole sentences what a system was in this evaluation."""
        if self.is_function and not system.is_baseline:
            return f"The function {self.name}, which was never given the radar that it was scored on."
        return f"{system.description} It {self.adaptation}." if system.name == "adapted" else system.description


def lead_minutes(frame: int | pd.Series, first_query_frame: int | pd.Series) -> int | pd.Series:
    """Return the minutes from the last support frame to `frame`."""
    return (frame - first_query_frame + 1) * FRAME_SECONDS // 60


@dataclass(frozen=True)
class Results:
    subject: Subject
    identity: Identity
    held_out: HeldOut
    sums: pd.DataFrame
    """The rows of `tally_case` for all events. For a flat file, an id stands for a block of frames."""

    @functools.cached_property
    def tallies(self) -> pd.DataFrame:
        """One row of sums for each event, frame and system."""
        return scores.sum_by(self.sums, "id", "system", "frame").reset_index() if self.has_holes else self.sums

    @property
    def systems(self) -> Sequence[str]:
        """The names of the systems that were scored. The first is the one that the report is about."""
        return list(self.summary.system)

    @property
    def caveat(self) -> str:
        """The words that go with every score that owes anything to simulated storms. Otherwise it is empty."""
        if self.held_out.simulated:
            return "Simulated storms"
        return "Model trained on simulated storms" if self.subject.simulated else ""

    @property
    def has_events(self) -> bool:
        return bool(self.held_out.events)

    @property
    def has_leads(self) -> bool:
        return self.identity.protocol in OUTAGE_PROTOCOLS

    @property
    def has_holes(self) -> bool:
        return self.identity.protocol == "holes"

    @property
    def days(self) -> int:
        return self._about_events.day.nunique()

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each system, with the labels that must travel with its scores."""
        frames = ("hole", "hole_km", "hole_minutes") if self.has_holes else ("outage_frame", "n_query")
        labels = ("inner_lr", "inner_steps", "n_support", *frames, "weights")
        table = self._scores(self.tallies).assign(**{name: getattr(self.identity, name) for name in labels})
        return table.assign(step=self.subject.step)

    @functools.cached_property
    def by_lead(self) -> pd.DataFrame:
        """One row for each system and number of `minutes` since the last radar frame."""
        return self._scores(self._lead_tallies, "minutes")

    @functools.cached_property
    def by_distance(self) -> pd.DataFrame:
        """One row for each system and band of distance from the nearest radar, if any hidden pixel lies in it."""
        table = self._scores(self._distance_tallies, "from_km")
        table.insert(2, "to_km", table.from_km.map(BANDS_KM))
        return table

    @functools.cached_property
    def by_type(self) -> pd.DataFrame:
        """One row for each system and `event_type`."""
        return self._scores(self._type_tallies, "event_type")

    @functools.cached_property
    def by_event(self) -> pd.DataFrame:
        """The sums of each event and system, from which any pooling can be redone."""
        frames = self.tallies.groupby(["id", "system"], sort=False).frame.agg(first_frame="min", frames="size")
        table = frames.join(scores.sum_by(self.tallies, "id", "system")).assign(**self._labels()).reset_index()
        table = table.join(self._about_events[["time_utc", "event_type"]], on="id")
        return table.assign(fingerprint=table.id.map(self.held_out.fingerprints))

    @functools.cached_property
    def intervals(self) -> pd.DataFrame:
        """The table of `bootstrap.intervals`."""
        return self._intervals(self.tallies)

    @functools.cached_property
    def lead_intervals(self) -> pd.DataFrame:
        """The same for each number of `minutes`. It is empty if there was no outage."""
        return self._intervals(self._lead_tallies, "minutes")

    @functools.cached_property
    def distance_intervals(self) -> pd.DataFrame:
        """The same for each band of distance, by its `from_km`. It is empty if there were no holes."""
        return self._intervals(self._distance_tallies, "from_km")

    @functools.cached_property
    def type_intervals(self) -> pd.DataFrame:
        """The same for each `event_type`. It is empty for a flat file."""
        return self._intervals(self._type_tallies, "event_type")

    @functools.cached_property
    def left_out(self) -> pd.DataFrame:
        """The `id` of each event that is in no score, or only partly, with the `reason`."""
        events = self.by_event.drop_duplicates("id")
        partly = events[events.unpredicted_pixels > 0]
        empty = events[(events.pixels == 0) & (events.unpredicted_pixels == 0)]
        tables = [
            self.held_out.left_out[["id", "reason"]],
            empty[["id"]].assign(reason="no radar in the scored frames"),
            partly[["id"]].assign(reason="only the pixels that had no satellite image, and so no prediction"),
        ]
        return pd.concat(tables, ignore_index=True).assign(**self._labels())

    @functools.cached_property
    def _about_events(self) -> pd.DataFrame:
        rows = [(event.id, event.time, event.event_type) for event in self.held_out.events]
        table = pd.DataFrame(rows, columns=["id", "time_utc", "event_type"]).set_index("id")
        return table.assign(day=bootstrap.convective_day(pd.to_datetime(table.time_utc)))

    @property
    def _lead_tallies(self) -> pd.DataFrame:
        tallies = self.tallies if self.has_leads else self.tallies[:0]
        return tallies.assign(minutes=lead_minutes(tallies.frame, tallies.groupby("id").frame.transform("min")))

    @property
    def _distance_tallies(self) -> pd.DataFrame:
        sums = self.sums[self.sums.pixels > 0] if self.has_holes else self.sums[:0].assign(from_km=0)
        return sums.sort_values("from_km", kind="stable")

    @property
    def _type_tallies(self) -> pd.DataFrame:
        return self.tallies.join(self._about_events.event_type, on="id")

    def _intervals(self, tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
        dated = tallies.join(self._about_events.day, on="id")
        return bootstrap.intervals(dated, self.identity.protocol in AVERAGED_PROTOCOLS, *keys).assign(**self._labels())

    def _scores(self, tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
        pool = scores.averaged_over_events if self.identity.protocol in AVERAGED_PROTOCOLS else scores.pooled
        groups = tallies.groupby(["system", *keys])
        events = groups.id.nunique() if self.has_events else None
        return pool(tallies, *keys).assign(events=events, frames=groups.size(), **self._labels()).reset_index()

    def _labels(self) -> dict[str, str]:
        identity, data = self.identity, "simulated" if self.caveat else "SEVIR"
        return {"protocol": identity.protocol, "split": identity.split, "data": data, "evaluation": identity.id}
