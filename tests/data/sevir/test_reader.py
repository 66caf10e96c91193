import fcntl
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from sevir_tf.data.channels import IMAGE_TYPES
from sevir_tf.data.events import FileEntry
from sevir_tf.data.sevir import event_file
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.source import Crop
from sevir_tf.errors import UserError
from tests.archives import noise, write_archive, write_images

FRAMES = [48, 0, 24, 24, 7]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return open_archive(write_archive(tmp_path_factory.mktemp("sevir")))


@pytest.fixture
def event(archive):
    return archive.events[1]


@pytest.fixture
def data(tmp_path):
    """A data folder to damage."""
    return write_archive(tmp_path, filled=None) / "data"


def expected(image_type, frames=FRAMES):
    if image_type != "lght":
        return np.stack([noise(image_type)[:, :, frame, None] for frame in frames])
    counts = np.zeros((49, 48, 48, 1), "int16")
    counts[24, 3, 7], counts[0, 0, 47] = 2, 1
    return counts[frames]


def assert_same(actual, wanted):
    assert (actual.dtype, actual.flags.c_contiguous) == (wanted.dtype, True)
    assert np.array_equal(actual, wanted)


def assert_refused(data, event, image_type, problem):
    event = replace(event, peak_vil=0, blank_types=frozenset(IMAGE_TYPES))  # Its other files may be empty.
    message = rf"event S2 from .*{image_type}\.h5: .*{problem}"
    with pytest.raises(UserError, match=message):
        EventReader(data).check([event])
    with pytest.raises(UserError, match=message):
        EventReader(data).read(event, FRAMES)


def test_values_are_the_stored_ones(archive, event):
    reader = EventReader(archive.data_folder)
    reader.check(archive.events)
    images = reader.read(event, FRAMES)
    for image_type in IMAGE_TYPES:
        assert_same(images[image_type], expected(image_type))
    whole = reader.read(event, range(49))
    assert (whole["vil"].max(), whole["ir107"].min()) == (255, -32768)


def test_events_without_flashes(archive):
    for event in archive.events[::2]:
        assert_same(EventReader(archive.data_folder).read(event, [0])["lght"], np.zeros((1, 48, 48, 1), "int16"))


@pytest.mark.parametrize("crop", [Crop(8, 20, 60), Crop(188, 0, 4), Crop(0, 128, 64)])
def test_a_crop_covers_the_same_ground_in_every_type(archive, event, crop):
    images = EventReader(archive.data_folder).read(event, FRAMES, crop)
    for image_type, scale in {"ir069": 1, "ir107": 1, "lght": 0.25, "vil": 2}.items():
        row, column, size = (int(pixels * scale) for pixels in crop)
        assert_same(images[image_type], expected(image_type)[:, row : row + size, column : column + size])


@pytest.mark.parametrize(
    ("frames", "crop", "message"),
    [
        ([49], None, "no frame 49"),
        ([-1], None, "no frame -1"),
        ([0], Crop(2, 0, 8), "of 4"),
        ([0], Crop(0, 188, 8), "192"),
    ],
)
def test_impossible_requests_are_refused(archive, event, frames, crop, message):
    with pytest.raises(UserError, match=message):
        EventReader(archive.data_folder).read(event, frames, crop)


def test_threads_share_a_reader_and_leave_nothing_open(archive, event):
    reader = EventReader(archive.data_folder)
    descriptors = len(list(Path("/dev/fd").iterdir()))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda frame: reader.read(event, [frame]), range(25)))
    assert len(list(Path("/dev/fd").iterdir())) <= descriptors
    for frame, images in enumerate(results):
        for image_type in IMAGE_TYPES:
            assert_same(images[image_type], expected(image_type, [frame]))


@pytest.mark.parametrize(
    "options", [{"chunks": (1, 50, 64, 49)}, {"compression": "lzf"}, {"dtype": ">i2"}, {"userblock_size": 512}], ids=str
)
def test_other_storage_gives_the_same_values(tmp_path, event, options):
    write_images(tmp_path / "ir107/ir107.h5", "ir107", **options)
    images = EventReader(tmp_path).read(event, FRAMES, Crop(8, 20, 160), ["ir107"])
    assert_same(images["ir107"], expected("ir107")[:, 8:168, 20:180])


