"""How much memory this process may use, so that work which cannot fit is refused, and how much of it is reused."""

import ctypes
import gc
import os
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sevir_tf.errors import UserError

GIB = 2**30
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_KEPT_BLOCK = 2**25


def keep_freed_memory() -> None:
    """Have glibc reuse the memory of images, since faulting in fresh pages takes as long as reading them does.

    These are the highest limits that glibc would reach by itself; see mallopt(3).
    """
    if sys.platform == "linux":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_KEPT_BLOCK)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Pause Python's collection of cycles, on every thread."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def require_memory(needed: float, work: str, remedy: str) -> None:
    """Refuse `work`, which is a phrase such as "A step on 20 frames", if it has `needed` more bytes than there are."""
    if needed > (limit := memory_limit()):
        raise UserError(
            f"{work} needs at least {needed / GIB:,.1f} GiB of memory, and this process can have {limit / GIB:,.1f} "
            f"GiB. {remedy}"
        )


def memory_limit(root: Path = Path("/")) -> int:
    """Return the bytes that the machine, the process's control groups and `ulimit -v` allow, whoever uses them now."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits(root)]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    return min(limits)


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Yield the limits that Docker, Kubernetes or Slurm have put on this process's group and on those above it."""
    for controllers, group in re.findall(r"^\d+:(.*?):/(.*)$", _text(root / "proc/self/cgroup"), re.MULTILINE):
        if not controllers:
            mount, name = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        for folder in (Path(group), *Path(group).parents):
            if (limit := _text(mount / folder / name).strip()).isdecimal():
                yield int(limit)


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:  # Most levels set no limit, and macOS has none of these files.
        return ""
