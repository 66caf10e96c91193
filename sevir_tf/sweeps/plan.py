"""A sweep's plan: what its grid file and its command line ask for.

The settings of all stages share one namespace: `lr` is train's, and `pretrain.lr` and `evaluate.subset` are the other
two's. `config` names recipes, and `pretrain` alone switches that stage on or off.
"""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from sevir_tf.errors import UserError
from sevir_tf.settings.base import SPLIT_SETTINGS
from sevir_tf.settings.files import read_yaml
from sevir_tf.sweeps.thesis_tables import AS_RUN, LEAK_FREE, TABLES, Table

Values = dict[str, Any]

SHARED_WITH_PRETRAINING = ("width", "normalization", *SPLIT_SETTINGS)
"""The settings that a cell's pretraining takes from its training."""

_STAGES = ("pretrain", "train", "evaluate")
_SECTIONS = (*_STAGES, "variants", "axes", "seeds", "thesis_table")
_SET_BY_THE_SWEEP = {
    "seed": "List it under `seeds`, or give --seeds.",
    **dict.fromkeys(("logdir", "pretrain.logdir", "evaluate.model", "evaluate.output"), "Give sweep a --logdir."),
    **dict.fromkeys(("sevir_data", "train_data", "test_data"), "Give sweep a --sevir_data."),
    "sevir_catalog": "Give sweep a --sevir_catalog.",
    **{f"pretrain.{name}": f"Set train's {name}, which it follows." for name in SHARED_WITH_PRETRAINING},
}


@dataclass(frozen=True)
class Plan:
    path: Path
    base: Values
    variants: dict[str, Values]
    """A file without variants has one, whose name is empty."""
    axes: dict[str, list[Any]]
    seeds: Sequence[Any]
    table: Table | None
    """The table of the thesis that the grid is for, if any."""
    overrides: Values = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a grid file. Its structure is checked here, and its settings when its cells are made."""
        sections = read_yaml(path)
        if not sections:
            raise UserError(f"There is no grid in {path}. Write some of: {', '.join(_SECTIONS)}.")
        if unknown := [name for name in sections if name not in _SECTIONS]:
            close = difflib.get_close_matches(unknown[0].lower(), _SECTIONS, n=1)
            advice = f"Did you mean {close[0]}?" if close else "Settings go under `train:`."
            raise UserError(f"{path} has a section {unknown[0]}, and a grid has only {', '.join(_SECTIONS)}. {advice}")
        base = _flatten({stage: sections[stage] for stage in _STAGES if stage in sections})
        variants = _mapping(sections.get("variants"), "variants") or {"": {}}
        variants = {name: _flatten(_mapping(values, f"The variant {name}")) for name, values in variants.items()}
        axes = _flatten(_mapping(sections.get("axes"), "axes"))
        axes = {name: _list(values, f"The axis {name}") for name, values in axes.items()}
        for variant, values in variants.items():
            if scoring := [name for name in values | axes if name.startswith("evaluate.")]:
                raise UserError(f"{scoring[0]} varies, but cells must be scored alike. Move it under `evaluate:`.")
            if both := [name for name in values if name in axes]:
                raise UserError(f"The variant {variant} sets {both[0]}, which is an axis too. Remove one of them.")
        table = TABLES.get(str(sections.get("thesis_table")))
        if sections.get("thesis_table") and not table:
            raise UserError(f"thesis_table is {sections['thesis_table']!r}. Choose from {', '.join(TABLES)}.")
        return cls(path, base, variants, axes, _list(sections.get("seeds", [0]), "seeds"), table)

    def as_the_thesis_ran(self, variant: str) -> Values:
        """Return the settings that the thesis's table adds to a variant. The grid's own win over them."""
        return {**AS_RUN, **self.table.settings.get(variant, {})} if self.table else {}

    def leak_free(self) -> Self:
        """Return the same table under our own protocol, which no other setting can undo."""
        if not self.table:
            raise UserError(f"--leak_free is for the thesis's tables, and {self.path} is none. Leave it out.")
        return replace(self, overrides=self.overrides | LEAK_FREE)

    def overridden(self, assignments: Sequence[str], seeds: Sequence[int]) -> Self:
        """Apply NAME=VALUE words and other seeds, if any. An axis takes NAME=VALUE,VALUE in place of its values."""
        texts = {}
        for assignment in assignments:
            name, equals, text = assignment.partition("=")
            if not (name and equals):
                raise UserError(f"--set {assignment!r} is not NAME=VALUE. Write, for example, --set max_steps=100.")
            texts[name] = text
        texts = _flatten(texts)
        axes = {name: list(map(_value, text.split(","))) for name, text in texts.items() if name in self.axes}
        overrides = {name: _value(text) for name, text in texts.items() if name not in axes}
        for name, value in overrides.items():
            if name.endswith("config") and value and Path(value).is_file():  # It was typed here, not beside the grid.
                overrides[name] = str(Path(value).absolute())
        return replace(self, axes=self.axes | axes, seeds=seeds or self.seeds, overrides=overrides)


def _flatten(values: Mapping[str, Any]) -> Values:
    """Spell `pretrain: {lr: 1}` as `pretrain.lr`, and both `train: {lr: 1}` and `train.lr` as `lr`."""
    pairs: list[tuple[str, Any]] = []
    for name, value in values.items():
        if name == "pretrain" and value in (None, {}):  # An empty section pretrains with the defaults.
            pairs.append((name, "true"))
        elif name in ("train", "evaluate") or (name == "pretrain" and isinstance(value, dict)):
            pairs += [(f"{name}.{key}".removeprefix("train."), each) for key, each in _mapping(value, name).items()]
        else:
            pairs.append((name.removeprefix("train."), value))
    flat: Values = {}
    for name, value in pairs:
        is_archive = name.endswith(("_data", "_catalog"))  # Whichever stage it is given for.
        if remedy := _SET_BY_THE_SWEEP.get(name.rpartition(".")[2] if is_archive else name):
            raise UserError(f"{name} is set by the sweep. {remedy}")
        if name in flat:
            raise UserError(f"{name} is given twice. Remove one.")
        flat[name] = value
    return flat


def _mapping(value: Any, subject: str) -> Values:
    if not isinstance(value, dict | None):
        raise UserError(f"{subject} is {value!r}. Write `name: value` lines under it.")
    return {str(name): each for name, each in (value or {}).items()}


def _list(value: Any, subject: str) -> list[Any]:
    if not isinstance(value, list) or not value or any(isinstance(each, list | dict) for each in value):
        raise UserError(f"{subject} is {value!r}. Give a list of values, such as [1, 2].")
    return value


def _value(text: str) -> str | None:
    return None if text in ("", "null") else text
