"""Listing and opening NOAA's files in a folder or a bucket."""

import io
import os
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

import fsspec

from sevir_tf.data.noaa.files import DamagedFileError, File, UnreachableError, parse_name
from sevir_tf.errors import UserError
from sevir_tf.system import s3

_START = attrgetter("start")
_KEPT_LISTINGS = 64


class Store(ABC):
    """A place with NOAA's files. It remembers what it has listed until `refresh`."""

    label: str
    """The flag and its value, with which a message names the place."""

    @abstractmethod
    def files(self, first: datetime, last: datetime, prefixes: Sequence[str]) -> list[File]:
        """List the files that start from `first` to `last`.

        `prefixes` are the `strftime` patterns of a bucket's folders that may hold them, in order of preference.
        """

    @abstractmethod
    def everything(self) -> Sequence[File] | None:
        """List all files in the order of their start, or return None if there are too many, as in a bucket."""

    @abstractmethod
    def open(self, file: File) -> BinaryIO:
        """Open one of the listed files."""

    @abstractmethod
    def refresh(self) -> None:
        """Forget the listings, so that new files are seen."""


def open_store(flag: str, place: str, endpoint_url: str | None) -> Store:
    """Return the bucket or the folder that `place` names."""
    if "://" in place and not place.startswith("file://"):
        return Bucket(flag, place, endpoint_url)
    return Folder(flag, Path(place.removeprefix("file://")).expanduser().absolute())


class Folder(Store):
    """Files at any depth, also behind symbolic links. Hidden files and folders, such as drafts, are passed over."""

    def __init__(self, flag: str, path: Path) -> None:
        self.label, self._path = f"{flag} {path}", path
        if not path.is_dir():
            raise UserError(f"{self.label} is not a folder. Give a folder with NOAA's files, or s3://BUCKET.")
        self._files: list[File] | None = None

    def files(self, first: datetime, last: datetime, prefixes: Sequence[str]) -> list[File]:
        files = self.everything()
        return files[bisect_left(files, first, key=_START) : bisect_right(files, last, key=_START)]

    def everything(self) -> list[File]:
        if self._files is None:
            self._files = sorted(self._walk(), key=_START)
        return self._files

    def open(self, file: File) -> BinaryIO:
        try:
            return Path(file.path).open("rb")
        except OSError as error:  # Its folder could be listed, so waiting for this one file might never end.
            raise DamagedFileError(f"Cannot read {file.path}: {error.strerror}. Check the file's rights.") from error

    def refresh(self) -> None:
        self._files = None

    def _walk(self) -> Iterator[File]:
        visited = set()
        for folder, folders, names in os.walk(self._path, followlinks=True):
            if (real := os.path.realpath(folder)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in names:
                path = f"{folder}/{name}"
                try:
                    status = os.stat(path)  # noqa: PTH116 (A Path for each of a million files takes too long.)
                except OSError:  # It was removed meanwhile, or it is a broken link.
                    continue
                # Moving or copying a file may keep its time of modification, but not that of its last change.
                if file := parse_name(path, _naive(max(status.st_mtime, status.st_ctime))):
                    yield file


class Bucket(Store):
    """A bucket with NOAA's layout of keys, read anonymously. Only the folders of the hours or days asked are listed."""

    def __init__(self, flag: str, url: str, endpoint_url: str | None) -> None:
        self.label, self._url = f"{flag} {url}", url.rstrip("/")
        options: dict[str, Any] = {"token": "anon"} if url.startswith("gs://") else {}
        if url.startswith("s3://"):
            options = s3.anonymous_options(endpoint_url)  # s3fs repeats a failed request five times.
        try:
            self._files, _ = fsspec.url_to_fs(url, use_listings_cache=False, **options)
        except (ImportError, ValueError) as error:
            remedy = "Run: pip install 'sevir-tf[noaa]'" if url.startswith("s3:") else "Give a folder or s3://BUCKET."
            raise UserError(f"Cannot open {self.label}: {error}. {remedy}") from error
        self._listings: dict[str, list[File]] = {}

    def files(self, first: datetime, last: datetime, prefixes: Sequence[str]) -> list[File]:
        first_hour, hour = first.replace(minute=0, second=0, microsecond=0), timedelta(hours=1)
        hours = [first_hour + number * hour for number in range((last - first_hour) // hour + 1)]
        for prefix in prefixes:
            folders = dict.fromkeys(time.strftime(prefix) for time in hours)
            if listed := [file for folder in folders for file in self._list(folder)]:
                return [file for file in listed if first <= file.start <= last]
        return []

    def everything(self) -> None:
        return None

    def open(self, file: File) -> BinaryIO:
        with self._asking(file.path):
            return io.BytesIO(self._files.cat_file(file.path))

    def refresh(self) -> None:
        self._listings.clear()

    def _list(self, folder: str) -> list[File]:
        if folder not in self._listings:
            url = f"{self._url}/{folder}"
            with self._asking(url):
                try:
                    entries = self._files.ls(url, detail=True)
                except FileNotFoundError:
                    entries = []
            now = datetime.now(UTC)
            files = (
                parse_name(
                    f"{url}/{entry['name'].rpartition('/')[2]}", _naive(entry.get("LastModified", now).timestamp())
                )
                for entry in entries
            )
            if len(self._listings) == _KEPT_LISTINGS:
                del self._listings[next(iter(self._listings))]
            self._listings[folder] = [file for file in files if file]
        return self._listings[folder]

    @contextmanager
    def _asking(self, url: str) -> Iterator[None]:
        try:
            yield
        except PermissionError as error:
            raise UserError(
                f"Cannot read {url}: {error}. Give a bucket that can be read without signing in."
            ) from error
        except Exception as error:  # Each of fsspec's back ends has errors of its own.
            problem = str(error) or type(error).__name__
            raise UnreachableError(f"Cannot read {url}: {problem}. Check the connection, and try again.") from error


def _naive(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC).replace(tzinfo=None)
