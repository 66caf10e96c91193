"""From a plan to its cells, each with the checked settings of every stage."""

import contextlib
import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sevir_tf.errors import UserError
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.warm_start import with_model_settings
from sevir_tf.settings.base import SPLIT_SETTINGS, ArchiveSettings, Settings
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.settings.formats import CONFIG, DEFAULTS_IN_FORMAT_1
from sevir_tf.settings.model import NetworkSettings
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.recipe_files import combine, combine_as_in_format_1, find_recipe
from sevir_tf.settings.training import TrainSettings
from sevir_tf.sweeps.cells import Cell
from sevir_tf.sweeps.entries import what_is_learned
from sevir_tf.sweeps.plan import SHARED_WITH_PRETRAINING, Plan, Values
from sevir_tf.verification.identity import digest

MAX_CELLS = 1000
MARKER = "SWEEP.txt"
_MARKER_IN_FORMAT_1 = b"Written by `sevir-tf sweep`.\n"
_MAX_NAME_BYTES = 200


class _Switch(Settings):
    pretrain: bool


def expand(plan: Plan, logdir: Path, archive: ArchiveSettings) -> list[Cell]:
    """Return the plan's cells, which live in `logdir` and learn from `archive`.

    Seeds vary slowest, so that a sweep that is cut short has tried everything once, and more seeds change no index.
    """
    choices = (plan.seeds, plan.variants, *plan.axes.values())
    if (count := math.prod(map(len, choices))) > MAX_CELLS:
        raise UserError(f"{plan.path} has {count:,} cells, and the limit is {MAX_CELLS:,}. Divide the grid.")
    maker = _CellMaker(plan, logdir, archive)
    cells: list[Cell] = []
    for seed, variant, *values in itertools.product(*choices):
        point = dict(zip(plan.axes, values, strict=True))
        label = ", ".join(filter(None, [variant, *itertools.starmap(_assignment, point.items())])) or "base"
        as_run = {} if maker.is_format_1 else plan.as_the_thesis_ran(variant)  # That format's grids had none of it.
        try:
            cells.append(maker.make(label, [as_run, plan.base, plan.variants[variant], point, plan.overrides], seed))
        except UserError as error:
            raise UserError(f"In {plan.path}, cell {len(cells)} ({label}): {error}") from None
    unused = [name for name in plan.overrides if name.startswith("pretrain.")]
    if unused and "pretrain" not in plan.overrides and not any(cell.pretrain for cell in cells):
        raise UserError(f"--set {unused[0]} has no effect, since {plan.path} does not pretrain. Leave it out.")
    _check_distinct(cells)
    _check_scored_alike(cells)
    return cells


def was_begun_in_format_1(logdir: Path) -> bool:
    """Return whether version 0.1 began the sweep in `logdir`."""
    return (logdir / MARKER).is_file() and (logdir / MARKER).read_bytes() == _MARKER_IN_FORMAT_1


