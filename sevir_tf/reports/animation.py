"""A filled event as maps, north up: a sheet of a few frames, or an animation of all."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from PIL import Image, ImageColor

from sevir_tf.data.channels import INFRARED_RANGE
from sevir_tf.data.grid import Grid
from sevir_tf.reports.colours import VIL_STEPS, infrared_colours, vil_colours
from sevir_tf.translator.filling import FilledEvent, Role

SHEET_FRAMES = 4
FRAME_MILLISECONDS = 200
_GRATICULE_COLOUR = "#00b7ff"
_MAP_INCHES = 4.3
"""At 100 dots to the inch this gives each radar pixel at least one dot, so that no small cell is dropped."""


class _Map(NamedTuple):
    title: str
    image: NDArray[Any]
    colours: ScalarMappable


def write_sheet(path: Path, filled: FilledEvent) -> None:
    """Write `draw_sheet`'s figure as a PNG file."""
    draw_sheet(filled).savefig(path, format="png")


def draw_sheet(filled: FilledEvent) -> Figure:
    """Draw a column each for the last support frame before the longest gap, and for frames spread over all gaps."""
    predicted = filled.predicted_frames
    support = max(filled.gaps, key=lambda gap: len(gap.frames)).support[-1:]
    spread = np.linspace(0, len(predicted) - 1, SHEET_FRAMES - len(support)).round().astype(int)
    frames = sorted({*support, *(predicted[position] for position in spread)})
    columns = [_maps(filled, frame) for frame in frames]
    return _figure(filled, [list(row) for row in zip(*columns, strict=True)])


def write_animation(path: Path, filled: FilledEvent) -> None:
    """Write every frame to a GIF file."""
    palette = _palette()
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in _pictures(filled))
    first.save(path, format="GIF", save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0)


def _maps(filled: FilledEvent, frame: int) -> list[_Map]:
    role, minutes = filled.roles[frame], filled.minutes_since_radar[frame]
    titles = {
        Role.OBSERVED: "observed",
        Role.MISSING: "missing: no infrared",
        Role.SUPPORT: "support (observed)",
        Role.PREDICTED: "predicted, zero-shot" if np.isnan(minutes) else f"predicted, {minutes:.0f} min after radar",
    }
    satellite = f"10.7 µm, {filled.times[frame].astype('datetime64[s]').item():%Y-%m-%d %H:%M} UTC"
    clouds = np.ma.masked_outside(filled.scene["ir107"][frame], *INFRARED_RANGE).astype(np.float32) / 100
    maps = [_Map(satellite, clouds, infrared_colours()), _Map(titles[role], filled.vil[frame], vil_colours())]
    if filled.has_observations:
        maps.append(_Map("radar (white: missing)", filled.scene["vil"][frame], vil_colours()))
    return maps


def _figure(filled: FilledEvent, rows: list[list[_Map]]) -> Figure:
    size = (_MAP_INCHES * max(len(rows[0]), 2) + 1, _MAP_INCHES * len(rows) + 0.5)
    figure = Figure(figsize=size, dpi=100, layout="compressed")
    axes = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    east, north = len(filled.grid.x) - 0.5, len(filled.grid.y) - 0.5
    for axis, (title, image, colours) in zip(axes.flat, (each for row in rows for each in row), strict=True):
        style = {"cmap": colours.cmap, "norm": colours.norm, "interpolation": "nearest"}
        axis.imshow(image[..., 0], origin="lower", extent=(-0.5, east, -0.5, north), **style)
        # Without a margin, the frame would hide the outermost pixels.
        axis.set(title=title, xticks=[], yticks=[], xlim=(-3.5, east + 3), ylim=(-3.5, north + 3))
    _draw_graticule(axes[0, 0], filled.grid)
    figure.colorbar(vil_colours(), ax=axes, ticks=VIL_STEPS[:-1], label="VIL code", extend="min", pad=0.01, aspect=30)
    figure.suptitle(filled.title, parse_math=False)
    return figure


def _draw_graticule(axis: Axes, grid: Grid) -> None:
    longitude, latitude = grid.degrees()
    for degrees, form in ((-longitude, "%g°W"), (latitude, "%g°N")):
        levels = MaxNLocator(4, integer=True).tick_values(degrees.min(), degrees.max())
        lines = axis.contour(degrees, levels, colors=_GRATICULE_COLOUR, linewidths=0.6, linestyles="solid")
        axis.clabel(lines, fmt=form, fontsize=9)


def _pictures(filled: FilledEvent) -> Iterator[Image.Image]:
    """Yield each frame. The figure is laid out once, so that nothing moves but the weather."""
    figure = _figure(filled, [_maps(filled, 0)])
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine("none")
    for frame in range(len(filled.vil)):
        for axis, (title, image, _) in zip(figure.axes, _maps(filled, frame), strict=False):
            axis.images[0].set_data(image[..., 0])
            axis.set_title(title)
        canvas.draw()
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _palette() -> Image.Image:
    """Return one palette for all frames, with the VIL colours exact. One fitted to each frame would shift them."""
    vil = vil_colours().to_rgba(np.array([0, *VIL_STEPS]), bytes=True)[:, :3].tolist()
    greys = [[level] * 3 for level in range(0, 252, 4) if abs(level - vil[0][0]) > 4]
    palette = Image.new("P", (1, 1))
    palette.putpalette(
        [channel for colour in (*vil, *greys, ImageColor.getrgb(_GRATICULE_COLOUR)) for channel in colour]
    )
    return palette
