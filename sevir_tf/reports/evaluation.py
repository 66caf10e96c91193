"""The result that `sevir_tf.evaluate` returns: its tables, its figures, and how it shows itself."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from sevir_tf.reports.wording import Findings, band_name
from sevir_tf.verification.examples import Example
from sevir_tf.verification.files import LEFT_OUT, PAGE, ScoreFiles
from sevir_tf.verification.result import PROTOCOLS, Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRINTED = ["mean_csi", "mae", "csi74", "pod74", "sucr74", "bias74", "csi133", "pod133", "sucr133", "bias133"]


class Evaluation:
    """The scores of a model and of the baselines on the same events. Print it for a summary."""

    def __init__(self, results: Results, examples: Sequence[Example] = (), files: ScoreFiles | None = None) -> None:
        self._results, self._examples, self._files = results, examples, files

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each system, indexed by its name, and one column for each score, such as `csi74`."""
        return self._results.summary.set_index("system")

    @property
    def leads(self) -> pd.DataFrame:
        """The scores by `system` and `minutes` since the last radar frame. It is empty if there was no outage."""
        return self._results.by_lead.set_index(["system", "minutes"])

    @property
    def distances(self) -> pd.DataFrame:
        """The scores in a hole by `system` and by distance from the nearest radar, which is `from_km` to `to_km`.

        It is empty unless the protocol is `holes`.
        """
        return self._results.by_distance.set_index(["system", "from_km"])

    @property
    def intervals(self) -> pd.DataFrame:
        """The `value` of each `system` and `score`, and its 95% interval from `low` to `high`.

        Where `baseline` is not empty, the row is about the difference from that system.
        """
        return self._results.intervals.copy()

    @property
    def lead_intervals(self) -> pd.DataFrame:
        """The rows of `intervals` for each number of `minutes` since the last radar frame."""
        return self._results.lead_intervals.copy()

    @property
    def distance_intervals(self) -> pd.DataFrame:
        """The rows of `intervals` for each band of distance in a hole, which begins at `from_km`."""
        return self._results.distance_intervals.copy()

    @property
    def type_intervals(self) -> pd.DataFrame:
        """The rows of `intervals` for each `event_type`, with the number of `days` on which that type occurs."""
        return self._results.type_intervals.copy()

    @property
    def events(self) -> pd.DataFrame:
        """The sums of each event and system, indexed by `id` and `system`."""
        return self._results.by_event.set_index(["id", "system"])

    @property
    def types(self) -> pd.DataFrame:
        """The scores by `system` and `event_type`."""
        return self._results.by_type.set_index(["system", "event_type"])

    @property
    def left_out(self) -> pd.DataFrame:
        """The `id` of each event that is in no score, or only partly, with the `reason`."""
        return self._results.left_out[["id", "reason"]]

    @property
    def path(self) -> Path | None:
        """The CSV file that holds `scores`, or None if nothing was written. The other files lie beside it."""
        return self._files.scores if self._files else None

    @functools.cached_property
    def figures(self) -> dict[str, Figure]:
        """Matplotlib figures by name.

        `leads`, `performance` and `scales` are the charts of skill by lead time, intensity and scale. `best`,
        `median` and `worst` are maps of those events, with every system's prediction beside the radar. Without a
        report, there are no `scales` and no maps. Holes have `distances` in place of `leads` and `scales`.
        """
        from sevir_tf.reports import charts, figures  # Matplotlib is slow to import, and a sweep draws nothing.

        maps = {each.choice.rank: figures.draw_example(each, self._results) for each in self._examples}
        return charts.draw_all(self._results) | maps

    def __repr__(self) -> str:
        results, findings = self._results, Findings(self._results)
        lines = [f"Verification of {findings.model()}: {findings.extent()}.", *findings.omissions()]
        if results.caveat:
            lines.append(f"{results.caveat}: the scores say nothing about real skill.")
        lines += [findings.outage(), PROTOCOLS[results.identity.protocol]]
        lines.append(results.summary[["system", *_PRINTED]].to_string(index=False, float_format="{:.3f}".format))
        if len(results.by_distance):
            bands = self.distances.mean_csi.unstack(sort=False).rename(columns=band_name)
            lines.append("Mean CSI by km from the nearest radar:")
            lines.append(bands.reset_index().to_string(index=False, float_format="{:.3f}".format))
        lines.append(" ".join(findings.headline()).strip())
        if self._files:
            lines.append(f"Scores: {self._files.scores}")
            named = {"Left out": LEFT_OUT, "Report": PAGE}
            lines += [f"{name}: {self._files.path(part)}" for name, part in named.items() if self._files.has(part)]
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        from sevir_tf.reports.page import render_summary

        return render_summary(self._results)
