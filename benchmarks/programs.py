"""What `write_programs` and `run_programs` agree on. It needs neither TensorFlow nor JAX."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class PeerTask(NamedTuple):
    """What PyTorch does with the thesis's networks, beside one of our recipes."""

    maml: bool
    adversarial: bool
    frames: int = 20
    size: int = 192


CASES = {
    "recommended": PeerTask(maml=False, adversarial=False, size=64),
    "thesis_joint_mae": PeerTask(maml=False, adversarial=False),
    "thesis_joint_gan": PeerTask(maml=False, adversarial=True),
    "thesis_maml_mae": PeerTask(maml=True, adversarial=False),
    "thesis_maml_gan": PeerTask(maml=True, adversarial=True),
}
PRECISIONS = ("mixed_bfloat16", "float32")


def sample(gradients: Iterable[ArrayLike]) -> NDArray[np.float32]:
    """Return one value in a hundred or so, which is enough to judge a gradient by."""
    return np.concatenate([np.ravel(each) for each in gradients])[::101]
