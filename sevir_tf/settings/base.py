"""Groups of settings that several commands share. Each field is a flag and a key of a YAML file."""

import difflib
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from sevir_tf.errors import UserError

DEFAULT_EPOCHS = 40
RUN_FACTS = frozenset({"format_version", "command", "simulated"})
"""What a run's config.yaml holds beside its settings. A --config may have them, so that such a file can be one."""

Location = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)).absolute())]  # noqa: PTH111
Count = Annotated[int, Field(ge=1, le=10**9)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Rate = Annotated[float, Field(gt=0)]
Width = Annotated[int, Field(ge=2, le=256, multiple_of=2)]
Precision = Literal["auto", "float32", "mixed_bfloat16", "mixed_float16"]
Xla = Annotated[Literal["auto", "true", "false"], BeforeValidator(lambda value: str(value).lower())]
SplitMethod = Literal["date", "random"]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, validate_default=True
    )
    positional: ClassVar[str] = ""
    """The field, if any, that may be given on the command line without its flag."""

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Build the settings from values or their text, and report every mistake as a UserError."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise UserError("\n".join(cls._describe(problem) for problem in error.errors())) from None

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
    sevir_data: Location | None = None
    """The folder with CATALOG.csv and data/, or data/ itself."""
    sevir_catalog: Location | None = None
    """Another catalog than the folder's CATALOG.csv."""


class SplitSettings(ArchiveSettings):
    split: SplitMethod = "date"
    """The official split at 2019-06-01, or the thesis's random 80/10/10, whose parts overlap in time and place."""
    split_seed: Seed = 0
    """Draws the random split. It is apart from --seed, so that runs of different seeds share their test events."""


class RunSettings(SplitSettings):
    """What training and pretraining have in common."""

    logdir: Location
    """The run's folder. The same command on the same folder resumes."""
    nepochs: Count | None = None
    """Stop after this many passes over the training data. Without --max_steps either, 40."""
    max_steps: Count | None = None
    """Stop after this many outer steps, if that comes first."""
    num_train: Count | None = None
    """Use only this many training events, spread evenly over the archive."""
    width: Width = 32
    """Channels of the generator's first block."""
    seed: Seed = 0
    """Draws the initial weights, the order of the data, crops and augmentations."""
    precision: Precision = "auto"
    """auto is the fastest format that the GPU or CPU has in hardware. Weights and statistics are always float32."""
    xla: Xla = "auto"
    """auto compiles the whole step on a GPU, and on a CPU only what lies between oneDNN's convolutions."""
    log_every: Count = 10
    """Steps between rows of metrics.csv."""
    checkpoint_every: Count = 200
    """Steps between checkpoints."""

    def last_step(self, steps_per_epoch: float) -> int:
        epochs = self.nepochs or (math.inf if self.max_steps else DEFAULT_EPOCHS)
        return math.ceil(round(min(epochs * steps_per_epoch, self.max_steps or math.inf), 6))
