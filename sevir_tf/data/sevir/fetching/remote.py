"""The archive that is copied from: byte ranges of its files, counted and retried."""

import io
import logging
import os
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import fsspec

from sevir_tf.errors import UserError
from sevir_tf.system import s3

logger = logging.getLogger(__name__)


FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30.0
_ABSENT = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_FORBIDDEN = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class TransferError(UserError):
    """The source did not deliver, which says nothing about its files."""


class Remote:
    """Reads files of the source, whose names are relative to the folder with CATALOG.csv. It is thread-safe."""

    def __init__(self, url: str, endpoint_url: str | None, retries: int) -> None:
        self.url = url.rstrip("/")
        self.bytes_read = 0
        self._retries = retries
        self._counting = threading.Lock()
        self._is_http = "http://" in url or "https://" in url
        options = {}
        if "s3://" in url:
            options["s3"] = s3.anonymous_options(endpoint_url) | {"skip_instance_cache": True}
        elif endpoint_url:
            raise UserError(f"--endpoint_url is for S3, and --source is {url}. Give s3://BUCKET, or no endpoint.")
        try:
            self._files, self._root = fsspec.url_to_fs(url, **options)
        except (ImportError, ValueError) as error:
            remedy = "Install sevir-tf[s3]." if options else "Give a folder, or a URL that fsspec can open."
            raise UserError(f"Cannot open --source {url}: {error}. {remedy}") from error
        if options:
            self._files.retries = 1  # s3fs counts attempts, and its own would multiply ours.

    def size(self, name: str) -> int | None:
        """Return a file's size in bytes, or None if there is no such file."""

        def ask() -> int | None:
            try:
                details = self._files.info(self._path(name))
            except FileNotFoundError as error:
                # For a web server, fsspec reports every failure as a file that was not found.
                status = getattr(error.__cause__, "status", None)
                if not self._is_http or error.__cause__ is None or status in _ABSENT:
                    return None
                kind = PermissionError if status in _FORBIDDEN else ConnectionError
                raise kind(str(error.__cause__) or type(error.__cause__).__name__) from error
            if details["type"] != "file":
                return None
            if details["size"] is None:
                raise OSError("the server does not give its size")
            return details["size"]

        return self._retrying(ask, name)

    def read(self, name: str, start: int, length: int) -> bytes:
        """Return exactly `length` bytes of a file, from `start` on."""

        def ask() -> bytes:
            data = self._files.cat_file(self._path(name), start=start, end=start + length)
            with self._counting:
                self.bytes_read += len(data)
            if len(data) != length:
                raise OSError(f"asked for {length:,} bytes and got {len(data):,}")
            return data

        return self._retrying(ask, name) if length else b""

    def _path(self, name: str) -> str:
        return f"{self._root.rstrip('/')}/{name}"

    def _retrying[Result](self, ask: Callable[[], Result], name: str) -> Result:
        failures = 0
        while True:
            try:
                return ask()
            except Exception as error:  # Each of fsspec's back ends has errors of its own.
                problem = f"Cannot read {self.url}/{name}: {str(error) or type(error).__name__}."
                if isinstance(error, PermissionError | FileNotFoundError):
                    raise TransferError(f"{problem} Give a --source that can be read without signing in.") from error
                if failures == self._retries:
                    raise TransferError(f"{problem} Check the connection; the same command resumes.") from error
            pause = min(FIRST_PAUSE_SECONDS * 2**failures, LONGEST_PAUSE_SECONDS)
            failures += 1
            logger.warning("%s Trying again in %g s.", problem, pause)
            time.sleep(pause)


class RemoteFile(io.RawIOBase):
    """A file for h5py that asks for exactly the bytes read. A read-ahead cache would fetch many times an event."""

    def __init__(self, remote: Remote, name: str, size: int) -> None:
        self._remote, self._name, self._size = remote, name, size
        self._position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        length = max(0, min(len(buffer), self._size - self._position))
        memoryview(buffer).cast("B")[:length] = self._remote.read(self._name, self._position, length)
        self._position += length
        return length
