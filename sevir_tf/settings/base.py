"""The base of all settings, and the kinds of value that they share. Each field is a flag, a YAML key and a keyword."""

import contextlib
import difflib
import logging
import os
import typing
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from sevir_tf.errors import UserError
from sevir_tf.settings.recipe_files import PathLike, combine

logger = logging.getLogger(__name__)

_SWITCH = TypeAdapter(bool)


def _switch_as_text(value: object) -> str:
    """Spell every way of saying yes or no as "true" or "false"."""
    with contextlib.suppress(ValidationError):
        value = _SWITCH.validate_python(value)
    return str(value).lower()


def _whole_number(value: object) -> object:
    """Read text such as 1e4 as a number, which is then refused unless it is whole."""
    if isinstance(value, str) and "e" in value.lower():
        with contextlib.suppress(ValueError):
            return float(value)
    return value


PATH_AS_TEXT = BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value)
"""Lets any `os.PathLike` stand for a path, such as the archive that `fetch` or `ingest` returns."""
Location = Annotated[Path, PATH_AS_TEXT, AfterValidator(lambda path: Path(os.path.expanduser(path)).absolute())]  # noqa: PTH111
Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_whole_number)]
Seed = Annotated[int, Field(ge=0, lt=2**32), BeforeValidator(_whole_number)]
Rate = Annotated[float, Field(gt=0)]
Width = Annotated[int, Field(ge=2, le=256, multiple_of=2)]
CropSize = Annotated[int, Field(ge=16, multiple_of=16)]
Precision = Literal["auto", "float32", "mixed_bfloat16", "mixed_float16"]
Xla = Annotated[Literal["auto", "true", "false"], BeforeValidator(_switch_as_text)]
SplitMethod = Literal["date", "random"]
Fraction = Annotated[float, Field(ge=0, le=1)]

OFFICIAL_TEST_DATE = date(2019, 6, 1)
SPLIT_SETTINGS = ("split", "split_seed", "test_date", "max_missing")
"""These settings decide which events of an archive are in which set."""
UNUSED_BY_SPLIT = {"date": "split_seed", "random": "test_date"}


class Settings(BaseModel):
    """A group of settings. The docstring below each field is its help."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        validate_default=True,
        defer_build=True,
    )
    positional: ClassVar[str] = ""
    """The field, if any, that may be given on the command line without its flag."""
    heading: ClassVar[str] = ""
    """The heading under which --help lists the fields that a class adds."""

    @classmethod
    def of(cls, config: PathLike | Sequence[PathLike] | None = None, **flags: Any) -> Self:
        """Build the settings from `config`, which is one or more recipes by name or path, and `flags`, which win."""
        recipes = [config] if isinstance(config, str | os.PathLike) else config or []
        return cls.parse(combine(recipes, flags, cls.model_fields))

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Build the settings from values or their text, and report every mistake as a UserError."""
        single = (name for name, value in values.items() if isinstance(value, str | int | float | os.PathLike))
        as_lists = {name: [values[name]] for name in single if cls.takes_several(name)}
        try:
            settings = cls.model_validate({**values, **as_lists})
        except ValidationError as error:
            raise UserError("\n".join(cls._describe(problem) for problem in error.errors())) from None
        settings.model_fields_set.intersection_update(values)  # What a validator fills in was not given.
        return settings

    @classmethod
    def takes_several(cls, name: str) -> bool:
        """Return whether the setting `name` is a list of values."""
        return name in cls.model_fields and typing.get_origin(cls.model_fields[name].annotation) is tuple

    def is_changed(self, name: str) -> bool:
        """Return whether the setting `name` differs from its default."""
        return getattr(self, name) != type(self).model_fields[name].default

    def without_effect(self) -> dict[str, str]:
        """Return the settings that were changed from their default in vain, each with the setting that is to blame."""
        return {name: reason for name, reason in self._unused().items() if self.is_changed(name)}

    def warn_of_unused(self) -> None:
        """Log a warning for each setting that is `without_effect`."""
        for name, reason in self.without_effect().items():
            logger.warning("--%s has no effect with %s.", name, reason)

    def _unused(self) -> dict[str, str]:
        """Return the settings that nothing reads, changed or not, each with the setting that is to blame."""
        return {}

    @classmethod
    def _describe(cls, problem: Mapping[str, Any]) -> str:
        if isinstance(cause := problem.get("ctx", {}).get("error"), UserError):
            return str(cause)
        name = str(problem["loc"][0])
        if problem["type"] == "missing":
            return f"--{name} is required: {cls.model_fields[name].description}"
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name.lower().lstrip("-"), cls.model_fields, n=1)
            return f"There is no setting {name}. " + (f"Did you mean --{close[0]}?" if close else "See --help.")
        return f"--{name} is {problem['input']!r}. {problem['msg'].replace('Input', 'It', 1)}."


class ArchiveSettings(Settings):
    heading = "data"

    sevir_data: Location | None = None
    """The folder with CATALOG.csv and data/, or data/ itself."""
    sevir_catalog: Location | None = None
    """Another catalog than the folder's CATALOG.csv."""


class SplitSettings(ArchiveSettings):
    split: SplitMethod = "date"
    """A split at --test_date, or the thesis's random 80/10/10, whose parts overlap in time and place."""
    test_date: date = OFFICIAL_TEST_DATE
    """Events after the start of this day, in UTC, are the test set. The default is the official SEVIR split."""
    max_missing: Fraction = 0.0
    """Admit events whose radar lacks up to this share of its pixels, from 0 to 1. Those count in no loss or score."""
    split_seed: Seed = 0
    """Draws the random split. It is apart from --seed, so that runs of different seeds share their test events."""

    def _unused(self) -> dict[str, str]:
        return {UNUSED_BY_SPLIT[self.split]: f"--split {self.split}"}
