"""A file for compiled libraries to write to. On a full disk, HDF5 crashes the process and GDAL may say nothing."""

import io
import os
from pathlib import Path
from typing import Any


class GuardedFile(io.RawIOBase):
    """A new file that hides a failed write from its writer. `check` raises the error, as does leaving a `with`.

    From that write on, all are kept in memory, since a writer reads back what it wrote. So call `check` often.
    """

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o666)
        self._position = self._size = 0
        self._error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        given, done = memoryview(data).cast("B"), 0
        try:
            while not self._error and done < len(given):
                done += os.pwrite(self._descriptor, given[done:], self._position + done)
        except OSError as error:
            self._error = error
        if self._error:
            self._unwritten.append((self._position, bytes(given)))
        self._position += len(given)
        self._size = max(self._size, self._position)
        return len(given)

    def readinto(self, buffer: Any) -> int:
        start = self._position
        wanted = memoryview(buffer).cast("B")[: max(self._size - start, 0)]
        wanted[:] = os.pread(self._descriptor, len(wanted), start).ljust(len(wanted), b"\0")
        for offset, data in self._unwritten:
            first, end = max(offset, start), min(offset + len(data), start + len(wanted))
            if first < end:
                wanted[first - start : end - start] = data[first - offset : end - offset]
        self._position += len(wanted)
        return len(wanted)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self._size = self._position if size is None else size
        try:
            os.ftruncate(self._descriptor, self._size)
        except OSError as error:
            self._error = self._error or error
        return self._size

    def close(self) -> None:
        """Do nothing, so that one writer after another can use the file. Leaving the `with` closes it."""

    def check(self) -> None:
        """Raise the error of the first write that failed, if any did."""
        if self._error:
            raise self._error

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)
        self.check()
