"""What the processor can do."""

import os
from pathlib import Path

CPUINFO = Path("/proc/cpuinfo")


def instruction_sets(cpuinfo: Path) -> set[str]:
    """Return the words of the file `cpuinfo`, among which are the processor's flags. macOS has no such file."""
    return set(cpuinfo.read_text().split()) if cpuinfo.exists() else set()


def onednn_is_off() -> bool:
    """Say whether the user or `start_tensorflow` has told TensorFlow not to use oneDNN."""
    return os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "0"


def slows_onednn(cpuinfo: Path) -> bool:
    """Say whether oneDNN has only its reference loops for our convolutions, which take a thousand times as long.

    That is so on x86 without AVX-512, although TensorFlow turns it on for those that have AVX-VNNI, as Intel's Core do.
    """
    flags = instruction_sets(cpuinfo)
    return "avx2" in flags and "avx512f" not in flags
