"""A filled event as maps, north up: a sheet of a few frames, or an animation of all."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from PIL import Image, ImageColor

from sevir_tf.data.channels import PIXEL_KM, is_infrared
from sevir_tf.data.grid import Grid
from sevir_tf.data.vil import vil_to_kg_per_m2
from sevir_tf.reports.colours import VIL_STEPS, infrared_colours, vil_colours
from sevir_tf.translator.filling import FilledEvent, PixelSource, Role

SHEET_FRAMES = 4
FRAME_MILLISECONDS = 200
_GRATICULE_COLOUR, _OUTLINE_COLOUR, _LIGHTNING_COLOUR = "#00b7ff", "#00ffff", "#ff3030"
_LIGHTNING: dict[str, Any] = {"marker": "+", "color": _LIGHTNING_COLOUR, "markersize": 5, "linestyle": "none"}
_MAP_INCHES = 4.5
"""At 100 dots to the inch this gives each radar pixel of a SEVIR event a dot, so that no small cell is dropped."""


class _Map(NamedTuple):
    title: str
    image: NDArray[Any]
    colours: ScalarMappable


def write_sheet(path: Path, filled: FilledEvent) -> None:
    """Write `draw_sheet`'s figure as a PNG file."""
    draw_sheet(filled).savefig(path, format="png")


def draw_sheet(filled: FilledEvent) -> Figure:
    """Draw a column for the frame before the first gap, and columns for frames spread over all gaps."""
    candidates = [frame for gap in filled.gaps for frame in gap.frames] or list(range(len(filled.vil)))
    before = [candidates[0] - 1] if candidates[0] else []
    spread = np.linspace(0, len(candidates) - 1, SHEET_FRAMES - len(before)).round().astype(int)
    frames = sorted({*before, *(candidates[position] for position in spread)})
    figure, columns = _figure(filled, frames)
    for frame, axes in zip(frames, columns, strict=True):
        _draw_overlays(axes, filled, frame)
    return figure


def write_animation(path: Path, filled: FilledEvent) -> None:
    """Write every frame to a GIF file."""
    palette = _palette()
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in _pictures(filled))
    first.save(path, format="GIF", save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0)


def _maps(filled: FilledEvent, frame: int) -> list[_Map]:
    minutes = filled.minutes_since_radar[frame]
    titles = {
        Role.OBSERVED: "observed",
        Role.SUPPORT: "observed, and adapted on",
        Role.PREDICTED: "predicted, zero-shot" if np.isnan(minutes) else f"predicted, {minutes:.0f} min after radar",
        Role.MISSING: "missing: no radar and no infrared",
        Role.PARTLY_OBSERVED: "observed, with its holes filled",
    }
    time = np.datetime_as_string(filled.times[frame], "m").replace("T", " ")
    infrared = filled.scene["ir107"][frame]
    maps = [
        _Map(f"10.7 µm, {time} UTC", np.where(is_infrared(infrared), infrared / 100, np.nan), infrared_colours()),
        _Map(titles[filled.roles[frame]], filled.vil[frame], vil_colours()),
    ]
    if filled.has_observations:
        maps.append(_Map("radar (white: missing)", filled.scene["vil"][frame], vil_colours()))
    return maps


