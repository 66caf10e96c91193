import numpy as np
import pytest

from sevir_tf.translator.gaps import Gap, plan_gaps


def radar(pattern):
    """A frame for each letter: whole (R), with a pixel (r) or half (h) missing, or all missing (-)."""
    missing = np.array([{"R": 0, "r": 1, "h": 50, "-": 100}[letter] for letter in pattern])
    return np.where(np.arange(100) < missing[:, None], 255, 30).reshape(-1, 10, 10, 1)


@pytest.mark.parametrize(
    ("pattern", "mode", "expected"),
    [
        ("RRRRRR", "auto", [([0, 1], 2, 6)]),
        ("RRrRRR", "auto", [([0, 1], 2, 6)]),
        ("hhhhhh", "auto", [([0, 1], 2, 6)]),
        ("RRR--R", "auto", [([1, 2], 3, 5)]),
        ("RRRhhR", "auto", [([1, 2], 3, 5)]),
        ("-R-RR-", "auto", [([], 0, 1), ([1], 2, 3), ([3, 4], 5, 6)]),
        ("------", "auto", [([], 0, 6)]),
        ("RRRRRR", "gaps", []),
        ("RRR--R", "after_support", [([0, 1], 2, 6)]),
        ("R-RRRR", "after_support", [([0], 1, 2), ([0, 2], 3, 6)]),
        ("RRR--R", "zero_shot", [([], 0, 6)]),
    ],
)
def test_each_gap_directly_follows_its_support(pattern, mode, expected):
    gaps = [Gap(support, range(start, stop)) for support, start, stop in expected]
    assert plan_gaps(radar(pattern), mode, n_support=2) == gaps
