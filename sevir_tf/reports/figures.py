"""Maps of satellite, prediction and truth, and embedding any figure in a page."""

import base64
import io
import math
from typing import Literal

import matplotlib as mpl
from matplotlib.figure import Figure

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.reports.colours import VIL_STEPS, infrared_colours, vil_colours
from sevir_tf.verification.examples import Example
from sevir_tf.verification.result import Results, lead_minutes
from sevir_tf.verification.systems import SYSTEMS

_COLUMNS = 3


def draw_example(example: Example, results: Results) -> Figure:
    """Draw one frame's cloud tops and radar, and then each system's prediction, north up."""
    infrared, vil = infrared_colours(), vil_colours()
    maps = [("Satellite, 10.7 µm", example.ir107 / 100, infrared), ("Radar (the truth)", example.vil, vil)]
    maps += [(SYSTEMS[system].title, image, vil) for system, image in example.predictions.items()]

    rows = math.ceil(len(maps) / _COLUMNS)
    figure = Figure(figsize=(10.5, 3.35 * rows + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, _COLUMNS).flat)
    for axis in axes:
        axis.set_axis_off()
    for axis, (title, image, colours) in zip(axes, maps, strict=False):
        axis.imshow(image, cmap=colours.cmap, norm=colours.norm, origin="lower", interpolation="nearest")
        axis.set_title(title, size=10)
    figure.colorbar(vil, ax=axes, ticks=VIL_STEPS[:-1], label="VIL code", extend="min", pad=0.01, aspect=20 * rows)
    figure.suptitle(_caption(example, results), size=10, parse_math=False)
    return figure


def _caption(example: Example, results: Results) -> str:
    """The caption is part of the picture, so that it travels with a map that is saved or copied."""
    choice, outage = example.choice, results.identity.outage_frame
    when = (
        f"frame {choice.frame}" if outage is None else f"{lead_minutes(choice.frame, outage)} minutes into the outage"
    )
    subject = f"{choice.id}, {when}" if results.has_events else when.capitalize()
    extent = f"{example.vil.shape[1] * PIXEL_KM['vil']} km across, north up"
    return " · ".join(filter(None, [subject, extent, results.caveat]))


def as_data_url(figure: Figure, kind: Literal["png", "svg"] = "png") -> str:
    """Return the figure as the address of an image, which a page can hold without any other file."""
    image = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "sevir-tf"}):  # With no date either, the same scores give the same page.
        figure.savefig(image, format=kind, dpi=140, metadata={"Date": None})
    media_type = {"png": "image/png", "svg": "image/svg+xml"}[kind]
    return f"data:{media_type};base64,{base64.b64encode(image.getvalue()).decode()}"
