"""The thesis's tables: their published figures, the settings that they were run with, and what cannot be repeated.

The figures are from the thesis's text, and None where our copy of it is illegible. The settings are from the scripts
in `old/results/final-draft` of irugina/meta-image-translation on GitHub, and from that code as it was in May 2021.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sevir_tf.data.channels import NORMALIZATIONS

CREDIT = 'Ileana Rugina, "Meta-Learning and Self-Supervised Pretraining for Few-shot Image Translation" (MIT, 2021)'
EVENTS = {"train": 9169, "validation": 1162, "test": 1148}
MAE_UNIT = NORMALIZATIONS["thesis"]["vil"][1]
"""The thesis gives errors in z-scores, each of which is this many VIL codes."""

AS_RUN = {
    "split": "random",
    "normalization": "thesis",
    "precision": "float32",
    "nepochs": 2,
    "validate_every": 250,
    "num_validation": EVENTS["validation"],
}
LEAK_FREE = {
    "split": "date",
    "normalization": "official",
    "query_norm": "support",
    "evaluate.split": None,
    "evaluate.protocol": "few_shot",
}
"""What our own protocol changes in that."""

DIFFERENCES = (
    "The thesis's split had no seed and needed visible images too, so ours draws other events.",
    "Its loader shrank the radar to the infrared's size and enlarged it again, so its truth was smoother than ours.",
    "Its code restarted Adam every epoch, never reshuffled, and validated with each event's own batch statistics.",
)
"""What no run of ours repeats, in any table."""
_DETACHED = (
    "The published adversarial runs cannot be repeated. Their code detached the generated image, so the adversarial "
    "term never trained the generator, and they are not GAN results. Here it does, as the thesis's equation 4.1 says."
)
_OF_MAE = (
    "The thesis's code did not clip predictions to VIL codes. It also divided MAML's validation error by the "
    "meta-batch size, and the thesis does not say whether its tables undo that."
)

_JOINT = {"batch_size": 80}
_MAML = {"meta_batch_size": 4, "query_norm": "query"}
_CONTINGENCY = ("csi74", "pod74", "sucr74", "csi133", "pod133", "sucr133")


@dataclass(frozen=True)
class Table:
    number: str
    scores: Sequence[str]
    rows: Mapping[str, Sequence[float | None]]
    """The published figures, by the labels of the cells in the table's grid."""
    settings: Mapping[str, Mapping[str, Any]]
    """What each variant of that grid adds to `AS_RUN`."""
    notes: Sequence[str] = ()

    @property
    def grid(self) -> str:
        """The name of the shipped grid."""
        return f"table_{self.number.replace('.', '_')}"


def _pretrained(epochs: int) -> dict[str, Any]:
    return _JOINT | {"pretrain.nepochs": epochs, "pretrain.decay_epochs": 40}


_JOINT_GANS = {f"joint GAN, lambda {weight}": _JOINT for weight in (100, 1000, 10000)}
_TABLES = (
    Table(
        "4.1",
        ["mae"],
        {
            "MAML, inner rate 1e-4": [0.35],
            "MAML, inner rate 1e-5": [0.35],
            "joint GAN, lambda 100": [0.39],
            "joint GAN, lambda 1000": [0.40],
            "joint GAN, lambda 10000": [None],
        },
        {"MAML, inner rate 1e-4": _MAML, "MAML, inner rate 1e-5": _MAML} | _JOINT_GANS,
        [_DETACHED, _OF_MAE, "Our copy of the table has 1e-4 for both inner rates. The second is 1e-5 in its text."],
    ),
    Table(
        "4.2",
        ["mae"],
        {
            "inner_lr=0.0001, lambda_l1=100": [0.31],
            "inner_lr=0.0001, lambda_l1=1000": [0.32],
            "inner_lr=0.0001, lambda_l1=10000": [0.29],
            "inner_lr=1e-05, lambda_l1=100": [0.32],
            "inner_lr=1e-05, lambda_l1=1000": [0.32],
            "inner_lr=1e-05, lambda_l1=10000": [0.32],
        },
        {"": _MAML},
        [_DETACHED, _OF_MAE],
    ),
    Table(
        "4.3",
        _CONTINGENCY,
        {"joint": [0.21, 0.23, 0.81, 0.27, 0.30, 0.79], "MAML": [None, None, 0.86, None, None, 0.98]},
        {"joint": _JOINT, "MAML": _MAML | {"meta_batch_size": 2, "validate_every": 500}},
    ),
    Table(
        "4.4",
        _CONTINGENCY,
        {
            "joint GAN, lambda 100": [0.29, 0.50, 0.56, 0.27, 0.30, 0.76],
            "joint GAN, lambda 1000": [0.29, 0.46, 0.58, 0.29, 0.35, 0.71],
            "joint GAN, lambda 10000": [0.29, 0.43, 0.64, 0.29, 0.33, 0.73],
        },
        _JOINT_GANS,
        [_DETACHED],
    ),
    Table(
        "4.5",
        _CONTINGENCY,
        {
            "inner_lr=0.0001, lambda_l1=100": [0.14, 0.16, 0.93, 0.24, 0.26, 0.90],
            "inner_lr=0.0001, lambda_l1=1000": [0.09, 0.09, 0.98, 0.20, 0.20, 0.99],
            "inner_lr=0.0001, lambda_l1=10000": [0.13, 0.21, 0.91, 0.21, 0.32, 0.87],
            "inner_lr=1e-05, lambda_l1=100": [0.19, 0.23, 0.87, 0.23, 0.27, 0.84],
            "inner_lr=1e-05, lambda_l1=1000": [0.17, 0.20, 0.90, 0.25, 0.29, 0.87],
            "inner_lr=1e-05, lambda_l1=10000": [0.12, 0.15, 0.93, 0.22, 0.26, 0.91],
        },
        {"": _MAML},
        [_DETACHED],
    ),
    Table(
        "5.1",
        _CONTINGENCY,
        {
            "noise": [0.30, 0.48, 0.58, 0.27, 0.29, 0.79],
            "blur": [0.28, 0.48, 0.55, 0.26, 0.27, 0.82],
            "crop": [0.27, 0.37, 0.67, 0.27, 0.30, 0.81],
            "time": [0.28, 0.47, 0.58, 0.26, 0.27, 0.84],
            "blur + crop": [0.28, 0.43, 0.61, 0.25, 0.27, 0.81],
            "noise + crop": [0.29, 0.43, 0.62, 0.27, 0.30, 0.77],
            "noise + time": [0.29, 0.51, 0.51, 0.28, 0.31, 0.76],
            "crop + time": [0.25, 0.32, 0.74, 0.29, 0.34, 0.73],
            "no pretraining": [0.21, 0.23, 0.81, 0.27, 0.30, 0.79],
        },
        {
            "noise": _pretrained(4),
            "blur": _pretrained(16),
            "crop": _pretrained(4),
            "time": _pretrained(4),
            "blur + crop": _pretrained(4),
            "noise + crop": _pretrained(12),
            "noise + time": _pretrained(4),
            "crop + time": _pretrained(16),
            "no pretraining": _JOINT,
        },
        [
            "The thesis used early checkpoints of its pretraining, and the scripts that trained these rows were not "
            "published. We take each row's epoch from the name of its evaluation script, and leave flips off."
        ],
    ),
)
TABLES = {table.number: table for table in _TABLES}
