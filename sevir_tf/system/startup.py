"""Starting TensorFlow, in the same way for every command and for Python."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sevir_tf.errors import UserError
from sevir_tf.system.memory import keep_freed_memory, memory_limit, without_garbage_collection
from sevir_tf.system.processor import CPUINFO, onednn_is_off, slows_onednn


def start_tensorflow() -> None:
    """Import TensorFlow and Keras on it, quietly unless TF_CPP_MIN_LOG_LEVEL is below 3, and keep float32 exact."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Or each process claims all memory of every GPU.
    if slows_onednn(CPUINFO):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    if onednn_is_off():
        # Only with oneDNN does TensorFlow reuse large blocks unasked. Its pool would otherwise end at 64 GiB.
        os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
        os.environ.setdefault("TF_CPU_BFC_MEM_LIMIT_IN_MB", str(memory_limit() // 2**20))
    keep_freed_memory()
    is_first = "tensorflow" not in sys.modules
    is_quiet = is_first and os.environ.get("TF_CPP_MIN_LOG_LEVEL", "3") == "3"
    # The import makes many lasting objects, and collecting among them only costs time.
    with without_garbage_collection(), _silenced() if is_quiet else nullcontext():
        import keras
        import tensorflow as tf

        if is_first:
            gc.freeze()
    if is_quiet:
        tf.get_logger().setLevel("ERROR")
    if keras.backend.backend() != "tensorflow":
        raise UserError(
            f"Keras was imported with the {keras.backend.backend()} backend, and sevir-tf needs TensorFlow's. "
            "Set KERAS_BACKEND=tensorflow, or use sevir_tf before importing Keras."
        )
    tf.config.experimental.enable_tensor_float_32_execution(False)  # Recent GPUs would round float32 to 10 bits.


@contextmanager
def _silenced() -> Iterator[None]:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    stderr = os.dup(2)  # Some notices are written from C++ before the log level is read.
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
