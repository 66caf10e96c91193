"""Starting TensorFlow for a command."""

import gc
import importlib
import os
import sys
from pathlib import Path


def start_tensorflow() -> None:
    """Import TensorFlow without its start-up notices. Setting TF_CPP_MIN_LOG_LEVEL brings them back."""
    if "tensorflow" in sys.modules or "TF_CPP_MIN_LOG_LEVEL" in os.environ:
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Some notices are written from C++ before the log level is read.
    stderr = os.dup(2)
    gc.disable()  # The import makes many lasting objects, and collecting among them only costs time.
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("tensorflow").get_logger().setLevel("ERROR")
    finally:
        gc.freeze()
        gc.enable()
        os.dup2(stderr, 2)
        os.close(stderr)
