"""Radar extrapolation by the defaults of pysteps."""

import numpy as np
import xarray as xr
from pysteps import extrapolation, motion

from benchmarks.measure import best_seconds


def by_pysteps(support: np.ndarray, count: int) -> np.ndarray:
    """Move the last of the (frames, height, width) `support` on by `count` steps, along Lucas-Kanade's motion."""
    moving = motion.get_method("LK")(
        xr.Dataset({"vil": (("time", "y", "x"), support[-3:])}, attrs={"precip_var": "vil"})
    )
    velocity = np.stack([moving.velocity_x, moving.velocity_y])
    return extrapolation.get_method("semilagrangian")(support[-1], velocity, count, outval=0.0)


def seconds(path: str, count: int) -> float:
    support = np.load(path)
    return best_seconds(lambda: by_pysteps(support, count))
