import numpy as np
import pytest

from sevir_tf.data.channels import IMAGE_TYPES, PIXEL_KM
from sevir_tf.data.episodes import EpisodeShape
from sevir_tf.data.outages import draw_outage
from sevir_tf.data.scene import Scene
from sevir_tf.data.source import Source

FRAMES = 49


class Numbered(Source):
    """Each image holds the number of its frame."""

    size = 192

    def __init__(self):
        self.radar_frames = []

    def read(self, event, frames, crop=None, types=IMAGE_TYPES):
        self.radar_frames += [frames] if "vil" in types else []
        images = {}
        for name in types:
            side = 2 * self.size // PIXEL_KM[name]
            images[name] = np.tile(np.array(frames, np.uint8)[:, None, None, None], (1, side, side, 1))
        return Scene("numbered", images)

    def check(self, events, types=IMAGE_TYPES):
        pass


@pytest.fixture(scope="module")
def drawn():
    source = Numbered()
    outages = [draw_outage(np.random.default_rng(n), source, None, EpisodeShape(3, 3), FRAMES) for n in range(100)]
    return outages, np.array(source.radar_frames)


def test_outages_start_anywhere_and_last_up_to_three_hours(drawn):
    _, frames = drawn
    last, leads = frames[:, 2], frames[:, 3:] - frames[:, 2:3]
    assert last.min() < 3 < 45 < last.max() < FRAMES - 1
    assert leads.min() == 0
    assert 30 < leads.max() <= 36


def test_support_sets_have_every_length(drawn):
    assert {int((each["support"]["vil"] < 255).any((1, 2, 3)).sum()) for each in drawn[0]} == {0, 1, 2, 3}


def test_a_hole_is_asked_for_and_never_shown(drawn):
    holed = [each for each in drawn[0] if (each["query"]["vil"][0] == 255).any()]
    assert len(holed) > 10
    for each in holed:
        assert each["query"]["minutes"][0] == 0
        np.testing.assert_array_equal(each["query"]["vil"][0] < 255, each["support"]["vil"][-1] == 255)


def test_lightning_goes_missing_before_some_outages_and_during_others(drawn):
    lost = [[bool(np.isnan(each[part]["lght"][0]).all()) for part in ("support", "query")] for each in drawn[0]]
    assert set(map(tuple, lost)) == {(False, False), (False, True), (True, True)}
