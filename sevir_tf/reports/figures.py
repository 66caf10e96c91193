"""The report's maps of an example: the satellite, the truth and each system's prediction."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.reports.colours import VIL_STEPS, infrared_colours, vil_colours
from sevir_tf.verification.definition import Image
from sevir_tf.verification.examples import Example
from sevir_tf.verification.result import Results, lead_minutes
from sevir_tf.verification.systems import SYSTEMS

_COLUMNS = 3


def draw_example(example: Example, results: Results) -> Figure:
    """Draw one frame's cloud tops and radar, and then each system's prediction, north up."""
    infrared, vil = infrared_colours(), vil_colours()
    maps = [("Satellite, 10.7 µm", example.ir107 / 100, infrared), ("Radar (the truth)", example.vil, vil)]
    maps += [(SYSTEMS[system].title, image, vil) for system, image in example.predictions.items()]

    columns = max(_COLUMNS, math.ceil(len(maps) / 2))
    rows = math.ceil(len(maps) / columns)
    figure = Figure(figsize=(10.5, 10.05 / columns * rows + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, columns).flat)
    for axis in axes:
        axis.set_axis_off()
    for axis, (title, image, colours) in zip(axes, maps, strict=False):
        axis.imshow(image, cmap=colours.cmap, norm=colours.norm, origin="lower", interpolation="nearest")
        axis.set_title(title, size=10)
        if example.hidden is not None:
            _outline(axis, example.hidden, image.shape)
    figure.colorbar(vil, ax=axes, ticks=VIL_STEPS[:-1], label="VIL code", extend="min", pad=0.01, aspect=20 * rows)
    figure.suptitle(_caption(example, results), size=10, parse_math=False)
    return figure


def _outline(axis: Axes, hidden: Image, shape: tuple[int, ...]) -> None:
    """Draw the hole's edge over an image of any resolution, in white on black so that it shows on every colour."""
    extent = (-0.5, shape[1] - 0.5, -0.5, shape[0] - 0.5)
    inside = np.pad(hidden[2:-2, 2:-2], 2)  # The line follows the frame's edge too, to show which side is hidden.
    for colour, width in (("black", 1.8), ("white", 0.8)):
        axis.contour(inside, [0.5], colors=colour, linewidths=width, origin="lower", extent=extent)


def _caption(example: Example, results: Results) -> str:
    """The caption is part of the picture, so that it travels with a map that is saved or copied."""
    choice, outage = example.choice, results.identity.outage_frame
    when = (
        f"frame {choice.frame}" if outage is None else f"{lead_minutes(choice.frame, outage)} minutes into the outage"
    )
    if results.has_holes:
        when += f", the outlined radar hidden for {results.identity.hole_minutes} minutes"
    subject = f"{choice.id}, {when}" if results.has_events else when.capitalize()
    extent = f"{example.vil.shape[1] * PIXEL_KM['vil']} km across, north up"
    return " · ".join(filter(None, [subject, extent, results.caveat]))
