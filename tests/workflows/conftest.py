import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import sevir_tf


@pytest.fixture(scope="session")
def flat_file(storms, tmp_path_factory):
    """Like synrad_training.h5: 10 frames in chunks, without ids."""
    path = tmp_path_factory.mktemp("flat") / "synrad.h5"
    frames = next(iter(sevir_tf.episodes(storms, "train")))["query"]
    with h5py.File(path, "w") as file:
        for name, images in frames.items():
            data = np.asarray(images, "uint8" if name == "vil" else "int16")
            file.create_dataset(name, data=data, maxshape=(None, *data.shape[1:]))
    return path


@pytest.fixture(scope="session")
def keras2(flat_file, tmp_path_factory):
    """A folder with official.h5, as Keras 2 saves it, and expected.npy, its prediction for two of the flat frames."""
    folder = tmp_path_factory.mktemp("keras2")
    subprocess.run([sys.executable, Path(__file__).with_name("write_keras2.py"), flat_file, folder], check=True)
    return folder
