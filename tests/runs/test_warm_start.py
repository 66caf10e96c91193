import pytest

from sevir_tf.errors import UserError
from sevir_tf.runs.warm_start import find_warm_start
from sevir_tf.settings.training import TrainSettings
from sevir_tf.training.datasets import open_dataset
from tests.released.inputs import STORED


@pytest.fixture
def warm_start(storms, tmp_path):
    def find(**flags):
        settings = TrainSettings.of(sevir_data=storms, logdir=tmp_path, optimization="joint", width=2, **flags)
        return find_warm_start(settings, open_dataset(settings).chosen)

    return find


def test_the_normalization_is_the_official_one_unless_the_thesis_is_named(warm_start):
    assert warm_start().z_scores["vil"] == (33.44, 47.54)
    assert warm_start(normalization="thesis").z_scores["vil"] == pytest.approx((18.89, 36.69), abs=0.01)


@pytest.mark.parametrize("weights", [{"encoder": STORED / "pretraining"}, {"model": STORED / "maml"}])
def test_weights_of_another_normalization_are_refused(warm_start, weights):
    with pytest.raises(UserError, match="Give --normalization official"):
        warm_start(normalization="thesis", **weights)
