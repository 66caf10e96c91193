import numpy as np
import pytest

from sevir_tf.translator.gaps import Gap, name_frames, plan_gaps, withhold


def observed(pattern):
    """A frame for each letter: whole (R), with a pixel (r) or half (h) missing, or all missing (-)."""
    missing = np.array([{"R": 0, "r": 1, "h": 50, "-": 100}[letter] for letter in pattern])
    return (np.arange(100) >= missing[:, None]).reshape(-1, 10, 10, 1)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("RRRRRR", []),
        ("RRrRRR", [([1, 2], 2, 3)]),
        ("hhh", [([0], 0, 1), ([0, 1], 1, 2), ([1, 2], 2, 3)]),
        ("RRR--R", [([1, 2], 3, 5)]),
        ("RRh--R", [([1, 2], 2, 5)]),
        ("-R-RR-", [([], 0, 1), ([1], 2, 3), ([3, 4], 5, 6)]),
        ("------", [([], 0, 6)]),
    ],
)
def test_every_incomplete_frame_is_in_a_gap_whose_support_is_no_later(pattern, expected):
    gaps = [Gap(support, range(start, stop)) for support, start, stop in expected]
    assert plan_gaps(observed(pattern), n_support=2) == gaps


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
