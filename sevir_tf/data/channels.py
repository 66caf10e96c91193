"""The four kinds of image that every source delivers, in SEVIR's names and stored units."""

from typing import Any

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
"""Frames by image type, each (frames, height, width, 1) in stored units, with row 0 in the south."""

SATELLITE_TYPES = ("ir069", "ir107", "lght")
"""The network's inputs, in channel order: infrared at 6.9 and 10.7 µm, and lightning."""
IMAGE_TYPES = (*SATELLITE_TYPES, "vil")

PIXEL_KM = {"ir069": 2, "ir107": 2, "lght": 8, "vil": 1}
"""The side of a pixel. All types of one frame cover the same ground, so their sizes follow from this."""
DTYPES = {"ir069": "int16", "ir107": "int16", "lght": "int16", "vil": "uint8"}
"""The number types of the stored units, which are 0.01 °C, flashes in a pixel, and VIL codes."""
FRAME_SECONDS = 300
"""The time from one frame to the next."""

INFRARED_RANGE = (-12_000, 8_000)
"""From -120 to 80 °C. A value outside this range is missing, as is the fill value."""
MISSING_INFRARED, MISSING_LIGHTNING = -32_768, -1

Z_SCORES = {
    "ir069": (-3683.58, 1174.68),
    "ir107": (-1552.80, 2562.43),
    "lght": (0.02990, 0.60517),
    "vil": (33.44, 47.54),
}
"""The (shift, scale) with which the official SEVIR baselines normalise each type."""
NORMALIZATIONS = {
    "official": Z_SCORES,
    "thesis": {
        "ir069": (-3640.35706, 1178.85038),
        "ir107": (-1438.16570, 2590.19927),
        "lght": (0.0309813984, 0.513092746),
        "vil": (18.8870760, 36.6931761),
    },
}
"""The choices of --normalization. The thesis's constants are those of its code, irugina/meta-image-translation."""


def is_infrared(values: Any) -> Any:
    """Return, for an array or a tensor in 0.01 °C, where it holds a measurement and not a fill value or NaN."""
    return (values >= INFRARED_RANGE[0]) & (values <= INFRARED_RANGE[1])


def is_flash_count(values: Any) -> Any:
    """Return, for an array or a tensor of lightning, where it holds a count and not a fill value or NaN."""
    return (values >= 0) & (values <= 2**15)
