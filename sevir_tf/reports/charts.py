"""The report's charts: the performance diagram, and skill by lead time, by distance from the radar and by scale."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sevir_tf.data.vil import THRESHOLDS
from sevir_tf.reports.wording import band_name
from sevir_tf.verification import contingency, fractions, scores
from sevir_tf.verification.result import Results
from sevir_tf.verification.systems import SYSTEMS

_CURVES = ("mean_csi", "csi74", "csi133", "mae")
_GUIDE = "#8a94a0"


def draw_all(results: Results) -> dict[str, Figure]:
    """Draw every chart that the results have the scores for, by name."""
    figures = {"leads": draw_leads(results)} if results.has_leads else {}
    if results.has_holes:
        figures["distances"] = draw_distances(results)
    figures["performance"] = draw_performance(results)
    if "ssim" in results.summary:
        figures["scales"] = draw_scales(results)
    return figures


def draw_performance(results: Results) -> Figure:
    """Draw Roebber's (2009) diagram, with one point for each system and threshold."""
    figure = Figure(figsize=(5.6, 5.9), layout="constrained")
    axis = figure.subplots()
    _draw_performance_guides(axis)
    for system, table in _own_scores(results).items():
        x, y = (table.loc[[f"{name}{threshold}" for threshold in THRESHOLDS]] for name in ("sucr", "pod"))
        colour = SYSTEMS[system].colour
        axis.hlines(y.value, x.low, x.high, colour, linewidth=0.8, alpha=0.4)
        axis.vlines(x.value, y.low, y.high, colour, linewidth=0.8, alpha=0.4)
        axis.plot(x.value.to_numpy(), y.value.to_numpy(), **_style(system))
        for threshold, sucr, pod in zip(THRESHOLDS, x.value, y.value, strict=True):
            if pod > 0.03:  # Along the bottom edge, labels would only cover each other.
                axis.annotate(str(threshold), (sucr, pod), (6, -6), textcoords="offset points", color=colour, size=8)
    axis.set(xlim=(0, 1), ylim=(0, 1), aspect=1, xlabel="Success ratio (SUCR)", ylabel="Probability of detection (POD)")
    return _with_legend(figure, results)


def draw_leads(results: Results) -> Figure:
    """Draw each system's skill against the minutes since the last radar frame."""
    figure = _draw_curves(results.lead_intervals, "minutes")
    for axis in figure.axes:
        axis.set(xlabel="Minutes into the outage", xlim=(0, None))
        axis.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 5, 10], integer=True))
    return _with_legend(figure, results)


def draw_distances(results: Results) -> Figure:
    """Draw each system's skill in a hole against the distance from the nearest radar."""
    figure, bands = _draw_curves(results.distance_intervals, "from_km"), results.by_distance.from_km.unique()
    for axis in figure.axes:
        axis.set_xlabel("Distance from the radar (km)")
        axis.set_xticks(bands, [band_name(near) for near in bands], size=8)
    return _with_legend(figure, results)


def draw_scales(results: Results) -> Figure:
    """Draw each system's fractions skill score against the size of the window."""
    figure, axes = _panels(len(fractions.THRESHOLDS))
    sums = scores.sum_by(results.tallies, "system")
    for axis, threshold in zip(axes, fractions.THRESHOLDS, strict=True):
        for system, table in _own_scores(results).items():
            fss = table.loc[[fractions.column("fss", threshold, scale) for scale in fractions.SCALES]]
            axis.fill_between(fractions.SCALES, fss.low, fss.high, **_band(system))
            axis.plot(fractions.SCALES, fss.value.to_numpy(), **_style(system))
        counts = contingency.counts_at(sums, threshold)
        observed_share = ((counts.hits + counts.misses) / sums.pixels).iloc[0]
        axis.axhline(0.5 + observed_share / 2, color=_GUIDE, linestyle=":", linewidth=1)
        axis.set(title=f"FSS {threshold}", xlabel="Side of the window (km)", xscale="log", ylim=(0, 1))
        axis.set_xticks(fractions.SCALES, map(str, fractions.SCALES))
        axis.minorticks_off()
    return _with_legend(figure, results)


def _draw_curves(intervals: pd.DataFrame, across: str) -> Figure:
    """Draw a panel for each of the main scores, with each system's curve and its band along `across`."""
    figure, axes = _panels(len(_CURVES))
    for axis, score in zip(axes, _CURVES, strict=True):
        own = intervals[(intervals.baseline == "") & (intervals.score == score)]
        for system, rows in own.groupby("system", sort=False):
            axis.fill_between(rows[across], rows.low, rows.high, **_band(system))
            axis.plot(rows[across], rows.value, markevery=math.ceil(len(rows) / 12), **_style(system))
        axis.set(title=scores.SCORES[score].title, ylim=(0, None if score == "mae" else 1))
    axes[-1].set_title("MAE (lower is better)")
    return figure


def _draw_performance_guides(axis: Axes) -> None:
    sucr, pod = np.meshgrid(*[np.linspace(0.005, 1, 80)] * 2)
    csi = axis.contour(sucr, pod, 1 / (1 / sucr + 1 / pod - 1), np.arange(1, 10) / 10, colors="#c5ccd4", linewidths=0.7)
    # Each contour is labelled where it nears the top edge.
    axis.clabel(csi, manual=[(1 / (1 / level - 1 / 0.96 + 1), 0.96) for level in csi.levels], colors=_GUIDE, fontsize=7)
    for bias in (0.25, 0.5, 1, 2, 4):
        end = (min(1, 1 / bias), min(1, bias))
        axis.plot((0, end[0]), (0, end[1]), color=_GUIDE, linestyle=":", linewidth=0.8)
        axis.annotate(f"{bias:g}", end, (3, 3), textcoords="offset points", color=_GUIDE, size=8)


def _own_scores(results: Results) -> dict[str, pd.DataFrame]:
    """Return each system's `value, low, high` by score."""
    own = results.intervals[results.intervals.baseline == ""]
    return {system: table.set_index("score") for system, table in own.groupby("system", sort=False)}


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(11, 3.5), layout="constrained")
    for axis in figure.subplots(1, count):
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(axis="y", color="#e6e9ed")
    return figure, figure.axes


def _style(name: str) -> dict[str, Any]:
    system = SYSTEMS[name]
    line = {"label": system.title, "color": system.colour, "linestyle": "--" if system.is_baseline else "-"}
    return line | {"marker": system.marker, "markersize": 4, "clip_on": False}


def _band(name: str) -> dict[str, Any]:
    return {"color": SYSTEMS[name].colour, "alpha": 0.18, "linewidth": 0}


def _with_legend(figure: Figure, results: Results) -> Figure:
    """The legend says "simulated", so that the word travels with a chart that is copied from the page."""
    title = results.caveat or None
    lines, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        lines,
        names,
        loc="outside lower center",
        ncols=len(names) if len(figure.axes) > 1 or len(names) < 5 else 3,  # One panel is too narrow for five names.
        frameon=False,
        title=title,
        title_fontsize=8,
        columnspacing=1,
    )
    return figure
