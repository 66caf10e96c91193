"""Maps of satellite, prediction and truth."""

import base64
import io

from matplotlib.figure import Figure

from sevir_tf.data import sevir
from sevir_tf.evaluation.result import Example
from sevir_tf.reports.colours import VIL_STEPS, infrared_colours, vil_colours


def draw_example(example: Example, simulated: bool) -> Figure:
    """The case's last frame, north up."""
    case = example.case
    radars = {name.replace("_", "-"): frames[-1] for name, frames in example.predictions.items()}
    radars["truth"] = case.query["vil"][-1]
    infrared, vil = infrared_colours(), vil_colours()
    maps = [("satellite, 10.7 µm", case.query["ir107"][-1] / 100, infrared), *((*each, vil) for each in radars.items())]

    figure = Figure(figsize=(2.6 * len(maps) + 0.8, 3.3), layout="constrained")
    axes = figure.subplots(1, len(maps))
    for axis, (title, image, colours) in zip(axes, maps, strict=True):
        axis.imshow(image[..., 0], cmap=colours.cmap, norm=colours.norm, origin="lower", interpolation="nearest")
        axis.set(title=title, xticks=[], yticks=[])
    figure.colorbar(vil, ax=axes, ticks=VIL_STEPS[:-1], label="VIL code", extend="min", shrink=0.8, pad=0.01)
    title = f"{example.title}: {case.id}" + (" (simulated)" if simulated else "")
    if case.support:
        title += f", {len(case.query['vil']) * sevir.FRAME_SECONDS // 60} minutes after the last radar frame"
    figure.suptitle(title, parse_math=False)
    return figure


def as_data_url(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
