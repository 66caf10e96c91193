"""From a grid to its cells, each with the checked settings of every stage."""

import hashlib
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from sevir_tf.errors import UserError
from sevir_tf.runs.warm_start import with_model_settings
from sevir_tf.settings.base import ArchiveSettings, Settings
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.recipe_files import combine, find_recipe
from sevir_tf.settings.training import TrainSettings
from sevir_tf.sweeps.cells import Cell
from sevir_tf.sweeps.grid import Grid, Values
from sevir_tf.sweeps.scored import assignment

_MAX_NAME_BYTES = 200

SettingsType = TypeVar("SettingsType", bound=Settings)


class _Switch(Settings):
    pretrain: bool


def expand(grid: Grid, logdir: Path, archive: ArchiveSettings) -> list[Cell]:
    """Seeds vary slowest, so that a sweep cut short has tried everything once, and more seeds change no index."""
    grid.check_size()
    data = archive.model_dump(include=set(ArchiveSettings.model_fields))
    cells = []
    for seed, variant, *values in itertools.product(grid.seeds, grid.variants, *grid.axes.values()):
        point = dict(zip(grid.axes, values, strict=True))
        try:
            cells.append(_cell(grid, variant, point, seed, logdir, data))
        except UserError as error:
            raise UserError(f"In {grid.path}, cell {len(cells)} ({_label(variant, point)}): {error}") from None
    if not any(cell.pretrain for cell in cells) and "pretrain" not in grid.overrides:
        for name in (name for name in grid.overrides if name.startswith("pretrain.")):
            raise UserError(f"--set {name} has no effect, since {grid.path} does not pretrain. Leave it out.")
    _check_distinct(cells)
    _check_scored_alike(cells)
    return cells


def _cell(grid: Grid, variant: str, point: Values, seed: Any, logdir: Path, data: Values) -> Cell:
    layers = [grid.base, grid.variants[variant], point, grid.overrides]

    def parse(kind: type[SettingsType], prefix: str, defaults: Values, fixed: Values) -> SettingsType:
        try:
            return kind.parse(defaults | _stage_values(layers, prefix, grid.path.parent) | data | fixed)
        except UserError as error:
            raise UserError(f"{prefix.rstrip('.') or 'train'}: {error}") from None

    train = with_model_settings(parse(TrainSettings, "", {}, {"seed": seed, "logdir": logdir}))
    pretrain = None
    if _pretrains(layers):
        if train.encoder:
            raise UserError("encoder is set, and the cell pretrains one too. Remove it, or set `pretrain: false`.")
        shared = train.model_dump(include={"width", "split", "split_seed"}) | {"logdir": logdir}
        pretrain = parse(PretrainSettings, "pretrain.", train.model_dump(include={"seed", "precision", "xla"}), shared)
        pretrain = pretrain.model_copy(update={"logdir": logdir / "pretraining" / _fingerprint(pretrain)})

    # Checked values name the cell, so that 1e-4 and 0.0001 are one folder.
    checked = train.model_dump() | {f"pretrain.{name}": value for name, value in pretrain or ()}
    label = _label(variant, {name: checked.get(name, text) for name, text in point.items()})
    run = logdir / "runs" / _folder_name(label) / f"seed_{train.seed}"
    train = TrainSettings.parse(
        train.model_dump() | {"logdir": run} | ({"encoder": pretrain.logdir} if pretrain else {})
    )
    evaluate = parse(EvaluateSettings, "evaluate.", {"report": False, "xla": train.xla}, {"model": run, "output": None})
    for name in evaluate.adaptation:
        raise UserError(f"A sweep scores each run with its own {name}. Set train's {name} in place of evaluate's.")
    return Cell(label, pretrain, train, evaluate)


def _stage_values(layers: Sequence[Values], prefix: str, folder: Path) -> Values:
    """As on the command line, a later recipe wins over an earlier one, and a named setting over any recipe."""
    recipes: Values = {}
    named: Values = {}
    for layer in layers:
        own = {name.removeprefix(prefix): value for name, value in layer.items() if _prefix(name) == prefix}
        files = own.pop("config", None) or []
        recipes |= combine(
            [find_recipe(str(file), folder) for file in (files if isinstance(files, list) else [files])], {}, ()
        )
        named |= own
    return recipes | named


def _prefix(name: str) -> str | None:
    if name == "pretrain":
        return None
    return next((prefix for prefix in ("pretrain.", "evaluate.") if name.startswith(prefix)), "")


def _pretrains(layers: Sequence[Values]) -> bool:
    """The last `pretrain` switch decides; without one, whether the file gives the stage any setting."""
    switches = [layer["pretrain"] for layer in layers if "pretrain" in layer]
    mentioned = any(name.startswith("pretrain.") for layer in layers[:-1] for name in layer)
    return _Switch.parse({"pretrain": switches[-1]}).pretrain if switches else mentioned


def _fingerprint(settings: PretrainSettings) -> str:
    """Cells that pretrain alike share a folder. Its length counts too, since a longer run is another encoder."""
    text = settings.model_dump_json(exclude_defaults=True, exclude={"logdir", *ArchiveSettings.model_fields})
    return f"{settings.method}_{hashlib.sha256(text.encode()).hexdigest()[:10]}"


def _label(variant: str, point: Values) -> str:
    return ", ".join(filter(None, [variant, *itertools.starmap(assignment, point.items())])) or "base"


def _folder_name(label: str) -> str:
    name = re.sub(r"[^\w.=+-]+", "_", label).strip("._")
    if not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise UserError(f"Its name must make a folder's, of 1 to {_MAX_NAME_BYTES} bytes. Name it as a variant.")
    return name


def _check_distinct(cells: Sequence[Cell]) -> None:
    seen: dict[str, Cell] = {}
    for cell in cells:
        # Some file systems ignore case.
        keys = {"settings": cell.train.model_dump_json(exclude={"logdir"}), "folder": str(cell.train.logdir).casefold()}
        for kind, key in keys.items():
            if (other := seen.setdefault(key, cell)) is not cell:
                raise UserError(f"The cells ({other}) and ({cell}) have the same {kind}. Change or remove one.")


def _check_scored_alike(cells: Sequence[Cell]) -> None:
    """Say now what the comparison would refuse after all the training."""
    evaluate = cells[0].evaluate
    frames = () if evaluate.protocol == "all_frames" else ("n_support", "n_query")
    for name in ("split", "split_seed", *frames):
        if getattr(evaluate, name) is None and len({getattr(cell.train, name) for cell in cells}) > 1:
            raise UserError(
                f"The cells differ in {name}, so they would be scored on different events or frames. "
                f"Give one {name} under `evaluate:`."
            )
