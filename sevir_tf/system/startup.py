"""Starting TensorFlow for a command."""

import gc
import importlib
import os
import sys
from pathlib import Path


def start_tensorflow() -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if "tensorflow" not in sys.modules:
        gc.disable()  # The import makes many lasting objects, and collecting among them only costs time.
        try:
            if "TF_CPP_MIN_LOG_LEVEL" in os.environ:
                importlib.import_module("tensorflow")
            else:
                _import_quietly()
        finally:
            gc.freeze()
            gc.enable()
    # Recent GPUs would otherwise round float32 to 10 bits.
    importlib.import_module("tensorflow").config.experimental.enable_tensor_float_32_execution(False)


def _import_quietly() -> None:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    stderr = os.dup(2)  # Some notices are written from C++ before the log level is read.
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("tensorflow").get_logger().setLevel("ERROR")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
