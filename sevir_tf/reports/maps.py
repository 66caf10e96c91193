"""Drawing filled frames as maps, north up: the cloud tops, the result, and the source's own radar."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from sevir_tf.data.channels import PIXEL_KM, is_infrared
from sevir_tf.data.grid import Grid
from sevir_tf.data.vil import has_radar, vil_to_kg_per_m2
from sevir_tf.reports.borders import borders
from sevir_tf.reports.colours import VIL_STEPS, infrared_colours, vil_colours
from sevir_tf.translator.filled import FilledFrame, PixelSource, Role, name_time

LINE_COLOURS = {"graticule": "#00b7ff", "outline": "#00ffff", "lightning": "#ff3030", "borders": "#d9b98c"}
_LIGHTNING: dict[str, Any] = {"marker": "+", "color": LINE_COLOURS["lightning"], "linestyle": "none"}
_DOTS_PER_INCH = 100
_FEWEST_DOTS, _MOST_DOTS = 400, 900
"""The limits of a map's longer side. Larger maps are drawn in blocks of pixels."""
_MARGIN_DOTS = 3
"""Without a margin, the frame would hide the outermost pixels."""


class Panel(NamedTuple):
    title: str
    image: NDArray[Any]
    colours: ScalarMappable


class View(NamedTuple):
    """All that is drawn of a frame, at the size at which it is drawn."""

    panels: list[Panel]
    flashes: NDArray[np.float64]
    """The (2, N) rows and columns, in radar pixels, of the lightning pixels that have any."""
    is_filled: NDArray[np.bool_]
    caption: str
    files: tuple[str, ...]
    grid: Grid

    @classmethod
    def of(cls, frame: FilledFrame, with_observations: bool) -> View:
        """Reduce a frame. A block shows its strongest echo and its coldest cloud, so that no small storm is dropped."""
        block, scene = _block(frame.grid), frame.scene
        infrared, radar = scene["ir107"][0, ..., 0], scene["vil"][0, ..., 0]
        celsius = np.where(is_infrared(infrared), infrared / np.float32(100), np.nan)
        coldest = -_block_maxima(-celsius, math.ceil(block / PIXEL_KM["ir107"]))
        panels = [
            Panel(f"10.7 µm, {name_time(frame.time)}", coldest, infrared_colours()),
            Panel(_result_title(frame), _block_maxima(frame.vil, block), vil_colours()),
        ]
        if with_observations:
            strongest = _block_maxima(np.where(has_radar(radar), radar, np.float32(np.nan)), block)
            panels.append(Panel("radar (white: missing)", strongest, vil_colours()))
        flashes = (np.array(np.nonzero(scene["lght"][0, ..., 0] > 0)) + 0.5) * PIXEL_KM["lght"] - 0.5
        is_filled = _block_maxima(frame.source == PixelSource.MODEL, block)
        caption, files = (frame.inputs.describe(), frame.inputs.files) if frame.inputs else ("", ())
        return cls(panels, flashes, is_filled, caption, files, frame.grid)


def lay_out(title: str, views: Sequence[View]) -> tuple[Figure, list[list[Axes]]]:
    """Return a figure with all but the overlays, and each view's axes: a column, or a row if there is only one view."""
    grid, count = views[0].grid, len(views[0].panels)
    rows, columns = (count, len(views)) if len(views) > 1 else (1, count)
    sides = np.array([len(grid.x), len(grid.y)])
    # A little room to spare makes sure that each block gets a dot.
    width, height = 1.13 * sides / max(sides) * max(max(sides) / _block(grid), _FEWEST_DOTS) / _DOTS_PER_INCH
    size = (max(width, 3.5) * columns + 1.5, max((height + 0.3) * rows, 2.5) + 0.8)
    figure = Figure(figsize=size, dpi=_DOTS_PER_INCH, layout="compressed")
    axes = figure.subplots(rows, columns, squeeze=False).T.reshape(len(views), -1)
    for view, own in zip(views, axes, strict=True):
        for axis, panel in zip(own, view.panels, strict=True):
            _draw_panel(axis, panel, grid)
        _draw_graticule(own[0], grid)
        own[0].set_xlabel(view.caption, fontsize=9)
    bar = figure.colorbar(
        vil_colours(), ax=axes, label="VIL in kg/m² (and its code)", extend="min", pad=0.01, aspect=30
    )
    bar.set_ticks(VIL_STEPS[:-1], labels=[f"{vil_to_kg_per_m2(code):.2g} ({code})" for code in VIL_STEPS[:-1]])
    outline = Line2D([], [], color=LINE_COLOURS["outline"])
    keys = {"lightning": Line2D([], [], **_LIGHTNING), "filled by the model": outline}
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=2, facecolor="0.7", edgecolor="none")
    figure.suptitle(title, parse_math=False)
    return figure, axes.tolist()


