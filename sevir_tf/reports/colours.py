"""The colours in which radar and cloud tops are drawn."""

from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize
from numpy.typing import NDArray

VIL_STEPS = (16, 31, 59, 74, 100, 133, 160, 181, 219, 255)
_VIL_COLOURS = ("#4d4d4d", "#28be28", "#199619", "#0a690a", "#0a4b0a", "#f5f500", "#edac00", "#f06e00", "#a00000")


def vil_colours() -> ScalarMappable:
    """Return SEVIR's customary steps and colours for VIL codes. Missing pixels (255) are white."""
    colours = ListedColormap([*_VIL_COLOURS[1:], "#e700ff"]).with_extremes(
        under=_VIL_COLOURS[0], over="white", bad="white"
    )
    return ScalarMappable(BoundaryNorm(VIL_STEPS, colours.N), colours)


def infrared_colours() -> ScalarMappable:
    """Return the colours for cloud tops in °C. Cold, high cloud is white."""
    return ScalarMappable(Normalize(-75, 30), "gray_r")


def panel(ir107: NDArray[Any], *radars: NDArray[Any]) -> NDArray[np.uint8]:
    """Put one frame's cloud tops and radar images side by side, north up, as (height, width * images, 3) bytes."""
    clouds = infrared_colours().to_rgba(ir107[..., 0].repeat(2, 0).repeat(2, 1) / 100, bytes=True)
    images = [clouds, *(vil_colours().to_rgba(radar[..., 0], bytes=True) for radar in radars)]
    return np.concatenate(images, axis=1)[::-1, :, :3]
