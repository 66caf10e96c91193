import pytest

import sevir_tf
from tests.released import inputs


@pytest.fixture(scope="session")
def sighted():
    """A stored model that sees the last radar frame and takes no gradient step, so that it is quick to trace."""
    return sevir_tf.load(inputs.STORED / "recommended", xla="false")


@pytest.fixture(scope="session")
def waves():
    """An event's frames in float32, as a rectangle that is smaller than SEVIR's square. Do not change them."""
    frames = inputs.event(0)
    return {
        name: each[:, : each.shape[1] // 4, : each.shape[2] // 2].astype("float32") for name, each in frames.items()
    }
