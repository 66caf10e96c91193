"""Vertically integrated liquid (VIL): SEVIR's codes from 0 to 254, and the kg/m² that they stand for."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_VIL = 254
"""The highest code that is a measurement."""
MISSING_VIL = 255
THRESHOLDS = (16, 74, 133, 160, 181, 219)
"""The VIL codes at which the official baselines are scored."""


def has_radar(codes: Any) -> Any:
    """Return, for an array or a tensor of VIL codes, where it holds a measurement and not 255, NaN or the like."""
    return (codes >= 0) & (codes <= MAX_VIL)


def vil_to_kg_per_m2(codes: ArrayLike) -> NDArray[np.float32]:
    """Convert VIL codes to kg/m².

    Args:
        codes: Whole or fractional codes from 0 to 254, of any shape. 255, NaN and masked values are missing.

    Returns:
        A float32 array of the same shape, with NaN where the code is missing. Codes up to 5 are 0 kg/m², 74 is 0.775
        and 133 is 3.53.
    """
    values = np.ma.asarray(codes, np.float32).filled(np.nan)
    values = np.where(has_radar(values), values, np.nan)
    mass = np.where(values <= 18, (values - 2) / 90.66, np.exp((values - 83.9) / 38.9))
    return np.where(values <= 5, np.float32(0), mass)


def kg_per_m2_to_vil(mass: ArrayLike) -> NDArray[np.uint8]:
    """Convert kg/m² to whole VIL codes, which is the unit that models take.

    Args:
        mass: Vertically integrated liquid in kg/m², of any shape. NaN, masked and negative values are missing.

    Returns:
        A uint8 array of the same shape, with 255 where the mass is missing. The code is linear in the mass up to 18
        and logarithmic above. Codes up to 5 become 0, and anything above 79 kg/m² becomes 254.
    """
    values = np.ma.asarray(mass, np.float32).filled(np.nan)
    linear = 90.66 * values + 2
    logarithmic = 38.9 * np.log(np.maximum(values, 0.19)) + 83.9  # The floor is code 19.
    codes = np.minimum(np.rint(np.where(linear < 18.5, linear, logarithmic)), MAX_VIL)
    codes = np.where(codes <= 5, 0, codes)
    return np.where(values >= 0, codes, MISSING_VIL).astype(np.uint8)
