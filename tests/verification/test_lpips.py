import functools
import sys

import numpy as np
import pytest

import sevir_tf
from sevir_tf.errors import UserError
from sevir_tf.verification.lpips import load_network, lpips_sums
from tests.verification.samples import radar_pair


@pytest.fixture(autouse=True)
def fresh_network():
    yield
    load_network.cache_clear()


def test_without_the_package_the_install_command_is_given_before_any_work(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "lpips", None)
    with pytest.raises(UserError, match=r"pip install 'sevir-tf\[lpips\]'"):
        sevir_tf.evaluate(lambda support, query: None, sevir_data=tmp_path / "absent", lpips=True)


@pytest.mark.parametrize("flags", [{"report": False}, {"protocol": "holes"}])
def test_it_is_refused_where_there_are_no_spatial_scores(flags):
    with pytest.raises(UserError, match="--lpips is a spatial score"):
        sevir_tf.evaluate(lambda support, query: None, lpips=True, **flags)


@pytest.mark.slow
def test_it_is_the_package_s_distance_of_transposed_whole_codes_with_a_random_alexnet(monkeypatch):
    lpips, torch = pytest.importorskip("lpips"), pytest.importorskip("torch")
    monkeypatch.setattr(lpips, "LPIPS", functools.partial(lpips.LPIPS, pnet_rand=True))  # It then downloads nothing.
    torch.manual_seed(0)
    truth, prediction = (frames[0, :64, :96, 0] for frames in radar_pair(0, frames=1))
    truth[:8] = 255
    images = [lpips.im2tensor(np.dstack(3 * [np.floor(image * (truth != 255)).T])) for image in (truth, prediction)]
    expected = float(load_network()(*images))

    wrong, perfect = lpips_sums(truth, [prediction, truth])
    assert wrong == {"lpips_sum": pytest.approx(expected, rel=1e-4), "lpips_frames": 1}
    assert perfect["lpips_sum"] == pytest.approx(0, abs=1e-4 * expected)
    assert lpips_sums(np.full_like(truth, 255), [prediction]) == [{"lpips_sum": pytest.approx(0), "lpips_frames": 0}]
