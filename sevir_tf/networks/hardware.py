"""Choosing the precision and the compiler for the machine at hand."""

import os
import re
import typing
from pathlib import Path
from typing import Literal

import tensorflow as tf

from sevir_tf.errors import UserError
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.settings.base import Precision, Xla

_SETS_WITHOUT_BFLOAT16 = re.compile(r"SSE41|AVX|AVX2.*|AVX512_CORE(_VNNI)?", re.IGNORECASE)


def choose_compute(precision: Precision, xla: Xla) -> ComputeOptions:
    """Turn the settings `precision` and `xla` into compute options, deciding "auto" by the visible devices."""
    gpus = tf.config.get_visible_devices("GPU")
    # On a CPU, XLA's convolutions are slower than oneDNN's, but its elementwise loops are faster than TensorFlow's.
    scopes: dict[str, Literal["nothing", "layers", "step"]] = {
        "auto": "step" if gpus else "layers",
        "true": "step",
        "false": "nothing",
    }
    if str(xla).lower() not in scopes:
        raise UserError(f"xla is {xla!r}. Choose from {', '.join(scopes)}.")
    if precision not in typing.get_args(Precision):
        raise UserError(f"precision is {precision!r}. Choose from {', '.join(typing.get_args(Precision))}.")
    if precision == "auto":
        precision = _gpu_precision(gpus) if gpus else cpu_precision(Path("/proc/cpuinfo"))
    return ComputeOptions(precision, scopes[str(xla).lower()])


def cpu_precision(cpuinfo: Path) -> Precision:
    """Choose bfloat16 only if oneDNN can run it natively on the processor described. Emulated, it is slow."""
    flags = set(cpuinfo.read_text().split()) if cpuinfo.exists() else set()
    native = flags & {"avx512_bf16", "amx_bf16"} and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")
    return "mixed_bfloat16" if native and not _SETS_WITHOUT_BFLOAT16.fullmatch(limit) else "float32"


def _gpu_precision(gpus: list[tf.config.PhysicalDevice]) -> Precision:
    oldest = min(tf.config.experimental.get_device_details(gpu).get("compute_capability", (0, 0)) for gpu in gpus)
    if oldest >= (8, 0):
        return "mixed_bfloat16"
    return "mixed_float16" if oldest >= (7, 0) else "float32"