def show(axes: Sequence[Axes], view: View) -> None:
    """Put another view in place of the one for which the axes were laid out."""
    for axis, panel in zip(axes, view.panels, strict=True):
        axis.images[0].set_data(panel.image)
        axis.set_title(panel.title)
    axes[0].set_xlabel(view.caption, fontsize=9)


def draw_overlays(axes: Sequence[Axes], view: View) -> list[Artist]:
    """Mark lightning on the cloud tops, and outline what the model filled in. Returns what was drawn."""
    block = _block(view.grid)
    drawn: list[Artist] = [*axes[0].plot(*view.flashes[::-1], markersize=max(5 / block, 2), **_LIGHTNING)]
    is_filled = np.pad(view.is_filled, 1)
    if is_filled.any():
        # The padding lies in the map's margin, where the outline closes without hiding the outermost pixels.
        y, x = ((np.r_[-_MARGIN_DOTS, : side - 2, side] + 0.5) * block - 0.5 for side in is_filled.shape)
        style: dict[str, Any] = {"colors": LINE_COLOURS["outline"], "linewidths": 1, "antialiased": False}
        drawn.append(axes[1].contour(x, y, is_filled, [0.25], **style))
    return drawn


def _result_title(frame: FilledFrame) -> str:
    minutes = frame.minutes_since_radar
    titles = {
        Role.OBSERVED: "observed",
        Role.SUPPORT: "observed, and adapted on",
        Role.PREDICTED: "predicted, zero-shot" if np.isnan(minutes) else f"predicted, {minutes:.0f} min after radar",
        Role.MISSING: "missing: no radar and no infrared",
        Role.PARTLY_OBSERVED: "observed, with its holes filled",
    }
    return titles[frame.role]


def _block(grid: Grid) -> int:
    """Return the side of the square of radar pixels that is drawn as one."""
    return math.ceil(max(len(grid.x), len(grid.y)) / _MOST_DOTS)


def _block_maxima(image: NDArray[Any], block: int) -> NDArray[Any]:
    for axis in (1, 0):
        image = np.fmax.reduceat(image, np.arange(0, image.shape[axis], block), axis)
    return image


def _draw_panel(axis: Axes, panel: Panel, grid: Grid) -> None:
    east, north, margin = len(grid.x) - 0.5, len(grid.y) - 0.5, _MARGIN_DOTS * _block(grid)
    style: dict[str, Any] = {"cmap": panel.colours.cmap, "norm": panel.colours.norm, "interpolation": "nearest"}
    axis.imshow(panel.image, origin="lower", extent=(-0.5, east, -0.5, north), **style)
    axis.add_collection(LineCollection(borders(grid), colors=LINE_COLOURS["borders"], linewidths=0.6), autolim=False)
    axis.set(title=panel.title, xticks=[], yticks=[])
    axis.set(xlim=(-0.5 - margin, east + margin), ylim=(-0.5 - margin, north + margin))


def _draw_graticule(axis: Axes, grid: Grid) -> None:
    columns, rows = (np.unique(np.linspace(0, len(each) - 1, 50, dtype=int)) for each in (grid.x, grid.y))
    longitude, latitude = Grid(grid.x[columns], grid.y[rows], grid.projection).degrees()
    # Counted westwards, longitudes have no jump in the view of any GOES.
    westwards = (30 - longitude) % 360 - 30
    for degrees, name in ((westwards, _name_longitude), (latitude, _name_latitude)):
        levels = MaxNLocator(4, integer=True).tick_values(degrees.min(), degrees.max())
        style: dict[str, Any] = {"colors": LINE_COLOURS["graticule"], "linewidths": 0.6, "linestyles": "solid"}
        axis.clabel(axis.contour(columns, rows, degrees, levels, **style), fmt=name, fontsize=9)


def _name_longitude(westwards: float) -> str:
    return f"{westwards:g}°W" if 0 <= westwards <= 180 else f"{-westwards % 360:g}°E"


def _name_latitude(degrees: float) -> str:
    return f"{degrees:g}°N" if degrees >= 0 else f"{-degrees:g}°S"
