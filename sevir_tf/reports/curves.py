"""Validation curves of several runs."""

import textwrap
from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

_COLOURS = 10
_DASHES = ("-", "--", ":", "-.")


def draw_curves(curves: Mapping[str, pd.DataFrame], simulated: bool) -> Figure:
    """Each table has a row for each step and a column for each seed. Lines are means, and bands the seeds' range."""
    labels = [textwrap.fill(label, 90) for label in curves]
    legend_inches = 0.22 * sum(label.count("\n") + 1 for label in labels)
    figure = Figure(figsize=(8, 4.5 + legend_inches), layout="constrained")
    axis = figure.subplots()
    lines = []
    for number, seeds in enumerate(curves.values()):
        colour, dashes = f"C{number % _COLOURS}", _DASHES[number // _COLOURS % len(_DASHES)]
        shared = seeds.dropna()  # A mean over fewer seeds would show as a jump.
        lines += axis.plot(shared.index, shared.mean(axis=1), color=colour, linestyle=dashes, marker=".")
        axis.fill_between(shared.index, shared.min(axis=1), shared.max(axis=1), color=colour, alpha=0.15, linewidth=0)
    axis.set(xlabel="step", ylabel="MAE (VIL codes)", title="Validation (simulated)" if simulated else "Validation")
    axis.grid(alpha=0.3)
    for text in figure.legend(lines, labels, loc="outside lower left", frameon=False).get_texts():
        text.set_parse_math(False)
    return figure
