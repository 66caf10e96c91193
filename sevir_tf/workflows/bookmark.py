"""Where a follower has got to, kept in a hidden folder beside its outputs.

The folder holds the support frames too. Reading them again after a restart would give other results, since files that
were late have come by then, and old ones may be gone.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from sevir_tf.data.channels import IMAGE_TYPES
from sevir_tf.data.grid import Grid
from sevir_tf.data.scene import Scene
from sevir_tf.errors import UserError
from sevir_tf.runs.model import StoredModel
from sevir_tf.settings.prediction import PredictSettings
from sevir_tf.system import outputs, signals
from sevir_tf.system.arrays import DAMAGE, read_arrays, write_arrays
from sevir_tf.translator.filling import Past, SupportFrame

_LOCK, _PROGRESS = "lock", "progress.npz"


class Bookmark:
    """A step counts as done once the progress file names it. Its output is drafted before that, and moved after.

    Attributes:
        first_step: The time of the first step that was ever written to this output, if any was.
        last_step: That of the latest.
    """

    def __init__(self, settings: PredictSettings, stored: StoredModel) -> None:
        assert settings.output
        self._output, self._identity = settings.output, _identity(settings, stored)
        self._folder = self._output.with_name(f".{self._output.name}.follow")
        self.first_step: datetime | None = None
        self.last_step: datetime | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Claim the output for this process, and refuse it if it was begun with other settings."""
        with outputs.OutputFolder(self._folder, _LOCK).held():
            outputs.remove_drafts(self._folder)
            if (self._folder / _PROGRESS).exists():
                self._open()
            else:  # A first step that was never recorded may have had another region.
                self._remove_all_but(())
            yield

    def draft(self, time: datetime) -> Path:
        """Return the path at which to write a step before it is delivered."""
        return self._folder / self._output.with_stem(f"{self._output.stem}_{_stamp(time)}").name

    def deliver(self, past: Past) -> Path:
        """Record that the last step of `past` is done, move its draft into place, and return that place."""
        time = _as_datetime(past.time)
        self.first_step, self.last_step = self.first_step or time, time
        for frame in past.support:
            if not (path := self._support_file(frame.time)).exists():
                write_arrays(path, frame.scene.images)
        progress = {
            "identity": json.dumps(self._identity),
            "radar_age": past.radar_age,
            "steps": np.array([self.first_step, self.last_step], "datetime64[s]"),
            "support": np.array(past.support_times, "datetime64[s]"),
        }
        with signals.deferred():
            write_arrays(self._folder / _PROGRESS, progress, compressed=True)
            self._tidy(past.support_times)
        return self._output.with_name(self.draft(time).name)

    def read_past(self, grid: Grid) -> Past:
        """Return what the filler knew after the last step."""
        progress, support = self._read(self._folder / _PROGRESS), []
        for time in progress["support"]:
            images = self._read(self._support_file(time))
            scene = Scene("support", {name: images[name] for name in IMAGE_TYPES}, np.array([time]), grid)
            support.append(SupportFrame.of(scene))
        return Past(progress["steps"][1], progress["radar_age"], support)

    def _open(self) -> None:
        progress = self._read(self._folder / _PROGRESS)
        for name, begun_with in json.loads(progress["identity"].item()).items():
            if self._identity[name] != begun_with:
                raise UserError(
                    f"{self._output} was begun with {name} {begun_with}, and now has {self._identity[name]}. "
                    f"Give the same as before, or another --output, or delete {self._folder} to begin anew."
                )
        self.first_step, self.last_step = map(_as_datetime, progress["steps"])
        self._tidy(tuple(progress["support"]))

    def _tidy(self, support: tuple[np.datetime64, ...]) -> None:
        """Move the last step's draft into place, and remove what belongs to no recorded step."""
        assert self.last_step
        if (draft := self.draft(self.last_step)).exists():
            with outputs.writing(self._output.with_name(draft.name)):
                draft.replace(self._output.with_name(draft.name))
        self._remove_all_but(support)

    def _remove_all_but(self, support: tuple[np.datetime64, ...]) -> None:
        kept = {_LOCK, _PROGRESS, *(self._support_file(time).name for time in support)}
        for path in self._folder.iterdir():
            if path.is_file() and path.name not in kept:
                path.unlink()

    def _support_file(self, time: np.datetime64) -> Path:
        return self._folder / f"{_stamp(_as_datetime(time))}.npz"

    def _read(self, path: Path) -> dict[str, Any]:
        try:
            return read_arrays(path)
        except DAMAGE as error:
            raise UserError(
                f"Cannot resume from {path}: {error}. Delete {self._folder}, and give the next step as --start."
            ) from None


def _identity(settings: PredictSettings, stored: StoredModel) -> dict[str, str]:
    """Return the settings that all steps of one output share. The files may come from another folder or mirror."""
    return {
        "--region": " ".join(map(str, settings.region)),
        "the --model weights": stored.fingerprint[:12],
        "--n_support": str(settings.n_support or stored.config.n_support),
        "--mode": settings.mode,
        "--radar_product": settings.radar_product,
    }


def _stamp(time: datetime) -> str:
    return f"{time:%Y%m%dT%H%MZ}"


def _as_datetime(time: np.datetime64) -> datetime:
    return time.astype("datetime64[s]").item()
