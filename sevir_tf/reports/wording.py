"""Numbers, verdicts and notes, as the report, the console and a notebook word them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from sevir_tf.system.console import counted
from sevir_tf.verification.holes import BANDS_KM
from sevir_tf.verification.result import Results, lead_minutes
from sevir_tf.verification.scores import SCORES
from sevir_tf.verification.systems import SYSTEMS

THESIS_NORMALIZATION = (
    "The thesis's normalization may leak: the events behind its constants are not known, and may include test events."
)

_IDS_NAMED = 3
_REASONS_NAMED = 6


def number(value: float, score: str, signed: bool = False) -> str:
    """Format the value of a score, or with `signed` a difference between two."""
    if math.isnan(value):
        return "n/a"
    return f"{value:{'+' if signed else ''}z.{SCORES[score].digits}f}"


def band_name(from_km: int) -> str:
    """Name a band of distance from the radar, such as "0-20" or "80+"."""
    return f"{from_km}+" if math.isinf(BANDS_KM[from_km]) else f"{from_km}-{BANDS_KM[from_km]}"


def describe_hole(hole: str, hole_km: int, hole_minutes: int) -> str:
    """Say what the holes protocol hid, given the settings of those names."""
    shapes = {
        "disc": f"A disc of {hole_km} km radius",
        "wedge": f"A blocked beam's wedge (--hole_km {hole_km})",
        "coast": f"The area beyond a coast (--hole_km {hole_km})",
    }
    return f"{shapes[hole]} has had no radar for {hole_minutes} minutes."


class Estimate(NamedTuple):
    """A score, or with a `baseline` its difference from that system's. NaN limits mean that it has no interval."""

    score: str
    baseline: str
    value: float
    low: float
    high: float

    @property
    def text(self) -> str:
        return number(self.value, self.score, signed=bool(self.baseline))

    @property
    def interval(self) -> str:
        limits = (number(limit, self.score, signed=bool(self.baseline)) for limit in (self.low, self.high))
        return "" if math.isnan(self.low) else " to ".join(limits)

    @property
    def verdict(self) -> str:
        """It is "better" or "worse" where a difference's interval lies on one side of zero, and otherwise empty."""
        best = SCORES[self.score].best
        if not self.baseline or best == "one" or not (self.low > 0 or self.high < 0):
            return ""
        if self.text == number(0, self.score, signed=True):  # It is too small to show, and so to matter.
            return ""
        return "better" if (self.low > 0) == (best == "highest") else "worse"


def estimates_in(intervals: pd.DataFrame) -> dict[tuple[str, str, str], Estimate]:
    """Return the rows of a table of intervals by their system, baseline and score."""
    return {
        (row.system, row.baseline, row.score): Estimate(row.score, row.baseline, row.value, row.low, row.high)
        for row in intervals.itertuples()
    }


class Findings:
    """Says in words what the results show."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._table = results.summary.set_index("system")
        self.main = results.systems[0]
        self.estimates = estimates_in(results.intervals)

    def best_baseline(self, score: str) -> str | None:
        """Return the baseline that does best at a score, or None if there are no baselines."""
        values = self._table.loc[[name for name in self._table.index if SYSTEMS[name].is_baseline], score]
        ranked = values.sort_values(ascending=SCORES[score].best == "lowest", kind="stable")
        return next(iter(ranked.index), None)

    def headline(self) -> tuple[str, str]:
        """Return the verdict against the best baseline, and then the figures behind it."""
        score, title = ("mae", "MAE") if self._table.mean_csi.isna().all() else ("mean_csi", "mean CSI")
        own, baseline = self.estimates[self.main, "", score], self.best_baseline(score)
        subject = "function" if self._results.subject.is_function else f"{SYSTEMS[self.main].title.lower()} model"
        if baseline is None:
            interval = f"The 95% interval is {own.interval}." if own.interval else ""
            return f"From the satellite alone, the {subject}'s {title} is {own.text}.", interval
        gain = self.estimates[self.main, baseline, score]
        rival = f"{SYSTEMS[baseline].title.lower()}, the best baseline"
        figures = f"Its {title} is {own.text} against {self.estimates[baseline, '', score].text}"
        if not gain.interval:
            return f"There is too little data to rank the {subject} against {rival}.", f"{figures}."
        verdict = f"is {gain.verdict} than" if gain.verdict else "cannot be told from"
        difference = f"a difference of {gain.text} (95% interval {gain.interval})"
        return f"The {subject} {verdict} {rival}.", f"{figures}, {difference}."

    def extent(self) -> str:
        """Say how much was scored, such as "12 simulated events on 9 days, test set of the date split"."""
        results = self._results
        kind = "simulated " if results.held_out.simulated else ""
        if results.has_events:
            amount = f"{counted(len(results.held_out.events), kind + 'event')} on {counted(results.days, 'day')}"
        else:
            amount = counted(self._table.frames.iloc[0], kind + "frame")
        return f"{amount}, {results.identity.split}"

    def model(self) -> str:
        """Name what was scored, with the step of its checkpoint."""
        subject = self._results.subject
        if subject.is_function:
            return f"the function {subject.name}"
        return subject.name if subject.step is None else f"{subject.name} at step {subject.step:,}"

    def outage(self) -> str:
        """Say which frames were given and which were scored. It is empty if all frames were scored."""
        identity = self._results.identity
        if holes := self._results.held_out.holes:
            count, support = counted(self._table.frames.iloc[0], "such hole"), counted(holes.n_support, "frame")
            hole = describe_hole(holes.shape, holes.km, holes.minutes)
            return f"{hole} The scores are of {count}, filled from the latest {support}."
        if identity.n_support is None or identity.n_query is None:
            return ""
        support, minutes = counted(identity.n_support, "support frame"), lead_minutes(identity.n_query, 1)
        return f"The outage starts at frame {identity.outage_frame}, after {support}, and lasts {minutes} minutes."

    def omissions(self) -> list[str]:
        """Return a sentence for each reason that left events out, and for each way in which the training leaks."""
        groups = sorted(self._results.left_out.groupby("reason").id, key=lambda group: -len(group[1]))
        notes = [f"Left out of the scores: {_some(list(ids))}: {reason}." for reason, ids in groups[:_REASONS_NAMED]]
        if others := [event for _, ids in groups[_REASONS_NAMED:] for event in ids]:
            notes.append(f"Left out of the scores: {_some(others)}, for other reasons.")
        if overlapping := self._results.held_out.overlapping:
            notes.append(
                f"Scored, though overlapping events that the model has seen: {_some(overlapping)}. "
                "That flatters the model; --split date has no overlap."
            )
        if self._results.subject.normalization == "thesis":
            notes.append(THESIS_NORMALIZATION)
        return notes


def _some(ids: Sequence[str]) -> str:
    names = [*ids[:_IDS_NAMED], "..."] if len(ids) > _IDS_NAMED else ids
    return f"{counted(len(ids), 'event')} ({', '.join(names)})"
