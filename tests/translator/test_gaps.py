import numpy as np
import pytest

from sevir_tf.translator.filled import name_frames
from sevir_tf.translator.gaps import choose_support, withhold


def observed(pattern):
    """A frame for each letter: whole (R), with a pixel (r) or half (h) missing, only a corner (c), or none (-)."""
    missing = np.array([{"R": 0, "r": 1, "h": 50, "c": 95, "-": 100}[letter] for letter in pattern])
    return (np.arange(100) >= missing[:, None]).reshape(-1, 10, 10, 1)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("RRRr", [1, 2, 3]),
        ("h", [0]),
        ("RRRh--", [1, 2, 3]),
        ("-R-R-", [1, 3]),
        ("---", []),
        ("RRRcccc", [1, 2, 6]),
        ("Rcccc-", [0, 3, 4]),
        ("RRRcch", [1, 2, 5]),
        ("ccccc", [2, 3, 4]),
        ("RRR" + 48 * "-", [0, 1, 2]),
        ("RRR" + 49 * "-", []),
        ("RRR" + 47 * "-" + "h", [2, 50]),
    ],
)
def test_the_support_is_the_latest_radar_that_is_not_too_old_and_a_corner_gives_way_first(pattern, expected):
    coverage = observed(pattern).mean(axis=(1, 2, 3))
    assert choose_support(5 * np.arange(len(pattern)), coverage, n_support=3) == expected


@pytest.mark.parametrize(
    ("pattern", "mode", "kept"),
    [
        ("RRRRRR", "gaps", "RRRRRR"),
        ("RrRh-R", "gaps", "RrRh-R"),
        ("RRRRRR", "auto", "RR----"),
        ("RRRRrR", "auto", "RRRRrR"),
        ("R-hRRR", "after_support", "R-h---"),
        ("RRR--R", "zero_shot", "------"),
    ],
)
def test_radar_is_withheld_only_when_asked(pattern, mode, kept):
    np.testing.assert_array_equal(withhold(observed(pattern), mode, n_support=2), observed(kept))


def test_frames_are_named_in_spans():
    assert [name_frames(frames) for frames in ([4], [3, 4, 5, 9, 11, 12])] == ["frame 4", "frames 3 to 5, 9, 11 to 12"]
