"""Short hashes of a sample of the pixels, by which data is recognised under any path or name.

Runs and scores store them, so what they compute must never change.
"""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_FEWEST_CHANGES = 8


class Fingerprint(NamedTuple):
    digest: str
    """It changes if the sampled values of any image type change."""
    frames: Hashes
    """The `frame_hashes` of the infrared frames, which find these frames again in a file without ids."""


def digest_of(arrays: Iterable[NDArray[Any]]) -> str:
    """Return 16 hexadecimal digits that stand for the bytes of some arrays."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def row_hashes(rows: NDArray[Any]) -> Hashes:
    """Return a hash of each of the (N, width) `rows`, which does not depend on the type that their numbers have."""
    digests = (hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows.astype("<f4"))
    return np.frombuffer(b"".join(digests), "<u8")


def frame_hashes(middle_rows: NDArray[Any]) -> Hashes:
    """Hash the (frames, width) middle rows of `ir107`, but for flat or missing ones, which many frames share."""
    changes = np.count_nonzero(np.diff(np.nan_to_num(middle_rows)), axis=1)
    return row_hashes(middle_rows[changes >= _FEWEST_CHANGES])


def joined(hashes: Iterable[Hashes]) -> Hashes:
    """Concatenate any number of arrays of hashes."""
    return np.concatenate([np.empty(0, np.uint64), *hashes])
