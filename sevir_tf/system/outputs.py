"""Writing files and folders so that they appear whole or not at all, and never in place of a user's own files."""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sevir_tf.errors import UserError
from sevir_tf.system import signals

SCRATCH_SUFFIX = ".partial"
"""Ends the name of a hidden folder in which an output is drafted. Only a killed process leaves one behind."""
_DIGESTED_BYTES = 2**24
"""An edit is noticed by a file's size, and by a digest of this much of it, which covers a catalog."""


class WriteError(OSError, UserError):
    """An output could not be written, most often because the disk is full."""

    def __str__(self) -> str:
        return (
            f"Cannot write {self.filename}: {self.strerror}. What was written earlier stands. "
            "Make room on the disk or choose another path, and repeat the command."
        )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the operating system as a WriteError that names `path`."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        raise WriteError(error.errno, os.strerror(error.errno) if error.errno else str(error), path) from error


def check_file(path: Path, flag: str = "--output", inputs: Iterable[Path] = ()) -> None:
    """Refuse a path where no file can be written, before any work is spent on its content."""
    if path.is_dir():
        raise UserError(f"{flag} {path} is a folder. Give a file name.")
    if path.exists() and (not path.is_file() or os.path.ismount(path)):
        raise UserError(f"{flag} {path} is a device, a pipe or a mount, and cannot be replaced. Give another name.")
    if path.resolve() in {each.resolve() for each in inputs}:
        raise UserError(f"{flag} would replace {path}, which is an input. Choose another name.")
    check_writable(path.parent, f"{flag} {path}")


def check_writable(folder: Path, subject: str) -> None:
    """Refuse a folder that can be neither written to nor created. `subject` begins the message."""
    nearest = _nearest_existing(folder)
    if not nearest.is_dir():
        raise UserError(f"{subject}: {nearest} is not a folder. Choose another path.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(f"{subject}: {nearest} is not writable. Choose another path.")


def free_bytes(folder: Path) -> int:
    """Return the room on the disk that holds `folder`, or that would hold it."""
    return shutil.disk_usage(_nearest_existing(folder)).free


def contents(folder: Path) -> list[Path]:
    """List a folder, without our drafts and the lost+found that a freshly formatted disk has."""
    return sorted(path for path in folder.glob("*") if path.name != "lost+found" and not _is_draft(path))


def remove_drafts(folder: Path, pattern: str = "*") -> None:
    """Remove what killed processes left in `folder` of the outputs whose names match `pattern`."""
    for leftover in list(folder.glob(f".{pattern}{SCRATCH_SUFFIX}")):
        shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or a new folder. It becomes `path` once it is complete and on disk."""
    target = path.resolve()
    with writing(path), _scratch(target.parent, target.name) as scratch:
        draft = scratch / target.name
        yield draft
        _sync(*draft.rglob("*"), draft)
        draft.replace(target)
        _sync(target.parent)


def write_text(path: Path, text: str) -> None:
    """Write `text` as UTF-8, so that the file is whole or unchanged."""
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


@dataclass(frozen=True)
class OutputFolder:
    """A folder that one command writes. A note in it shows that it is that command's, and not the user's."""

    path: Path
    note_name: str
    flag: str = "--output"
    always_ours: Collection[str] = ()
    """The relative paths that are ours even if the note does not list them, as older notes do not."""

    @property
    def note(self) -> Path:
        return self.path / self.note_name

    def check(self) -> None:
        """Refuse the folder unless it is new, empty, or has the note."""
        if contents(self.path) and not self.note.is_file():
            raise UserError(
                f"{self.flag} {self.path} holds files that this command did not write. Choose a new or empty folder."
            )
        check_writable(self.path, f"{self.flag} {self.path}")

    def mark(self, text: str) -> None:
        """Check the folder and write the note, for a command that adds to its folder and deletes nothing."""
        self.check()
        write_text(self.note, text)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the folder against other jobs. The note is the lock too, so no kill leaves a folder without it."""
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            note = self.note.open("ab", buffering=0)
        with note:
            try:
                fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"Another job is writing {self.path}. Wait, or choose another {self.flag}.") from None
            yield

    def check_replaceable(self) -> None:
        """Refuse the folder if anything in it, at any depth, was added or edited since `replacing` wrote it."""
        self.check()
        if not self.note.is_file():
            return
        listed = set(self.note.read_text(encoding="utf-8", errors="replace").splitlines())
        for name, entry, digest in self._inventory(self.path):
            if name not in self.always_ours and listed.isdisjoint({entry, entry + digest}):
                raise UserError(
                    f"{self.flag} {self.path} holds {name}, which this command did not write, or not as it is now. "
                    "Move it away, or choose a new or empty folder."
                )

    @contextmanager
    def replacing(self, heading: str) -> Iterator[Path]:
        """Yield an empty folder to fill. Once complete, its files take the place of those of the earlier output."""
        self.check_replaceable()
        with self._swapped_in() if self.path.exists() else staged(self.path) as draft:
            draft.mkdir()
            yield draft
            lines = [heading, "", *(entry + digest for _, entry, digest in self._inventory(draft)), ""]
            (draft / self.note_name).write_text("\n".join(lines), encoding="utf-8")
            self.check_replaceable()  # Files may have arrived in the meantime.

    @contextmanager
    def _swapped_in(self) -> Iterator[Path]:
        """Draft within the folder and exchange its entries. It may be a mount point, which cannot be renamed."""
        remove_drafts(self.path)
        with writing(self.path), _scratch(self.path, "output") as scratch:
            draft = scratch / "new"
            yield draft
            _sync(*draft.rglob("*"))
            (scratch / "old").mkdir()
            # Readers start from a file on top, such as the catalog. Those leave first and arrive last, so that not
            # even a power cut leaves a mixture that can be read.
            with signals.deferred():
                for old in sorted(set(contents(self.path)) - {self.note}, key=Path.is_dir):
                    old.rename(scratch / "old" / old.name)
                (draft / self.note_name).replace(self.note)
                for new in sorted(draft.iterdir(), key=Path.is_file):
                    new.rename(self.path / new.name)
            _sync(self.path)

    def _inventory(self, folder: Path) -> Iterator[tuple[str, str, str]]:
        """Yield the name of all that a folder holds, its entry in the note, and the digest that ends that entry."""
        for top in contents(folder):
            for path in (top, *sorted(top.rglob("*"))):
                name = path.relative_to(folder).as_posix()
                if not path.is_file():
                    yield name, f"{name}/", ""
                elif name != self.note_name:
                    with path.open("rb") as file:
                        digest = hashlib.sha256(file.read(_DIGESTED_BYTES)).hexdigest()[:16]
                    yield name, f"{name} ({path.stat().st_size} bytes)", f" {digest}"


@contextmanager
def _scratch(folder: Path, name: str) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{name[:50]}.", suffix=SCRATCH_SUFFIX, dir=folder))
    try:
        yield scratch
    finally:
        with signals.deferred():
            shutil.rmtree(scratch, ignore_errors=True)


def _is_draft(path: Path) -> bool:
    return path.name.startswith(".") and path.name.endswith(SCRATCH_SUFFIX) and path.is_dir()


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
