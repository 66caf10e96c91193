"""Finding and reading what `--config` names: a shipped recipe or preset, any YAML file, or a run's config.yaml."""

import os
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Any

from sevir_tf.errors import UserError
from sevir_tf.settings.files import read_yaml
from sevir_tf.settings.formats import CONFIG, RECIPES_IN_FORMAT_1, SPLITS, is_format_1, settings_of

PathLike = str | os.PathLike[str]

SHIPPED = {path.stem: path for path in sorted(Path(__file__).resolve().with_name("recipes").glob("*/*.yaml"))}
"""The recipes, presets and grids that come with the package, by name."""


def find_recipe(name: PathLike, folder: Path = Path()) -> Path:
    """Return the file `name`, taken from `folder` if it is relative, or else the shipped file of that name."""
    path = folder / os.path.expanduser(name)  # noqa: PTH111
    bare_name = os.fspath(name).removesuffix(".yaml")
    if path.exists() and not path.is_dir():
        return path
    if bare_name in SHIPPED:
        return SHIPPED[bare_name]
    if not Path(name).suffix:
        raise UserError(f"{name} is neither a YAML file nor a shipped recipe. Choose from {', '.join(SHIPPED)}.")
    return path


def combine(recipes: Iterable[PathLike], flags: Mapping[str, Any], known: Container[str]) -> dict[str, Any]:
    """Return the settings of some recipes and flags. A later recipe wins over an earlier one, and a flag over all.

    If they name a `logdir` that was begun in format 1, they mean what they meant then, and any of the `known` settings
    that they leave out is that run's own.
    """
    paths = [find_recipe(recipe) for recipe in recipes]
    values = {name: value for path in paths for name, value in _read_recipe(path).items()} | dict(flags)
    begun = {name: value for name, value in format_1_settings(values.get("logdir")).items() if name in known}
    return combine_as_in_format_1(paths, flags, begun) if begun else values


def combine_as_in_format_1(paths: Iterable[Path], flags: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` under some recipes and flags, with each shipped recipe as it was in format 1."""
    released = {SHIPPED[name]: content for name, content in RECIPES_IN_FORMAT_1.items()}
    values = dict(base)
    for path in paths:
        values |= released.get(path.resolve()) or _read_recipe(path)
    return values | dict(flags)


def _read_recipe(path: Path) -> dict[str, Any]:
    values = settings_of(read_yaml(path))
    if path.name == CONFIG and path.with_name(SPLITS).exists():  # It lies in its run, which may have been moved.
        values["logdir"] = path.parent
    return values


def format_1_settings(logdir: object) -> dict[str, Any]:
    """Return a format 1 run's settings but for its paths and its length, or nothing for any other folder."""
    if not isinstance(logdir, str | os.PathLike):
        return {}
    path = Path(os.path.expanduser(logdir), CONFIG)  # noqa: PTH111
    config = read_yaml(path) if path.is_file() else {}
    if not is_format_1(config):
        return {}
    left_to_the_command = ("sevir_data", "sevir_catalog", "train_data", "nepochs", "max_steps", "decay_epochs")
    return {name: value for name, value in settings_of(config).items() if name not in left_to_the_command}
