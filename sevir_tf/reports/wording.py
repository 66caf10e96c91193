"""Names, numbers and verdicts as the report words them."""

import math
import re
from typing import NamedTuple

SYSTEM_NAMES = {"adapted": "Adapted", "zero_shot": "Zero-shot", "persistence": "Persistence"}
_ERRORS = ("mae", "mse")


def score_name(score: str) -> str:
    """csi74 is "CSI 74", and fss74_16km is "FSS 74, 16 km"."""
    name = re.sub(r"(?<=[A-Z])(?=\d)", " ", score.upper())
    return re.sub(r"_(\d+)KM", r", \1 km", name).replace("SSIM", "MS-SSIM")


def number(value: float, score: str, signed: bool = False) -> str:
    if math.isnan(value):
        return "n/a"
    digits = {"mae": 2, "mse": 1}.get(score, 3)
    return f"{value:{'+' if signed else ''}z.{digits}f}".replace("-", "\N{MINUS SIGN}")


class Estimate(NamedTuple):
    """A score, or with a `baseline` its difference from that system's. NaN limits mean no interval."""

    score: str
    baseline: str
    value: float
    low: float
    high: float

    @property
    def text(self) -> str:
        return number(self.value, self.score, signed=bool(self.baseline))

    @property
    def interval(self) -> str:
        limits = (number(limit, self.score, signed=bool(self.baseline)) for limit in (self.low, self.high))
        return "" if math.isnan(self.low) else " to ".join(limits)

    @property
    def verdict(self) -> str:
        """better or worse where a difference's interval lies on one side of zero, and else empty."""
        if not self.baseline or not (self.low > 0 or self.high < 0):
            return ""
        if self.text == number(0, self.score, signed=True):  # Too small to show, and so to matter.
            return ""
        return "better" if (self.low > 0) != (self.score in _ERRORS) else "worse"
