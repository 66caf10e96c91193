import gc
import os
import signal

import pytest

from tests.commands import TINY, sevir_tf

# Tests run side by side, one to a core. Child processes inherit these too.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ["SEVIR_TF_CACHE"] = ""  # Or the commands would write to the user's home.

# A shell starts a background job with Ctrl-C ignored, and the commands respect that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_itemcollected(item):
    if "run" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """Tracing makes many objects, and each full collection would walk all of TensorFlow's too."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def storms(tmp_path_factory):
    """A simulated archive of 5 training events, 1 for validation and 2 for testing. Do not change it."""
    folder = tmp_path_factory.mktemp("storms")
    assert sevir_tf("simulate", output=folder, num_events=8, seed=0) == 0
    return folder


@pytest.fixture(scope="session")
def noaa_files(tmp_path_factory):
    """The first event of `storms` as NOAA's files in goes/ and mrms/, from 2019-05-31 19:55. Do not change it."""
    folder = tmp_path_factory.mktemp("noaa")
    assert sevir_tf("simulate", output=folder, format="noaa", num_events=1, seed=0) == 0
    return folder


@pytest.fixture(scope="session")
def run(storms, tmp_path_factory):
    """A tiny first-order MAML run on `storms`, with 2 support and 2 query frames. Do not change it."""
    folder = tmp_path_factory.mktemp("run")
    settings = TINY | {"adapt_layers": "all", "first_order": True, "lr": 0.02, "inner_lr": 0.05, "max_steps": 20}
    assert sevir_tf("train", sevir_data=storms, logdir=folder, **settings) == 0
    return folder
