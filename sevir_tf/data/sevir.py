"""Facts of the SEVIR format (Veillette, Samsi and Mattioli, 2020)."""

from datetime import datetime

SATELLITE_TYPES = ("ir069", "ir107", "lght")
"""The network's inputs, in channel order."""
IMAGE_TYPES = (*SATELLITE_TYPES, "vil")

SIZES = {"ir069": 192, "ir107": 192, "lght": 48, "vil": 384}
"""Pixels along each side. Every type covers the same square, with row 0 at its southern edge."""
INPUT_SIZE = SIZES["ir107"]
DTYPES = {"ir069": "int16", "ir107": "int16", "lght": "int16", "vil": "uint8"}
"""Of frames in stored units: 0.01 °C, flashes per pixel, VIL codes."""

EVENT_FRAMES = 49
FRAME_SECONDS = 300
FIRST_FRAME_SECONDS = -7200
"""From an event's `time_utc`, which is its middle frame."""
EVENT_METRES = 384_000
PROJECTION = "+proj=laea +lat_0=38 +lon_0=-98 +units=m +a=6370997.0 +ellps=sphere"

MAX_VIL = 254
"""The highest code that is a measurement."""
MISSING_VIL = 255
INFRARED_RANGE = (-12_000, 8_000)
"""-120 to 80 °C. Anything outside is missing, including the fill value -32768."""
THRESHOLDS = (16, 74, 133, 160, 181, 219)
"""The VIL codes at which the official baselines are scored."""

Z_SCORES = {
    "ir069": (-3683.58, 1174.68),
    "ir107": (-1552.80, 2562.43),
    "lght": (0.02990, 0.60517),
    "vil": (33.44, 47.54),
}
"""The official (shift, scale) of each type."""

LAST_TRAINING_TIME = datetime(2019, 6, 1)
"""The official split: events after this UTC time are the test set."""

SIMULATED_MARK = "SIMULATED"
"""Stands in the name of every simulated file, so the mark travels with each catalog row."""
