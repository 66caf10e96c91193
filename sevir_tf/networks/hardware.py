"""Choosing the precision and the compiler for the machine at hand."""

import functools
import logging
import os
import re
from pathlib import Path
from typing import Literal

import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.settings.base import Precision, Xla
from sevir_tf.system.processor import CPUINFO, instruction_sets, onednn_is_off

logger = logging.getLogger(__name__)

_SETS_WITHOUT_BFLOAT16 = re.compile(r"SSE41|AVX|AVX2.*|AVX512_CORE(_VNNI)?", re.IGNORECASE)


def choose_compute(precision: Precision, xla: Xla, maml: bool = False, long_job: bool = False) -> ComputeOptions:
    """Turn the settings `precision` and `xla` into compute options, deciding "auto" by the visible devices.

    A `long_job` takes enough gradients to repay more compiling, whereas adapting to one storm does not.

    For `maml`, "auto" is never float16. After batch norm, its rounding flips a few ReLUs and pooling choices in a
    thousand, and the meta-gradient magnifies that to between a sixth and the whole of itself, at any loss scale.
    """
    gpus = tf.config.get_visible_devices("GPU")
    if not tf.config.list_physical_devices("GPU"):
        warn_of_unused_gpus(Path("/dev"))
    # On a CPU, XLA's convolutions are slower than oneDNN's, but its elementwise loops are faster than TensorFlow's.
    scopes: dict[str, Literal["nothing", "layers", "step"]] = {
        "auto": "step" if gpus else "layers",
        "true": "step",
        "false": "nothing",
    }
    if precision == "auto":
        precision = _gpu_precision(gpus) if gpus else cpu_precision(CPUINFO)
        if maml and precision == "mixed_float16":
            precision = "float32"
    return ComputeOptions(precision, scopes[xla], replaces_onednn=long_job and onednn_is_off())


@functools.cache  # Once is enough.
def warn_of_unused_gpus(devices: Path) -> None:
    """Say so if TensorFlow found no GPU although the folder `devices` has one. Its own warning is silenced."""
    if any(devices.glob("nvidia[0-9]*")) and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        logger.warning(
            "This machine has an NVIDIA GPU that TensorFlow cannot use, so the CPU does the work. Install "
            "sevir-tf[gpu]. TF_CPP_MIN_LOG_LEVEL=0 shows the reason, and CUDA_VISIBLE_DEVICES=-1 chooses the CPU."
        )


def cpu_precision(cpuinfo: Path) -> Precision:
    """Choose bfloat16 only if oneDNN can run it natively on the processor described. Emulated, it is slow."""
    flags = instruction_sets(cpuinfo)
    native = flags & {"avx512_bf16", "amx_bf16"} and not onednn_is_off()
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")
    return "mixed_bfloat16" if native and not _SETS_WITHOUT_BFLOAT16.fullmatch(limit) else "float32"


def _gpu_precision(gpus: list[tf.config.PhysicalDevice]) -> Precision:
    oldest = min(tf.config.experimental.get_device_details(gpu).get("compute_capability", (0, 0)) for gpu in gpus)
    if oldest >= (8, 0):
        return "mixed_bfloat16"
    return "mixed_float16" if oldest >= (7, 0) else "float32"