def test_a_linked_locked_and_read_only_archive_is_read_and_left_alone(archive, event, tmp_path):
    for image_type in IMAGE_TYPES:
        (tmp_path / image_type).symlink_to(archive.data_folder / image_type)
    before = {path: path.stat().st_mtime_ns for path in archive.data_folder.rglob("*")}
    tmp_path.chmod(0o500)
    with h5py.File(tmp_path / "lght/lght.h5", "r", locking=True), (tmp_path / "vil/vil.h5").open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        images = EventReader(tmp_path).read(event, FRAMES)
    tmp_path.chmod(0o700)
    assert_same(images["vil"], expected("vil"))
    assert_same(images["lght"], expected("lght"))
    assert {path: path.stat().st_mtime_ns for path in archive.data_folder.rglob("*")} == before


@pytest.mark.parametrize(("index", "problem"), [(2, "holds another event, 'S3'"), (3, "past the end of its 3 events")])
def test_a_wrong_file_index(archive, event, index, problem):
    misplaced = replace(event, entries={**event.entries, "vil": FileEntry("vil/vil.h5", index)})
    assert_refused(archive.data_folder, misplaced, "vil", problem)


@pytest.mark.parametrize("image_type", ["vil", "lght"])
@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda path: os.truncate(path, path.stat().st_size - 1), "cut short"),
        (lambda path: path.write_text("<html>403 Forbidden</html>"), "not an HDF5 file"),
        (Path.unlink, "No such file"),
    ],
)
def test_a_damaged_file_before_or_during_a_run(data, event, image_type, damage, problem):
    running = EventReader(data)
    running.read(event, FRAMES)
    damage(data / image_type / f"{image_type}.h5")
    assert_refused(data, event, image_type, problem)
    with pytest.raises(UserError, match=problem):
        running.read(event, FRAMES)


def test_a_file_cut_in_the_middle_of_a_read(data):
    def read_while_cutting(path, read):
        with event_file.open_event_file(path) as file:
            read(file, lambda: os.truncate(path, 3000))

    def read_images(file, cut):
        layout = file.layout("vil")
        cut()
        file.images(layout, 1, FRAMES, slice(0, 384), slice(0, 384))

    def read_flashes(file, cut):
        file.flashes("S2")
        cut()
        file.flashes("S2")

    with h5py.File(data / "lght/lght.h5", "w") as file:
        file["S2"] = np.ones((10_000, 5), "float32")
    with pytest.raises(event_file.FileFaultError, match="cut short"):
        read_while_cutting(data / "vil/vil.h5", read_images)
    with pytest.raises(event_file.FileFaultError, match="changed while"):
        read_while_cutting(data / "lght/lght.h5", read_flashes)


@pytest.mark.parametrize(
    ("image_type", "name", "shape", "dtype", "problem"),
    [
        ("vil", "vil", (3, 384, 384, 25), "uint8", r"shape \(3, 384, 384, 25\)"),
        ("vil", "vil", (3, 192, 192, 49), "uint8", r"not \(N, 384, 384, 49\)"),
        ("vil", "vil", (3, 384, 384, 49), "float32", "stored as float32"),
        ("vil", "id", (2,), "S2", "not one name for each of 3"),
        ("vil", "id", None, None, "no dataset 'id'"),
        ("lght", "S2", None, None, "no dataset 'S2'"),
        ("lght", "S2", (5, 4), "float32", r"shape \(5, 4\)"),
        ("lght", "S2", (10**9, 5), "float32", "above the limit"),
    ],
)
def test_a_wrong_dataset(data, event, image_type, name, shape, dtype, problem):
    with h5py.File(data / image_type / f"{image_type}.h5", "r+") as file:
        del file[name]
        if shape:
            file.create_dataset(name, shape, dtype)
    assert_refused(data, event, image_type, problem)


@pytest.mark.parametrize("way", ["link", "link behind a soft link", "storage", "virtual"])
@pytest.mark.parametrize(("image_type", "name"), [("vil", "vil"), ("lght", "S2")])
def test_values_kept_in_another_file_are_refused(archive, data, event, image_type, name, way):
    outside = str(archive.data_folder / image_type / f"{image_type}.h5")
    with h5py.File(data / image_type / f"{image_type}.h5", "r+") as file:
        shape, dtype = file[name].shape, file[name].dtype
        del file[name]
        if way == "link":
            file[name] = h5py.ExternalLink(outside, name)
        elif way == "link behind a soft link":
            file["door"], file[name] = h5py.ExternalLink(outside, "/"), h5py.SoftLink(f"/door/{name}")
        elif way == "storage":
            file.create_dataset(name, shape, dtype, external=outside)
        else:
            layout = h5py.VirtualLayout(shape, dtype)
            layout[:] = h5py.VirtualSource(outside, name, shape)
            file.create_virtual_dataset(name, layout)
    assert_refused(data, event, image_type, "out of the data folder")
