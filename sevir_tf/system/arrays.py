"""NumPy archives of named arrays, which hold no pickles and whose checksums show any damage."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sevir_tf.system import outputs

DAMAGE = (OSError, ValueError, EOFError, RuntimeError, TypeError, zipfile.BadZipFile, zlib.error)
"""`read_arrays` reports damage by any of these, depending on the byte that is hit."""


def write_arrays(path: Path, arrays: Mapping[str, Any], compressed: bool = False) -> None:
    """Write an .npz file, whole or not at all."""
    save = np.savez_compressed if compressed else np.savez
    with outputs.staged(path) as draft:
        save(draft, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Read every array of an .npz file."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)
