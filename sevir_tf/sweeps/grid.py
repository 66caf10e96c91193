"""A grid file: base settings, variants, axes and seeds.

Settings of all stages share one namespace: `lr` is train's, and `pretrain.lr` and `evaluate.subset` are the others'.
`config` names recipe files, and `pretrain` alone switches that stage on or off.
"""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from sevir_tf.errors import UserError
from sevir_tf.settings.files import read_yaml

MAX_CELLS = 1000
STAGES = ("pretrain", "train", "evaluate")
_SECTIONS = (*STAGES, "variants", "axes", "seeds")

Values = dict[str, Any]

_RESERVED = {
    "seed": "List it under `seeds`, or give --seeds.",
    **dict.fromkeys(("logdir", "pretrain.logdir", "evaluate.model", "evaluate.output"), "Give sweep a --logdir."),
    **{
        prefix + name: f"Give sweep a --{name}."
        for prefix in ("", "pretrain.", "evaluate.")
        for name in ("sevir_data", "sevir_catalog")
    },
    **dict.fromkeys(("train_data", "evaluate.test_data"), "Give sweep a --sevir_data."),
    **{f"pretrain.{name}": f"Set train's {name}, which it follows." for name in ("width", "split", "split_seed")},
}


@dataclass(frozen=True)
class Grid:
    path: Path
    base: Values
    variants: dict[str, Values]
    """A grid without variants has one, whose name is empty."""
    axes: dict[str, list[Any]]
    seeds: Sequence[Any]
    overrides: Values

    @classmethod
    def read(cls, path: Path) -> Self:
        sections = read_yaml(path)
        try:
            return cls._from_sections(path, sections)
        except UserError as error:
            raise UserError(f"In {path}: {error}") from None

    @classmethod
    def _from_sections(cls, path: Path, sections: Values) -> Self:
        if not sections:
            raise UserError(f"There is no grid. Write some of: {', '.join(_SECTIONS)}.")
        for name in sorted(sections.keys() - set(_SECTIONS)):
            close = difflib.get_close_matches(name.lower(), _SECTIONS, n=1)
            advice = f"Did you mean {close[0]}?" if close else "Settings go under `train:`."
            raise UserError(f"A grid has no section {name}, only {', '.join(_SECTIONS)}. {advice}")
        base = _flatten({stage: sections[stage] for stage in STAGES if stage in sections})
        variants = {
            name: _flatten(_mapping(values, f"The variant {name}"))
            for name, values in _mapping(sections.get("variants"), "variants").items()
        }
        axes = _flatten(_mapping(sections.get("axes"), "axes"))
        axes = {name: _list(values, f"The axis {name}") for name, values in axes.items()}
        for name in (name for values in (axes, *variants.values()) for name in values):
            if name.startswith("evaluate."):
                raise UserError(f"{name} varies, but cells must be scored alike. Move it under `evaluate:`.")
        for variant, values in variants.items():
            if both := sorted(values.keys() & axes.keys()):
                raise UserError(f"The variant {variant} sets {both[0]}, which is an axis too. Remove one of them.")
        return cls(path, base, variants or {"": {}}, axes, _list(sections.get("seeds", [0]), "seeds"), {})

    def overridden(self, assignments: Sequence[str], seeds: Sequence[int]) -> Self:
        """With NAME=VALUE words from the command line. An axis takes NAME=VALUE,VALUE and keeps only those."""
        texts = {}
        for assignment in assignments:
            name, equals, text = assignment.partition("=")
            if not (name and equals):
                raise UserError(f"--set {assignment!r} is not NAME=VALUE. Write, for example, --set max_steps=100.")
            texts[name] = text
        texts = _flatten(texts)
        axes = {name: list(map(_value, text.split(","))) for name, text in texts.items() if name in self.axes}
        overrides = {name: _value(text) for name, text in texts.items() if name not in axes}
        return replace(self, axes=self.axes | axes, seeds=seeds or self.seeds, overrides=overrides)

    def check_size(self) -> None:
        cells = len(self.variants) * math.prod(map(len, self.axes.values())) * len(self.seeds)
        if cells > MAX_CELLS:
            raise UserError(f"{self.path} has {cells:,} cells, and the limit is {MAX_CELLS:,}. Divide the grid.")


def _flatten(values: Mapping[str, Any]) -> Values:
    """Give `pretrain: {lr: 1}` as `pretrain.lr`, and `train: {lr: 1}` or `train.lr` as `lr`."""
    pairs: list[tuple[str, Any]] = []
    for name, value in values.items():
        is_switch = name == "pretrain" and isinstance(value, str | list)
        if name not in STAGES or is_switch:
            pairs.append((name, value))
        else:
            section = _mapping(value, name)
            pairs += [(f"{name}.{key}", each) for key, each in section.items()] or [(name, "true")] * (
                name == "pretrain"
            )
    flat: Values = {}
    for name, value in ((name.removeprefix("train."), value) for name, value in pairs):
        if name in _RESERVED:
            raise UserError(f"{name} is set by the sweep. {_RESERVED[name]}")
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