def _figure(filled: FilledEvent, frames: list[int]) -> tuple[Figure, list[list[Axes]]]:
    """Return a figure and each frame's axes, which form a column, or a row if there is only one frame."""
    maps = [_maps(filled, frame) for frame in frames]
    rows, columns = (len(maps[0]), len(frames)) if len(frames) > 1 else (1, len(maps[0]))
    figure = Figure(figsize=(_MAP_INCHES * columns + 1.5, _MAP_INCHES * rows + 0.8), dpi=100, layout="compressed")
    axes = figure.subplots(rows, columns, squeeze=False).T.reshape(len(frames), -1)
    east, north = len(filled.grid.x) - 0.5, len(filled.grid.y) - 0.5
    for axis, (title, image, colours) in zip(axes.flat, (each for frame in maps for each in frame), strict=True):
        style = {"cmap": colours.cmap, "norm": colours.norm, "interpolation": "nearest"}
        axis.imshow(image[..., 0], origin="lower", extent=(-0.5, east, -0.5, north), **style)
        # Without a margin, the frame would hide the outermost pixels.
        axis.set(title=title, xticks=[], yticks=[], xlim=(-3.5, east + 3), ylim=(-3.5, north + 3))
    for axis in axes[:, 0]:
        _draw_graticule(axis, filled.grid)
    bar = figure.colorbar(
        vil_colours(), ax=axes, label="VIL in kg/m² (and its code)", extend="min", pad=0.01, aspect=30
    )
    bar.set_ticks(VIL_STEPS[:-1], labels=[f"{vil_to_kg_per_m2(code):.2g} ({code})" for code in VIL_STEPS[:-1]])
    keys = {"lightning": Line2D([], [], **_LIGHTNING), "filled by the model": Line2D([], [], color=_OUTLINE_COLOUR)}
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=2, facecolor="0.7", edgecolor="none")
    figure.suptitle(filled.title, parse_math=False)
    return figure, axes.tolist()


def _draw_graticule(axis: Axes, grid: Grid) -> None:
    longitude, latitude = grid.degrees()
    for degrees, form in ((-longitude, "%g°W"), (latitude, "%g°N")):
        levels = MaxNLocator(4, integer=True).tick_values(degrees.min(), degrees.max())
        lines = axis.contour(degrees, levels, colors=_GRATICULE_COLOUR, linewidths=0.6, linestyles="solid")
        axis.clabel(lines, fmt=form, fontsize=9)


def _draw_overlays(axes: list[Axes], filled: FilledEvent, frame: int) -> list[Artist]:
    """Mark lightning on the cloud tops, and outline what the model filled in. Returns what was drawn."""
    rows, columns = (np.array(np.nonzero(filled.scene["lght"][frame, ..., 0] > 0)) + 0.5) * PIXEL_KM["lght"] - 0.5
    drawn: list[Artist] = [*axes[0].plot(columns, rows, **_LIGHTNING)]
    is_filled = np.pad(filled.source[frame, ..., 0] == PixelSource.MODEL, 1)
    if is_filled.any():
        # The padding lies in the map's margin, where the outline closes without hiding the outermost pixels.
        y, x = (np.r_[-3, : side - 2, side] for side in is_filled.shape)
        drawn.append(axes[1].contour(x, y, is_filled, [0.25], colors=_OUTLINE_COLOUR, linewidths=1, antialiased=False))
    return drawn


def _pictures(filled: FilledEvent) -> Iterator[Image.Image]:
    """Yield each frame. The figure is laid out once, so that nothing moves but the weather."""
    figure, (axes,) = _figure(filled, [0])
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine("none")
    for frame in range(len(filled.vil)):
        for axis, (title, image, _) in zip(axes, _maps(filled, frame), strict=True):
            axis.images[0].set_data(image[..., 0])
            axis.set_title(title)
        overlays = _draw_overlays(axes, filled, frame)
        canvas.draw()
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        for overlay in overlays:
            overlay.remove()


def _palette() -> Image.Image:
    """Return one palette for all frames, with the VIL colours exact. One fitted to each frame would shift them."""
    vil = vil_colours().to_rgba(np.array([0, *VIL_STEPS]), bytes=True)[:, :3].tolist()
    greys = [[level] * 3 for level in range(0, 252, 4) if abs(level - vil[0][0]) > 4]
    marks = map(ImageColor.getrgb, (_GRATICULE_COLOUR, _OUTLINE_COLOUR, _LIGHTNING_COLOUR))
    palette = Image.new("P", (1, 1))
    palette.putpalette([channel for colour in (*vil, *greys, *marks) for channel in colour])
    return palette
