"""The shapes in which radar goes missing from a mosaic, for verification, training and simulation."""

import numpy as np
from numpy.typing import NDArray

from sevir_tf.settings.evaluation import HoleShape

_WEDGE_RADIANS = np.pi / 4
_WEDGE_REACH = 2.3
"""The length of a wedge, in radii. A site that is needed out to 100 km from its neighbours sees as far as 230 km."""


def draw_hole(
    rng: np.random.Generator, shape: HoleShape, rows: int, columns: int, radius_km: float = 100.0
) -> NDArray[np.bool_]:
    """Place a hole at random in a radar frame of 1 km pixels.

    Args:
        rng: Draws the hole's place and direction, which never depend on the weather.
        shape: "disc" is a site that is down, "wedge" a beam that is blocked over 45 degrees, and "coast" all that lies
            beyond a straight line, out of every site's range.
        rows: The height of the frame.
        columns: The width of the frame.
        radius_km: The radius of a disc. It also scales a wedge's length and the depth of what lies beyond a coast.

    Returns:
        (rows, columns) booleans, which are true where radar is missing.
    """
    sides = np.array([rows, columns])
    margin = np.minimum(radius_km, sides / 2)
    centre, heading = rng.uniform(margin, sides - margin), rng.uniform(0, 2 * np.pi)
    north, east = np.arange(rows)[:, None] + 0.5 - centre[0], np.arange(columns) + 0.5 - centre[1]
    if shape == "disc":
        return east**2 < radius_km**2 - north**2
    ahead = north * np.sin(heading) + east * np.cos(heading)
    if shape == "coast":
        return ahead > ahead.max() - 1.5 * radius_km
    # The site stands behind the centre, so that most of its wedge lies within the frame.
    ahead, aside = ahead + radius_km, north * np.cos(heading) - east * np.sin(heading)
    return (np.abs(np.arctan2(aside, ahead)) < _WEDGE_RADIANS / 2) & (np.hypot(ahead, aside) < _WEDGE_REACH * radius_km)
