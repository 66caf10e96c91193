"""What the settings of a stored run mean, by the `format_version` that it was begun with.

Defaults and recipes are free to change, because a stored run takes what it lacks from these tables.
"""

from collections.abc import Mapping
from typing import Any

FORMAT_VERSION = 2
CONFIG, SPLITS = "config.yaml", "splits.csv"
"""The files that every run folder has."""
RUN_FACTS = frozenset({"format_version", "command", "simulated"})
"""What a run's config.yaml holds beside its settings."""
LAST_STEP = "last_step"
"""A further fact, which format 1 did not record: the step at which the run ends."""

TRAINING_IN_FORMAT_1: dict[str, Any] = {
    "training_frames": "first",
    "test_date": "2019-06-01",
    "max_missing": 0,
    "shuffle_buffer": 32,
    "steps_per_epoch": None,
    "conventions": "thesis",
    "discriminator": "thesis",
    "vgg_weights": None,
    "normalization": "official",
}
"""Every setting that `train` has gained since, with the value under which it works as it did then."""

DEFAULTS_IN_FORMAT_1: dict[str, Any] = TRAINING_IN_FORMAT_1 | {
    "split": "date",
    "width": 32,
    "optimization": "maml",
    "loss_fn": "mae",
    "csi_weight": 0,
    "lr": 0.0002,
    "average_weights": False,
    "architecture": "thesis",
    "batch_norm": True,
    "last_radar": False,
    "batch_size": 20,
    "meta_batch_size": 2,
    "n_support": 10,
    "n_query": 10,
    "crop": None,
    "storm_sampling": 0,
    "inner_lr": 0.0001,
    "inner_steps": 1,
    "first_order": False,
    "query_norm": "support",
    "learn_inner_lr": False,
    "adapt_layers": "all",
    "adapt_discriminator": True,
    "lambda_l1": 100,
    "spectral_norm": False,
    "generator_updates": 1,
    "validate_every": 1000,
    "num_validation": 64,
    "best_by": "mae",
}
"""The defaults of `train` then, which hold for every cell of a sweep that was begun in that format."""

RECIPES_IN_FORMAT_1: dict[str, dict[str, Any]] = {
    "recommended": {
        "optimization": "joint",
        "loss_fn": "mae",
        "csi_weight": 1,
        "last_radar": True,
        "inner_lr": 0,
        "batch_norm": False,
        "average_weights": True,
        "lr": 1e-3,
        "best_by": "csi",
    },
    "official_mse": {
        "architecture": "official",
        "optimization": "joint",
        "loss_fn": "mse",
        "batch_size": 32,
        "lr": 1e-3,
    },
    "official_gan": {
        "architecture": "official",
        "optimization": "joint",
        "loss_fn": "gan+mae",
        "lambda_l1": 4754,
        "batch_size": 32,
        "lr": 2e-4,
    },
}
"""The shipped recipes that have changed since, so that the command that began a run still resumes it."""


def is_format_1(config: Mapping[str, Any]) -> bool:
    """Return whether `config` is the config.yaml of a run that was begun in format 1."""
    return str(config.get("format_version")) == "1"


def settings_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings in a recipe or a run's config.yaml, with those that its format did not record."""
    implied = TRAINING_IN_FORMAT_1 if is_format_1(config) and config.get("command") == "train" else {}
    return implied | {name: value for name, value in config.items() if name not in {*RUN_FACTS, LAST_STEP}}