class _CellMaker:
    def __init__(self, plan: Plan, logdir: Path, archive: ArchiveSettings) -> None:
        self._plan, self._logdir = plan, logdir
        self._archive = archive.model_dump(include=set(ArchiveSettings.model_fields))
        self.is_format_1 = was_begun_in_format_1(logdir)
        # Existing encoders are found by their settings, so nothing rests on how their folders were once named.
        folders = (RunFolder(config.parent) for config in sorted(logdir.glob(f"pretraining/*/{CONFIG}")))
        self._encoders = {what_is_learned(each.settings("pretrain", PretrainSettings)): each.path for each in folders}

    def make(self, label: str, layers: Sequence[Values], seed: Any) -> Cell:
        """Return the cell that `layers` of settings describe, of which a later one wins."""
        pretrains = _pretrains(layers)
        train = self._training(layers, seed, pretrains)
        changes = {"logdir": self._logdir / "runs" / _folder_name(label) / f"seed_{train.seed}"}
        pretrain = self._pretraining(layers, train) if pretrains else None
        train = train.model_copy(update=changes | ({"encoder": pretrain.logdir} if pretrain else {}))
        scoring = {"report": False, "xla": train.xla} | combine(*self._stage(layers, "evaluate."), known=())
        evaluate = EvaluateSettings.parse(scoring | {"model": train.logdir, "output": None})
        if evaluate.adaptation:
            names = " and ".join(evaluate.adaptation)
            raise UserError(f"A sweep scores each run with its own {names}. Set that for train, and not for evaluate.")
        # The thesis scored a jointly trained model on the support frames too.
        is_joint = self._plan.table and evaluate.protocol == "thesis" and train.system == "zero_shot"
        for_table = evaluate.model_copy(update={"protocol": "thesis_joint"}) if is_joint else evaluate
        return Cell(label, pretrain, train, evaluate, for_table)

    def _training(self, layers: Sequence[Values], seed: Any, pretrains: bool) -> TrainSettings:
        recipes, named = self._stage(layers, "")
        named |= {"seed": seed, "logdir": self._logdir}
        given = combine(recipes, named, known=())
        if pretrains:
            if given.get("encoder"):
                raise UserError("encoder is set, and the cell pretrains too. Remove it, or set `pretrain: false`.")
            named["encoder"] = self._logdir  # Its real folder depends on these settings.
        if not self.is_format_1:
            return with_model_settings(TrainSettings.of(recipes, **named))
        # Cells that join such a sweep take its defaults too, or they would differ from the others unseen.
        from_model = NetworkSettings.model_fields if given.get("model") else ()
        defaults = {name: value for name, value in DEFAULTS_IN_FORMAT_1.items() if name not in from_model}
        return with_model_settings(TrainSettings.parse(combine_as_in_format_1(recipes, named, defaults)))

    def _pretraining(self, layers: Sequence[Values], train: TrainSettings) -> PretrainSettings:
        values = train.model_dump(include={"seed", "precision", "xla"})
        values |= combine(*self._stage(layers, "pretrain."), known=())
        try:
            settings = PretrainSettings.parse(values | train.model_dump(include=set(SHARED_WITH_PRETRAINING)))
        except UserError as error:
            raise UserError(f"pretrain: {error}") from None
        learned = what_is_learned(settings)
        new_folder = self._logdir / "pretraining" / f"{settings.method}_{digest(learned)}"
        return settings.model_copy(update={"logdir": self._encoders.get(learned, new_folder)})

    def _stage(self, layers: Sequence[Values], prefix: str) -> tuple[list[Path], Values]:
        """Return the recipes and the named settings of the stage whose names begin with `prefix`."""
        recipes = []
        named: Values = {}
        for layer in layers:
            own = {name.removeprefix(prefix): value for name, value in layer.items() if _prefix(name) == prefix}
            files = own.pop("config", None) or []
            for file in files if isinstance(files, list) else [files]:
                recipes.append(find_recipe(str(file), self._plan.path.absolute().parent))
            named |= own
        return recipes, named | self._archive


def _prefix(name: str) -> str | None:
    if name == "pretrain":
        return None
    return next((prefix for prefix in ("pretrain.", "evaluate.") if name.startswith(prefix)), "")


def _pretrains(layers: Sequence[Values]) -> bool:
    """The last `pretrain` switch decides. Without one, a cell pretrains if the file gives that stage any setting."""
    if switches := [layer["pretrain"] for layer in layers if "pretrain" in layer]:
        return _Switch.parse({"pretrain": switches[-1]}).pretrain
    return any(name.startswith("pretrain.") for layer in layers[:-1] for name in layer)


def _assignment(name: str, value: Any) -> str:
    """Spell an axis's value in one way, so that 1e-4 and 0.0001 share a label and a folder."""
    fields = (PretrainSettings if _prefix(name) else TrainSettings).model_fields
    with contextlib.suppress(KeyError, ValidationError):  # Making the cell reports any mistake.
        value = TypeAdapter(fields[name.removeprefix("pretrain.")].rebuild_annotation()).validate_python(value)
    if isinstance(value, float):
        return f"{name}={value:.12g}"
    if isinstance(value, bool):
        return f"{name}={str(value).lower()}"
    return f"{name}={'null' if value is None else value}"


def _folder_name(label: str) -> str:
    name = re.sub(r"[^\w.=+-]+", "_", label).strip("._")
    if not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise UserError(f"Its name must make a folder's, of 1 to {_MAX_NAME_BYTES} bytes. Name it as a variant.")
    return name


def _check_distinct(cells: Sequence[Cell]) -> None:
    seen: dict[object, Cell] = {}
    for cell in cells:
        settings = (what_is_learned(cell.train), cell.train.encoder)
        folder = str(cell.train.logdir).casefold()  # Some file systems ignore case.
        for kind, key in (("settings", settings), ("folder", folder)):
            if (other := seen.setdefault(key, cell)) is not cell:
                raise UserError(f"The cells ({other}) and ({cell}) have the same {kind}. Change or remove one.")


def _check_scored_alike(cells: Sequence[Cell]) -> None:
    """Say now what the comparison would refuse after all the training."""
    evaluate = cells[0].evaluate
    frames = {"all_frames": (), "holes": ("n_support",)}.get(evaluate.protocol, ("n_support", "n_query"))
    for name in (*SPLIT_SETTINGS, *frames):
        if getattr(evaluate, name) is None and len({getattr(cell.train, name) for cell in cells}) > 1:
            raise UserError(
                f"The cells differ in {name}, so they would be scored on different events or frames. "
                f"Give one {name} under `evaluate:`."
            )
    uses_recorded_events = evaluate.subset != "test" or "random" in {cell.train.split for cell in cells}
    if uses_recorded_events and len({cell.train.max_missing for cell in cells}) > 1:
        raise UserError("Cells that differ in max_missing can be compared only on the test set of the date split.")
