"""Filled frames as pictures: a sheet of a few frames, or an animation of all."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import GifImagePlugin, Image, ImageColor

from sevir_tf.reports.colours import VIL_STEPS, vil_colours
from sevir_tf.reports.maps import LINE_COLOURS, View, draw_overlays, lay_out, show
from sevir_tf.translator.filled import FilledFrame, Heading

SHEET_FRAMES = 4
FRAME_MILLISECONDS = 200
_GIF_TRAILER = b";"


def write_sheet(path: Path, heading: Heading, frames: Iterable[FilledFrame]) -> None:
    """Write `draw_sheet`'s figure as a PNG file, whose description names the files that its frames came from."""
    title, views = _sheet_views(heading, frames)
    files = " ".join(name for view in views for name in view.files)
    _draw(title, views).savefig(path, format="png", metadata={"Title": title, "Description": files or None})


def draw_sheet(heading: Heading, frames: Iterable[FilledFrame]) -> Figure:
    """Draw a column for each of a few frames."""
    return _draw(*_sheet_views(heading, frames))


def write_animation(path: Path, heading: Heading, frames: Iterable[FilledFrame]) -> None:
    """Write every frame to a GIF file, one at a time. `Image.save` would first gather them all."""
    palette = _palette()
    with path.open("wb") as file:
        for number, picture in enumerate(_pictures(heading, frames)):
            indexed = picture.quantize(palette=palette, dither=Image.Dither.NONE)
            if not number:
                file.writelines(GifImagePlugin.getheader(indexed, info={"loop": 0})[0])
            file.writelines(GifImagePlugin.getdata(indexed, duration=FRAME_MILLISECONDS))
        file.write(_GIF_TRAILER)


def _sheet_views(heading: Heading, frames: Iterable[FilledFrame]) -> tuple[str, list[View]]:
    """Choose the frame before the first gap, and frames spread over all gaps.

    Of frames that come one at a time, the gaps are not known beforehand, so the choice is spread over all.
    """
    gaps = [number for number, each in enumerate(frames) if not each.observed.all()] if isinstance(frames, list) else []
    candidates = gaps or list(range(heading.frame_count))
    before = [candidates[0] - 1] if candidates[0] else []
    spread = np.linspace(0, len(candidates) - 1, SHEET_FRAMES - len(before)).round().astype(int)
    chosen, views = {*before, *(candidates[position] for position in spread)}, []
    for number, frame in enumerate(frames):
        if number in chosen:
            title = heading.title(frame)
            views.append(View.of(frame, heading.with_observations))
    return title, views


def _draw(title: str, views: list[View]) -> Figure:
    figure, columns = lay_out(title, views)
    for view, axes in zip(views, columns, strict=True):
        draw_overlays(axes, view)
    return figure


def _pictures(heading: Heading, frames: Iterable[FilledFrame]) -> Iterator[Image.Image]:
    """Yield each frame. The figure is laid out once, so that nothing moves but the weather."""
    for number, frame in enumerate(frames):
        view = View.of(frame, heading.with_observations)
        if not number:
            figure, (axes,) = lay_out(heading.title(frame), [view])
            canvas: Any = FigureCanvasAgg(figure)
            canvas.draw()
            figure.set_layout_engine("none")
        show(axes, view)
        overlays = draw_overlays(axes, view)
        canvas.draw()
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        for overlay in overlays:
            overlay.remove()


def _palette() -> Image.Image:
    """Return one palette for all frames, with the VIL colours exact. One fitted to each frame would shift them."""
    vil = vil_colours().to_rgba(np.array([0, *VIL_STEPS]), bytes=True)[:, :3].tolist()
    greys = [[level] * 3 for level in range(0, 252, 4) if abs(level - vil[0][0]) > 4]
    marks = map(ImageColor.getrgb, LINE_COLOURS.values())
    palette = Image.new("P", (1, 1))
    palette.putpalette([channel for colour in (*vil, *greys, *marks) for channel in colour])
    return palette
