"""TensorFlow writes some files by itself, and reports a full disk by errors of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf


@contextmanager
def failing_as_os_error() -> Iterator[None]:
    """Raise an OSError, as Python's own files do, if TensorFlow cannot write. Enclose nothing but the writing."""
    try:
        yield
    except tf.errors.OpError as error:
        # The operating system's reason ends the first line, after the names of the operation and the file.
        reason = error.message.strip().splitlines()[0].rpartition("; ")[2].partition(" [Op:")[0]
        raise OSError(reason) from error
