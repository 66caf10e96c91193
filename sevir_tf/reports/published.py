"""A table of the thesis, with our scores under each published row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sevir_tf.reports import markdown
from sevir_tf.settings.evaluation import AVERAGED_PROTOCOLS
from sevir_tf.system.console import counted
from sevir_tf.verification.scores import SCORES


@dataclass(frozen=True, repr=False)
class PublishedTable:
    """The thesis's figures beside ours, in the thesis's units. Print it to read them."""

    title: str
    table: pd.DataFrame
    """A row for each `label` and `source`: published, ours, or ours, leak-free. Ours are means over the seeds."""
    scores: Sequence[str]
    """The columns that the thesis printed."""
    departures: Sequence[str]
    """Sentences on why the sweep is no reproduction. There are none if it has the thesis's settings and size."""
    notes: Sequence[str]
    """Sentences on the units, and on what no sweep can repeat."""

    def __repr__(self) -> str:
        header = ["run", "source", *(SCORES[name].title for name in self.scores), "scored on"]
        rows = [
            [markdown.escaped(row["label"]), row["source"], *(_figure(row, name) for name in self.scores), _basis(row)]
            for row in self.table.to_dict("records")
        ]
        verdict = ["This sweep has the thesis's settings and size, and its storms are not simulated."]
        if self.departures:
            verdict = ["**This sweep is no reproduction.**", _listed(self.departures)]
        notes = list(self.notes)
        if self.table.loc[self.table.source == "published", self.scores].isna().any(axis=None):
            notes.insert(0, "A ? stands for a figure that is illegible in our copy of the thesis.")
        return "\n\n".join([f"{self.title}.", markdown.table(header, rows), *verdict, "Notes:", _listed(notes)])

    _repr_markdown_ = __repr__


def _figure(row: Mapping[str, Any], name: str) -> str:
    missing = "?" if row["source"] == "published" else "n/a"
    return markdown.with_spread(row, name, digits=2) or missing


def _basis(row: Mapping[str, Any]) -> str:
    if row["source"] == "published":
        return "SEVIR, random split (leaks), averaged"
    if not row["runs"]:
        return "diverged"
    split = "random split (leaks)" if "random split" in row["split"] else "date split"
    pooling = "averaged" if row["protocol"] in AVERAGED_PROTOCOLS else "pooled"
    return f"{row['data']}, {split}, {pooling}, {counted(row['frames_per_event'], 'frame')}"


def _listed(sentences: Sequence[str]) -> str:
    return "\n".join(f"- {markdown.escaped(sentence)}" for sentence in sentences)
