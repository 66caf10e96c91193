"""Checkpoints: NumPy archives of named arrays, whose checksums show any damage."""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sevir_tf.errors import UserError
from sevir_tf.system.arrays import DAMAGE, read_arrays, write_arrays

State = dict[str, NDArray[Any]]
AVERAGE = "average/"
"""The names of the averaged weights begin with this, in a state that also has the current ones."""

logger = logging.getLogger(__name__)


class Checkpoints:
    """The two latest states of a run, and the best."""

    def __init__(self, run: Path) -> None:
        self.folder = run / "checkpoints"
        self.best_path = self.folder / "best.npz"
        self._last_good: Path | None = None

    def save(self, step: int, state: Mapping[str, Any]) -> None:
        """Write a checkpoint, and delete all others but the last one that is known to be whole."""
        path = self.folder / f"step-{step:010d}.npz"
        write_arrays(path, {**state, "step": step})
        for other in set(self._by_step()) - {path, self._last_good}:
            other.unlink()
        self._last_good = path

    def save_best(self, step: int, state: Mapping[str, Any], error: float) -> None:
        write_arrays(self.best_path, {**state, "step": step, "validation_error": error})

    def latest(self) -> State | None:
        """Return the newest state that is whole, or None if none was ever saved."""
        paths = self._by_step()
        for path in reversed(paths):
            if state := _read(path):
                self._last_good = path
                return state
        if paths or self.best_path.exists():
            raise UserError(f"No checkpoint in {self.folder} can be resumed. Restore one, or choose a new --logdir.")
        return None

    def latest_step(self) -> int:
        """Return the step of the newest checkpoint, or 0, without reading it."""
        return max((int(path.stem.removeprefix("step-")) for path in self._by_step()), default=0)

    def best(self) -> State | None:
        """Return the state that validated best, or None if it is absent or damaged."""
        return _read(self.best_path) if self.best_path.exists() else None

    def for_use(self) -> State:
        """Return the best state, or the latest if there is no best, with its averaged weights if it has any."""
        state = self.best()
        if state is None and self.best_path.exists():
            logger.warning("Using the latest checkpoint in place of the best.")
        if state := state or self.latest():
            return state | {name.removeprefix(AVERAGE): state[name] for name in state if name.startswith(AVERAGE)}
        raise UserError(f"{self.folder.parent} has no checkpoint yet. Let it train further.")

    def _by_step(self) -> list[Path]:
        return sorted(self.folder.glob(f"step-{'[0-9]' * 10}.npz"))


def fingerprint_of(state: State) -> str:
    """Return a digest of the networks' weights, which is the same wherever they are copied to."""
    digest = hashlib.sha256()
    for name in sorted(state):
        if name.startswith(("generator/", "discriminator/")):
            digest.update(name.encode() + state[name].tobytes())
    return digest.hexdigest()[:16]


def _read(path: Path) -> State | None:
    try:
        return read_arrays(path)
    except DAMAGE as error:
        logger.warning("The checkpoint %s is damaged and is passed over (%s).", path, error)
        return None
