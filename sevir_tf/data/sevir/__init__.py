"""The SEVIR archive (Veillette, Samsi and Mattioli, 2020): the facts of its format, and modules that read it."""

from datetime import datetime, timedelta

from sevir_tf.data.channels import FRAME_SECONDS
from sevir_tf.settings.base import OFFICIAL_TEST_DATE

SIZES = {"ir069": 192, "ir107": 192, "lght": 48, "vil": 384}
"""The number of pixels along each side. Every type covers the same square, with row 0 at its southern edge."""
INPUT_SIZE = SIZES["ir107"]

EVENT_FRAMES = 49
EVENT_SPAN = timedelta(seconds=EVENT_FRAMES * FRAME_SECONDS)
"""An event lasts four hours from its first frame to its last, and then five minutes for the last frame's lightning."""
FIRST_FRAME_SECONDS = -7200
"""The time of the first frame, counted from the event's `time_utc`, which is that of its middle frame."""
EVENT_METRES = 384_000
PROJECTION = "+proj=laea +lat_0=38 +lon_0=-98 +units=m +a=6370997.0 +ellps=sphere"

LAST_TRAINING_TIME = datetime.combine(OFFICIAL_TEST_DATE, datetime.min.time())
"""The official split: events after this UTC time are the test set."""

SIMULATED_MARK = "SIMULATED"
"""This word stands in the name of every simulated file, so the mark travels with each catalog row."""
