"""Writing files and folders so that they appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sevir_tf.errors import UserError

SCRATCH_SUFFIX = ".partial"
"""Ends the name of a hidden folder in which an output is drafted. Only a killed process leaves one behind."""


def check_file(path: Path, flag: str = "--output", inputs: Iterable[Path] = ()) -> None:
    """Refuse a path where no file can be written, before any work is spent on its content."""
    if path.is_dir():
        raise UserError(f"{flag} {path} is a folder. Give a file name.")
    if path.resolve() in {each.resolve() for each in inputs}:
        raise UserError(f"{flag} would replace {path}, which is an input. Choose another name.")
    check_writable(path.parent, f"{flag} {path}")


def check_folder(path: Path, marker: str, flag: str = "--output") -> None:
    """Refuse a folder unless it is new, empty, or one of ours, which the file `marker` shows."""
    if path.is_dir() and any(path.iterdir()) and not (path / marker).is_file():
        raise UserError(f"{flag} {path} holds files that this command did not write. Choose a new or empty folder.")
    check_writable(path, f"{flag} {path}")


def check_writable(folder: Path, subject: str) -> None:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UserError(f"{subject}: {nearest} is not a folder. Choose another path.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(f"{subject}: {nearest} is not writable. Choose another path.")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or a folder; it replaces `path` once it is complete and on disk."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{path.name}.", suffix=SCRATCH_SUFFIX, dir=path.parent))
    try:
        draft = scratch / path.name
        yield draft
        for written in (*draft.rglob("*"), draft):
            _sync(written)
        if path.is_dir():
            path.rename(scratch / f"{path.name}.replaced")
        draft.replace(path)
        _sync(path.parent)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
