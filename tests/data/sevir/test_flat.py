import io

import h5py
import numpy as np
import pytest

from sevir_tf.data.sevir import SIZES, event_file
from sevir_tf.data.sevir.flat import FlatFile
from sevir_tf.data.source import Crop


def write(path, **storage):
    rng = np.random.default_rng(0)
    arrays = {name: rng.integers(255, size=(40, size, size, 1), dtype=np.uint8) for name, size in SIZES.items()}
    arrays["lght"] = arrays["lght"].astype(">i2")
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **storage)
    return arrays


@pytest.mark.parametrize("storage", [{}, {"chunks": (7, 40, 25, 1)}, {"chunks": True, "compression": "lzf"}])
def test_frames_are_the_same_however_they_are_stored(tmp_path, storage):
    arrays = write(tmp_path / "flat.h5", **storage)
    for crop in (Crop(0, 0, 192), Crop(36, 160, 32)):
        for name, images in FlatFile(tmp_path / "flat.h5").read(range(5, 9), crop).items():
            assert images.dtype.isnative
            np.testing.assert_array_equal(images, arrays[name][5:9, *crop.slices(name)])


def test_chunks_that_span_many_frames_are_read_only_in_part_and_at_once(tmp_path, monkeypatch):
    write(tmp_path / "flat.h5", chunks=(40, 24, 48, 1))
    flat, sizes = FlatFile(tmp_path / "flat.h5"), []

    class Counted(io.FileIO):
        def readinto(self, buffer):
            sizes.append(len(buffer))
            return super().readinto(buffer)

    monkeypatch.setattr(event_file, "FileIO", Counted)
    wanted = sum(images.nbytes for images in flat.read(range(10, 12)).values())
    assert wanted < sum(sizes) < 1.2 * wanted
    assert len(sizes) < 1.5 * wanted / (2 * 24 * 48)
