"""Where a run's optimised graphs and compiled kernels are kept, so that the same command starts sooner next time.

XLA trusts the files in its own cache, and fails if it cannot write them. So it is given a folder in memory, which is
filled from one archive with checksums, and saved as one. Trouble with that archive can then only cost time.
"""

import hashlib
import logging
import os
import platform
import re
import stat
import sys
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sevir_tf.system import outputs

logger = logging.getLogger(__name__)

XLA_FOLDER = "ram://sevir-tf"
MOST_BYTES = 2**27
"""Beyond this size, the archives that were used longest ago are removed."""

_SUFFIX = ".programs"
_ABANDONED_SECONDS = 3600
_COMPILERS_VARIABLES = ("TF_", "XLA_", "ONEDNN_", "DNNL_", "KERAS_", "OMP_")

_folder: Path | None = None


def enable() -> None:
    """Let this process keep programs, unless SEVIR_TF_CACHE is empty or TensorFlow has been imported already.

    It is for commands only, since a Python program can change what is traced in ways that no key would show.
    """
    global _folder
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "sevir-tf")
    if (chosen := os.environ.get("SEVIR_TF_CACHE", usual)) and "tensorflow" not in sys.modules:
        with suppress(RuntimeError):  # The user of a container may have no home.
            _folder = Path(chosen).expanduser()
            flags = f"--tf_xla_persistent_cache_directory={XLA_FOLDER} --tf_xla_persistent_cache_device_types=CPU"
            os.environ["TF_XLA_FLAGS"] = f"{flags} {os.environ.get('TF_XLA_FLAGS', '')}"


def find_archive(facts: object) -> Path | None:
    """Return where to keep the programs that `facts` describe, or None if there is no safe place.

    The name also follows from our source code, the processor, and the variables that steer the compilers.
    """
    if _folder is None:
        return None
    try:
        _folder.mkdir(0o700, parents=True, exist_ok=True)
        status = _folder.stat()
    except OSError as error:
        logger.info("Compiled programs are not kept: %s. Set SEVIR_TF_CACHE to another folder.", error)
        return None
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):  # They are machine code.
        logger.warning("Compiled programs are not kept in %s, since another user can write there.", _folder)
        return None
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_COMPILERS_VARIABLES))
    digest = hashlib.sha256(repr([facts, variables, sys.version, _processor()]).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return _folder / f"{digest.hexdigest()[:32]}{_SUFFIX}"


def read(archive: Path) -> dict[str, bytes]:
    """Return the files of an archive by name, or none if it is absent or damaged."""
    with suppress(OSError):
        os.utime(archive)
    try:
        with zipfile.ZipFile(archive) as opened:
            return {name: opened.read(name) for name in opened.namelist()}
    except Exception:  # Damage surfaces as errors of many kinds, from zipfile, zlib and the text decoder.
        return {}


def write(archive: Path, files: Mapping[str, bytes]) -> None:
    """Replace an archive if the disk allows it, and remove what has to make room."""
    with suppress(OSError):
        with (
            outputs.staged(archive) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as opened,
        ):
            for name, content in files.items():
                opened.writestr(name, content)
        _prune(archive.parent)


def _prune(folder: Path) -> None:
    total = 0
    for archive in sorted(folder.glob(f"*{_SUFFIX}"), key=os.path.getmtime, reverse=True):
        total += archive.stat().st_size
        if total > MOST_BYTES:
            archive.unlink()
    for draft in list(folder.glob(f".*{_SUFFIX}.*{outputs.SCRATCH_SUFFIX}")):
        if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
            outputs.remove_drafts(folder, draft.stem.removeprefix("."))


def _processor() -> object:
    """XLA compiles for one kind of processor and one number of threads, and a home folder may serve many machines."""
    if sys.platform != "linux":
        return platform.uname(), os.cpu_count()
    lines = re.findall(r"^(?:model name|flags|Features|CPU part)\s*:.*", Path("/proc/cpuinfo").read_text(), re.M)
    return sorted(set(lines)), len(os.sched_getaffinity(0))
