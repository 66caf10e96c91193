"""Maps of satellite, prediction and truth, and embedding any figure in a page."""

import base64
import io
from typing import Literal

import matplotlib as mpl
from matplotlib.figure import Figure

from sevir_tf.reports.colours import VIL_STEPS, infrared_colours, vil_colours
from sevir_tf.reports.wording import SYSTEM_NAMES
from sevir_tf.verification.examples import Example


def draw_example(example: Example, simulated: bool) -> Figure:
    """The chosen frame, north up."""
    query = example.case.query
    radars = {"Radar (simulated)" if simulated else "Radar": query["vil"]}
    radars |= {SYSTEM_NAMES[system]: frames for system, frames in example.predictions.items()}
    infrared, vil = infrared_colours(), vil_colours()
    maps = [("Satellite, 10.7 µm", query["ir107"] / 100, infrared), *((*each, vil) for each in radars.items())]

    figure = Figure(figsize=(11, 10 / len(maps) + 0.3), layout="constrained")
    axes = figure.subplots(1, len(maps))
    for axis, (title, frames, colours) in zip(axes, maps, strict=True):
        axis.imshow(frames[0, ..., 0], cmap=colours.cmap, norm=colours.norm, origin="lower", interpolation="nearest")
        axis.set_title(title, size=10)
        axis.set_axis_off()
    figure.colorbar(vil, ax=axes, ticks=VIL_STEPS[:-1], label="VIL code", extend="min", pad=0.01)
    return figure


def as_data_url(figure: Figure, kind: Literal["png", "svg"] = "png") -> str:
    image = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "sevir-tf"}):  # With no date either, the same scores give the same page.
        figure.savefig(image, format=kind, dpi=160, metadata={"Date": None})
    media_type = {"png": "image/png", "svg": "image/svg+xml"}[kind]
    return f"data:{media_type};base64,{base64.b64encode(image.getvalue()).decode()}"
