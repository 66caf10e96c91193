"""Parts of the simulated feed `noaa_files`, and the flags with which to predict a small region of it."""

import shutil
from datetime import datetime, timedelta

from sevir_tf.data.noaa.files import parse_name
from tests.released.inputs import STORED

REGION = (37.7, -98.4, 38.3, -97.6)
STEP = timedelta(minutes=5)


def step(number):
    return datetime(2019, 5, 31, 19, 55) + number * STEP


def files_of(folder, number, part=""):
    """The files of a step whose path within `folder` holds `part`."""
    first = step(number) - timedelta(minutes=1)
    found = []
    for path in sorted([*folder.glob("goes/*-*/*/*/*/*"), *folder.glob("mrms/*/*/*/*")]):
        file = parse_name(path.name, first)
        since = first if file.instrument == "MRMS" else step(number)
        if since <= file.start < since + STEP and part in str(path.relative_to(folder)):
            found.append(path)
    return found


def copy_steps(source, folder, numbers, part="", without=()):
    """Copy some steps' files, but for the (part, number) pairs in `without`."""
    left_out = {path for each, number in without for path in files_of(source, number, each)}
    for path in {path for number in numbers for path in files_of(source, number, part)} - left_out:
        copy = folder / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def flags_for(folder, first, last):
    """The model sees the last radar frame and takes no gradient step, so it is quick to trace."""
    model = {"model": STORED / "recommended", "n_support": 2, "xla": False}
    return model | {
        "goes": folder / "goes",
        "mrms": folder / "mrms",
        "region": REGION,
        "start": step(first),
        "end": step(last),
    }


def words_for(flags):
    given = {name: value for name, value in flags.items() if value is not None}
    return [word for name, value in given.items() for word in (f"--{name}", *(value if name == "region" else [value]))]
